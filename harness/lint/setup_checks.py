"""Checks on how a graph is set up: its schemas and its cache."""

import inspect
import re
from collections.abc import Iterator

from pydantic import SecretBytes, SecretStr

from ..annotations import annotations_of
from ..usercode.hints import base_type
from ..usercode.places import is_library
from ..usercode.structure import Key
from .analysis import Analysis
from .problems import LintedGraph, Problem, named
from .source import key_place

_CREDENTIAL = re.compile(
    r"(^|_)(password|passwd|secret|credentials?|(api|secret|private|access)_?key"
    r"|(access|auth|api|bearer|refresh|session)_?token)$",
    re.IGNORECASE,
)


def private_key_streamed(linted: LintedGraph) -> Iterator[Problem | None]:
    """A key that the output schema leaves out, but that streams show."""
    structure = linted.graph.structure
    hidden = [key for key in structure.keys if key not in structure.outputs]
    if not linted.is_root or not hidden:
        return
    shown = [key for key in hidden if key in structure.streamed and _holds_own(linted.graph, key)]
    secret = [key for key in shown if _is_credential(key, structure.keys[key])]
    # What only the caller writes, the caller may see.
    made = [key for key in shown if key not in structure.inputs or linted.graph.writers(key)]
    private = [key for key in made if key not in secret]
    for name, keys in (*((key, [key]) for key in secret), ("state", private)):
        if not keys:
            continue
        is_secret = keys is not private
        yield Problem(
            subject=name,
            # Only its type can vouch that a key holds a secret. Its name is a hint.
            sure=is_secret and _has_secret_type(structure.keys[name]),
            summary=f"the output schema hides {named(keys)} from invoke() alone: "
            "stream() and checkpoints show every key.",
            remedy="Pass a credential in the run's context, and keep it out of the state."
            if is_secret
            else "Where a stream reaches users, pass output_keys or filter it.",
            place=key_place(structure.schemas, keys[0]) or linted.place_of([*structure.nodes][-1]),
            keys=tuple(keys),
        )
    if not secret and not private:
        yield None


def _holds_own(graph: Analysis, key: str) -> bool:
    """False for a library's working keys, and for those that only a Send carries."""
    homes = [s for s in graph.structure.schemas if key in annotations_of(s)]
    files = [getattr(inspect.getmodule(home), "__file__", None) for home in homes]
    if files and all(file and is_library(file) for file in files):
        return False
    unread = any(info.unread for info in graph.nodes.values())
    return unread or key in graph.structure.inputs or bool(graph.writers(key))


def _is_credential(name: str, key: Key) -> bool:
    is_text = base_type(key.annotation) not in (bool, int, float)
    return key.saved and (_has_secret_type(key) or (is_text and bool(_CREDENTIAL.search(name))))


def _has_secret_type(key: Key) -> bool:
    return base_type(key.annotation) in (SecretStr, SecretBytes)


def cache_missing(linted: LintedGraph) -> Iterator[Problem | None]:
    """A cache policy in a graph that has no cache."""
    cached = tuple(name for name, node in linted.graph.structure.nodes.items() if node.cached)
    if cached and linted.has_cache:
        yield None
    elif cached:
        sure = linted.has_cache is False
        state = "the graph was compiled without a cache" if sure else "a builder has no cache yet"
        yield Problem(
            subject=cached[0],
            sure=sure,
            summary=f"the cache policy of {named(cached)} does nothing: {state}.",
            remedy="Pass one, as in compile(cache=InMemoryCache()).",
            place=linted.wiring("add_node", cached[0], near=cached[0]),
            nodes=cached,
        )

"""Checks on the state: what is written to it, and what is shown and cached of it."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import chain, combinations

from pydantic import SecretBytes, SecretStr

from ..annotations import annotations_of
from ..usercode.hints import base_type
from ..usercode.places import is_library
from ..usercode.structure import Key
from .analysis import Analysis
from .conditions import ALWAYS, FAILURE, GUESS, Claims, claims_of, together
from .problems import LintedGraph, Problem, named
from .source import file_of, key_place
from .supersteps import Task, for_task
from .values import Part

_CREDENTIAL = re.compile(
    r"(^|_)(password|passwd|secret|credentials?|(api|secret|private|access)_?key"
    r"|(access|auth|api|bearer|refresh|session)_?token)$",
    re.IGNORECASE,
)


@dataclass(frozen=True, slots=True)
class Writer:
    task: Task
    write: Part
    needs: Claims


def concurrent_update(linted: LintedGraph) -> Iterator[Problem | None]:
    """A key without a reducer that two tasks of one superstep may write."""
    graph = linted.graph
    maybe: dict[str, tuple[Writer, Writer]] = {}
    sure: dict[str, tuple[Writer, Writer]] = {}
    clashing: dict[str, set[str]] = defaultdict(set)
    writers_in = cache(lambda task: list(_writers(graph, task)))
    for tasks in linted.steps.parallel:
        by_key: dict[str, list[Writer]] = defaultdict(list)
        for writer in chain.from_iterable(map(writers_in, tasks)):
            by_key[writer.write.key].append(writer)
        for key, rivals in by_key.items():
            for one, other in combinations(rivals, 2):
                pair = {one.task.name, other.task.name}
                if one.task is other.task or pair <= clashing[key]:
                    continue
                if (verdict := together(one.needs, other.needs)) == "sure":
                    sure.setdefault(key, (one, other))
                    clashing[key] |= pair
                elif verdict == "maybe":
                    maybe.setdefault(key, (one, other))
    for name, info in graph.nodes.items():
        # A model may ask for several calls at once, of one tool too.
        for writer in _writers(graph, Task(name)) if info.function.runs_tools else ():
            maybe.setdefault(writer.write.key, (writer, writer))
    # A library guards its own keys in ways that cannot be read.
    clashes = {key: pair for key, pair in maybe.items() if not all(map(_in_library, pair))} | sure
    # A node that hands back the whole state clashes on many keys, for one reason.
    groups: dict[object, list[str]] = defaultdict(list)
    for key, (one, other) in sorted(clashes.items()):
        whole = one.write.if_set or other.write.if_set
        groups[(one.task.name, other.task.name) if whole else key].append(key)
    for keys in groups.values():
        shown = [key for key in keys if key in sure] or keys
        yield _clash(linted, shown, *clashes[shown[0]], {n for k in keys for n in clashing[k]})
    if linted.steps.parallel and not groups:
        yield None


def _in_library(writer: Writer) -> bool:
    return writer.write.place is not None and is_library(writer.write.place.file)


def _writers(graph: Analysis, task: Task) -> Iterator[Writer]:
    return (it for it in writers_of(graph, task) if graph.structure.keys[it.write.key].single)


def writers_of(graph: Analysis, task: Task) -> Iterator[Writer]:
    info = graph.nodes[task.name]
    for updater in info.updaters:
        needs = task.needs | ({FAILURE} if updater is info.handler else ALWAYS)
        for write in updater.writes:
            key = write.key
            was_not_sent = write.if_set and task.copy and key not in task.given
            if was_not_sent:
                continue
            # What it hands back has a value from a node before it, or from the input, or has none.
            doubt = write.if_set and not task.copy and not _written_before(graph, task.name, key)
            doubt = doubt and not _is_required(graph, key)
            if not doubt or key in graph.structure.inputs:
                alike = (w for w in updater.writes if w.key == key and w.if_set == write.if_set)
                own = ALWAYS if updater.always([w.guard for w in alike]) else claims_of(write.guard)
                own = for_task(own, task) | ({GUESS} if doubt else ALWAYS)
                yield Writer(task, write, needs | own)


def _written_before(graph: Analysis, node: str, key: str) -> bool:
    return any(node in graph.after(writer) for writer in graph.writers[key])


def _is_required(graph: Analysis, key: str) -> bool:
    """Whether some node reads the key before any can have written it."""
    return key in graph.structure.inputs and any(
        key in info.function.reads or any(_is_required(inner, key) for inner in info.subgraphs)
        for name, info in graph.nodes.items()
        if not _written_before(graph, name, key)
    )


def _clash(
    linted: LintedGraph, keys: list[str], one: Writer, other: Writer, sure: set[str]
) -> Problem:
    """`sure`: the nodes that are sure to clash on these keys."""
    nodes = tuple(dict.fromkeys((one.task.name, other.task.name)))
    several = "tool calls in" if linted.graph.nodes[nodes[0]].function.runs_tools else "Sends to"
    who = named(nodes) if nodes[1:] else f"several {several} {named(nodes)}"
    failing = ", after a failure" if FAILURE in one.needs | other.needs else ""
    remedy = "Give the key a reducer, as in Annotated[list, operator.add], or each writer its own."
    if one.write.if_set or other.write.if_set:
        remedy = (
            "A node that returns its state, as a subgraph does, writes every key that has a value. "
            "Return only what changed, or give the subgraph an output_schema."
        )
    places = [linted.place_of(w.task.name, w.write.place) for w in (one, other)]
    return Problem(
        subject=keys[0],
        sure=bool(sure),
        parts=tuple(sorted(sure)),
        summary=f"{who} {'can' if sure else 'may'} write {named(keys)} in one superstep{failing}. "
        "With no reducer, that raises InvalidUpdateError.",
        remedy=remedy,
        place=places[0],
        related=(places[1], key_place(linted.graph.structure.schemas, keys[0])),
        nodes=nodes,
        keys=tuple(keys),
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
    made = [key for key in shown if key not in structure.inputs or linted.graph.writers[key]]
    groups = [(key, [key]) for key in secret]
    if private := [key for key in made if key not in secret]:
        groups.append(("state", private))
    for name, keys in groups:
        yield Problem(
            subject=name,
            # Only its type can vouch that a key holds a secret. Its name is a hint.
            sure=keys is not private and _has_secret_type(structure.keys[name]),
            summary=f"the output schema hides {named(keys)} from invoke() alone: "
            "stream() and checkpoints show every key.",
            remedy="Where a stream reaches users, pass output_keys or filter it."
            if keys is private
            else "Pass a credential in the run's context, and keep it out of the state.",
            place=key_place(structure.schemas, keys[0]) or linted.place_of([*structure.nodes][-1]),
            keys=tuple(keys),
        )
    if not groups:
        yield None


def _holds_own(graph: Analysis, key: str) -> bool:
    """False for a library's working keys, and for those that only a Send carries."""
    files = [file_of(it) for it in graph.structure.schemas if key in annotations_of(it)]
    if files and all(file and is_library(file) for file in files):
        return False
    unread = any(info.unread for info in graph.nodes.values())
    return unread or key in graph.structure.inputs or bool(graph.writers[key])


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
            place=linted.wiring("add_node", cached[0]),
            nodes=cached,
        )

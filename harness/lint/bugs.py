"""Which of the installed engine's known bugs the user's graphs can meet, and where."""

import logging
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import product
from typing import Any

from ..model.bug import BugReport, worst_first
from ..model.facts import PAUSES, Exposure, GraphFacts, Site, sites_in
from ..model.record import changed
from ..usercode.graphs import is_builder
from ..usercode.places import is_library
from ..usercode.project import is_listed, split_project
from ..usercode.structure import structure_of
from .facts import FactReader
from .problems import LintedGraph
from .usage import usage_in


def bugs_met(
    exposures: Sequence[Exposure],
    graphs: Mapping[str, Any],
    linted: Sequence[LintedGraph],
    files: Sequence[str],
    given: object,
) -> tuple[tuple[BugReport, ...], tuple[BugReport, ...]]:
    """Those that the graphs can meet, and those that they lack only a checkpointer for.

    `given` is what the user named: a SPEC, or the object itself.
    """
    sites = list(_sites(graphs, linted, files, given)) if exposures else []
    now: list[BugReport] = []
    once_saved: list[BugReport] = []
    for it, (name, site, saved_site) in product(exposures, sites):
        if it.at(saved_site):
            (now if it.at(site) else once_saved).append(changed(it.bug, nodes=(name,)))
    return merged_bugs(now), merged_bugs(once_saved)


def merged_bugs(bugs: Iterable[BugReport]) -> tuple[BugReport, ...]:
    """Each bug once, with all of its nodes."""
    by_id: dict[str, BugReport] = {}
    for bug in bugs:
        before = by_id.get(bug.id, bug).nodes
        by_id[bug.id] = changed(bug, nodes=tuple(dict.fromkeys((*before, *bug.nodes))))
    return worst_first(by_id.values())


def _sites(
    graphs: Mapping[str, Any], linted: Sequence[LintedGraph], files: Sequence[str], given: object
) -> Iterator[tuple[str, Site, Site]]:
    """Each node's path, the node as it is, and as it would be with a checkpointer.

    A path starts with its graph's name if there are several.
    """
    variables = _users_variables()
    reader = FactReader(linted, {id(given), *variables})
    facts = {name: it for name, graph in graphs.items() if (it := _read(reader, name, graph))}
    own = [file for file in {*files, *reader.files} if not is_library(file)]
    is_served = bool(split_project(given)) or any(map(is_listed, files))
    roots = _roots({name: graphs[name] for name in facts}, reader.called)
    for names in roots:
        top = names[:1] if len(roots) > 1 else []
        for name in names:
            graph, read = graphs[name], facts[name]
            usage = usage_in(own, getattr(graph, "config", None) or {}, is_served)
            gets_a_checkpointer = (
                is_served
                or is_builder(graph)
                or not read.kinds.isdisjoint(PAUSES)  # It is of no use without one.
                or bool(variables[id(getattr(graph, "builder", graph))] & usage.saved_builders)
            )
            is_saved = gets_a_checkpointer if read.checkpointer is None else read.checkpointer
            saved_sites = sites_in(read, read.checkpointer is not False, usage)
            for site, saved_site in zip(sites_in(read, is_saved, usage), saved_sites, strict=True):
                yield "/".join((*top, *site.path)), site, saved_site


def _read(reader: FactReader, name: str, graph: Any) -> GraphFacts | None:
    """Bugs never change the exit code, not even by a graph that cannot be read for them."""
    try:
        return reader.graph(graph)
    except Exception as error:
        told = "Not checked for the engine's known bugs: %s, since reading it raised %r"
        logging.getLogger("stepstorm").warning(told, name, error)
        return None


def _roots(graphs: Mapping[str, Any], called: Iterable[Any]) -> list[list[str]]:
    """For each graph that is no subgraph, the names of its compilations, or else of its builder."""
    nested, alike = set(map(_signature, called)), defaultdict(list)
    for name, graph in graphs.items():
        alike[_signature(graph)].append(name)
    roots = (names for signature, names in alike.items() if signature not in nested)
    return [[it for it in names if not is_builder(graphs[it])] or names for names in roots]


def _signature(graph: Any) -> object:
    return structure.signature if (structure := structure_of(graph)) else id(graph)


def _users_variables() -> dict[int, set[str]]:
    """By an object's id, the names under which the user's modules hold it."""
    names = defaultdict(set)
    for module in list(sys.modules.values()):
        held = getattr(module, "__dict__", {})
        if isinstance(file := held.get("__file__"), str) and not is_library(file):
            for name, thing in list(held.items()):
                names[id(thing)].add(name)
    return names

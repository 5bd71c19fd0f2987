"""Checks on what is written to the state."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache
from itertools import combinations

from ..usercode.places import is_library
from . import reducers
from .analysis import Analysis
from .conditions import ALWAYS, FAILURE, GUESS, Claims, claims_of, together
from .problems import LintedGraph, Problem, named
from .results import FunctionInfo, Write
from .source import key_place
from .supersteps import Task, for_task


@dataclass(frozen=True, slots=True)
class _Writer:
    task: Task
    write: Write
    needs: Claims


def concurrent_update(linted: LintedGraph) -> Iterator[Problem | None]:
    """A key without a reducer that two tasks of one superstep may write."""
    graph = linted.graph
    clashes: dict[str, tuple[bool, _Writer, _Writer]] = {}
    clashing: dict[str, set[str]] = defaultdict(set)
    writers_in = cache(lambda task: list(_writers(graph, task)))
    for tasks in linted.steps.parallel:
        by_key: dict[str, list[_Writer]] = {}
        for writer in (writer for task in tasks for writer in writers_in(task)):
            by_key.setdefault(writer.write.key, []).append(writer)
        for key, rivals in by_key.items():
            for one, other in combinations(rivals, 2):
                pair = {one.task.name, other.task.name}
                if pair <= clashing[key]:
                    continue
                verdict = "never" if one.task is other.task else together(one.needs, other.needs)
                if (verdict == "sure" and not clashing[key]) or (
                    verdict == "maybe" and key not in clashes
                ):
                    clashes[key] = verdict == "sure", one, other
                if verdict == "sure":
                    clashing[key] |= pair
    for name, info in graph.nodes.items():
        # A model may ask for several calls at once, of one tool too.
        for writer in _writers(graph, Task(name)) if info.function.runs_tools else ():
            clashes.setdefault(writer.write.key, (False, writer, writer))
    # A node that hands back the whole state clashes on many keys, for one reason.
    groups: dict[object, list[str]] = {}
    for key, (sure, one, other) in sorted(clashes.items()):
        if not sure and all(w.write.place and is_library(w.write.place.file) for w in (one, other)):
            continue  # A library guards its own keys in ways that cannot be read.
        whole = one.write.if_set or other.write.if_set
        groups.setdefault((one.task.name, other.task.name) if whole else key, []).append(key)
    for keys in groups.values():
        sure_keys = [key for key in keys if clashes[key][0]]
        problem = _clash(linted, sure_keys or keys, *clashes[(sure_keys or keys)[0]])
        yield replace(
            problem, parts=tuple(sorted({name for key in keys for name in clashing[key]}))
        )
    if linted.steps.parallel and not groups:
        yield None


def _writers(graph: Analysis, task: Task) -> Iterator[_Writer]:
    info = graph.nodes[task.name]
    for updater in info.updaters:
        needs = task.needs | ({FAILURE} if updater is info.handler else ALWAYS)
        for write in updater.writes:
            if not graph.structure.keys[write.key].single:
                continue
            if write.if_set and task.copy and write.key not in task.given:
                continue
            doubt = write.if_set and not task.copy and not _is_set(graph, task.name, write.key)
            if not doubt or write.key in graph.structure.inputs:
                own = for_task(_conditions(updater, write), task) | ({GUESS} if doubt else ALWAYS)
                yield _Writer(task, write, needs | own)


def _conditions(updater: FunctionInfo, write: Write) -> Claims:
    alike = [w.guard for w in updater.writes if (w.key, w.if_set) == (write.key, write.if_set)]
    return ALWAYS if updater.always(alike) else claims_of(write.guard)


def _written_before(graph: Analysis, node: str, key: str) -> bool:
    return any(node in graph.after(writer) for writer in graph.writers(key))


def _is_set(graph: Analysis, node: str, key: str) -> bool:
    """Whether the key has a value when the node starts: from a node before it, or as input."""
    return _written_before(graph, node, key) or _is_required(graph, key)


def _is_required(graph: Analysis, key: str) -> bool:
    """Whether some node reads the key before any can have written it."""
    return key in graph.structure.inputs and any(
        key in info.function.reads or any(_is_required(inner, key) for inner in info.subgraphs)
        for name, info in graph.nodes.items()
        if not _written_before(graph, name, key)
    )


def _clash(
    linted: LintedGraph, keys: list[str], sure: bool, one: _Writer, other: _Writer
) -> Problem:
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
        sure=sure,
        summary=f"{who} {'can' if sure else 'may'} write {named(keys)} in one superstep{failing}. "
        "With no reducer, that raises InvalidUpdateError.",
        remedy=remedy,
        place=places[0],
        related=(places[1], key_place(linted.graph.structure.schemas, keys[0])),
        nodes=nodes,
        keys=tuple(keys),
    )


def echoed_update(linted: LintedGraph) -> Iterator[Problem | None]:
    """An appending reducer that gets its own items back, from a subgraph or a node."""
    graph = linted.graph
    for name, info in graph.nodes.items():
        echoes = {write.key: write for write in info.writes if write.echo}
        for key, write in echoes.items():
            if graph.structure.keys[key].reducer is None:
                continue
            verdict = reducers.doubles(graph.structure.keys[key])
            given = key in graph.structure.inputs and _is_used(graph, key)
            # No conversation starts without a message.
            filled = _filled_before(graph, name, key) or (given and key == "messages")
            if verdict == "never" or not _receives(graph, name, key):
                yield None
            elif filled or given:
                yield _echo(linted, name, write, verdict == "sure" and filled)


def _filled_before(graph: Analysis, node: str, key: str) -> bool:
    earlier = (graph.nodes[name] for name in graph.writers(key) if node in graph.after(name))
    return any(w.key == key and not (w.if_set or w.empty) for n in earlier for w in n.writes)


def _is_used(graph: Analysis, key: str) -> bool:
    return bool(graph.writers(key)) or any(
        info.function.unread
        or any(key in function.reads for function in info.functions)
        or any(_is_used(inner, key) for inner in info.subgraphs)
        for info in graph.nodes.values()
    )


def _receives(graph: Analysis, node: str, key: str) -> bool:
    """False if only Sends start the node, and none is known to carry the key's value."""
    routes = [route for f in graph.functions for route in f.routes if route.target == node]
    plain = any(node in info.node.edges for info in graph.nodes.values())
    return plain or not routes or any(not r.sent or key in r.carried for r in routes)


def _echo(linted: LintedGraph, node: str, write: Write, sure: bool) -> Problem:
    by_subgraph = write.echo and write.echo.through
    who = f"the subgraph in {node!r}" if by_subgraph else repr(node)
    remedy = (
        "Leave the key out of the subgraph's input_schema, or use a reducer that tolerates "
        "getting its own items back."
        if by_subgraph
        else "Return only what is new: the reducer adds it to the rest."
    )
    return Problem(
        subject=f"{node}/{write.key}",
        sure=sure,
        summary=f"{who} returns all of {write.key!r}, and the reducer adds that to what is there, "
        f"so earlier items {'are' if sure else 'may be'} doubled.",
        remedy=remedy,
        place=linted.place_of(node, write.place),
        related=(key_place(linted.graph.structure.schemas, write.key),),
        nodes=(node,),
        keys=(write.key,),
    )

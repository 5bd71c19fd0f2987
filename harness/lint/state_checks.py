"""Checks on what is written to the state."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import combinations

from ..usercode.places import is_library
from . import reducers
from .analysis import Analysis, Conduct
from .behaviour import Behaviour, Write
from .conditions import ALWAYS, FAILURE, GUESS, Claims, claims_of, together
from .remarks import Remark, Subject, named
from .source import key_place
from .supersteps import Task, for_task


@dataclass(frozen=True, slots=True)
class _Writer:
    task: Task
    write: Write
    needs: Claims


def concurrent_update(subject: Subject) -> Iterator[Remark | None]:
    """A key without a reducer that two tasks of one superstep may write."""
    graph = subject.graph
    clashes: dict[str, tuple[bool, _Writer, _Writer]] = {}
    culprits: dict[str, set[str]] = defaultdict(set)
    writers: dict[Task, list[_Writer]] = {}
    for crowd in subject.steps.crowds:
        by_key: dict[str, list[_Writer]] = {}
        for task in crowd:
            if task not in writers:
                writers[task] = list(_writers(graph, task))
            for writer in writers[task]:
                by_key.setdefault(writer.write.key, []).append(writer)
        for key, rivals in by_key.items():
            for one, other in combinations(rivals, 2):
                pair = {one.task.name, other.task.name}
                if pair <= culprits[key]:
                    continue
                verdict = "never" if one.task is other.task else together(one.needs, other.needs)
                if (verdict == "sure" and not culprits[key]) or (
                    verdict == "maybe" and key not in clashes
                ):
                    clashes[key] = verdict == "sure", one, other
                if verdict == "sure":
                    culprits[key] |= pair
    for key, writer in _tool_writers(graph):
        clashes.setdefault(key, (False, writer, writer))
    # A node that hands back the whole state clashes on many keys, for one reason.
    groups: dict[object, list[str]] = {}
    for key, (sure, one, other) in sorted(clashes.items()):
        if not sure and all(w.write.place and is_library(w.write.place.file) for w in (one, other)):
            continue  # A library guards its own keys in ways that cannot be read.
        whole = one.write.if_set or other.write.if_set
        groups.setdefault((one.task.name, other.task.name) if whole else key, []).append(key)
    for keys in groups.values():
        sure_keys = [key for key in keys if clashes[key][0]]
        remark = _clash(subject, sure_keys or keys, *clashes[(sure_keys or keys)[0]])
        yield replace(remark, parts=tuple(sorted({name for key in keys for name in culprits[key]})))
    if subject.steps.crowds and not groups:
        yield None


def _writers(graph: Analysis, task: Task) -> Iterator[_Writer]:
    conduct = graph.nodes[task.name]
    for actor in conduct.actors:
        needs = task.needs | ({FAILURE} if actor is conduct.handler else ALWAYS)
        for write in actor.writes:
            if not graph.shape.keys[write.key].single:
                continue
            if write.if_set and task.copy and write.key not in task.given:
                continue
            doubt = write.if_set and not task.copy and not _is_set(graph, task.name, write.key)
            if not doubt or write.key in graph.shape.inputs:
                own = for_task(_conditions(actor, write), task) | ({GUESS} if doubt else ALWAYS)
                yield _Writer(task, write, needs | own)


def _tool_writers(graph: Analysis) -> Iterator[tuple[str, _Writer]]:
    """A model may ask for several calls at once, of one tool too."""
    for name, conduct in graph.nodes.items():
        for writer in _writers(graph, Task(name)) if conduct.body.runs_tools else ():
            yield writer.write.key, writer


def _conditions(actor: Behaviour, write: Write) -> Claims:
    alike = [w.guard for w in actor.writes if (w.key, w.if_set) == (write.key, write.if_set)]
    return ALWAYS if actor.always(alike) else claims_of(write.guard)


def _written_before(graph: Analysis, node: str, key: str) -> bool:
    return any(node in graph.after(writer) for writer in graph.writers(key))


def _is_set(graph: Analysis, node: str, key: str) -> bool:
    """Whether the key has a value when the node starts: from a node before it, or as input."""
    return _written_before(graph, node, key) or _is_required(graph, key)


def _is_required(graph: Analysis, key: str) -> bool:
    """Whether some node reads the key before any can have written it."""
    return key in graph.shape.inputs and any(
        key in conduct.body.reads or any(_is_required(inner, key) for inner in conduct.subgraphs)
        for name, conduct in graph.nodes.items()
        if not _written_before(graph, name, key)
    )


def _clash(subject: Subject, keys: list[str], sure: bool, one: _Writer, other: _Writer) -> Remark:
    nodes = tuple(dict.fromkeys((one.task.name, other.task.name)))
    several = "tool calls in" if subject.graph.nodes[nodes[0]].body.runs_tools else "Sends to"
    who = named(nodes) if nodes[1:] else f"several {several} {named(nodes)}"
    failing = ", after a failure" if FAILURE in one.needs | other.needs else ""
    remedy = "Give the key a reducer, as in Annotated[list, operator.add], or each writer its own."
    if one.write.if_set or other.write.if_set:
        remedy = (
            "A node that returns its state, as a subgraph does, writes every key that has a value. "
            "Return only what changed, or give the subgraph an output_schema."
        )
    places = [subject.place_of(w.task.name, w.write.place) for w in (one, other)]
    return Remark(
        subject=keys[0],
        sure=sure,
        summary=f"{who} {'can' if sure else 'may'} write {named(keys)} in one superstep{failing}. "
        "With no reducer, that raises InvalidUpdateError.",
        remedy=remedy,
        place=places[0],
        related=(places[1], key_place(subject.graph.shape.schemas, keys[0])),
        nodes=nodes,
        keys=tuple(keys),
    )


def echoed_update(subject: Subject) -> Iterator[Remark | None]:
    """An appending reducer that gets its own items back, from a subgraph or a node."""
    graph = subject.graph
    for name, conduct in graph.nodes.items():
        echoes = {w.key: w for actor in conduct.actors for w in actor.writes if w.echo}
        for key, write in echoes.items():
            if graph.shape.keys[key].reducer is None:
                continue
            verdict = reducers.doubles(graph.shape.keys[key])
            given = key in graph.shape.inputs and _is_used(graph, key)
            # No conversation starts without a message.
            filled = _filled_before(graph, name, key) or (given and key == "messages")
            if verdict == "never" or not _receives(graph, name, key):
                yield None
            elif filled or given:
                yield _echo(subject, name, write, verdict == "sure" and filled)


def _filled_before(graph: Analysis, node: str, key: str) -> bool:
    def fills(conduct: Conduct) -> bool:
        writes = (write for actor in conduct.actors for write in actor.writes)
        return any(w.key == key and not (w.if_set or w.empty) for w in writes)

    return any(
        node in graph.after(name) and fills(graph.nodes[name]) for name in graph.writers(key)
    )


def _is_used(graph: Analysis, key: str) -> bool:
    return bool(graph.writers(key)) or any(
        conduct.body.unread
        or any(key in behaviour.reads for behaviour in conduct.behaviours)
        or any(_is_used(inner, key) for inner in conduct.subgraphs)
        for conduct in graph.nodes.values()
    )


def _receives(graph: Analysis, node: str, key: str) -> bool:
    """False if only Sends start the node, and none is known to carry the key's value."""
    behaviours = [b for conduct in graph.nodes.values() for b in conduct.behaviours]
    routes = [route for b in behaviours for route in b.routes if route.target == node]
    plain = any(node in conduct.node.edges for conduct in graph.nodes.values())
    return plain or not routes or any(not r.sent or key in r.carried for r in routes)


def _echo(subject: Subject, node: str, write: Write, sure: bool) -> Remark:
    by_subgraph = write.echo and write.echo.through
    who = f"the subgraph in {node!r}" if by_subgraph else repr(node)
    remedy = (
        "Leave the key out of the subgraph's input_schema, or use a reducer that tolerates "
        "getting its own items back."
        if by_subgraph
        else "Return only what is new: the reducer adds it to the rest."
    )
    return Remark(
        subject=f"{node}/{write.key}",
        sure=sure,
        summary=f"{who} returns all of {write.key!r}, and the reducer adds that to what is there, "
        f"so earlier items {'are' if sure else 'may be'} doubled.",
        remedy=remedy,
        place=subject.place_of(node, write.place),
        related=(key_place(subject.graph.shape.schemas, write.key),),
        nodes=(node,),
        keys=(write.key,),
    )

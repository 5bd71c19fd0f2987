"""Checks on what is written to the state, and who sees it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations

from . import reducers
from .analysis import Analysis
from .behaviour import Behaviour, Write
from .conditions import ALWAYS, FAILURE, GUESS, Claims, claims_of, together
from .remarks import Remark, Subject, named
from .source import key_place
from .supersteps import Task, for_task

_CREDENTIAL = re.compile(
    r"(^|_)(password|passwd|secret|credentials?|(api|secret|private|access)_?key"
    r"|(access|auth|api|bearer|refresh|session)_?token)$",
    re.IGNORECASE,
)


@dataclass(frozen=True, slots=True)
class _Writer:
    task: Task
    write: Write
    needs: Claims


def concurrent_update(subject: Subject) -> Iterator[Remark | None]:
    """A key without a reducer that two tasks of one superstep may write."""
    graph = subject.graph
    clashes: dict[str, tuple[bool, _Writer, _Writer]] = {}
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
                if key in clashes and clashes[key][0]:
                    break
                verdict = "never" if one.task is other.task else together(one.needs, other.needs)
                if verdict == "sure" or (verdict == "maybe" and key not in clashes):
                    clashes[key] = verdict == "sure", one, other
    # A node that hands back the whole state clashes on many keys, for one reason.
    groups: dict[object, list[str]] = {}
    for key, (sure, one, other) in sorted(clashes.items()):
        whole = one.write.if_set or other.write.if_set
        groups.setdefault((one.task.name, other.task.name) if whole else key, []).append(key)
    for keys in groups.values():
        sure_keys = [key for key in keys if clashes[key][0]]
        yield _clash(subject, sure_keys or keys, *clashes[(sure_keys or keys)[0]])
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
    who = named(nodes) if nodes[1:] else f"several Sends to {named(nodes)}"
    failing = ", after a failure" if FAILURE in one.needs | other.needs else ""
    remedy = "Give the key a reducer, as in Annotated[list, operator.add], or each writer its own key."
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
            filled = _written_before(graph, name, key)
            if verdict == "never" or not _receives(graph, name, key):
                yield None
            elif filled or key in graph.shape.inputs:
                yield _echo(subject, name, write, verdict == "sure" and filled)


def _receives(graph: Analysis, node: str, key: str) -> bool:
    """False if only Sends start the node, and none is known to carry the key's value."""
    behaviours = [b for conduct in graph.nodes.values() for b in conduct.behaviours]
    routes = [route for b in behaviours for route in b.routes if route.target == node]
    plain = any(node in conduct.node.edges for conduct in graph.nodes.values())
    return plain or not routes or any(not r.sent or key in r.carried for r in routes)


def _echo(subject: Subject, node: str, write: Write, sure: bool) -> Remark:
    by_subgraph = write.echo and write.echo.through
    remedy = (
        "Leave the key out of the subgraph's input_schema, or use a reducer that tolerates "
        "getting its own items back."
        if by_subgraph
        else "Return only what is new: the reducer adds it to the rest."
    )
    return Remark(
        subject=f"{node}/{write.key}",
        sure=sure,
        summary=f"{'the subgraph in ' if by_subgraph else ''}{node!r} returns all of {write.key!r}, "
        f"and the reducer adds that to what is there, so earlier items {'are' if sure else 'may be'} "
        "doubled.",
        remedy=remedy,
        place=subject.place_of(node, write.place),
        related=(key_place(subject.graph.shape.schemas, write.key),),
        nodes=(node,),
        keys=(write.key,),
    )


def private_key_streamed(subject: Subject) -> Iterator[Remark | None]:
    """A key that the output schema leaves out, but that streams show."""
    shape = subject.graph.shape
    hidden = [key for key in shape.keys if key not in shape.outputs]
    if not subject.is_root or not hidden:
        return
    shown = [key for key in hidden if key in shape.streamed]
    secret = [key for key in shown if _CREDENTIAL.search(key) and shape.keys[key].saved]
    private = [key for key in shown if key not in secret and key not in shape.inputs]
    for name, keys in (*((key, [key]) for key in secret), ("state", private)):
        if not keys:
            continue
        sure = keys is not private
        yield Remark(
            subject=name,
            sure=sure,
            summary=f"the output schema hides {named(keys)} from invoke() alone: "
            "stream() and checkpoints show every key.",
            remedy="Pass a credential in the run's context, and keep it out of the state."
            if sure
            else "Where a stream reaches users, pass output_keys or filter it.",
            place=key_place(shape.schemas, keys[0]) or subject.place_of(next(reversed(shape.nodes))),
            keys=tuple(keys),
        )
    if not secret and not private:
        yield None


def cache_missing(subject: Subject) -> Iterator[Remark | None]:
    """A cache policy in a graph that has no cache."""
    cached = tuple(name for name, node in subject.graph.shape.nodes.items() if node.cached)
    if cached and subject.has_cache:
        yield None
    elif cached:
        sure = subject.has_cache is False
        state = "the graph was compiled without a cache" if sure else "a builder has no cache yet"
        yield Remark(
            subject=cached[0],
            sure=sure,
            summary=f"the cache policy of {named(cached)} does nothing: {state}.",
            remedy="Pass one, as in compile(cache=InMemoryCache()).",
            place=subject.wiring("add_node", cached[0], near=cached[0]),
            nodes=cached,
        )

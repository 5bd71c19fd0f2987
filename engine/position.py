"""Where a run stands between two supersteps, and how it moves on. Nothing here does I/O."""

from __future__ import annotations

import time
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from . import ids
from .commands import Send
from .constants import END
from .errors import CheckpointFormatError
from .outcome import DONE, Outcome
from .plan import Join, Node, Plan
from .record import Record, record
from .state import Values, Write
from .storage.savers import FORMAT_VERSION, CheckpointTuple, check_version


class Agenda(NamedTuple):
    """The work of the next superstep, and the work that waits for a later one."""

    nodes: Sequence[str] = ()
    sends: Sequence[Send] = ()
    joins: Mapping[str, Sequence[str]] = {}
    deferred: Sequence[str] = ()


@record
class Position(Record):
    """A checkpoint in memory. Its tasks run as step `step + 1`."""

    id: str
    sequence: int
    salt: str
    step: int
    source: str
    values: Values
    agenda: Agenda
    ran: Sequence[str] = ()


@record
class Task(Record):
    id: str
    node: Node
    send: Send | None = None


def tasks_at(position: Position, plan: Plan) -> list[Task]:
    """The step's tasks in fold order: triggered nodes by name, then Sends as they were listed."""
    agenda, nodes, prefix = position.agenda, plan.nodes, position.id
    tasks = []
    try:
        for name in agenda.nodes:
            tasks.append(Task(f"{prefix}.{name}", nodes[name]))
        for index, send in enumerate(agenda.sends):
            tasks.append(Task(f"{prefix}-{index}", nodes[send.node], send))
    except KeyError as missing:
        raise CheckpointFormatError(
            f"This thread is waiting to run the node {missing}, which the graph does not have. "
            "Restore the node, or start a new turn with a plain input."
        ) from None
    return tasks


def writes_in_fold_order(tasks: Sequence[Task], outcomes: Mapping[str, Outcome]) -> list[Write]:
    """`outcomes` is in finishing order, which must have no effect on the state."""
    writes: list[Write] = []
    for task in tasks:
        outcome = outcomes.get(task.id)
        if outcome is not None and outcome.kind == DONE:
            writes += outcome.writes
    return writes


def fires_edges(outcome: Outcome) -> bool:
    return not outcome.recovered


def next_agenda(
    agenda: Agenda, tasks: Sequence[Task], outcomes: Mapping[str, Outcome], plan: Plan
) -> Agenda:
    routes: list[str | Send] = []
    arrivals: list[tuple[Join, str]] = []
    for task in tasks:
        outcome, node = outcomes[task.id], task.node
        routes += outcome.routes
        if fires_edges(outcome):
            routes += node.edges
            for join in node.joins:
                arrivals.append((join, node.name))
    joins = agenda.joins
    if arrivals:
        joins, targets = advance_joins(joins, arrivals)
        routes += targets
    return schedule(routes, joins, agenda.deferred, plan)


def advance_joins(
    joins: Mapping[str, Sequence[str]], arrivals: Sequence[tuple[Join, str]]
) -> tuple[Mapping[str, Sequence[str]], list[str]]:
    """The joins that still wait once these nodes have arrived, and the targets of the others."""
    reached = {join.key: join for join, _ in arrivals}
    arrived = {key: set(joins.get(key, ())) for key in reached}
    for join, name in arrivals:
        arrived[join.key].add(name)
    waiting, targets = dict(joins), []
    for key, join in reached.items():
        if join_is_complete(join, arrived[key]):
            targets.append(join.target)
            waiting.pop(key, None)
        else:
            waiting[key] = sorted(arrived[key])
    return waiting, targets


def join_is_complete(join: Join, arrived: Collection[str]) -> bool:
    return all(source in arrived for source in join.sources)


def schedule(
    routes: Iterable[str | Send],
    joins: Mapping[str, Sequence[str]],
    deferred: Sequence[str],
    plan: Plan,
) -> Agenda:
    """A node runs once however many routes name it; a deferred one, when nothing else is left."""
    names: set[str] = set()
    sends: list[Send] = []
    put_off: list[str] = []
    for route in routes:
        if isinstance(route, Send):
            sends.append(route)
        elif route == END:
            continue
        elif plan.nodes[route].defer:
            put_off.append(route)
        else:
            names.add(route)
    if put_off:
        deferred = sorted({*deferred, *put_off})
    if names or sends:
        return Agenda(sorted(names), sends, joins, deferred)
    return Agenda(deferred, (), joins, ())


def successor(
    position: Position, source: str, values: Values, agenda: Agenda, ran: Sequence[str] = ()
) -> Position:
    sequence, salt = position.sequence + 1, position.salt
    new_id = ids.checkpoint_id(sequence, salt)
    return Position(new_id, sequence, salt, position.step + 1, source, values, agenda, ran)


def origin(plan: Plan, salt: str) -> Position:
    """What precedes a thread's first checkpoint: the input is step -1 and START is step 0."""
    return Position("", 0, salt, -2, "input", plan.layout.initial(), Agenda())


def to_checkpoint(position: Position, plan: Plan) -> dict[str, Any]:
    layout, agenda = plan.layout, position.agenda
    checkpoint = {
        "v": FORMAT_VERSION,
        "id": position.id,
        "ts": time.time(),
        "channel_values": layout.tracked(position.values),
        "next": list(agenda.nodes),
        "ran": list(position.ran),
    }
    if agenda.sends:
        checkpoint["sends"] = [layout.tracked_route(send) for send in agenda.sends]
    if agenda.joins:
        checkpoint["joins"] = dict(agenda.joins)
    if agenda.deferred:
        checkpoint["deferred"] = list(agenda.deferred)
    return checkpoint


def from_checkpoint(saved: CheckpointTuple, plan: Plan) -> Position:
    checkpoint = saved.checkpoint
    check_version(checkpoint.get("v"))
    sequence, _, salt = checkpoint["id"].partition("-")
    agenda = Agenda(
        checkpoint["next"],
        checkpoint.get("sends", ()),
        checkpoint.get("joins", {}),
        checkpoint.get("deferred", ()),
    )
    values = {**plan.layout.initial(), **checkpoint["channel_values"]}
    step, source = saved.metadata["step"], saved.metadata["source"]
    return Position(
        checkpoint["id"], int(sequence), salt, step, source, values, agenda, checkpoint["ran"]
    )

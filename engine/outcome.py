"""How a task ended, and the writes that stand for it in the store."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, cast

from .commands import Command, Interrupt, Send
from .constants import ERROR, GOTO, INTERRUPT, NO_WRITES, PARENT, RETURN
from .record import Record, record
from .state import StateLayout, Write

DONE = "done"
FAILED = "failed"
PAUSED = "paused"
DRAINED = "drained"
# A reducer threw while the state was being prepared for a router: no retry, and no handler.
REJECTED = "rejected"


@record
class Outcome(Record):
    """A failed outcome has writes only if its node had returned and a router threw."""

    kind: str
    writes: Sequence[Write] = ()
    routes: Sequence[str | Send] = ()
    to_parent: Sequence[Command[Any]] = ()
    value: Any = None
    error: Exception | None = None
    interrupts: Sequence[Interrupt] = ()
    # The node failed and this is its handler's result, so the node's own edges do not fire.
    recovered: bool = False


def to_stored(outcome: Outcome, layout: StateLayout, outer: StateLayout) -> list[Write]:
    """The writes to save, less everything that this graph or the `outer` one leaves untracked."""
    stored = list(outcome.writes)
    if layout.untracked:
        stored = [write for write in stored if write[0] not in layout.untracked]
    for route in outcome.routes:
        stored.append((GOTO, layout.tracked_route(route)))
    for command in outcome.to_parent:
        stored.append((PARENT, _tracked_command(command, outer)))
    if outcome.value is not None:
        stored.append((RETURN, outcome.value))
    if outcome.kind == FAILED:
        stored.append((ERROR, outcome.error))
    elif outcome.kind == PAUSED:
        stored.append((INTERRUPT, tuple(outcome.interrupts)))
    return stored or [(NO_WRITES, None)]


def _tracked_command(command: Command[Any], layout: StateLayout) -> Command[Any]:
    writes = [write for write in command.update if write[0] not in layout.untracked]
    routes = [layout.tracked_route(route) for route in cast("list[Send]", command.goto)]
    return Command(graph=command.graph, update=writes, goto=routes)


def from_stored(stored: Sequence[Write], layout: StateLayout) -> Outcome:
    special = dict(stored)
    return Outcome(
        FAILED if ERROR in special else PAUSED if INTERRUPT in special else DONE,
        writes=[write for write in stored if write[0] in layout.channels],
        routes=[value for channel, value in stored if channel == GOTO],
        to_parent=[value for channel, value in stored if channel == PARENT],
        value=special.get(RETURN),
        error=special.get(ERROR),
        interrupts=special.get(INTERRUPT, ()),
    )


def recovered_outcome(failure: Outcome, handled: Outcome) -> Outcome:
    """What a failed node and its handler add to the step together."""
    if handled.kind != DONE:
        return handled
    writes = [*failure.writes, *handled.writes]
    return Outcome(DONE, writes, handled.routes, handled.to_parent, recovered=True)

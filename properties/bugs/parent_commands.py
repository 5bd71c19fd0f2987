"""Bugs of a Command that a subgraph sends to its parent."""

from collections.abc import Iterator

from ...harness.model.bug import Bug, Seen, Sighting
from ...harness.model.graph import Node
from ...harness.model.history import Cancelled, Ended
from ...harness.model.views import Attempt
from ..shared.checks.callers import in_subgraph
from .releases import JS, PYTHON, RELEASES
from .triggers import WORK_DONE, attempts_so_far, call_of, lineage, trace_with

_LOST_COMMAND = ("command.parent", "run.no-invented-error/ParentCommand", *WORK_DONE)
_REDONE = ("resume.saved-work", "fail.siblings")


def _senders(it: Sighting) -> Iterator[Attempt]:
    """Those that sent a Command to their parent graph, whose loss could explain the violation.

    If it names functions that ended, one of them is the sender or a caller of it.
    """
    # A caller that a Command passed through is saved as failed, so a resume runs it again.
    passed_on = any(a.ended and a.ended.how == "to-parent" for a in it.attempts[:1])
    if not (it.is_of(*_LOST_COMMAND) or (passed_on and it.is_of(*_REDONE))):
        return
    ends = (event for event in it.events if isinstance(event, Ended | Cancelled))
    named = {it.trace.by_id[event.id].task_run.task for event in ends}
    for attempt in attempts_so_far(it):
        if not (attempt.ended and attempt.ended.to_parent):
            continue
        tied = not named or any(each.task_run.task in named for each in lineage(attempt))
        if tied and in_subgraph(trace_with(it, call_of(attempt)), attempt):
            yield attempt


def _sent_by_a_handler(it: Sighting) -> bool:
    return any(sender.began.role == "handler" for sender in _senders(it))


def _sent_by_a_node_with_a_handler(it: Sighting) -> bool:
    """The Command then does not even end the subgraph."""
    runs = (sender.task_run for sender in _senders(it))
    return any(run.due_handler and run.scope_run.how != "to-parent" for run in runs)


def _async_router_called_synchronously(it: Sighting) -> bool:
    errors = filter(None, (getattr(event, "error", None) for event in it.events))
    return any(error.message.startswith("No synchronous function") for error in errors) and any(
        isinstance(a.script, Node) and a.script.router and a.ended and a.ended.how == "to-parent"
        for a in attempts_so_far(it)
    )


BUGS = (
    Bug(
        id="handler-command-misses-parent",
        title="A `Command.PARENT` from an error handler never reaches the parent graph",
        harm="lost work",
        trigger="An error handler in a subgraph returns a Command with `graph=Command.PARENT`.",
        cause="A handler's namespace lies below that of its failed node, so the Command is "
        "addressed to that node and no graph takes it. Python raises it to the caller as "
        "`ParentCommand`, and JS drops it and reports success.",
        workaround="Let the handler return `Command(goto=...)` for a node of the "
        "subgraph, and send "
        "the Command to the parent from that node.",
        seen=(
            Seen(PYTHON, RELEASES[PYTHON]),
            Seen(
                JS,
                RELEASES[JS],
                trigger="An error handler in a subgraph returns a Command with "
                "`graph: Command.PARENT`.",
                workaround="Let the handler return `new Command({ goto })` for a node of the "
                "subgraph that has no error handler, and send the Command to the parent from it.",
            ),
        ),
        matches=_sent_by_a_handler,
    ),
    Bug(
        id="parent-command-taken-for-failure",
        title="A `Command.PARENT` is dropped if the node that returns it has an error handler",
        harm="lost work",
        trigger="A node in a subgraph has an error handler, its own or the default one, and "
        "returns a Command with `graph: Command.PARENT`.",
        cause="The runner saves the Command as the node's error and marks it as handled, so it "
        "is not passed on. No handler runs for it either.",
        workaround="Send the Command from a node of its own that has no error handler. Give "
        "handlers to single nodes in that subgraph, not through `setNodeDefaults()`.",
        seen=(Seen(JS, RELEASES[JS]),),
        matches=_sent_by_a_node_with_a_handler,
    ),
    Bug(
        id="parent-command-breaks-async-router",
        title="A subgraph's `Command.PARENT` raises `TypeError` if its node has an async router",
        harm="wrong answer",
        trigger="A subgraph returns a Command with `graph=Command.PARENT`, and the node that runs "
        "it has a conditional edge whose function is async.",
        cause="The async retry loop applies the Command by calling the node's writers "
        "synchronously, and a conditional edge is one of them.",
        workaround="Write that conditional edge's function with def, not async def.",
        seen=(Seen(PYTHON, RELEASES[PYTHON]),),
        matches=_async_router_called_synchronously,
    ),
)

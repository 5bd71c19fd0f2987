"""Bugs of work that is stopped: by an abort, a timeout, or the failure of a parallel node."""

from collections.abc import Iterator

from ...harness.model.bug import Bug, Seen, Sighting
from ...harness.model.history import Cancelled, Ended
from ...harness.model.views import Attempt, CallView
from ..shared.checks.retry_rules import attempts_allowed
from .releases import JS, PYTHON, PYTHON_REPO, RELEASES
from .triggers import (
    COMPARISONS,
    REDONE,
    WORK_DONE,
    attempts_so_far,
    call_of,
    came_before,
    lineage,
    outlived,
    resumes_of,
    superstep_of,
    trace_with,
)


def _saved_as_handled(it: Sighting) -> Iterator[CallView]:
    """The calls that stopped a node with a handler, which no resume then ran again.

    Nodes that were stopped with it share its AbortError, so the whole superstep may be lost.
    """
    replaced = it.is_of("handler.resume-error") and _was_told_of_the_stop(it.attempts[-1])
    if not (replaced or it.is_of("abort.resume", "handler.sibling-unhandled", *WORK_DONE)):
        return
    ends = (event for event in it.events if isinstance(event, Ended | Cancelled))
    named = {superstep_of(it.trace.by_id[event.id]) for event in ends}
    for node in filter(_stopped_with_a_handler, attempts_so_far(it)):
        call = call_of(node)
        resumes = list(resumes_of(trace_with(it, call), call))
        sequel = next((a for later in resumes for a in later.attempts if _takes_up(a, node)), None)
        if sequel and it.is_of(*WORK_DONE) and not came_before(it, sequel):
            sequel = None
        if not _was_let_down(node, sequel):
            continue
        shown_later = it.is_of("abort.resume", *COMPARISONS) or it.calls[-1] in resumes
        if shown_later and (not named or named & set(map(superstep_of, lineage(node)))):
            yield call


def _stopped_with_a_handler(node: Attempt) -> bool:
    """By then another task of its superstep had settled. Before that, the runner ends at once."""
    run, stop = node.task_run, node.stop
    if not (run.due_handler and stop and node is run.last) or run.handler:
        return False
    if run.scope_run.undisturbed or (run.scope_run.calm_at(stop.at) and not node.went_wrong):
        return False
    return any(signal.kind == "task" for signal in node.signals) or any(
        other.task_run is not run
        and other.fate not in ("cancelled", "unfinished")
        and superstep_of(other) == superstep_of(node)
        for other in call_of(node).attempts
    )


def _takes_up(later: Attempt, node: Attempt) -> bool:
    """It is the same node, or its handler."""
    places = {(a.began.scope, a.began.step, a.began.node, a.began.key) for a in (later, node)}
    return len(places) == 1


def _was_let_down(node: Attempt, sequel: Attempt | None) -> bool:
    """Nothing went on with its task, or a handler did that it had no need of."""
    if sequel is None:
        return node.fate != "succeeded" or call_of(node).how == "aborted"
    failed_for_good = node.went_wrong and node.number >= attempts_allowed(node.task_run.retry)
    return sequel.began.role == "handler" and (_was_told_of_the_stop(sequel) or not failed_for_good)


def _was_told_of_the_stop(handler: Attempt) -> bool:
    error = handler.began.error
    return bool(error and error.type == "AbortError" and not error.injected)


def _aborted_with_a_handler(it: Sighting) -> bool:
    return any(call.how == "aborted" for call in _saved_as_handled(it))


def _stopped_by_a_sibling(it: Sighting) -> bool:
    return any(call.how != "aborted" for call in _saved_as_handled(it))


def _left_running(it: Sighting) -> Iterator[Attempt]:
    """What began below a caller that had timed out, and so mixes with the work of its retry."""
    if not it.is_of(*WORK_DONE, *REDONE):
        return
    named = {each.task_run for attempt in it.attempts for each in lineage(attempt)}
    for late in attempts_so_far(it):
        stopped = (caller for caller in outlived(late) if caller.cancelled and caller.following)
        if any(caller.task_run in named or it.is_of(*COMPARISONS) for caller in stopped):
            yield late


def _task_retried_after_abort(it: Sighting) -> bool:
    if it.is_of("abort.retry/retried"):
        return it.attempts[-1].began.role == "task"
    return any(late.began.role == "task" and late.number > 1 for late in _left_running(it))


def _subgraph_outlived_a_timeout(it: Sighting) -> bool:
    return any(late.task_run.scope_run.kind == "subgraph" for late in _left_running(it))


def _subgraph_cancelled_twice(it: Sighting) -> bool:
    """Something failed beside a caller of the subgraph, and that caller was stopped."""
    if not it.is_of("abort.retry"):
        return False
    return any(
        other.last.went_wrong and not other.handler and other is not caller.task_run
        for caller in lineage(it.attempts[-1])[1:]
        if caller.fate == "cancelled"
        for other in caller.task_run.scope_run.task_runs
    )


def _raised_cancellation_passed_as_it_is(it: Sighting) -> bool:
    """An engine that knows it for a failure wraps it in an error of its own."""
    if not it.is_of("run.no-invented-error/CancelledError", "run.failure-surfaces"):
        return False
    nodes = [a.task_run.handled.last if a.task_run.handled else a for a in it.attempts]
    faults = (node.failure.fault for node in nodes or it.calls[-1].attempts if node.failure)
    return any(fault and fault.type == "cancelled" for fault in faults)


_CATCH_IN_THE_NODE = (
    "Catch the error inside the node in place of an errorHandler, and throw it on if "
    "config.signal.aborted."
)

BUGS = (
    Bug(
        id="aborted-node-counts-as-handled",
        title="After an abort, a node that has an error handler is never run again",
        harm="lost work",
        trigger="The caller aborts while a node with an error handler runs, after a parallel node "
        "or a task of the same superstep has finished. The run is resumed.",
        cause="The runner stops listening for the abort once any task has settled, and then saves "
        "the node's `AbortError` as a handled failure. The resume skips the node, or runs its "
        "handler in its place.",
        workaround=_CATCH_IN_THE_NODE,
        seen=(Seen(JS, RELEASES[JS]),),
        matches=_aborted_with_a_handler,
    ),
    Bug(
        id="stopped-sibling-counts-as-failed",
        title="When a parallel node fails, the resume runs a healthy node's error handler",
        harm="lost work",
        trigger="A node with an error handler is running when a parallel node fails without one. "
        "The run is resumed.",
        cause="The failure aborts the other nodes, and the runner saves each one's `AbortError` as "
        "a failure of its own, for its handler.",
        workaround=_CATCH_IN_THE_NODE,
        seen=(Seen(JS, RELEASES[JS]),),
        matches=_stopped_by_a_sibling,
    ),
    Bug(
        id="task-retries-after-abort",
        title="A task goes on retrying after the run was aborted",
        harm="repeated effect",
        trigger="The caller aborts, or the calling node times out, while a task with a retry "
        "policy waits for its next attempt.",
        cause="The retry loop of a task is not given the run's abort signal, as that of a node is.",
        workaround="Pass the node's `config.signal` to the task, and begin the task with "
        "`signal.throwIfAborted()`.",
        seen=(Seen(JS, RELEASES[JS]),),
        matches=_task_retried_after_abort,
    ),
    Bug(
        id="timed-out-subgraph-runs-on",
        title="When a node times out, its subgraph runs on, also beside the node's retry",
        harm="repeated effect",
        trigger="A node that is a subgraph, or that calls one, has a timeout, and that runs out.",
        cause="A subgraph takes the abort signals of its parent's runner, and so never sees the "
        "one that its own node's timeout fires.",
        workaround="Put the timeout on the subgraph's own nodes.",
        seen=(Seen(JS, RELEASES[JS]),),
        matches=_subgraph_outlived_a_timeout,
    ),
    Bug(
        id="subgraph-outlives-failed-run",
        title="When a node fails, the nodes of a subgraph beside it run on after the run has ended",
        harm="repeated effect",
        trigger="In an async run, a node fails while a subgraph beside it is running parallel "
        "nodes. Those go on, and retry, even if the caller has cancelled the run.",
        cause="The runner and the executor each cancel the subgraph. The second cancellation hits "
        "its clean-up before that has begun, so nothing cancels its nodes.",
        workaround="Call the subgraph from a node that cancels it only once: start "
        "`ainvoke()` with "
        "`asyncio.create_task()`, await it through `asyncio.shield()`, and cancel it in a finally.",
        seen=(Seen(PYTHON, RELEASES[PYTHON]),),
        matches=_subgraph_cancelled_twice,
    ),
    Bug(
        id="cancelled-node-reports-success",
        title="A run reports success although a node raised `CancelledError`",
        harm="false success",
        trigger="An async node raises `asyncio.CancelledError` by itself, as when it awaits a task "
        "that was cancelled, while another node runs in parallel.",
        cause="The runner takes the error for a cancellation of its own, and not for a failure.",
        workaround="Upgrade to 1.2.11, or catch `asyncio.CancelledError` in the node and raise "
        "another error.",
        seen=(Seen(PYTHON, ("1.2.0",), (f"{PYTHON_REPO}/pull/7920",)),),
        matches=_raised_cancellation_passed_as_it_is,
    ),
)

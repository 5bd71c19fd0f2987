"""Bugs of work that is stopped: by the caller's abort, or by the failure of a parallel node."""

from collections.abc import Iterator

from ...harness.model.bug import Bug, Seen, Sighting
from ...harness.model.views import Attempt
from .releases import JS, PYTHON, RELEASES
from .triggers import WORK_DONE, attempts_so_far, call_of


def _stopped(it: Sighting, how: str) -> Iterator[Attempt]:
    return (a for a in attempts_so_far(it) if a.task_run.due_handler and call_of(a).how == how)


def _aborted_with_a_handler(it: Sighting) -> bool:
    return it.is_of("abort.resume", *WORK_DONE) and any(
        a.fate == "cancelled" for a in _stopped(it, "aborted")
    )


def _stopped_by_a_sibling(it: Sighting) -> bool:
    return it.is_of("handler.sibling-unhandled", "run.writes-once/leaked") and any(
        _stopped(it, "raised")
    )


def _task_retried_after_abort(it: Sighting) -> bool:
    return it.is_of("abort.retry/retried") and it.attempts[-1].began.role == "task"


def _subgraph_outlived_the_call(it: Sighting) -> bool:
    return it.is_of("abort.retry/retried") and bool(it.attempts[-1].task_run.scope_run.parent)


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
        "the node's AbortError as a handled failure. The resume skips the node, or runs its "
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
        cause="The failure aborts the other nodes, and the runner saves each one's AbortError as "
        "a failure of its own, for its handler.",
        workaround=_CATCH_IN_THE_NODE,
        seen=(Seen(JS, RELEASES[JS]),),
        matches=_stopped_by_a_sibling,
    ),
    Bug(
        id="task-retries-after-abort",
        title="A task goes on retrying after the run was aborted",
        harm="repeated effect",
        trigger="The caller aborts while a task with a retry policy runs, or waits to be retried.",
        cause="The retry loop of a task is not given the run's abort signal, as that of a node is.",
        workaround="Pass the node's config.signal to the task, and begin the task with "
        "signal.throwIfAborted().",
        seen=(Seen(JS, RELEASES[JS]),),
        matches=_task_retried_after_abort,
    ),
    Bug(
        id="subgraph-runs-on-after-cancel",
        title="A subgraph's nodes run on after a failing run was cancelled",
        harm="repeated effect",
        trigger="A node fails beside a subgraph with parallel nodes, and the caller cancels the "
        "run while it winds down.",
        cause="A second cancellation also cancels the subgraph's clean-up, which is what would "
        "have stopped its nodes.",
        workaround="Await the run through asyncio.shield(), so that a cancellation leaves its "
        "clean-up alone.",
        seen=(Seen(PYTHON, RELEASES[PYTHON]),),
        matches=_subgraph_outlived_the_call,
    ),
)

"""What a resume owes to failures, and to nodes that were only stopped."""

from collections.abc import Iterator

from ...harness.model.clause import HELD, Check, Clause, expect, violation
from ...harness.model.history import ErrorView
from ...harness.model.profile import Profile
from ...harness.model.trace import Trace
from ...harness.model.views import Attempt, CallView, TaskRun
from ..shared.checks.callers import circumstance, restarted_between, tampered_threads
from ..shared.checks.retry_rules import from_a_task
from ..shared.checks.saving import acknowledged, finished_attempts, not_redone, promised

_Place = tuple[str, int, str, str | None]


def _place(task_run: TaskRun) -> _Place:
    began = task_run.first.began
    return began.scope, began.step, began.node, began.key


def _with_sequels(trace: Trace) -> Iterator[tuple[TaskRun, TaskRun | None]]:
    """Each node's task run, with the node or handler that took its task up in a later call."""
    if trace.scenario.store is None or len(trace.calls) < 2:
        return
    tampered = tampered_threads(trace)
    sequels: dict[_Place, TaskRun] = {}
    for task_run in reversed(trace.task_runs):
        if task_run.role == "node" and task_run.scope_run.call.began.thread not in tampered:
            sequel = sequels.get(_place(task_run))
            if not (sequel and restarted_between(trace, task_run.last, sequel.first)):
                yield task_run, sequel
        if task_run.role == "node" or (task_run.role == "handler" and not task_run.handled):
            sequels[_place(task_run)] = task_run


def handler_resumes(trace: Trace, profile: Profile) -> Iterator[Check]:
    """Once a node's failure has gone to its handler and is saved, a resume runs the handler, and
    not the node again."""
    for task_run, sequel in _with_sequels(trace):
        last = task_run.last
        if sequel and task_run.handler and last.went_wrong:
            proof = acknowledged(trace, last) or promised(trace, last)
            if proof and proof.seq < sequel.first.began.seq:
                under_retry = circumstance(trace, last) == "-under-retry"
                yield expect(
                    sequel.role == "handler",
                    "node-rerun-under-retry" if under_retry else "node-rerun",
                    f"the resume goes on with the handler of {task_run.label}",
                    f"{task_run.label} ran again",
                    last.stop,
                    proof,
                    sequel.first.began,
                )


def same_error_on_resume(trace: Trace, profile: Profile) -> Iterator[Check]:
    """A resumed handler gets the same NodeError as at first: the node, and an error of the same
    class with the same message, attributes and cause."""
    for task_run, sequel in _with_sequels(trace):
        if sequel and sequel.role == "handler" and (now := sequel.first.began.error):
            first = _first_error(task_run)
            if first is None:
                continue
            began = sequel.first.began
            part = _first_difference(first, now)
            if part is None and began.failed_node != task_run.first.began.node:
                part = ("node", task_run.first.began.node, began.failed_node)
            if part is None:
                yield HELD
            else:
                name, was, is_now = part
                expected = f"{name} {was!r}, as when {task_run.label} failed"
                observed = f"{name} {is_now!r}" + (f", holding {now.message!r}" * (not now.lineage))
                yield violation(name, expected, observed, task_run.last.stop, began)


def _first_error(task_run: TaskRun) -> ErrorView | None:
    if task_run.handler:
        return task_run.handler.first.began.error
    failure, retry = task_run.last.failure, task_run.retry
    # An engine passes on a raised cancellation, or a predicate's own error, in another form.
    if failure is None or failure.error is None or task_run.last.fate != "failed":
        return None
    replaced = failure.error.type == "CancelledError" or (retry and retry.retry_on == "throws")
    return None if replaced else failure.error


def _first_difference(was: ErrorView, now: ErrorView) -> tuple[str, object, object] | None:
    if (was.type, was.lineage) != (now.type, now.lineage):
        return "class", was.type, now.type if now.type != was.type else now.lineage
    if was.message != now.message:
        return "message", was.message, now.message
    if (was.attributes, was.timeout) != (now.attributes, now.timeout):
        return "attributes", was.attributes, now.attributes
    if was.cause and now.cause:
        inner = _first_difference(was.cause, now.cause)
        return inner and ("cause", *inner[1:])
    return ("cause", was.cause and was.cause.type, None) if was.cause else None


def owed_handler_is_next(trace: Trace, profile: Profile) -> Iterator[Check]:
    """While a handler is still owed, the saved state does not read as finished: `next` names
    something."""
    for call in trace.calls:
        for task_run in call.root.task_runs:
            owed = task_run.role == "handler" and task_run.last.fate in ("failed", "paused")
            if owed and call.orderly and call.after and call.after.error is None:
                expected = f"next is not empty, as {task_run.label} has not finished"
                yield expect(call.after.next, "empty", expected, "next is empty", call.after)


def _stopped_nodes_rerun(trace: Trace, ending: str) -> Iterator[Check]:
    for task_run, sequel in _with_sequels(trace):
        last, call = task_run.last, task_run.scope_run.call
        if task_run.scope_run.kind != "root" or call.how != ending or not _was_stopped(last):
            continue
        if sequel or _finishes_later(trace, call):
            yield expect(
                sequel and sequel.role == "node",
                "handled" if sequel else "skipped",
                f"{task_run.label} never failed, so the resume runs it again",
                "its handler ran instead" if sequel else "the run finished without it",
                last.stop,
                sequel.first.began if sequel else None,
            )


def _was_stopped(attempt: Attempt) -> bool:
    """A stop that ties with the node's own deadline may count as a timeout."""
    ended, timeout = attempt.ended, attempt.task_run.timeout
    stopped = attempt.fate in ("cancelled", "unfinished") and attempt.router is None
    if from_a_task(attempt):
        return False  # The failure of its own task is its own, for `task.fails-in-node` to follow.
    return stopped and timeout is None and (ended is None or ended.how == "cancelled")


def _finishes_later(trace: Trace, call: CallView) -> bool:
    for later in trace.calls[trace.calls.index(call) + 1 :]:
        if later.began.action == "start":
            break
        if later.finished:
            return True
    return False


def bystander_reruns(trace: Trace, profile: Profile) -> Iterator[Check]:
    """A healthy node that was stopped by a sibling's unhandled failure has not failed: a resume
    runs it again, and not its handler."""
    return _stopped_nodes_rerun(trace, "raised")


def aborted_node_reruns(trace: Trace, profile: Profile) -> Iterator[Check]:
    """A node that was running when the client aborted runs again on resume."""
    return _stopped_nodes_rerun(trace, "aborted")


def finished_siblings(trace: Trace, profile: Profile) -> Iterator[Check]:
    """When a failure ends a run, the nodes that had already finished are saved, and a resume does
    not run them again."""
    for finished in finished_attempts(trace, "node"):
        attempt = finished.attempt
        acked_and_redone = finished.again and acknowledged(trace, attempt)
        if attempt.task_run.scope_run.call.how == "raised" and not acked_and_redone:
            kind = "unsaved" + circumstance(trace, attempt)
            yield from not_redone(kind, finished, promised(trace, attempt))


CLAUSES = (
    Clause("handler.resume", "resume", "documented", handler_resumes, ("node-rerun-under-retry",)),
    Clause("handler.resume-error", "resume", "documented", same_error_on_resume),
    Clause("handler.pending-next", "resume", "observed", owed_handler_is_next),
    Clause("handler.sibling-unhandled", "resume", "documented", bystander_reruns),
    Clause("abort.resume", "resume", "invariant", aborted_node_reruns),
    Clause("fail.siblings", "resume", "invariant", finished_siblings),
)

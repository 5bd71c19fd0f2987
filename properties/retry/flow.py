"""Where the retry loop meets predicates, control flow, resumes and aborts."""

from collections import Counter
from collections.abc import Iterator

from ...harness.model.clause import HELD, Check, Clause, expect, violation
from ...harness.model.fates import delegate_of
from ...harness.model.graph import NOWHERE
from ...harness.model.history import Began, Struck
from ...harness.model.memo import once
from ...harness.model.profile import Profile
from ...harness.model.trace import Trace
from ...harness.model.views import VALID_FORMS, Attempt, ScopeRun, TaskRun
from ..shared.checks.deadlines import interfered_at, muddled, reached_a_deadline
from ..shared.checks.retry_rules import (
    accepts,
    attempts_allowed,
    due_a_retry,
    error_of,
    fresh_task_runs,
    from_a_task,
    gave_up,
    is_cancellation,
    with_precedents,
)

_CONTROL_FLOW = ("GraphInterrupt", "GraphDrained", "ParentCommand")


def predicate_calls(trace: Trace, profile: Profile) -> Iterator[Check]:
    """A predicate is asked once about each failure, but not when no attempt is left.

    LangGraph for Python asks after the last attempt too.
    """
    for call in trace.calls:
        asked = Counter(event.error.origin for event in call.consulted)
        for task_run in call.root.task_runs:
            retry = task_run.retry
            if retry is None or retry.retry_on in ("default", "app-class"):
                continue
            for attempt in filter(_failed_by_script, task_run.attempts):
                if attempt.following or gave_up(attempt):
                    due, count = attempt.number < attempts_allowed(retry), asked[attempt.began.id]
                    yield expect(
                        count == due,
                        "miscounted" if due else "after-the-last",
                        f"{due:d} calls about attempt {attempt.number} of {attempt.label}",
                        f"{count} calls",
                        attempt.stop,
                    )


def predicate_throws(trace: Trace, profile: Profile) -> Iterator[Check]:
    """An error in the predicate ends the retries, and surfaces in place of the node's own."""
    for call in trace.calls:
        for event in call.consulted:
            attempt = trace.by_id.get(event.error.origin or 0)
            if event.answer is not None or attempt is None or not _failed_by_script(attempt):
                continue
            task_run = attempt.task_run
            if task_run.retry is None or task_run.retry.retry_on != "throws":
                continue
            if attempt.following:
                observed = "another attempt"
                yield violation("retried", "no retry", observed, event, attempt.following.began)
                continue
            error = (
                task_run.handler.first.began.error if task_run.handler else task_run.scope_run.error
            )
            if error and error.origin == attempt.began.id:
                replaced = error.injected == "predicate"
                yield expect(replaced, "hidden", "the predicate's error", error.type, event)


def control_flow(trace: Trace, profile: Profile) -> Iterator[Check]:
    """Interrupts, drains and Commands pass the retry policy by, whatever its predicate says.

    A node that fails after an answered interrupt gets the same answer in its next attempt.
    """
    for call in trace.calls:
        for event in call.consulted:
            if event.error.type in _CONTROL_FLOW:
                observed = f"it was asked about {event.error.type}"
                yield violation("consulted", "the predicate sees only failures", observed, event)
    for attempt in trace.attempts:
        if attempt.task_run.retry is None or muddled(attempt):
            continue
        following = attempt.following
        if (signal := _control_signal(attempt)) and not reached_a_deadline(attempt):
            expected = f"no retry of {attempt.label} after {signal}"
            began = following.began if following else None
            yield expect(not following, "retried", expected, "another attempt", attempt.stop, began)
        for before, after in zip(attempt.asks, following.asks if following else (), strict=False):
            if before.answered:
                kept = after.answered and after.answer == before.answer
                expected = f"the retry of {attempt.label} gets {before.answer!r} again"
                observed = f"it got {after.answer!r}" if after.answered else "it paused again"
                yield expect(kept, "answer-lost", expected, observed, before, after)


def scope(trace: Trace, profile: Profile) -> Iterator[Check]:
    """A failing router or an invalid return value retries the whole node. A reducer does not."""
    for task_run in fresh_task_runs(trace):
        if task_run.role != "node" or task_run.retry is None:
            continue
        for attempt in task_run.attempts[: attempts_allowed(task_run.retry) - 1]:
            retried, label = attempt.following is not None, attempt.label
            if attempt.router and attempt.fate == "failed" and not from_a_task(attempt):
                if due_a_retry(attempt, profile):
                    expected = f"{label} is retried when its router fails"
                    yield expect(retried, "router", expected, "no retry", attempt.stop)
            elif task_run.retry.retry_on == "always" and task_run.timeout is None:
                yield from _scope_of_a_return(attempt, profile)


def budget_on_resume(trace: Trace, profile: Profile) -> Iterator[Check]:
    """A resumed task keeps its id, but starts again from attempt 1 with all of its attempts."""
    for task_run, precedent in with_precedents(trace):
        call = task_run.scope_run.call
        if precedent is None or task_run.role != "node" or task_run.scope_run is not call.root:
            continue
        first, last = task_run.first.began, task_run.last
        since = first.claims.first_attempt_at
        if first.claims.attempt != 1 or (since is not None and since < call.began.at - 1000):
            observed = f"attempt {first.claims.attempt}, first tried at {since} µs"
            yield violation("count-carried", "a fresh count and start time", observed, first)
        elif due_a_retry(last, profile) and not from_a_task(last):
            expected = f"{attempts_allowed(task_run.retry)} attempts at {task_run.label} again"
            yield violation("budget-carried", expected, f"{last.number} attempts", last.stop)
        elif _saved_in_between(trace, precedent, task_run):
            old, new = precedent.first.began.claims.task_id, first.claims.task_id
            yield expect(old == new, "new-id", f"task id {old}", str(new), first)


def abort_ends_retries(trace: Trace, profile: Profile) -> Iterator[Check]:
    """Once the client aborts, no further attempt starts, and the node's handler does not run.

    That holds during an attempt and during a backoff wait, whatever the predicate says.
    """
    for call in trace.calls if trace.punctual else ():
        abort = next((event for event in call.struck if event.kind == "abort"), None)
        if abort is None or any(_swallowed(attempt, abort) for attempt in call.attempts):
            continue
        for task_run in (attempt.task_run for attempt in call.attempts if attempt.number == 1):
            if task_run.retry is None or task_run.first.began.seq > abort.seq:
                continue
            retries = [each.began for each in task_run.attempts[1:] if each.began.at > abort.at]
            handler = task_run.handler.first.began if task_run.handler else None
            if retries:
                yield _after_the_abort("retried", abort, retries[0])
            elif handler and handler.at > abort.at:
                yield _after_the_abort("handled", abort, handler)
            elif _was_under_way(task_run, abort, profile):
                yield HELD


def _after_the_abort(kind: str, abort: Struck, began: Began) -> Check:
    observed = f"{began.label} started {(began.at - abort.at) / 1000:g} ms later"
    return violation(kind, "nothing starts after the abort", observed, abort, began)


def _swallowed(attempt: Attempt, abort: Struck) -> bool:
    """A function that ignores its cancellation can hide the abort from the engine."""
    told, ended = attempt.cancelled, attempt.ended
    return bool(told and told.seq > abort.seq and not (ended and ended.how == "cancelled"))


def _was_under_way(task_run: TaskRun, abort: Struck, profile: Profile) -> bool:
    last = task_run.last
    if task_run.handler or last.number >= attempts_allowed(task_run.retry):
        return False
    return last.stop is None or last.stop.seq > abort.seq or bool(accepts(last, profile))


def _failed_by_script(attempt: Attempt) -> bool:
    error = error_of(attempt)
    scripted = error and error.origin == attempt.began.id and not is_cancellation(error)
    return bool(scripted) and attempt.began.owner is None and not reached_a_deadline(attempt)


def _control_signal(attempt: Attempt) -> str | None:
    ended = (attempt.router or attempt).ended
    if ended is None or attempt.cancelled:
        return None
    if ended.how in ("paused", "drained"):
        return "an interrupt" if ended.how == "paused" else "a drain"
    sender = delegate_of(attempt) if ended.how == "to-parent" else attempt
    command = sender.ended if sender and attempt.router is None else None
    if not (
        sender and command and command.to_parent and sender.task_run.scope_run.kind == "subgraph"
    ):
        return None
    # A Command that the parent cannot apply is a failure like any other.
    sound = set(command.writes) <= {"log"} and NOWHERE not in command.goto and not command.sends
    return "a Command to the parent" if sound else None


def _scope_of_a_return(attempt: Attempt, profile: Profile) -> Iterator[Check]:
    ended, scope_run = attempt.ended, attempt.task_run.scope_run
    if ended is None or ended.how != "returned" or attempt.cancelled or attempt.router:
        return
    retried, error = attempt.following is not None, scope_run.error
    if ended.form not in VALID_FORMS | profile.ignored_returns:
        alone = once(_tasks_by_step, scope_run)[attempt.began.step] == 1
        refused = alone and error and scope_run.end and scope_run.end.at < interfered_at(attempt)
        if retried or refused or (attempt.task_run.handler and gave_up(attempt)):
            expected = f"{attempt.label} is retried after an invalid return ({ended.form})"
            yield expect(retried, "return", expected, "no retry", ended)
    elif set(ended.writes) == {"log", "brittle"} and error and error.injected == "reducer":
        expected = f"{attempt.label} is not retried when a reducer fails"
        yield expect(not retried, "reducer", expected, "another attempt", ended)


def _tasks_by_step(scope_run: ScopeRun) -> Counter[int]:
    return Counter(task_run.task[1] for task_run in scope_run.task_runs)


def _saved_in_between(trace: Trace, before: TaskRun, after: TaskRun) -> bool:
    """Whether the second call went on from the very checkpoint that the first one worked from."""
    first, second = before.scope_run.call, after.scope_run.call
    adjacent = trace.calls.index(second) == trace.calls.index(first) + 1
    return adjacent and first.orderly and second.began.action == "resume"


CLAUSES = (
    Clause("retry.predicate-calls", "retry", "observed", predicate_calls),
    Clause("retry.predicate-throws", "retry", "observed", predicate_throws),
    Clause("retry.control-flow", "retry", "documented", control_flow),
    Clause("retry.scope", "retry", "observed", scope),
    Clause("retry.budget-on-resume", "retry", "observed", budget_on_resume),
    Clause("abort.retry", "retry", "documented", abort_ends_retries),
)

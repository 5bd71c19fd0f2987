"""Whether the retry policy, timeout or handler that a task was due really governed it.

Clauses about where a policy applies share these checks. Each yields nothing for an attempt that
did not put the policy to the test.
"""

from collections.abc import Iterator

from ....harness.model.clause import HELD, Check, expect, violation
from ....harness.model.history import ErrorView
from ....harness.model.profile import Profile
from ....harness.model.trace import Trace
from ....harness.model.views import Attempt, TaskRun
from .deadlines import deadlines, timing
from .outcomes import (
    broke_down,
    ended_by,
    ended_freely,
    error_text,
    failed_for_good,
    in_ms,
    outcome_text,
    passed_over,
)
from .retry_rules import due_a_retry, gave_up


def retry_enforced(attempt: Attempt, profile: Profile, kind: str) -> Iterator[Check]:
    due = due_a_retry(attempt, profile) if broke_down(attempt) else None
    following = attempt.following
    if due is None or not (following or gave_up(attempt)):
        return
    yield expect(
        due == bool(following),
        kind,
        f"{'a' if due else 'no'} retry of {attempt.label} after attempt {attempt.number}",
        "it ran again" if following else "the engine gave up",
        attempt.stop,
        following.began if following else None,
    )


def timeout_enforced(trace: Trace, attempt: Attempt, kind: str) -> Iterator[Check]:
    began, stop, verdict = attempt.began, attempt.stop, timing(trace, attempt)
    earliest, latest = deadlines(attempt)
    ran = f"it ran for {in_ms(stop.at - began.at)}" if stop else "it never stopped"
    if verdict == "late":
        expected = f"{attempt.label} times out after {in_ms(latest - began.at)}"
        yield violation(kind, expected, ran, began, stop)
    elif verdict == "early":
        expected = f"{attempt.label} may run for {in_ms(earliest - began.at)}"
        yield violation(kind, expected, ran, began, stop)
    elif verdict == "on-time":
        yield HELD


def handler_enforced(task_run: TaskRun, profile: Profile, kind: str) -> Iterator[Check]:
    if not (task_run.due_handler and failed_for_good(task_run, profile)):
        return
    last, scope_run = task_run.last, task_run.scope_run
    if task_run.handler:
        yield HELD
    elif passed_over(last) or (ended_freely(scope_run) and ended_by(scope_run, last)):
        observed = f"no handler ran, and {outcome_text(scope_run)}"
        yield violation(
            kind, f"the handler of {task_run.label} runs", observed, last.stop, scope_run.end
        )


def told_the_error(handler: Attempt, failed: Attempt, kind: str) -> Check:
    told = handler.began.error
    raised = failed.failure.error if failed.failure and failed.fate == "failed" else None
    expected = error_text(raised) if raised else "a NodeTimeoutError"
    observed = error_text(told)
    if observed == expected:
        observed += ", with other attributes or another cause"
    holds = told and _stands_for(told, raised, failed.task_run)
    return expect(holds, kind, expected, observed, failed.stop, handler.began)


def _stands_for(told: ErrorView, raised: ErrorView | None, task_run: TaskRun) -> bool:
    # A predicate's error replaces the node's, and a deadline may overtake an error.
    replaced = told.injected == "predicate" or bool(told.timeout and task_run.timeout)
    return told == raised or replaced

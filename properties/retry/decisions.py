"""Which failures are retried, and how often."""

from collections.abc import Iterator

from ...harness.model.clause import HELD, Check, Clause, Dialect, Omission, expect, violation
from ...harness.model.fates import origin_of
from ...harness.model.history import ErrorView
from ...harness.model.policies import Retry
from ...harness.model.profile import Profile
from ...harness.model.trace import Trace
from ...harness.model.views import Attempt, TaskRun
from ..shared.checks.deadlines import timed_out
from ..shared.checks.retry_rules import (
    Ground,
    accepts,
    attempts_allowed,
    by_blocklist,
    by_class,
    error_of,
    fresh_task_runs,
    from_a_task,
    gave_up,
    ground_of,
    may_inherit,
    status_of,
)


def opt_in(trace: Trace, profile: Profile) -> Iterator[Check]:
    """Without a retry policy the first failure is the last. An empty policy turns retries on."""
    for task_run in fresh_task_runs(trace):
        first = task_run.first
        if task_run.role == "handler" or not first.went_wrong or from_a_task(first):
            continue
        error = error_of(first)
        plain = error and error.type == "AppError" and ground_of(error) == "other"
        if task_run.retry is None and not may_inherit(task_run):
            yield from _decision(first, due=False, why="with no policy")
        elif task_run.retry == Retry() and plain and accepts(first, profile):
            yield from _decision(first, due=True, why="under an empty policy")


def default_status(trace: Trace, profile: Profile) -> Iterator[Check]:
    """By default, HTTP statuses 400 to 407 and 409 are final. Others, such as 408 and 5xx, retry.

    The status is `error.response.status` or `error.status`. LangGraph for Python documents another
    rule: of the errors of httpx and requests only 5xx retry, and other statuses are not read.
    """
    return _by_default(trace, profile, "status")


def status_lookup(trace: Trace, profile: Profile) -> Iterator[Check]:
    """The response's status outranks the error's own, and the status of a cause is not read."""
    return _by_default(trace, profile, "lookup")


def default_abort(trace: Trace, profile: Profile) -> Iterator[Check]:
    """By default, an AbortError is final, as is a message that opens with Cancel or AbortError.

    The match is case-sensitive. LangGraph for Python stops only for a raised CancelledError.
    """
    return _by_default(trace, profile, "abort")


def default_graph_value(trace: Trace, profile: Profile) -> Iterator[Check]:
    """By default, an error named GraphValueError is final.

    LangGraph for Python does not read names.
    """
    return _by_default(trace, profile, "graph-value")


def default_code(trace: Trace, profile: Profile) -> Iterator[Check]:
    """By default, the code ECONNABORTED is final, and other codes retry.

    Python's class for that code is ConnectionAbortedError. LangGraph for Python does not read
    codes, and retries every built-in ConnectionError.
    """
    return _by_default(trace, profile, "code")


def default_quota(trace: Trace, profile: Profile) -> Iterator[Check]:
    """By default, an error whose nested code is insufficient_quota is final.

    So is the openai SDK's quota error. On any other error, that code at the top level retries.
    LangGraph for Python retries them all.
    """
    return _by_default(trace, profile, "quota")


def default_other(trace: Trace, profile: Profile) -> Iterator[Check]:
    """By default, every error that is not listed as final is retried.

    LangGraph for Python goes by class: ValueError, TypeError, OSError and the like are final.
    """
    return _by_default(trace, profile, "other")


def predicate(trace: Trace, profile: Profile) -> Iterator[Check]:
    """A policy's own predicate or error class replaces the default rule, timeouts included."""
    for attempt, retry in _open_choices(trace):
        due = None if retry.retry_on in ("default", "throws") else accepts(attempt, profile)
        if due is not None:
            yield from _decision(attempt, due=due, why=f"under the predicate {retry.retry_on!r}")


def max_attempts(trace: Trace, profile: Profile) -> Iterator[Check]:
    """A task that keeps failing gets `max_attempts` tries in all, and its last error surfaces.

    The default is 3, and less than 1 counts as 1.
    """
    fresh = set(fresh_task_runs(trace))
    for task_run in trace.task_runs:
        if task_run.retry is None:
            continue
        allowed, last = attempts_allowed(task_run.retry), task_run.last
        counts = (f"{task_run.label} is tried {allowed} times", f"{last.number} attempts")
        if last.number > allowed:
            yield violation("too-many", *counts, task_run.attempts[allowed].began)
        elif stale := _stale_error(task_run):
            observed = f"the error of attempt {stale.number}"
            yield violation("stale-error", "the last attempt's error", observed, stale.stop)
        elif last.went_wrong and accepts(last, profile) and gave_up(last):
            if last.number == allowed:
                yield HELD
            elif _repeats(last) and task_run in fresh and not from_a_task(last):
                yield violation("too-few", *counts, last.stop)


def _by_default(trace: Trace, profile: Profile, ground: Ground) -> Iterator[Check]:
    for attempt, retry in _open_choices(trace):
        error = error_of(attempt)
        if retry.retry_on != "default" or not error or error.timeout or ground_of(error) != ground:
            continue
        specified = by_blocklist(error)
        due = accepts(attempt, profile)
        if ground == "lookup" and attempt.task_run.timeout is None and error.injected == "body":
            due = by_class(error) if profile.default_retry == "by-class" else specified
        if due is None:
            continue
        for check in _decision(attempt, due=due, why="by default"):
            departs = check is HELD and due != specified
            yield Dialect("errors are retried by class, not by blocklist") if departs else check


def _open_choices(trace: Trace) -> Iterator[tuple[Attempt, Retry]]:
    """Failures of a function with attempts to spare, where the policy meets a new kind of error."""
    for task_run in fresh_task_runs(trace):
        if task_run.retry is None or task_run.role == "handler":
            continue
        for attempt in task_run.attempts[: attempts_allowed(task_run.retry) - 1]:
            own = attempt.went_wrong and attempt.router is None
            if own and not _repeats(attempt) and not from_a_task(attempt):
                yield attempt, task_run.retry


def _repeats(attempt: Attempt) -> bool:
    """Whether the attempt before it failed the same way, and so proved the failure retryable."""
    if attempt.number == 1:
        return False
    before = attempt.task_run.attempts[attempt.number - 2]
    if attempt.failure and before.failure and attempt.failure.fault:
        return attempt.failure.fault == before.failure.fault
    return timed_out(attempt) and timed_out(before)


def _decision(attempt: Attempt, *, due: bool, why: str) -> Iterator[Check]:
    following = attempt.following
    if following or gave_up(attempt):
        failure = f"{_named(error_of(attempt))} in {attempt.label}"
        # An engine reads each client's errors with other code, so each can be a bug of its own.
        client = _client_of(error_of(attempt))
        yield expect(
            bool(following) == due,
            ("retried" + (f"-{client}" if client else "")) if following else "gave-up",
            f"{failure} is {'retried' if due else 'final'} {why}",
            f"attempt {following.number} followed" if following else "no attempt followed",
            attempt.stop,
            following.began if following else None,
        )


def _client_of(error: ErrorView | None) -> str | None:
    package = error.lineage[0].partition(".")[0] if error and error.lineage else None
    return package if package in ("httpx", "requests", "openai") else None


def _named(error: ErrorView | None) -> str:
    if error is None:
        return "a timeout"
    name = f"{client}.{error.type}" if (client := _client_of(error)) else error.type
    return f"{name} {status}" if (status := status_of(error)) else name


def _stale_error(task_run: TaskRun) -> Attempt | None:
    error = task_run.handler.first.began.error if task_run.handler else task_run.scope_run.error
    origin = origin_of(error) if error else None
    return next((each for each in task_run.attempts[:-1] if each.began.id == origin), None)


CLAUSES = (
    Clause("retry.opt-in", "retry", "documented", opt_in),
    Clause("retry.default-status", "retry", "documented", default_status),
    Clause("retry.status-lookup", "retry", "observed", status_lookup),
    Clause("retry.default-abort", "retry", "documented", default_abort),
    Clause("retry.default-graph-value", "retry", "documented", default_graph_value),
    Clause("retry.default-code", "retry", "documented", default_code),
    Clause("retry.default-quota", "retry", "documented", default_quota),
    Clause("retry.default-other", "retry", "documented", default_other),
    Clause("retry.predicate", "retry", "documented", predicate),
    Clause("retry.max-attempts", "retry", "documented", max_attempts),
)
OMISSIONS = (
    Omission("retry.non-error", "Only JavaScript can throw a string, null or a frozen error."),
)

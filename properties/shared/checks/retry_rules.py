"""Whether a failed attempt was due a retry, and how long the wait before it may be."""

from collections.abc import Iterator
from typing import Literal

from ....harness.model.history import MICROS_PER_MS, MICROS_PER_SECOND, ErrorView
from ....harness.model.policies import Retry
from ....harness.model.profile import Profile
from ....harness.model.trace import Trace
from ....harness.model.views import Attempt, TaskKey, TaskRun
from .deadlines import interfered_at, left_alone, muddled, reached_a_deadline, timed_out

Ground = Literal["status", "lookup", "abort", "graph-value", "code", "quota", "other"]
"""The part of the default rule that an error puts to the test."""

MAX_JITTER = MICROS_PER_SECOND

_FINAL_STATUSES = frozenset({400, 401, 402, 403, 404, 405, 406, 407, 409})
_QUOTA = "insufficient_quota"
_FINAL_CLASSES = frozenset(
    f"builtins.{name}"
    for name in (
        *("ValueError", "TypeError", "ArithmeticError", "ImportError", "LookupError", "NameError"),
        *("SyntaxError", "RuntimeError", "ReferenceError", "StopIteration", "StopAsyncIteration"),
        "OSError",
    )
)
_STATUS_CLASSES = frozenset({"httpx.HTTPStatusError", "requests.exceptions.HTTPError"})


def due_a_retry(attempt: Attempt, profile: Profile) -> bool | None:
    """Whether another attempt had to follow this failed or timed-out one.

    None if the rules leave it open, or if the run was cut short before the retry could start. Also
    for an HTTP client's status error, so that one wrong table breaks `retry.default-status` alone.
    """
    retry, error = attempt.task_run.retry, error_of(attempt)
    if may_inherit(attempt.task_run):
        return None
    if attempt.number >= attempts_allowed(retry):
        return False
    if retry and retry.retry_on == "default" and error and _STATUS_CLASSES & set(error.lineage):
        return None
    accepted = accepts(attempt, profile)
    return None if accepted and not (attempt.following or gave_up(attempt)) else accepted


def may_inherit(task_run: TaskRun) -> bool:
    """Whether an entrypoint's policy is the default for its tasks is not specified."""
    graph = task_run.scope_run.graph
    return task_run.retry is None and graph.entrypoint and graph.nodes[0].retry is not None


def attempts_allowed(retry: Retry | None) -> int:
    if retry is None:
        return 1
    return 3 if retry.max_attempts is None else max(1, retry.max_attempts)


def accepts(attempt: Attempt, profile: Profile) -> bool | None:
    """Whether the policy takes this attempt's failure, however many attempts are left."""
    retry = attempt.task_run.retry
    if retry is None:
        return False
    if muddled(attempt):
        return None
    if timed_out(attempt):
        return retry.retry_on in ("default", "always")
    error = error_of(attempt)
    if error is None or error.injected == "store" or reached_a_deadline(attempt):
        return None
    if retry.retry_on == "default":
        return retried_by_default(error, profile)
    if is_cancellation(error):
        return None
    if retry.retry_on in ("app-error", "app-class"):
        return error.type == "AppError"
    return retry.retry_on == "always"


def error_of(attempt: Attempt) -> ErrorView | None:
    """What a failed attempt, or its router, raised."""
    return attempt.failure.error if attempt.fate == "failed" and attempt.failure else None


def from_a_task(attempt: Attempt) -> bool:
    """Whether a task that it started failed, here or in one of its subgraphs."""
    parts = (attempt, attempt.router) if attempt.router else (attempt,)
    return any(
        (child.kind == "task" and child.how == "raised")
        or any(
            from_a_task(inner)
            or (child.kind == "task" and inner is task_run.last and inner.went_wrong)
            for task_run in child.task_runs
            for inner in task_run.attempts
        )
        for part in parts
        for child in part.children
    )


def gave_up(attempt: Attempt) -> bool:
    """Whether the engine chose to make this attempt the last, rather than being stopped."""
    task_run, stop = attempt.task_run, attempt.stop
    if attempt.following or stop is None:
        return False
    scope_run = task_run.scope_run
    if task_run.handler:
        return task_run.handler.first.began.at < interfered_at(attempt)
    if scope_run.end and scope_run.culprits == [attempt]:
        return scope_run.end.at < interfered_at(attempt)
    latest = stop.at + backoff(task_run.retry or Retry(), attempt.number) + MAX_JITTER
    return scope_run.call.orderly and left_alone(attempt, latest)


def with_precedents(trace: Trace) -> Iterator[tuple[TaskRun, TaskRun | None]]:
    """Each task run that can have a policy, with the last go at its task in an earlier call."""
    earlier: dict[TaskKey, TaskRun] = {}
    current: dict[TaskKey, TaskRun] = {}
    call = None
    for task_run in trace.task_runs:
        if task_run.scope_run.call is not call:
            earlier.update(current)
            call, current = task_run.scope_run.call, {}
        current[task_run.task] = task_run
        if task_run.role in ("node", "handler", "task"):
            yield task_run, earlier.get(task_run.task)


def fresh_task_runs(trace: Trace) -> Iterator[TaskRun]:
    """Those that resume nothing. The specification is silent on what a resume carries over."""
    return (task_run for task_run, precedent in with_precedents(trace) if precedent is None)


def cap_of(retry: Retry) -> int:
    return (128_000 if retry.cap_ms is None else retry.cap_ms) * MICROS_PER_MS


def backoff(retry: Retry, failures: int) -> float:
    """The wait in microseconds after so many failures, before any jitter."""
    initial = (500 if retry.initial_ms is None else retry.initial_ms) * MICROS_PER_MS
    return min(cap_of(retry), initial * (retry.factor or 2.0) ** (failures - 1))


def retried_by_default(error: ErrorView, profile: Profile) -> bool | None:
    if error.timeout:
        return True
    if error.type == "NodeCancelledError":
        # An engine's wrapper for a cancellation raised further down: neither rule names it.
        return None
    if profile.default_retry == "by-class":
        return by_class(error)
    return None if ground_of(error) == "lookup" else by_blocklist(error)


def by_class(error: ErrorView) -> bool:
    """The rule that LangGraph documents for Python."""
    lineage = set(error.lineage)
    if is_cancellation(error):
        return False
    if "builtins.ConnectionError" in lineage:
        return True
    if lineage & _STATUS_CLASSES:
        return (status_of(error) or 500) >= 500
    return not lineage & _FINAL_CLASSES


def by_blocklist(error: ErrorView) -> bool:
    """The specification's rule."""
    return not (_listed(error) or status_of(error) in _FINAL_STATUSES)


def ground_of(error: ErrorView) -> Ground:
    """The entry of the blocklist that the error matches, or else the one that it just misses."""
    attributes = error.attributes
    if _STATUS_CLASSES & set(error.lineage):
        return "status"
    if listed := _listed(error):
        return listed
    if "status" in attributes and attributes["status"] != status_of(error):
        return "lookup"
    if status_of(error):
        return "status"
    if error.cause and status_of(error.cause):
        return "lookup"
    if "error.code" in attributes or attributes.get("code") == _QUOTA:
        return "quota"
    if "code" in attributes:
        return "code"
    text = error.message.lower()
    return "abort" if "cancel" in text or "aborterror" in text else "other"


def status_of(error: ErrorView) -> int | None:
    status = error.attributes.get("response.status", error.attributes.get("status"))
    return status if isinstance(status, int) else None


def is_cancellation(error: ErrorView) -> bool:
    return error.type == "CancelledError"


def _listed(error: ErrorView) -> Ground | None:
    attributes = error.attributes
    named = error.type == "AbortError" or is_cancellation(error)
    if named or error.message.startswith(("Cancel", "AbortError")):
        return "abort"
    if error.type == "GraphValueError":
        return "graph-value"
    if attributes.get("code") == "ECONNABORTED" or error.type == "ConnectionAbortedError":
        return "code"
    # The openai SDK for Python lifts the nested code to the top of its own errors.
    from_openai = any(name.startswith("openai.") for name in error.lineage)
    nested = attributes.get("error.code", attributes.get("code") if from_openai else None)
    return "quota" if nested == _QUOTA else None

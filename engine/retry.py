"""Whether to try again, and after how long."""

from __future__ import annotations

import errno
import inspect
import logging
import random
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from .errors import GraphBubbleUp, NodeCancelledError

logger = logging.getLogger("stepstorm.engine.retry")

FINAL_STATUSES = frozenset({400, 401, 402, 403, 404, 405, 406, 407, 409})
MAX_JITTER = 1.0


def default_retry_on(error: BaseException) -> bool:
    """Retry everything but aborts, graph value errors, final HTTP statuses and spent quotas."""
    return not (
        is_abort(error)
        or has_name(error, "GraphValueError")
        or is_aborted_connection(error)
        or http_status(error) in FINAL_STATUSES
        or is_quota_error(error)
    )


def has_name(error: BaseException, name: str) -> bool:
    return type(error).__name__ == name or _field(error, "name") == name


def is_abort(error: BaseException) -> bool:
    return has_name(error, "AbortError") or message_of(error).startswith(("Cancel", "AbortError"))


def is_aborted_connection(error: BaseException) -> bool:
    return (
        isinstance(error, ConnectionAbortedError)
        or _field(error, "code") == "ECONNABORTED"
        or _field(error, "errno") == errno.ECONNABORTED
    )


def http_status(error: BaseException) -> int | None:
    # Never test the response's truth: requests makes an error response falsy.
    for holder in (_field(error, "response"), error):
        for name in ("status_code", "status"):
            status = _field(holder, name)
            if isinstance(status, int) or (isinstance(status, str) and status.isdecimal()):
                return int(status)
    return None


def is_quota_error(error: BaseException) -> bool:
    holders = [_field(error, "error")]
    if (body := _field(error, "body")) is not None and _is_from_openai(error):
        holders += [body, _field(body, "error")]
    return "insufficient_quota" in [_field(holder, "code") for holder in holders]


def _is_from_openai(error: BaseException) -> bool:
    return any(cls.__module__.partition(".")[0] == "openai" for cls in type(error).__mro__)


def message_of(error: BaseException) -> str:
    """`str(error)`, which a broken `__str__` must not turn into a different failure."""
    try:
        return str(error)
    except Exception:
        return ""


def _field(holder: Any, name: str) -> Any:
    try:
        match holder:
            case {}:  # Any mapping.
                return holder.get(name)
            case _:
                return getattr(holder, name, None)
    except Exception:  # httpx has properties that raise when they are unset.
        return None


class RetryPolicy(NamedTuple):
    """How a failed attempt is repeated. Intervals are seconds; the first try is an attempt."""

    initial_interval: float = 0.5
    backoff_factor: float = 2.0
    max_interval: float = 128.0
    max_attempts: int = 3
    jitter: bool = True
    retry_on: type[Exception] | Sequence[type[Exception]] | Callable[[Exception], bool] = (
        default_retry_on
    )
    log_warning: bool = True


RetryOption = RetryPolicy | Sequence[RetryPolicy] | None


def either(retry_policy: RetryOption, retry: RetryOption) -> RetryOption:
    """`retry` is the specification's name for the option, and LangGraph's older one."""
    if retry_policy is not None and retry is not None:
        raise TypeError("retry and retry_policy are the same option. Pass one of them.")
    return retry if retry_policy is None else retry_policy


def as_policies(option: RetryOption) -> tuple[RetryPolicy, ...] | None:
    if option is None:
        return None
    return tuple(map(_checked, option if type(option) in (list, tuple) else (option,)))


def _checked(policy: object) -> RetryPolicy:
    if not isinstance(policy, RetryPolicy):
        raise TypeError(f"retry_policy got {policy!r}. Pass a RetryPolicy or a list of them.")
    if min(policy.initial_interval, policy.backoff_factor, policy.max_interval) < 0:
        raise ValueError(f"{policy!r} has a negative interval or factor. Use zero or more.")
    rule = policy.retry_on
    if inspect.iscoroutinefunction(rule) or not (callable(rule) or isinstance(rule, list | tuple)):
        raise TypeError(
            f"retry_on got {rule!r}. Pass an exception class, a list of them, or a plain "
            "(not async) function of the error."
        )
    return policy


def policy_for_retry(
    policies: Sequence[RetryPolicy], error: Exception, attempts: int
) -> RetryPolicy | None:
    """The policy that grants another try after `attempts` failed ones, if any does."""
    if bypasses_retry(error) or not any(has_attempts_left(p, attempts) for p in policies):
        return None
    for policy in policies:
        if is_eligible(policy, error):
            return policy if has_attempts_left(policy, attempts) else None
    return None


def bypasses_retry(error: Exception) -> bool:
    return isinstance(error, (GraphBubbleUp, NodeCancelledError))


def has_attempts_left(policy: RetryPolicy, attempts: int) -> bool:
    return attempts < policy.max_attempts


def is_eligible(policy: RetryPolicy, error: Exception) -> bool:
    rule = policy.retry_on
    if isinstance(rule, type):
        return isinstance(error, rule)
    return bool(rule(error)) if callable(rule) else isinstance(error, tuple(rule))


def backoff(policy: RetryPolicy, failures: int) -> float:
    """The wait after failure number `failures`."""
    wait = base_interval(policy, failures)
    if policy.jitter:
        wait += draw_jitter()
    return capped(policy, wait)


def base_interval(policy: RetryPolicy, failures: int) -> float:
    try:
        return policy.initial_interval * float(policy.backoff_factor) ** (failures - 1)
    except OverflowError:
        return policy.max_interval if policy.initial_interval else 0.0


def draw_jitter() -> float:
    return random.uniform(0, MAX_JITTER)


def capped(policy: RetryPolicy, wait: float) -> float:
    return min(wait, policy.max_interval)


def log_retry(policy: RetryPolicy, name: str, error: Exception, failures: int, wait: float) -> None:
    if policy.log_warning:
        template = "Retrying %r in %.2f s: attempt %d failed with %s: %s"
        logger.warning(template, name, wait, failures, type(error).__name__, message_of(error))

"""What a timeout leaves behind: its error, the attempt's writes, and the abandoned function."""

import math
from collections.abc import Iterator

from ...harness.model.clause import HELD, Check, Clause, expect, violation
from ...harness.model.fates import share_of, unbundled
from ...harness.model.history import (
    MICROS_PER_MS,
    MICROS_PER_SECOND,
    Began,
    CallEnded,
    ErrorView,
    Moment,
    Received,
    Snapshot,
    Streamed,
    TimeoutView,
)
from ...harness.model.profile import Profile
from ...harness.model.trace import Trace
from ...harness.model.views import Attempt
from ..shared.checks.deadlines import (
    TIE,
    idle_deadlines,
    muddled,
    run_deadline,
    stopped_at_once,
    timed_out,
    timing,
)
from ..shared.checks.retry_rules import MAX_JITTER, backoff
from ..shared.checks.supersteps import strings_in
from .firing import timed_nodes


def error_fields(trace: Trace, profile: Profile) -> Iterator[Check]:
    """A NodeTimeoutError gives the node, the time elapsed, which limit fired, and both limits."""
    for attempt in timed_nodes(trace):
        error, receiver = _error_after(attempt)
        if error is None or not timed_out(attempt) or muddled(attempt):
            continue
        if error.timeout is None:
            if error.injected != "predicate":
                yield violation("type", "a NodeTimeoutError", error.type, attempt.stop, receiver)
            continue
        for field, due, right in _field_checks(trace, attempt, error.timeout):
            observed = repr(getattr(error.timeout, field))
            kind = "limits" if field.endswith("timeout") else field
            yield expect(right, kind, f"{field} is {due}", observed, attempt.stop, receiver)


def discard_writes(trace: Trace, profile: Profile) -> Iterator[Check]:
    """Nothing that a timed-out attempt writes, before or after its deadline, reaches the state.

    Custom chunks that it has sent stay sent, but those that it sends afterwards are dropped.
    """
    lost = [each for each in timed_nodes(trace) if timed_out(each)]
    state, chunks = _sightings(trace) if lost else ({}, {})
    listening = "custom" in trace.scenario.options.stream
    for attempt in lost:
        early = [signal.value for signal in attempt.signals if signal.kind == "write"]
        returned = list(strings_in(attempt.ended.writes)) if attempt.ended else []
        for kind, values in (("early-write", early), ("late-write", returned)):
            # A message's role and id are no more this attempt's than any other's.
            for value in (value for value in values if value.endswith(attempt.token)):
                seen = state.get(value)
                expected = f"{value!r} is discarded"
                yield expect(not seen, kind, expected, "it is in the state", attempt.stop, seen)
        told, call_ended = attempt.cancelled, attempt.task_run.scope_run.call.ended
        for signal in attempt.signals if listening and told and call_ended else ():
            if told and call_ended and told.seq < signal.seq < call_ended.seq:
                seen = chunks.get(signal.value)
                expected = f"the late chunk of {attempt.label} is dropped"
                yield expect(not seen, "late-chunk", expected, "it was streamed", told, seen)


def body(trace: Trace, profile: Profile) -> Iterator[Check]:
    """A timed-out function is told to stop, and its retry does not wait for it to do so."""
    if not trace.punctual or trace.scenario.options.max_concurrency:
        return
    for attempt in timed_nodes(trace):
        retry, following, ended = attempt.task_run.retry, attempt.following, attempt.ended
        if retry is None or following is None or muddled(attempt):
            continue
        told, began = attempt.cancelled, following.began
        if told is None:
            if ended is None or ended.seq > began.seq:
                expected = f"{attempt.label} is told to stop before its retry"
                yield violation("not-told", expected, "it was left running", attempt.began, began)
            continue
        jitter = 0 if retry.jitter is False else MAX_JITTER
        due = told.at + backoff(retry, attempt.number) + jitter + TIE
        if ended and ended.at > due:
            expected = f"the retry of {attempt.label} starts while the old function winds down"
            yield expect(began.at < ended.at, "awaited", expected, "it waited", told, began)
        elif ended:
            yield HELD


def body_ran(trace: Trace, profile: Profile) -> Iterator[Check]:
    """A NodeTimeoutError ends an attempt that ran: none comes before a timed function has begun.

    A limit may pass while its function waits for a slot or for a blocked thread, so such runs are
    not judged.
    """
    if not trace.punctual or trace.scenario.options.max_concurrency:
        return
    # An engine may hold an entry router to the default timeout.
    timed = (
        a
        for a in trace.attempts
        if a.task_run.timeout or a.task_run.scope_run.graph.defaults.timeout
    )
    first = next(timed, None)
    for event in trace.history:
        error = event.error if isinstance(event, Began | Received | CallEnded) else None
        if error and any(part.timeout for part in unbundled(error)):
            ran = first is not None and first.began.seq < event.seq
            yield expect(ran, "never-ran", "a timed function has begun", error.message, event)
            return


def _error_after(attempt: Attempt) -> tuple[ErrorView | None, Moment | None]:
    """The error that a task run's last attempt was turned into, and the event that carries it."""
    task_run = attempt.task_run
    if attempt.following:
        return None, None
    if task_run.handler:
        return task_run.handler.first.began.error, task_run.handler.first.began
    if task_run.scope_run.culprits == [attempt]:
        return share_of(task_run.scope_run.error, attempt), task_run.scope_run.end
    return None, None


def _field_checks(
    trace: Trace, attempt: Attempt, told: TimeoutView
) -> Iterator[tuple[str, str, bool]]:
    policy, stop = attempt.task_run.timeout, attempt.stop
    if policy is None or stop is None:
        return
    limits = {
        "run": policy.run_ms and policy.run_ms / 1000,
        "idle": policy.idle_ms and policy.idle_ms / 1000,
    }
    yield "node", repr(attempt.began.node), told.node == attempt.began.node
    yield "run_timeout", repr(limits["run"]), _same(told.run_timeout, limits["run"])
    yield "idle_timeout", repr(limits["idle"]), _same(told.idle_timeout, limits["idle"])
    kinds = [kind for kind, limit in limits.items() if limit]
    if told.kind in kinds:
        yield "timeout", repr(limits[told.kind]), _same(told.timeout, limits[told.kind])
    if timing(trace, attempt) == "on-time" and stopped_at_once(trace, attempt):
        due = {"run": run_deadline(attempt), "idle": idle_deadlines(attempt)[0]}
        kinds = [kind for kind in kinds if due[kind] <= stop.at + TIE]
        elapsed = (stop.at - attempt.began.at) / MICROS_PER_SECOND
        close = _same(told.elapsed, elapsed, TIE / MICROS_PER_MS / 1000)
        yield "elapsed", f"{elapsed:g}", close
    yield "kind", " or ".join(map(repr, kinds)), told.kind in kinds


def _same(told: object, due: float | None, tolerance: float = 1e-6) -> bool:
    if due is None or not isinstance(told, int | float):
        return told is due
    return math.isclose(told, due, abs_tol=tolerance)


def _sightings(trace: Trace) -> tuple[dict[str, Moment], dict[str, Moment]]:
    """Where each string was first seen: in the state, and in a custom stream."""
    state: dict[str, Moment] = {}
    chunks: dict[str, Moment] = {}
    for event in trace.history:
        match event:
            # A router reads its own node's writes before the attempt is over.
            case Began() if event.role != "router":
                found, value = state, event.seen
            case CallEnded() | Snapshot():
                found, value = state, event.values or {}
            case Streamed():
                found, value = chunks if event.mode == "custom" else state, event.chunk
            case _:
                continue
        for text in strings_in(value):
            found.setdefault(text, event)
    return state, chunks


CLAUSES = (
    Clause("timeout.error-fields", "idle-timeout", "documented", error_fields),
    Clause("timeout.discard-writes", "idle-timeout", "documented", discard_writes),
    Clause("timeout.body", "idle-timeout", "observed", body),
    Clause("timeout.body-ran", "idle-timeout", "invariant", body_ran),
)

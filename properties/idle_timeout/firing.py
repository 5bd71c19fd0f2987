"""When a node's timeout fires. Each mistimed attempt is put down to the one rule that it tests."""

import math
from collections.abc import Iterator

from ...harness.model.clause import HELD, Check, Clause, expect, violation
from ...harness.model.graph import SignalKind
from ...harness.model.history import MICROS_PER_MS, Signalled
from ...harness.model.policies import Timeout
from ...harness.model.profile import Profile
from ...harness.model.trace import Trace
from ...harness.model.views import Attempt
from ..shared.checks.deadlines import (
    TIE,
    Timing,
    deadlines,
    resets,
    run_deadline,
    timed_out,
    timing,
)
from ..shared.checks.retry_rules import due_a_retry


def run_limit(trace: Trace, profile: Profile) -> Iterator[Check]:
    """A run limit, or a bare number, stops an attempt on time, however active the attempt is."""
    for attempt, verdict in _first_attempts(trace):
        if verdict != "spared" and _run_limit_rules(attempt, verdict):
            yield _on_time(attempt, verdict)


def idle_limit(trace: Trace, profile: Profile) -> Iterator[Check]:
    """An idle limit stops an attempt once it has been quiet for that long, and no sooner.

    With a run limit too, the earlier one wins. What the node's callees and router do may or may not
    count as progress, so any time between the two readings passes.
    """
    for attempt, verdict in _first_attempts(trace):
        if verdict == "spared" or _run_limit_rules(attempt, verdict):
            continue
        if not (_ignored_signal(attempt, verdict) or _is_chatty(attempt, verdict)):
            yield _on_time(attempt, verdict)


def signal_write(trace: Trace, profile: Profile) -> Iterator[Check]:
    """A state write resets the idle clock."""
    return _resets_the_clock(trace, "write")


def signal_writer(trace: Trace, profile: Profile) -> Iterator[Check]:
    """Custom stream output resets the idle clock, whether or not anyone is streaming."""
    return _resets_the_clock(trace, "stream")


def signal_task(trace: Trace, profile: Profile) -> Iterator[Check]:
    """Starting a child task resets the idle clock."""
    return _resets_the_clock(trace, "task")


def signal_callback(trace: Trace, profile: Profile) -> Iterator[Check]:
    """A callback event resets the idle clock."""
    return _resets_the_clock(trace, "callback")


def heartbeat_mode(trace: Trace, profile: Profile) -> Iterator[Check]:
    """A heartbeat resets the idle clock in either mode. In heartbeat mode nothing else does."""
    yield from _resets_the_clock(trace, "heartbeat")
    for attempt, verdict in _first_attempts(trace):
        if _is_chatty(attempt, verdict) and not _run_limit_rules(attempt, verdict):
            yield _on_time(attempt, verdict)


def retryable(trace: Trace, profile: Profile) -> Iterator[Check]:
    """The default policy retries a timeout, and every attempt gets clocks of its own."""
    for attempt in timed_nodes(trace):
        retry = attempt.task_run.retry
        by_default = retry is not None and retry.retry_on == "default"
        if attempt.number > 1:
            if (verdict := timing(trace, attempt)) and attempt.began.key is None:
                yield _on_time(attempt, verdict)
        elif by_default and timed_out(attempt) and due_a_retry(attempt, profile):
            expected = f"{attempt.label} is retried after its timeout"
            yield expect(attempt.following, "gave-up", expected, "no retry", attempt.stop)


def send_override(trace: Trace, profile: Profile) -> Iterator[Check]:
    """A Send's timeout replaces its node's whole policy. A Send without one keeps the node's."""
    for attempt in timed_nodes(trace):
        verdict = None if attempt.began.key is None else timing(trace, attempt)
        if verdict and (verdict != "spared" or _outlived_its_node(attempt)):
            yield _on_time(attempt, verdict)


def timed_nodes(trace: Trace) -> Iterator[Attempt]:
    """The attempts of graph nodes that have a timeout."""
    for task_run in trace.task_runs:
        if task_run.timeout and task_run.role == "node" and not task_run.scope_run.graph.entrypoint:
            yield from task_run.attempts


def _first_attempts(trace: Trace) -> Iterator[tuple[Attempt, Timing]]:
    for attempt in timed_nodes(trace):
        plain = attempt.number == 1 and attempt.began.key is None
        if plain and (verdict := timing(trace, attempt)):
            yield attempt, verdict


def _run_limit_rules(attempt: Attempt, verdict: Timing) -> bool:
    earliest, latest = deadlines(attempt)
    due = latest if verdict == "late" else earliest
    return due == run_deadline(attempt) and not _ignored_signal(attempt, verdict)


def _idle_span(attempt: Attempt) -> float:
    timeout = attempt.task_run.timeout
    return timeout.idle_ms * MICROS_PER_MS if timeout and timeout.idle_ms else math.inf


def _ignored_signal(attempt: Attempt, verdict: Timing) -> Signalled | None:
    """The last signal, if the timeout fired as though an earlier one had been the last."""
    signals, stop = resets(attempt), attempt.stop
    if verdict != "early" or not signals or stop is None:
        return None
    times = (attempt.began.at, *(signal.at for signal in signals))
    fits = any(abs(stop.at - time - _idle_span(attempt)) <= TIE for time in times)
    return signals[-1] if fits else None


def _is_chatty(attempt: Attempt, verdict: Timing) -> bool:
    """Whether, in heartbeat mode, another signal would have put off the timeout had it counted."""
    timeout = attempt.task_run.timeout
    if verdict not in ("on-time", "late") or not timeout or timeout.refresh_on != "heartbeat":
        return False
    due = deadlines(attempt)[1]
    return any(
        signal.kind != "heartbeat" and due - _idle_span(attempt) + TIE < signal.at < due
        for signal in attempt.signals
    )


def _resets_the_clock(trace: Trace, kind: SignalKind) -> Iterator[Check]:
    for attempt, verdict in _first_attempts(trace):
        span, stop, signals = _idle_span(attempt), attempt.stop, resets(attempt)
        if stop is None or verdict == "late":
            continue
        if (ignored := _ignored_signal(attempt, verdict)) and ignored.kind == kind:
            expected = f"{attempt.label} has {_ms(span)} from its last {kind} signal"
            observed = f"timed out {_ms(stop.at - ignored.at)} after it"
            yield violation("ignored", expected, observed, ignored, stop)
        times = [attempt.began.at, *(signal.at for signal in signals), stop.at]
        for before, signal, after in zip(times, signals, times[2:], strict=False):
            # Only a signal that bridged a gap longer than the limit proves anything.
            if signal.kind == kind and after - before > span + TIE:
                yield HELD


def _outlived_its_node(attempt: Attempt) -> bool:
    """Whether it ran for longer than the shortest limit that its node has without the Send."""
    graph, stop = attempt.task_run.scope_run.graph, attempt.stop
    node = graph.node(attempt.began.node)
    own = (node and node.timeout) or graph.defaults.timeout or Timeout()
    limit = min(own.run_ms or math.inf, own.idle_ms or math.inf) * MICROS_PER_MS
    return stop is not None and stop.at - attempt.began.at > limit + TIE


def _on_time(attempt: Attempt, verdict: Timing) -> Check:
    if verdict in ("on-time", "spared"):
        return HELD
    earliest, latest = deadlines(attempt)
    start, stop = attempt.began.at, attempt.stop
    if verdict == "early":
        expected = f"{attempt.label} may run for {_ms(earliest - start)}"
    else:
        expected = f"{attempt.label} times out after {_ms(latest - start)}"
    observed = f"it stopped after {_ms(stop.at - start)}" if stop else "it never stopped"
    return violation(verdict, expected, observed, attempt.began, stop)


def _ms(micros: float) -> str:
    return f"{micros / MICROS_PER_MS:g} ms"


CLAUSES = (
    Clause("timeout.run", "idle-timeout", "documented", run_limit),
    Clause("timeout.idle", "idle-timeout", "documented", idle_limit),
    Clause("timeout.signal-write", "idle-timeout", "documented", signal_write),
    Clause("timeout.signal-writer", "idle-timeout", "documented", signal_writer),
    Clause("timeout.signal-task", "idle-timeout", "documented", signal_task),
    Clause("timeout.signal-callback", "idle-timeout", "documented", signal_callback),
    Clause("timeout.heartbeat-mode", "idle-timeout", "documented", heartbeat_mode),
    Clause("timeout.retryable", "idle-timeout", "documented", retryable),
    Clause("timeout.send", "idle-timeout", "documented", send_override),
)

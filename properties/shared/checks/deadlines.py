"""When an attempt's timeout may fire, and when it must have fired.

An attempt's own signals certainly reset its idle clock. The activity of what it calls, of its
router and of its own return may or may not, so each deadline is a window. Times are history
microseconds.
"""

import math
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from typing import Literal

from ....harness.model.graph import Nest, Node, Spawn, UseTools
from ....harness.model.history import MICROS_PER_MS, Cancelled, Moment, Signalled
from ....harness.model.memo import once
from ....harness.model.trace import Trace
from ....harness.model.views import Attempt, CallView

TIE = 2 * MICROS_PER_MS
"""This close to a deadline, either result is right."""

Timing = Literal["early", "on-time", "late", "spared"]
"""`late` includes never; `spared` is an attempt that succeeded within its limits."""


def deadlines(attempt: Attempt) -> tuple[float, float]:
    """The earliest and the latest time at which its timeout is due; infinite without one.

    Neither allows for `TIE`. Only progress made before the attempt stopped counts. Compare them
    with its stop only where `stopped_at_once` holds; `timing` does all of that.
    """
    run = run_deadline(attempt)
    earliest, latest = idle_deadlines(attempt)
    return min(run, earliest), min(run, latest)


def timing(trace: Trace, attempt: Attempt) -> Timing | None:
    """How its timeout kept to the deadlines; None if that cannot be told."""
    timeout, stop = attempt.task_run.timeout, attempt.stop
    if not (trace.punctual and timeout and (timeout.run_ms or timeout.idle_ms)) or muddled(attempt):
        return None
    earliest, latest = deadlines(attempt)
    fired = timed_out(attempt)
    if fired and stop and stop.at < earliest - TIE:
        return "early"
    if stop and stop.at <= latest + TIE:
        return "on-time" if fired else "spared" if attempt.fate == "succeeded" else None
    # A task that queues for a slot makes progress at times that no function sees.
    tasks = _calls_out(attempt) or any(signal.kind == "task" for signal in attempt.signals)
    if tasks and trace.scenario.options.max_concurrency:
        return None
    return "late" if left_alone(attempt, latest + TIE) and stopped_at_once(trace, attempt) else None


def timed_out(attempt: Attempt) -> bool:
    """A stricter reading of its fate: its own timeout is the only explanation."""
    task_run, stop = attempt.task_run, attempt.stop
    if attempt.fate != "timed-out" or task_run.timeout is None or stop is None:
        return False
    if not isinstance(stop, Cancelled) and not reached_a_deadline(attempt):
        return False
    if task_run.scope_run.how == "drained" and not reached_a_deadline(attempt):
        return False  # For `drain.running-node` to judge.
    handled = task_run.handler and task_run.handler.first.began.error
    acted = attempt.following or (handled and handled.timeout)
    return bool(acted) or task_run.scope_run.culprits == [attempt] or left_alone(attempt, stop.at)


def reached_a_deadline(attempt: Attempt) -> bool:
    stop = attempt.stop
    return stop is not None and stop.at >= deadlines(attempt)[0] - TIE


def stopped_at_once(trace: Trace, attempt: Attempt) -> bool:
    """Whether it stopped when the engine says it did: winding down a callee can take time."""
    if not _calls_out(attempt) or attempt.stop is None:
        return True
    store, stop = trace.scenario.store, attempt.stop
    for other in list(_family(attempt))[1:]:
        told = other.cancelled or stop
        if other.ended is None or other.ended.at > min(told.at, stop.at):
            return False
    return store is None or store.instant


def muddled(attempt: Attempt) -> bool:
    """Whether the router of a node that outstayed its timeout may pass for a later attempt's."""
    node = attempt.script
    risky = isinstance(node, Node) and node.router is not None and node.linger_ms is not None
    return risky and any(each.cancelled for each in attempt.task_run.attempts)


def left_alone(attempt: Attempt, until: float) -> bool:
    """Whether the engine had no outside reason to stop it by then."""
    return attempt.task_run.scope_run.calm_at(until) and until < interfered_at(attempt)


def interfered_at(attempt: Attempt) -> float:
    """When a fault stopped its call, or one of its callers was first due to be stopped."""
    scope_run = attempt.task_run.scope_run
    parent = scope_run.parent
    if parent is None:
        return scope_run.call.fault_at
    if parent.cancelled is None:
        return interfered_at(parent)
    # A cancellation reaches the innermost functions first, and their callers once they have ended.
    owner = parent.task_run.attempts[parent.number - 1]
    return min(interfered_at(parent), parent.cancelled.at, deadlines(owner)[0] - TIE)


def run_deadline(attempt: Attempt) -> float:
    timeout = attempt.task_run.timeout
    if timeout is None or timeout.run_ms is None:
        return math.inf
    return attempt.began.at + timeout.run_ms * MICROS_PER_MS


def idle_deadlines(attempt: Attempt) -> tuple[float, float]:
    timeout = attempt.task_run.timeout
    if timeout is None or timeout.idle_ms is None:
        return math.inf, math.inf
    start, limit = attempt.began.at, timeout.idle_ms * MICROS_PER_MS
    certain = [signal.at for signal in resets(attempt)]
    possible = sorted([*certain, *_doubtful_resets(attempt)])
    return _first_lull(start, certain, limit, -TIE), _first_lull(start, possible, limit, TIE)


def resets(attempt: Attempt) -> list[Signalled]:
    """Its own signals that must reset its idle clock."""
    strict = _heartbeats_only(attempt)
    return [
        signal
        for signal in attempt.signals
        if _in_time(attempt, signal) and (signal.kind == "heartbeat" or not strict)
    ]


def _heartbeats_only(attempt: Attempt) -> bool:
    timeout = attempt.task_run.timeout
    return timeout is not None and timeout.refresh_on == "heartbeat"


def _calls_out(attempt: Attempt) -> bool:
    steps = (*attempt.script.steps, *(attempt.router.script.steps if attempt.router else ()))
    return any(isinstance(step, Nest | Spawn | UseTools) for step in steps)


def _in_time(attempt: Attempt, event: Moment) -> bool:
    return attempt.stop is None or event.seq < attempt.stop.seq


def _first_lull(start: int, progress: Iterable[int], limit: int, grace: int) -> int:
    """The end of the first quiet spell; progress within `grace` of that end still prevents it."""
    last = start
    for time in progress:
        if time > last + limit + grace:
            break
        last = time
    return last + limit


def _doubtful_resets(attempt: Attempt) -> Iterator[int]:
    others = list(_family(attempt))[1:]
    events: list[Moment | None] = [signal for other in others for signal in other.signals]
    if _heartbeats_only(attempt):
        events = [e for e in events if isinstance(e, Signalled) and e.kind == "heartbeat"]
    else:
        events += [attempt.ended, *attempt.received, *attempt.asks]
        for other in others:
            events += [other.began, other.ended, other.cancelled, *other.received]
    # What happens as it is told to stop is the timeout's effect, not progress.
    start, end = attempt.began.at, attempt.stop.at if attempt.stop else math.inf
    yield from (event.at for event in events if event and start <= event.at < end)
    if _calls_out(attempt) and not _heartbeats_only(attempt):
        # A subgraph moves on when its checkpointer answers, unseen by any function.
        times = once(_save_times, attempt.task_run.scope_run.call)
        yield from times[bisect_left(times, start) : bisect_left(times, end)]


def _save_times(call: CallView) -> list[int]:
    return sorted({event.at for event in call.stored})


def _family(attempt: Attempt) -> Iterator[Attempt]:
    yield attempt
    if attempt.router:
        yield from _family(attempt.router)
    for child in attempt.children:
        for task_run in child.task_runs:
            for inner in task_run.attempts:
                yield from _family(inner)

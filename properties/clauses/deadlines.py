"""When an attempt's timeout may fire, and when it must have fired.

An attempt's own signals certainly reset its idle clock. The activity of what it calls, of its
router and of its own return may or may not, so each deadline is a window. Times are history
microseconds.
"""

import math
from collections.abc import Iterable, Iterator

from ...harness.model.history import MICROS_PER_MS, Moment, Signalled
from ...harness.model.views import Attempt

TIE = 2 * MICROS_PER_MS
"""This close to a deadline, either result is right."""


def deadlines(attempt: Attempt) -> tuple[float, float]:
    """The earliest and the latest time at which its timeout is due; infinite without one.

    Neither allows for `TIE`. Only progress made before the attempt stopped counts.
    """
    run = run_deadline(attempt)
    earliest, latest = idle_deadlines(attempt)
    return min(run, earliest), min(run, latest)


def run_deadline(attempt: Attempt) -> float:
    timeout = attempt.series.timeout
    if timeout is None or timeout.run_ms is None:
        return math.inf
    return attempt.began.at + timeout.run_ms * MICROS_PER_MS


def idle_deadlines(attempt: Attempt) -> tuple[float, float]:
    timeout = attempt.series.timeout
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
    timeout = attempt.series.timeout
    return timeout is not None and timeout.refresh_on == "heartbeat"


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
        if others:
            # A subgraph moves on when its store answers, unseen by any body.
            events += attempt.series.stretch.call.stored
    start = attempt.began.at
    yield from (e.at for e in events if e and e.at >= start and _in_time(attempt, e))


def _family(attempt: Attempt) -> Iterator[Attempt]:
    yield attempt
    if attempt.router:
        yield from _family(attempt.router)
    for child in attempt.children:
        for series in child.series:
            for inner in series.attempts:
                yield from _family(inner)

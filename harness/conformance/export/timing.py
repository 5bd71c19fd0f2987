"""Choose what a script asserts when a violation is about how long something takes."""

from collections.abc import Callable, Iterator

from ...model import history as h
from ...model.policies import Retry
from ...model.scenario import Scenario
from .choice import Comparison
from .notes import Note, gaps_ms, ms_into_call
from .pace import LONGEST_WAIT_MS, rewritten
from .timeline import Timeline

_JITTER_MS = 1000
_NOTICEABLE_MS = 20
_MARGIN_MS = 50


def choose_a_time(comparison: Comparison, marked: list[h.Event]) -> tuple[Note, ...]:
    timed = (n for e in marked if comparison.faulty.call_of(e) for n in _timed(e, comparison))
    return next(((note,) for note in timed if comparison.differs(note)), ())


def choose_a_wait(
    timeline: Timeline, marked: list[h.Event], play: Callable[[Scenario], Timeline]
) -> Note | None:
    """Time a wait between two attempts, which an engine may lengthen by chance.

    The script fixes that chance at its least or its most, whichever parts the two engines further.
    """
    starts = (timeline.trace.by_id[event.id] for event in marked if isinstance(event, h.Began))
    attempt = next((attempt for attempt in starts if attempt.number > 1), None)
    retry = attempt.task_run.retry if attempt else None
    if attempt is None or retry is None:
        return None
    site = timeline.site_of(attempt.began)
    steady = play(rewritten(timeline.scenario, _without_chance))
    nth = timeline.starts(site).index(attempt.began)
    if nth >= len(steady.starts(site)):
        return None
    seen, least = gaps_ms(timeline, site)[nth - 1], gaps_ms(steady, site)[nth - 1]
    earlier = steady.trace.by_id[steady.starts(site)[nth - 1].id]
    working = ((earlier.stop or earlier.began).at - earlier.began.at) // h.MICROS_PER_MS
    cap = LONGEST_WAIT_MS if retry.cap_ms is None else retry.cap_ms
    most = least if retry.jitter is False else min(least + _JITTER_MS, working + cap)
    if seen < least:
        chance, ms = 0.0, least - max(_MARGIN_MS, (least - seen) // 2)
    elif seen > most:
        chance, ms = 0.999, most + max(_MARGIN_MS, (seen - most) // 2)
    elif seen == least < most:
        chance, ms = 0.999, (least + most) // 2
    else:
        return None
    return Note("wait", site, ms=ms, nth=nth + 1, chance=None if retry.jitter is False else chance)


def _without_chance(part: object) -> dict[str, object]:
    return {"jitter": False} if isinstance(part, Retry) else {}


def _timed(event: h.Event, comparison: Comparison) -> Iterator[Note]:
    """A moment halfway between when something happened and when it should have."""
    faulty = comparison.faulty
    call, site = faulty.call_of(event), faulty.site_of(event)
    retried = (s for s in faulty.trace.task_runs if s.retry and s.retry.jitter is not False)
    least = 2 * _JITTER_MS * sum(len(s.attempts) - 1 for s in retried) + _NOTICEABLE_MS
    starts = (
        [ms_into_call(s, e) for e in s.events(h.Began, call) if s.sites[e.id] == site]
        for s in comparison
    )
    for ours, theirs in zip(*starts, strict=False):
        if site and abs(ours - theirs) >= least:
            yield Note("start", site, ms=(ours + theirs) // 2)
    ends = ([ms_into_call(s, e) for e in s.events(h.CallEnded, call)] for s in comparison)
    for ours, theirs in zip(*ends, strict=False):
        if abs(ours - theirs) >= least:
            yield Note("end", call=call, ms=(ours + theirs) // 2)

"""Time a wait between two attempts, which an engine may lengthen by chance.

The script fixes that chance at its least or at its most, whichever parts the two engines further.
"""

from collections.abc import Callable

from ...model import history as h
from ...model.policies import Retry
from ...model.scenario import Scenario
from .pace import LONGEST_WAIT_MS, rewritten
from .probes import Probe, gaps_ms
from .story import Story

_JITTER_MS = 1000
_MARGIN_MS = 50


def wait_probe(
    story: Story, marked: list[h.Event], play: Callable[[Scenario], Story]
) -> Probe | None:
    starts = (story.trace.by_id[event.id] for event in marked if isinstance(event, h.Began))
    attempt = next((attempt for attempt in starts if attempt.number > 1), None)
    retry = attempt.task_run.retry if attempt else None
    if attempt is None or retry is None:
        return None
    site, calm = story.sites[attempt.began.id], play(_without_chance(story.trace.scenario))
    nth = story.starts(site).index(attempt.began)
    if nth >= len(calm.starts(site)):
        return None
    seen, least = gaps_ms(story, site)[nth - 1], gaps_ms(calm, site)[nth - 1]
    earlier = calm.trace.by_id[calm.starts(site)[nth - 1].id]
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
    return Probe("wait", site, ms=ms, nth=nth + 1, chance=None if retry.jitter is False else chance)


def _without_chance(scenario: Scenario) -> Scenario:
    return rewritten(scenario, lambda part: {"jitter": False} if isinstance(part, Retry) else {})

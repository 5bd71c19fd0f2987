"""Runs every fault point, and those that the faults reveal."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence

from .faults import Point
from .plan import Reached, reached_in
from .play.limits import was_cut_short
from .session import Played, Session

Progress = Callable[[int, int], object]
"""Given how many trials are done, and how many are planned so far."""

_MAX_FAULTS = 3
_MAX_CUTS = 2


def sweep(session: Session, progress: Progress, roots: Sequence[Point] = ()) -> Iterator[Point]:
    queue = deque(roots or session.points())
    explored: set[Reached] = set()
    done = cuts = 0
    progress(done, len(queue))
    while queue:
        point = queue.popleft()
        played = session.run(point)
        revealed = reached_in(played.log) - session.reached_before(point)
        if revealed and revealed not in explored and _can_build_on(played, session):
            explored.add(revealed)
            queue += session.points(point)
        if was_cut_short(played.log):  # Each such trial costs the watchdog's real seconds.
            cuts += 1
            others = (p for p in queue if p.faults[-1].nodes != point.faults[-1].nodes)
            queue = deque(others if cuts < _MAX_CUTS else ())
        done += 1
        progress(done, done + len(queue))
        yield point


def _can_build_on(played: Played, session: Session) -> bool:
    """A trial is the standard for those that add a fault to it, so it must have no new finding."""
    point = played.log.point
    known = {violation.id for violation in session.played[point.parent].judgement.violations}
    is_sound = all(v.is_advice or v.id in known for v in played.judgement.violations)
    is_simulated = not point.faults[-1].real_signal
    return is_sound and is_simulated and played.log.finished and len(point.faults) < _MAX_FAULTS

"""Runs every fault point, and those that the faults reveal."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence

from .faults import Point
from .judge.checks import Judgement
from .plan import Reached, reached_in
from .play.timing import was_cut_short
from .session import Session

Progress = Callable[[int, int], object]
"""Given how many trials are done, and how many are planned so far."""

_MAX_FAULTS = 3
_MAX_TIMED_OUT = 2


def sweep(
    session: Session, roots: Sequence[Point] = (), progress: Progress | None = None
) -> Iterator[Point]:
    progress = progress or (lambda done, planned: None)
    queue = deque(roots or session.points())
    explored: set[Reached] = set()
    done = timed_out = 0
    progress(done, len(queue))
    while queue:
        point = queue.popleft()
        played = session.run(point)
        revealed = reached_in(played.log) - session.reached_before(point)
        if revealed and revealed not in explored and _can_build_on(played, session):
            explored.add(revealed)
            queue += session.points(point)
        if was_cut_short(played.log):  # Each such trial costs the watchdog's real seconds.
            timed_out += 1
            others = (p for p in queue if p.faults[-1].nodes != point.faults[-1].nodes)
            queue = deque(others if timed_out < _MAX_TIMED_OUT else ())
        done += 1
        progress(done, done + len(queue))
        yield point


def _can_build_on(played: Judgement, session: Session) -> bool:
    """Trials that add a fault to it are compared with it, so it must have no new finding."""
    point = played.log.point
    known = {violation.id for violation in session.played[point.parent].violations}
    is_sound = all(finding.id in known for finding in played.findings)
    is_simulated = not point.faults[-1].real_signal
    return is_sound and is_simulated and played.log.finished and len(point.faults) < _MAX_FAULTS

"""Runs every fault point, and those that the faults reveal."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence

from .faults import Point
from .plan import ground_of
from .session import Played, Session

Progress = Callable[[int, int], object]
"""Given how many trials are done, and how many are planned so far."""

_MAX_FAULTS = 3


def sweep(session: Session, progress: Progress, roots: Sequence[Point] = ()) -> Iterator[Point]:
    queue = deque(roots or session.points())
    explored: set[frozenset[tuple[str, str]]] = set()
    done = 0
    progress(done, len(queue))
    while queue:
        point = queue.popleft()
        played = session.run(point)
        revealed = ground_of(played.log) - session.known_ground(point)
        if revealed and revealed not in explored and _can_build_on(played, session):
            explored.add(revealed)
            queue += session.points(point)
        if _has_blocked(played):  # Each such trial would cost the watchdog's real seconds.
            queue = deque(p for p in queue if p.faults[-1].nodes != point.faults[-1].nodes)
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


def _has_blocked(played: Played) -> bool:
    last = played.log.calls[-1]
    return last.how == "stuck" and "real seconds" in last.detail

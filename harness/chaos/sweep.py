"""Runs every fault point of every path, and those that the faults reveal."""

import math
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from heapq import heapify, heappop, heappush

from ..isolation.child import elapsed
from . import model_faults, new_messages
from .faults import Point
from .jobs import played_in_order
from .judge.checks import Judgement
from .paths import other_paths, out_of_time
from .plan import reached_in
from .play.timing import was_cut_short
from .priority import FIRST, likeliest, ranks
from .session import Session
from .turns import given_turns

Progress = Callable[[int, int], object]
"""Given how many trials are done, and how many are planned so far."""

_MAX_FAULTS = 3
_MAX_TIMED_OUT = 2


def planned(session: Session, is_late: Callable[[], bool] = lambda: False) -> list[Point]:
    points = session.points()
    for path, known in other_paths(session, is_late).items():
        points += [path, *session.points(path, known)]
        if path.turn == given_turns(session.settings) + 1:  # It mostly repeats the turn before.
            points += likeliest(session.points(path), session.run(path).view)
    return list(dict.fromkeys(points))


def sweep(
    session: Session,
    roots: Sequence[Point] = (),
    progress: Progress | None = None,
    jobs: int | None = 1,
    deadline: float = math.inf,
) -> Iterator[Point]:
    """Each point, once it has been played. No trial starts after the `deadline`, but the first."""
    progress = progress or (lambda done, total: None)
    queue, done = _Queue(session, deadline), 0
    points = roots or planned(session, queue.is_late)
    yield from (session.run(path).log.point for path in points if not path.faults)
    queue.add([point for point in points if point.faults])
    progress(done, queue.planned)
    # The last trials under way may reveal more.
    while queue.waiting and not (done and queue.is_late()):
        for point in played_in_order(session, queue.points(), jobs):
            queue.follow(session.played[point])
            progress(done := done + 1, queue.planned)
            yield point
    session.left_out = [point for *_, point in sorted(queue.waiting)]
    if any(rank == FIRST for rank, *_ in queue.waiting):
        session.fault_free[0].inconclusive.append(out_of_time("before each write had a fault"))


@dataclass(slots=True)
class _Queue:
    """In the order of the plan or, against a deadline, with the likeliest faults first."""

    session: Session
    deadline: float
    waiting: list[tuple[tuple[int, ...], int, Point]] = field(default_factory=list)
    planned: int = 0
    _added: int = 0
    _timed_out: int = 0
    _explored: set[Hashable] = field(default_factory=set)

    def is_late(self) -> bool:
        return elapsed() > self.deadline

    def add(self, points: Sequence[Point]) -> None:
        bases = [self.session.ready(point).view for point in points]
        ranked = ranks(points, bases) if self.deadline < math.inf else [() for _ in points]
        for rank, point in zip(ranked, points, strict=True):
            self._added += 1
            heappush(self.waiting, (rank, self._added, point))
        self.planned += len(points)

    def points(self) -> Iterator[Point]:
        while self.waiting:
            yield heappop(self.waiting)[-1]
            if self.is_late():
                return

    def follow(self, played: Judgement) -> None:
        point, session = played.log.point, self.session
        revealed = reached_in(played.log) - session.reached_before(point)
        if revealed and revealed not in self._explored and _can_build_on(played, session):
            self._explored.add(revealed)
            self.add(session.points(point))
        if unresumed := new_messages.after_bad_answer(played.log):
            self.add([unresumed])
        asked_again = model_faults.revealed(played.log, _can_build_on(played, session))
        self.add([it for key, it in asked_again.items() if key not in self._explored])
        self._explored.update(asked_again)
        if was_cut_short(played.log):  # Each such trial costs the watchdog's real seconds.
            self._timed_out += 1
            others = [
                it for it in self.waiting if it[-1].faults[-1].nodes != point.faults[-1].nodes
            ]
            kept = others if self._timed_out < _MAX_TIMED_OUT else []
            self.planned -= len(self.waiting) - len(kept)
            heapify(kept)
            self.waiting = kept


def _can_build_on(played: Judgement, session: Session) -> bool:
    """Trials that add a fault to it are compared with it, so it must have no new finding."""
    point = played.log.point
    known = {violation.id for violation in session.played[point.parent].violations}
    is_sound = all(finding.id in known for finding in played.findings)
    is_usual = not point.faults[-1].real_signal and not point.has_new_message
    return is_sound and is_usual and played.log.finished and len(point.faults) < _MAX_FAULTS

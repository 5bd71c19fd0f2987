"""Plans, plays and judges the trials of a deployment."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial

from ..choices import departures
from ..errors import Untestable
from ..fault_free import failure_of, first_run, further_run
from ..faults import FAULT_FREE, Fault, Point
from ..judge.checks import Check, Judgement
from ..judge.masks import Normalizer
from ..judge.views import View
from ..judge.violation import Violation
from ..log import Attempt, Log
from ..plan import Planner, reached_in
from ..play.runner import Runner
from ..report import Outcome
from ..turns import given_turns
from .causes import violations
from .harm import Comparison, record_of
from .record import CHECK, Deployment, Side

ROW = Check(CHECK, lambda view: False, lambda view: (), ("effects", "end"))
"""For the report. The trials of a deployment are judged here, and by no other check."""

_MAX_FRUITLESS_RUNS = 16
_SIDES: tuple[Side, ...] = ("new", "old")
_NO_CHANGE = (
    "Not tested: a change of the graph, since --from names the new graph itself. "
    "Name the old one by its file, in a folder that holds the old revision."
)
_stop = partial(Fault, kind="deploy")


def is_deployment(point: Point) -> bool:
    return any(fault.kind == "deploy" for fault in point.faults)


class Deployments:
    def __init__(
        self,
        runner: Runner,
        play: Callable[[Log], Log],
        prepare: Callable[[], Judgement],
        planner: Planner,
        checks: Iterable[Check],
    ) -> None:
        assert runner.old
        self._runner, self._old, self._play, self._prepare = runner, runner.old, play, prepare
        self._planner = planner
        self._invariants = [it for it in checks if it.name == "invariant"]
        self._runs: dict[tuple[Point, Side], Log] = {}
        self._normalizers: dict[Point, Normalizer] = {}
        self._trials: dict[tuple[Point, Side, Side], View] = {}
        self._points: list[Point] = []
        self.played: dict[Point, Judgement] = {}

    def points(self, is_late: Callable[[], bool] = lambda: False) -> list[Point]:
        """Wherever a thread of the old graph can be, on each of its paths and in each turn."""
        if not self._points:
            points, last = list[Point](), given_turns(self._runner.settings)
            self._check_usual_runs()
            for turn in range(1, last + 2):
                if turn > 1 and self._is_playable(root := Point(turn=turn)):
                    points.append(root.with_faults(_stop(moment="start")))
                points += self._in_turn(turn, is_late) if turn <= last else ()
            self._points = points
        return self._points

    def run(self, point: Point) -> Judgement:
        if point not in self.played:
            self._check_usual_runs()
            if not self._is_playable(point.path):
                raise Untestable(f"one of the two graphs does not finish {point.path.id}.")
            view = self._trial(point, "old", "new")
            found = self._violations(point) if view.log.all_fired else []
            names = [CHECK, *(it.name for it in self._invariants)] * view.log.all_fired
            self.played[point] = Judgement(view, _outcome(view, found), (*found,), frozenset(names))
        return self.played[point]

    def _check_usual_runs(self) -> None:
        if self._old.is_the_new_one:
            self._prepare().log.notes.add(_NO_CHANGE)
        for side in _SIDES:
            if not (log := self._whole(FAULT_FREE, side)).finished:
                failure = failure_of(log, not self._runner.settings.resume)
                both = " Both graphs are sent the same input." * (side == "old")
                raise Untestable(f"no deployment was tried. On the {side} side, {failure}{both}")

    def _is_playable(self, path: Point) -> bool:
        try:
            logs = {side: self._whole(path, side) for side in _SIDES}
            failed = (
                side
                for side, it in logs.items()
                if not it.finished or len(it.earlier) < path.turn - 1
            )
            trouble = next((f"the {side} graph fails." for side in failed), "")
        except Untestable as error:
            self._runner.guard.forget()
            self._runner.guard.troubles.clear()
            trouble = str(error)
        if trouble:
            self._prepare().log.notes.add(f"Not tested: a deployment ({path.id}): {trouble}")
        return not trouble

    def _in_turn(self, turn: int, is_late: Callable[[], bool]) -> Iterator[Point]:
        queue, fruitless = deque([Point(turn=turn)]), 0
        known: set[tuple[str, str]] = set()
        offered: set[object] = set()
        while queue and fruitless < _MAX_FRUITLESS_RUNS and not (known and is_late()):
            fruitless += 1
            if not self._is_playable(path := queue.popleft()):
                continue
            log = self._whole(path, "old")
            fresh = [it for it in departures(log.choices) if it not in offered]
            offered.update(fresh)
            queue += (Point(choices=(*path.choices, it), turn=turn) for it in fresh)
            reached = {*reached_in(log), *(("", name) for name, _ in log.tool_ends)}
            if new := reached - known:
                yield from (path.with_faults(it) for it in self._stops(log, new))
                known, fruitless = known | new, fruitless - 1

    def _stops(self, log: Log, new: set[tuple[str, str]]) -> Iterator[Fault]:
        """From the first thing on that no other path has done."""
        seqs = [it.seq for it in log.attempts if (it.node, "") in new]
        seqs += [it.attempt.seq for it in log.exchanges if (it.attempt.node, it.endpoint) in new]
        attempts = [it for it in log.attempts if it.seq >= min(seqs, default=0)]
        view, firsts = View(log, self._normalizer(log.point)), dict[str, Attempt]()
        writers = {it.attempt for it in view.commits}
        parents = {it.parent for it in log.attempts}
        for it in attempts:
            firsts.setdefault(it.task, it)
        for it in self._planner.some((it.node, it) for it in firsts.values()):
            yield _stop(moment="start", nodes=(it.node,), nth=it.nth)
        for it in self._planner.some((it.node, it) for it in attempts if it.how == "returned"):
            is_parallel = any(
                a.superstep[1:] == it.superstep[1:] and a.step == it.step and a.task != it.task
                for a in attempts
            )
            if it in writers or (is_parallel and it not in parents):
                yield _stop(moment="end", nodes=(it.node,), nth=it.nth)
        pauses = (number for number, call in enumerate(log.calls) if call.how == "paused")
        asking = [it for it in attempts if it.seq in record_of(log).asked]
        for nth, call in enumerate(pauses, start=1):
            if nodes := sorted({it.node for it in asking if it.call == call}):
                yield _stop(moment="pause", nodes=tuple(nodes), nth=nth)

    def _whole(self, path: Point, side: Side) -> Log:
        """The run of one graph, with no stop."""
        if (path, side) not in self._runs:
            usual, play = self._prepare().log, partial(self._played, side, side)
            if side == "old" and path == FAULT_FREE and not usual.interrupts:
                log = first_run(replace(self._runner, app=self._old.app), play, path)
            else:
                log = play(Log(path, usual.seed, self._answers(path)))
            self._runs[path, side] = log
        return self._runs[path, side]

    def _answers(self, path: Point) -> tuple[object, ...]:
        """If only the old graph asks, they are those that suit it."""
        usual = self._prepare().log
        return (usual if usual.interrupts else self._whole(FAULT_FREE, "old")).answers

    def _played(self, before: Side, after: Side, log: Log) -> Log:
        log.deployment = Deployment(before, after)
        try:
            return self._play(log)
        except Untestable as trouble:
            raise Untestable(f"in the {log.deployment.side} graph, {trouble}") from None

    def _normalizer(self, path: Point) -> Normalizer:
        if path not in self._normalizers:
            first, play = self._whole(path, "new"), partial(self._played, "new", "new")
            again = further_run(first, 1, self._runner.wall_clock.is_shared, play)
            self._normalizers[path] = Normalizer(self._runner.settings, [first, again])
        return self._normalizers[path]

    def _view(self, path: Point, side: Side) -> View:
        return View(self._whole(path, side), self._normalizer(path))

    def _trial(self, point: Point, before: Side, after: Side) -> View:
        if (key := (point, before, after)) not in self._trials:
            old, new = self._whole(point.path, "old"), self._view(point.path, "new")
            allowance = sum(
                len(it.attempts) + len(it.exchanges) for it in (*old.turns, *new.log.turns)
            )
            log = self._played(
                before, after, Log(point, old.seed, old.answers, allowance=allowance)
            )
            self._trials[key] = View(log, new.normalizer, [new])
        return self._trials[key]

    def _compared(self, point: Point, before: Side = "old", after: Side = "new") -> Comparison:
        old, new = (self._view(point.path, side) for side in (before, after))
        return Comparison(self._trial(point, before, after), old, new, self._old.outlines)

    def _violations(self, point: Point) -> list[Violation]:
        def probe(node: str) -> Comparison | None:
            earlier = self._compared(point.with_faults(_stop(moment="start", nodes=(node,))))
            return earlier if earlier.trial.log.all_fired and earlier.trial.log.finished else None

        def broken(view: View) -> dict[str, Violation]:
            checks = (check for check in self._invariants if check.applies(view))
            found = (replace(it, check=c.name) for c in checks for it in c.violations(view))
            return {it.id: it for it in found}

        compared = self._compared(point)
        if not violations(compared, probe) and not broken(compared.trial):
            return []
        # What the same stop does to either graph alone is for the ordinary sweep to tell.
        controls = [self._compared(point, side, side) for side in _SIDES]
        excused = frozenset().union(*(it.signs for it in controls))
        found = violations(replace(compared, excused=excused), probe)
        if all(it.is_advice for it in found):
            known = {id for it in controls for id in broken(it.trial)}
            found += [it for id, it in broken(compared.trial).items() if id not in known]
        return found


def _outcome(view: View, found: list[Violation]) -> Outcome:
    if any(not it.is_advice for it in found):
        return "finding"
    if view.log.inconclusive:
        return "inconclusive"
    if not view.log.all_fired:
        return "not-fired"
    return "recovered" if view.log.finished else "failed-loudly"

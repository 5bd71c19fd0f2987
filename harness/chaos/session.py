"""One loaded application, its fault-free runs, and the trials that were played on it."""

import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial

from ..redaction import SECRETS
from ..usercode.specs import BadSpec
from .app.application import Application
from .app.hooks import Hooks
from .errors import Untestable
from .fault_free import check_agreement, failure_of, first_run, further_run
from .faults import FAULT_FREE, Point
from .guard import SweepGuard
from .judge.checks import Judgement, checks_with, judge
from .judge.masks import Normalizer
from .judge.views import View
from .log import Log
from .plan import Planner, Reached, reached_in
from .play.effects import functions
from .play.effects.observer import EffectObserver
from .play.processes import Processes
from .play.runner import Runner, quiet
from .play.timing import WallClock, was_cut_short
from .settings import Settings

_CONFIRMING_RUNS = 4


class Session:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.guard = SweepGuard(settings)
        self.planner = Planner(settings.all_points)
        self.played: dict[Point, Judgement] = {}
        self.fault_free: list[Log] = []
        self._trials = 0
        self._processes: Processes | None = None
        self.guard.observer = observer = EffectObserver(settings, self.guard)
        try:
            with self.guard.active(), quiet():
                hooks = Hooks(settings)
                self.guard.scratch.keep_all()
                self.app = app = Application(settings)
                for effect in settings.effects:
                    functions.resolve(effect)
        except BadSpec:
            if not self.guard.refusals:
                raise
        self.guard.check("while it was being imported, ")
        if not app.reimports:
            self.guard.scratch.keep_all()
        app.forget()
        SECRETS.learn_modules()  # Those that the import has loaded.
        wall_clock = WallClock(is_shared=bool(settings.allow_hosts))
        self.runner = Runner(settings, app, hooks, self.guard, observer, wall_clock=wall_clock)
        self.checks = checks_with(hooks.invariants, app.code)

    @contextmanager
    def open(self) -> Iterator[None]:
        """Trials are played inside. Outside, only the application's threads are still guarded."""
        with ExitStack() as stack:
            stack.enter_context(self.guard.active())
            stack.enter_context(self.runner.app.in_use())
            if self.settings.process or self.settings.checkpointer:
                self._processes = Processes(self.runner, stack)
            yield
            if self.guard.is_for_good and self.fault_free:
                self.fault_free[0].inconclusive += self.runner.run_exit_hooks()
                self.played[FAULT_FREE] = self._judged(self.fault_free[0])
        self.guard.check()

    def prepare(self) -> Judgement:
        """The fault-free run, once it has been shown to repeat."""
        if FAULT_FREE not in self.played:
            self.fault_free = [first_run(self.runner, self._play)]
            self._learn()
        first = self.played[FAULT_FREE]
        if was_cut_short(first.log):
            return first
        if not first.log.finished:
            if not any(check.explains_failure for check in first.failed):
                raise Untestable(failure_of(first.log, not self.settings.resume))
        elif len(self.fault_free) == 1:
            self._repeat_fault_free(1)
        return self.played[FAULT_FREE]

    def points(self, parent: Point = FAULT_FREE) -> list[Point]:
        """The fault points that `parent` reveals, and its own parents do not."""
        log = self.run(parent).log
        if not log.finished:
            return []
        points = self.planner.points(log, self.reached_before(parent))
        stops = [point for point in points if point.faults[-1].kind in ("crash", "drain")]
        return [*points, *map(_with_signal, stops)] if self._processes else points

    def reached_before(self, point: Point) -> Reached:
        return Reached().union(*(reached_in(played.log) for played in self._fewer(point)))

    def run(self, point: Point) -> Judgement:
        if not point.faults:
            return self.prepare()
        if point not in self.played:
            self.run(point.parent)
            first = self.fault_free[0]
            allowance = len(first.attempts) + len(first.exchanges)
            log = self._play(Log(point, first.seed, first.answers, allowance=allowance))
            self.played[point] = played = self._judged(log)
            is_suspect = any(check.compares for check in played.failed)
            if is_suspect and len(self.fault_free) < _CONFIRMING_RUNS:
                # Two runs can agree by chance.
                self._repeat_fault_free(_CONFIRMING_RUNS)
        return self.played[point]

    def _repeat_fault_free(self, runs: int) -> None:
        first, is_shared = self.fault_free[0], self.runner.wall_clock.is_shared
        plays = [(len(self.fault_free) + n, self._play) for n in range(runs)]
        if self._processes and runs == 1:  # One for each seed of Python's hash function.
            plays += [(2 + process, partial(self._play, child=process)) for process in range(2)]
        others = [further_run(first, n, is_shared, play) for n, play in plays]
        for other in others:
            check_agreement(first, other, self.normalizer, self.settings.reset is not None)
        self.fault_free += others
        self._learn()

    def _play(self, log: Log, child: int | None = None) -> Log:
        self._trials += 1
        if child is not None or any(fault.real_signal for fault in log.point.faults):
            assert self._processes
            # A real database may remember earlier sweeps.
            log.process, log.thread = child or 0, str(uuid.uuid4())
            return self.runner.play(log, self._processes.run_process)
        log.thread = str(uuid.uuid5(uuid.NAMESPACE_OID, f"{self.settings.seed} {self._trials}"))
        return self.runner.play(log)

    def _learn(self) -> None:
        """Take in the fault-free runs, and judge every trial again in their light."""
        self.normalizer = Normalizer(self.settings, self.fault_free)
        for log in [self.fault_free[0], *(played.log for played in list(self.played.values())[1:])]:
            self.played[log.point] = self._judged(log)

    def _judged(self, log: Log) -> Judgement:
        fewer = self._fewer(log.point)
        known = {violation.id for base in fewer[-1:] for violation in base.violations}
        return judge(View(log, self.normalizer, [it.view for it in fewer]), self.checks, known)

    def _fewer(self, point: Point) -> list[Judgement]:
        return [self.played[Point(faults=point.faults[:n])] for n in range(len(point.faults))]


def _with_signal(point: Point) -> Point:
    last = point.faults[-1].model_copy(update={"real_signal": True})
    return Point(faults=(*point.parent.faults, last))

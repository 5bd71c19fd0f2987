"""One loaded application, its fault-free runs, and the trials that were played on it."""

import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any

from ..usercode.specs import BadSpec
from .app.application import Application
from .app.hooks import Hooks
from .baseline import check_agreement, failure_of, first_run
from .credentials import secrets_in
from .errors import Untestable
from .faults import Fault, Point
from .guard import SweepGuard
from .judge.checks import Judgement, checks_with, judge
from .judge.views import Lens, View
from .judge.violation import Case
from .log import Log
from .plan import Planner, Reached, reached_in
from .play import functions
from .play.exits import run_exit_hooks
from .play.limits import was_cut_short
from .play.observer import Unattended
from .play.present import Present, latest_that_agrees, same_course
from .play.processes import Processes
from .play.stage import Stage, quiet
from .settings import Settings

FAULT_FREE = Point()
_CONFIRMING_RUNS = 4


@dataclass(frozen=True, slots=True)
class Played:
    view: View
    judgement: Judgement

    @property
    def log(self) -> Log:
        return self.view.log


class Session:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.guard = SweepGuard(settings)
        self.planner = Planner(settings.all_points)
        self.played: dict[Point, Played] = {}
        self.clean: list[Log] = []
        self._trials = 0
        self._processes: Processes | None = None
        self.guard.observer = unattended = Unattended(settings, self.guard)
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
        present = Present(is_shared=bool(settings.allow_hosts))
        self.stage = Stage(
            settings, app, hooks, self.guard, unattended, secrets_in(settings), present=present
        )
        self.checks = checks_with(hooks.invariants, app.code)

    @contextmanager
    def open(self) -> Iterator[None]:
        """Trials are played inside. Outside, only the application's threads are still guarded."""
        with ExitStack() as stack:
            stack.enter_context(self.guard.active())
            stack.enter_context(self.stage.app.in_use())
            if self.settings.process or self.settings.checkpointer:
                self._processes = stack.enter_context(Processes(self.stage))
            yield
            if self.guard.is_for_good and self.clean:
                self.clean[0].doubts += run_exit_hooks(self.stage)
                self.played[FAULT_FREE] = self._judged(self.clean[0])
        self.guard.check()

    def prepare(self) -> Played:
        """The fault-free run, once it has been shown to repeat."""
        if FAULT_FREE not in self.played:
            self.clean = [first_run(self.stage, self._play_clean)]
            self._learn()
        first = self.played[FAULT_FREE]
        if was_cut_short(first.log):
            return first
        if not first.log.finished:
            if not any(check.explains_failure for check in first.judgement.failed):
                raise Untestable(failure_of(first.log, not self.settings.resume))
        elif len(self.clean) == 1:
            self._repeat_clean(1)
        return self.played[FAULT_FREE]

    def points(self, parent: Point = FAULT_FREE) -> list[Point]:
        """The fault points that `parent` reveals, and its own parents do not."""
        log = self.run(parent).log
        if not log.finished:
            return []
        points = self.planner.points(log, self.reached_before(parent))
        return [*points, *(_with_signal(point) for point in points if self._can_signal(point))]

    def notes(self) -> Iterator[str]:
        if not self.guard.kernel and not self.settings.ledger:
            yield (
                "Not observed: what native code does, apart from well-known drivers. "
                "The command line guards that too, on Linux."
            )

    def reached_before(self, point: Point) -> Reached:
        if not point.faults:
            return frozenset()
        return reached_in(self.played[point.parent].log) | self.reached_before(point.parent)

    def run(self, point: Point) -> Played:
        if not point.faults:
            return self.prepare()
        if point not in self.played:
            self.run(point.parent)
            first = self.clean[0]
            allowance = len(first.attempts) + len(first.exchanges)
            log = self._play(Log(point, "", first.seed, first.answers, allowance=allowance))
            self.played[point] = played = self._judged(log)
            is_suspect = any(check.compares for check in played.judgement.failed)
            if is_suspect and len(self.clean) < _CONFIRMING_RUNS:
                # Two runs can agree by chance.
                self._repeat_clean(_CONFIRMING_RUNS)
        return self.played[point]

    def _can_signal(self, point: Point) -> bool:
        return self._processes is not None and point.faults[-1].kind in ("crash", "drain")

    def _repeat_clean(self, runs: int) -> None:
        first = self.clean[0]
        others = [self._play_clean(len(self.clean) + n, first.answers) for n in range(runs)]
        if self._processes and runs == 1:  # One for each seed of Python's hash function.
            others += [self._play_clean(2 + life, first.answers, life) for life in range(2)]
        for other in others:
            check_agreement(first, other, self.lens, self.settings.reset is not None)
        self.clean += others
        self._learn()

    def _play_clean(self, number: int, answers: tuple[Any, ...], child: int | None = None) -> Log:
        def play(late: float) -> Log:
            log = Log(FAULT_FREE, "", self.settings.seed + 1000 * number, answers, life=child or 0)
            log.now, log.latency = late, log.latency * (1 + number % 2)
            return self._play(log, in_child=child is not None)

        def agrees(log: Log) -> bool:
            return not self.clean or was_cut_short(log) or same_course(self.clean[0], log)

        return latest_that_agrees(self.stage.present.head_starts(number), play, agrees)

    def _play(self, log: Log, in_child: bool = False) -> Log:
        self._trials += 1
        log.thread = str(uuid.uuid5(uuid.NAMESPACE_OID, f"{self.settings.seed} {self._trials}"))
        if in_child or any(fault.real_signal for fault in log.point.faults):
            assert self._processes
            log.thread = str(uuid.uuid4())  # A real database may remember earlier sweeps.
            return self.stage.play(log, self._processes.live)
        return self.stage.play(log)

    def _learn(self) -> None:
        """Take in the fault-free runs, and judge every trial again in their light."""
        self.lens = Lens(self.settings, self.clean)
        for log in [self.clean[0], *(played.log for played in list(self.played.values())[1:])]:
            self.played[log.point] = self._judged(log)

    def _judged(self, log: Log) -> Played:
        base = self.played[log.point.parent] if log.point.faults else None
        known = frozenset(it.id for it in base.judgement.violations) if base else frozenset[str]()
        fewer = (Point(faults=log.point.faults[:n]) for n in range(len(log.point.faults) - 1))
        earlier = tuple(self.played[point].view for point in fewer)
        view = self.lens.view(log)
        case = Case(view, base.view if base else None, self.lens, earlier)
        return Played(case.view, judge(case, self.checks, known))


def _with_signal(point: Point) -> Point:
    last: Fault = point.faults[-1].model_copy(update={"real_signal": True})
    return Point(faults=(*point.parent.faults, last))

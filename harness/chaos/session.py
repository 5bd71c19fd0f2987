"""One loaded application, its fault-free runs, and the trials that were played on it."""

import gc
import uuid
from collections import Counter
from collections.abc import Hashable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

from . import new_messages, turns
from .changed_values import ChangedValues
from .choices import Taken
from .deployments.trials import ROW, Deployments, is_deployment
from .errors import BadSetting, Untestable
from .fault_free import check_agreement, failure_of, first_run, further_run, was_made_up
from .faults import FAULT_FREE, Point
from .guard import SweepGuard
from .judge.checks import Check, Judgement, checks_with, judge
from .judge.masks import Normalizer
from .judge.unserializable import explains
from .judge.views import View
from .leftovers import Leftovers
from .log import Log
from .patching import patched
from .plan import Planner, Reached, reached_in
from .play.loading import load
from .play.processes import Processes
from .play.timing import was_cut_short
from .report import ADVICE_FOR
from .settings import ABSENT, Settings
from .stub_file import Inventions
from .wire.clients import client_patches
from .workarounds import avoiding_tool_errors, offer_known_arguments, with_other_options

_CONFIRMING_RUNS = 4
# Python's 700 would have it search, many times a trial, what lives until that trial's end.
_OBJECTS_BETWEEN_COLLECTIONS = 50_000


class Session:
    """Each path, which is a point with choices and no faults, has fault-free runs of its own."""

    def __init__(self, settings: Settings, folder: str | Path | None = None) -> None:
        self.settings = settings
        self.guard = SweepGuard(settings)
        self.planner = Planner(settings.all_points)
        self.played: dict[Point, Judgement] = {}
        self.runs: dict[Point, list[Log]] = {}
        """The fault-free runs of each path."""
        self.left_out: list[Point] = []
        """The planned trials for which a time budget had no room."""
        self._normalizers: dict[Point, Normalizer] = {}
        self.failed_runs: list[Log] = []
        """The first fault-free run of each path on which that failed."""
        self._workarounds: dict[Point, Taken] = {}
        """The further choices with which a path finishes. Those of the usual one hold on all."""
        self._untested_turns: set[Point] = set()
        self._leftovers = Leftovers()
        self._changed = ChangedValues(self._play)
        self._plays = Counter[Point]()
        self._processes: Processes | None = None
        self.inventions = Inventions(settings, folder)
        loaded = Log(FAULT_FREE, settings.seed, ())
        try:
            self.runner = load(settings, self.guard, loaded)
        except Untestable as trouble:
            self.inventions.take(loaded)
            raise Untestable(self.inventions.explained() or str(trouble)) from None
        self.inventions.take(loaded)
        self.app = self.runner.app
        self.checks = checks_with(self.runner.hooks.invariants, self.app.code)
        self.deployments: Deployments | None = None
        if self.runner.old:
            parts = (self._play, self.prepare, self.planner, self.checks)
            self.deployments, self.checks = Deployments(self.runner, *parts), (*self.checks, ROW)

    @property
    def fault_free(self) -> list[Log]:
        return self.runs.get(FAULT_FREE, [])

    @property
    def normalizer(self) -> Normalizer:
        return self._normalizers[FAULT_FREE]

    @contextmanager
    def open(self) -> Iterator[None]:
        """Trials are played inside. Outside, only the application's threads are still guarded."""
        with ExitStack() as stack:
            stack.enter_context(self.guard.active())
            stack.callback(gc.set_threshold, *gc.get_threshold())
            gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
            stack.enter_context(self.runner.app.in_use())
            stack.enter_context(patched(client_patches()))  # For its threads, between trials.
            stack.callback(self.runner.services.relay.close)
            if self.settings.process or self.settings.checkpointer:
                self._processes = Processes(self.runner, stack)
            yield
            if self.fault_free:
                if self.guard.is_for_good:
                    self.fault_free[0].inconclusive += self.runner.run_exit_hooks()
                self.inventions.tell(self.fault_free[0])
                self.played[FAULT_FREE] = self._judged(self.fault_free[0])
        self.guard.check()

    def look_at(self, path: Point) -> Judgement:
        """Its first fault-free run."""
        if path not in self.played and path.turn > 1:
            self._look_at_later(path)
        elif path not in self.played:
            usual = self.prepare().log if path.choices else None
            first = first_run(self.runner, self._play, path, usual)
            while self.settings.made_up.repair(first):
                self.runner.problems.known.clear()  # The input was to blame.
                first = first_run(self.runner, self._play, path, usual)
            self.inventions.take(first)
            self.runs[path] = [self._finishing(first, usual)]
            self.inventions.take(self.runs[path][0])
            offer_known_arguments(self.runs[path][0], self.app.modules())
            if not path.choices:
                self.inventions.tell(self.fault_free[0])
            self._learn(path)
        return self.played[path]

    def next_turn(self, path: Point) -> Log | None:
        """The fault-free run of the turn after the path's own, if that works."""
        after = path.path_in(path.turn + 1)
        if after in self._untested_turns or not self.prepare(path).log.finished:
            return None
        try:
            log = self.look_at(after).log
        except Untestable as trouble:
            self.guard.forget()
            self.guard.troubles.clear()
            self._untested_turns.add(after)
            self.fault_free[0].notes.add(f"Not tested: {after.id}, where {trouble}")
            return None
        return log if log.finished else None

    def long_chat(self) -> list[Log]:
        """The turns of one run without faults, up to the first that fails."""
        first = self.prepare(Point(turn=turns.given_turns(self.settings))).log
        last = Point(turn=turns.last_turn(self.settings))
        return self._play(Log(last, first.seed, first.answers)).turns

    def prepare(self, path: Point = FAULT_FREE) -> Judgement:
        """Its fault-free run, once that has been shown to repeat."""
        first = self.look_at(path)
        if was_cut_short(first.log):
            return first
        if not first.log.finished:
            if not any(check.explains_failure for check in first.failed):
                failure = failure_of(first.log, not self.settings.resume)
                if path.turn > 1 and not path.choices:
                    failure = f"in turn {path.turn}, {failure}"
                    for it in (it for it in first.violations if it.check == ADVICE_FOR["stuck"]):
                        failure = f"{it.summary} {it.remedy}"
                raise Untestable(failure if path.choices else self.inventions.explained(failure))
        elif len(self.runs[path]) == 1:
            self._repeat_fault_free(path, 1)
        return self.played[path]

    def points(
        self, parent: Point = FAULT_FREE, known: Reached = frozenset(), resumed_only: bool = False
    ) -> list[Point]:
        """The fault points that `parent` reveals, but for what is `known` or its parents reach.

        To plan those with a new message, the next turn must be played.
        """
        log = self.run(parent).log
        if not log.finished:
            return []
        points = self.planner.points(log, known | self.reached_before(parent))
        unresumed = [] if parent.faults or resumed_only else new_messages.points(log, known)
        points += unresumed if unresumed and self.next_turn(parent) else []
        stops = [point for point in points if point.faults[-1].kind in ("crash", "drain")]
        return [*points, *map(_with_signal, stops)] if self._processes else points

    def reached_before(self, point: Point) -> Reached:
        return Reached().union(*(reached_in(played.log) for played in self._fewer(point)))

    def run(self, point: Point) -> Judgement:
        if not point.faults:
            return self.prepare(point)
        if is_deployment(point):
            if not self.deployments:
                raise BadSetting(f"{point.id} needs the old graph. Name it with --from.")
            return self.deployments.run(point)
        if point not in self.played:
            self.ready(point)
            self.take(self.play(point))
        return self.played[point]

    def ready(self, point: Point) -> Judgement:
        """Plays all that the trial is compared with, and gives the comparison run."""
        base, first = self.run(point.parent), self.runs[point.path][0]
        is_last = not first.later and turns.may_go_on(point, first)
        if is_last and (after := self.next_turn(point.path)):
            first.later = [after]
        # A trial that had no need of another turn would have had the usual one.
        base.log.later = base.log.later or first.later
        return base

    def play(self, point: Point) -> Log:
        """A worker process can do this half of a trial, once it is `ready`."""
        return self._play(self._blank(point))

    def take(self, log: Log) -> None:
        path = log.point.path
        self.inventions.take(log)
        if log.later and not log.point.faults[-1].real_signal:
            self._find_leftovers(log, log.later[0], self.runs[path][0].later[0])
        self.played[log.point] = played = self._judged(log)
        is_suspect = any(check.compares for check in played.failed)
        if is_suspect and len(self.runs[path]) < _CONFIRMING_RUNS:
            # Two runs can agree by chance.
            self._repeat_fault_free(path, _CONFIRMING_RUNS)
        if self._changed.explain_symptoms(self.played[log.point]):
            self.played[log.point] = self._judged(log)
        if self.app.engine.api.name == "langgraph":
            log.needs_errors = self._changed.errors_needed(self.played[log.point], self._judged)

    def _blank(self, point: Point) -> Log:
        first = self.runs[point.path][0]
        allowance = max(len(it.attempts) + len(it.exchanges) for it in first.turns)
        usual = turns.usual_end(first) if first.later and first.later[0].finished else None
        return Log(point, first.seed, first.answers, allowance=allowance, usual=usual)

    def _look_at_later(self, path: Point) -> None:
        given = turns.given_turns(self.settings)
        before = self.prepare(path.path_in(min(path.turn - 1, given))).log
        if path.turn > given:
            # With no guesses or workarounds of its own, since it must be the turn that trials get.
            log = self._play(Log(path, before.seed, before.answers))
        else:
            log = self._finishing(first_run(self.runner, self._play, path, before), before)
        self.inventions.take(log)
        is_the_first_again = log.input == log.earlier[0].input if log.earlier else True
        alone = Log(path, log.seed, log.answers, is_alone=True)
        log.fresh = log.turns[0] if is_the_first_again else self._play(alone)
        self.runs[path] = [log]
        self._find_leftovers(log, log, log.fresh)
        if not log.finished and log.began_with:
            forgotten = {path.turn: tuple(log.began_with)}
            log.emptied = self._play(replace(self._blank(path), forgotten=forgotten))
        self._learn(path)

    def _find_leftovers(self, log: Log, turn: Log, usual: Log) -> None:
        def replay(forgotten: dict[int, tuple[str, ...]]) -> Log:
            return self._play(replace(self._blank(log.point), forgotten=forgotten))

        log.leftovers = self._leftovers.of(turn, usual, self.normalizer.rules, replay)

    def _finishing(self, first: Log, usual: Log | None) -> Log:
        """If stepstorm's choices make the graph fail, that is no reason to test nothing."""
        if first.finished or was_cut_short(first):
            return first
        path, found = first.point, None
        self.failed_runs.append(first)

        def play(taken: Taken) -> Log:
            self._workarounds[path] = taken
            return first_run(self.runner, self._play, path, usual)

        # A finding must stay on some path, and none calls a tool that is left out.
        view = View(first, Normalizer(self.settings, [first]))
        checks = [it for it in self.checks if it.explains_failure and self._is_fair(it, view)]
        if not judge(view, checks, set()).failed:
            found = avoiding_tool_errors(first, play, self.app.modules())
        # With another option, the answer that showed it would be guessed anew.
        if not (found or path.choices or (first.interrupts and explains(first))):
            found = with_other_options(first, play)
        self._workarounds[path], log = found or ((), first)
        return log

    def _repeat_fault_free(self, path: Point, runs: int) -> None:
        first, is_shared = self.runs[path][0], self.runner.wall_clock.is_shared
        plays = [(len(self.runs[path]) + n, self._play) for n in range(runs)]
        if self._processes and runs == 1:  # One for each seed of Python's hash function.
            plays += [(2 + process, partial(self._play, child=process)) for process in range(2)]
        others = [further_run(first, n, is_shared, play) for n, play in plays]
        for other in others:
            check_agreement(first, other, self._normalizers[path], self.settings.reset is not None)
        self.runs[path] += others
        self._learn(path)

    def _play(self, log: Log, child: int | None = None) -> Log:
        self._plays[point := log.point] += 1
        paths = (FAULT_FREE, *map(point.path_in, range(1, point.turn + 1)))
        workarounds = (it for path in paths for it in self._workarounds.get(path, ()))
        log.choices.taken = dict((*workarounds, *point.choices))
        if child is not None or any(fault.real_signal for fault in point.faults):
            assert self._processes
            # A real database may remember earlier sweeps.
            log.process, log.thread = child or 0, str(uuid.uuid4())
            return self.runner.play(log, self._processes.run_process)
        name = f"{self.settings.seed} {point.id} {self._plays[point]}"
        log.thread = str(uuid.uuid5(uuid.NAMESPACE_OID, name))
        self._changed.explain_failure(log := self.runner.play(log))
        return log

    def _learn(self, path: Point) -> None:
        """Take in the path's fault-free runs, and judge its trials again in their light."""
        self._normalizers[path] = Normalizer(self.settings, self.runs[path])
        trials = [
            it.log for point, it in self.played.items() if point.faults and point.path == path
        ]
        for log in [self.runs[path][0], *trials]:
            self.played[log.point] = self._judged(log)

    def _judged(self, log: Log) -> Judgement:
        fewer = self._fewer(log.point)
        known = {violation.id for base in fewer[-1:] for violation in base.violations}
        view = View(log, self._normalizers[log.point.path], [it.view for it in fewer])
        return judge(view, [check for check in self.checks if self._is_fair(check, view)], known)

    def _is_fair(self, check: Check, view: View) -> bool:
        """What follows from stepstorm's own answers is no fault of the application's."""
        log = view.log
        if check.is_symptom and _problems_in(log) - _problems_in(view.base.log):
            return False
        if log.is_generated and check.name in ("invariant", "lost-effect") and not log.point.faults:
            return False  # A service may well refuse the same order a second time.
        if check.name == "stuck" and not log.emptied:
            return bool(log.point.faults) or not (was_made_up(log) or self.settings.input is ABSENT)
        if check.name != "invariant" or not log.point.choices:
            return True
        # It may have been written for the usual path, as "charged once" is for an approval.
        first = (*view.fewer, view)[0]
        if not check.applies(first) or not any(check.violations(first)):
            return True
        first.log.notes.add(f"Not tested: the invariants {first.log.point.id}, where one fails.")
        return False

    def _fewer(self, point: Point) -> list[Judgement]:
        faults = point.faults
        return [self.played[point.with_faults(*faults[:n])] for n in range(len(faults))]


def _problems_in(log: Log) -> set[Hashable]:
    return {key for key, invention in log.inventions.items() if invention.problem}


def _with_signal(point: Point) -> Point:
    last = point.faults[-1].model_copy(update={"real_signal": True})
    return point.with_faults(*point.faults[:-1], last)

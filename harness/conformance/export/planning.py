"""Plan a finding's script: find a run without the bug, tell the two apart, and set the pace."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import product

from ...model import history as h
from ...model.calls import Call
from ...model.clause import Clause, Dialect, Violation
from ...model.coherence import incoherence
from ...model.profile import Profile
from ...model.record import changed
from ...model.replay import Evidence, Replay
from ...model.scenario import Scenario, twin_of
from ...model.trace import Trace, trace_of
from ...sim import frozen_wall_clock
from ...targets.target import Target, Unsupported
from . import choice, pace, timing
from .choice import CannotExport, Choice, Comparison
from .notes import LIMITS
from .reproduction import Reproduction
from .timeline import Timeline

_LONGEST_RUN_MS = 60_000
_TIMING_ROOM_MS = 300
_OF_WAITS = ("retry.backoff", "retry.max-interval", "retry.jitter", "retry.jitter-size")
_HARMLESS_DIALECTS = ("retry.log-warning", "retry.max-interval", "info.thread-id")
"""Clauses whose dialects do not change what runs."""

Play = Callable[[Scenario], Timeline]


def reproduction_of(
    replay: Replay, clauses: Sequence[Clause], profile: Profile, engines: Iterable[Target]
) -> Reproduction:
    """The first of `engines` that does not share the bug shows what is expected."""
    clause = next((clause for clause in clauses if clause.id == replay.check), None)
    if clause is None or replay.evidence is None:
        raise CannotExport("it does not hold the history of a finding")
    faulty_runs = list(_faulty_runs(replay.scenario, replay.evidence))
    for engine in engines:
        planner = _Planner(replay, clause, clauses, profile, engine)
        with frozen_wall_clock():
            for is_direct, (timeline, marked) in product((True, False), faulty_runs):
                if repro := planner.reproduce(timeline, marked, is_direct):
                    return repro
    raise CannotExport(
        "nothing that a plain script can watch tells this run from one without the bug"
    )


def sighting_in(
    replay: Replay, clauses: Sequence[Clause], profile: Profile
) -> tuple[Trace, str, Violation] | None:
    """The file's violation, found again in its own history."""
    evidence, scenario = replay.evidence, replay.scenario
    if evidence is None:
        return None
    other = twin_of(scenario)
    twin = _timeline(other, evidence.twin).trace if other and evidence.twin else None
    trace = trace_of(scenario, _timeline(scenario, evidence.history).history, twin)
    for clause in (clause for clause in clauses if clause.id == replay.check):
        for check in clause.judge(trace, profile):
            if isinstance(check, Violation) and check.events == evidence.events:
                return trace, clause.id, check
    return None


def _faulty_runs(
    scenario: Scenario, evidence: Evidence
) -> Iterator[tuple[Timeline, list[h.Event]]]:
    """The runs that may be the wrong one, each with the events that show it."""
    timeline = _timeline(scenario, evidence.history)
    if any(not 0 <= seq < len(evidence.history) for seq in evidence.events):
        raise CannotExport("its evidence marks an event that its history lacks")
    marked = [evidence.history[seq] for seq in evidence.events]
    last = max(map(timeline.call_of, marked), default=0) or len(timeline.trace.calls)
    yield until(timeline, last), marked
    if last < len(timeline.trace.calls):  # What is wrong may be what the next call fails to do.
        yield until(timeline, last + 1), marked
    if evidence.twin and (twin := twin_of(scenario)):
        timeline = _timeline(twin, evidence.twin)
        marked = [call.ended for call in timeline.trace.calls[-1:] if call.ended]
        yield until(timeline, len(timeline.trace.calls)), marked


def _timeline(scenario: Scenario, history: h.History) -> Timeline:
    if flaw := incoherence(scenario, history):
        raise CannotExport(f"its history is incoherent ({flaw[1]})")
    return Timeline(scenario, history)


@dataclass(frozen=True, slots=True)
class _Planner:
    replay: Replay
    clause: Clause
    clauses: Sequence[Clause]
    profile: Profile
    engine: Target

    def play(self, scenario: Scenario, numbered: bool = False) -> Timeline:
        return Timeline(scenario, self.engine.run(scenario), numbered)

    def reproduce(
        self, timeline: Timeline, marked: list[h.Event], is_direct: bool
    ) -> Reproduction | None:
        try:
            correct = self.play(timeline.scenario)
        except Unsupported:
            return None
        checks = self.clause.judge(correct.trace, self.profile)
        if any(isinstance(check, Violation) and check.kind == self.replay.kind for check in checks):
            return None
        plain = Comparison(timeline, correct)
        numbered = Comparison(*(Timeline(t.scenario, t.history, numbered=True) for t in plain))
        for choose in self._choosers(timeline, marked, is_direct):
            # Plain tokens read better, so runs are numbered only if that shows the bug better.
            choices = [(choose(comparison), comparison) for comparison in (plain, numbered)]
            (notes, _), comparison = max(choices, key=lambda it: (bool(it[0].notes), it[0].fit))
            if notes:
                repro = Reproduction(self.replay, self.clause.rule, comparison, notes)
                return _in_real_time(repro, partial(self.play, numbered=comparison is numbered))
        return None

    def _choosers(
        self, timeline: Timeline, marked: list[h.Event], is_direct: bool
    ) -> Iterator[Callable[[Comparison], Choice]]:
        """The best evidence first."""
        if is_direct:
            is_of_waits = self.clause.id in _OF_WAITS
            if is_of_waits and (wait := timing.choose_a_wait(timeline, marked, self.play)):
                yield lambda comparison: Choice((wait,))
            name = f"{self.clause.id}/{self.replay.kind}"
            yield lambda comparison: choice.choose(comparison, marked, name, self.replay.summary)
            return
        judges = (clause.judge for clause in self.clauses if clause.id not in _HARMLESS_DIALECTS)
        checks = (check for judge in judges for check in judge(timeline.trace, self.profile))
        if not any(isinstance(check, Dialect) for check in checks):
            yield lambda comparison: Choice(choice.choose_a_consequence(comparison, marked))
        yield lambda comparison: Choice(timing.choose_a_time(comparison, marked))


def until(timeline: Timeline, last: int) -> Timeline:
    """Up to that call, under a scenario that lists just those calls."""
    calls: list[Call] = []
    for view in timeline.trace.calls[:last]:
        call = view.spec or Call(action="resume")
        if view.began.action == "start" and call.action != "start":  # The input had been lost.
            first = next(it for it in reversed(calls) if it.action in ("start", "update"))
            call = changed(first, action="start", cut=call.cut, new_thread=False, wait_ms=0)
        fired = any(event.id is None for event in view.struck)
        calls.append(call if fired else changed(call, cut=None))
    scenario = changed(timeline.scenario, calls=tuple(calls) or (Call(),), heal=False, twin=None)
    history = tuple(event for event in timeline.history if timeline.call_of(event) <= last)
    return Timeline(scenario, history)


def _in_real_time(repro: Reproduction, play: Play) -> Reproduction:
    """The first pace at which the correct engine still shows what it showed on virtual time."""
    for scenario, factor in _paces(repro, play):
        notes = tuple(replace(note, ms=round(note.ms * factor)) for note in repro.notes)
        correct = play(pace.scaled(scenario, factor))
        comparison = Comparison(_slowed(repro.comparison.faulty, factor), correct)
        paced = replace(repro, comparison=comparison, notes=notes, factor=factor)
        is_timed = repro.watches("start", "end", "wait")
        same = is_timed or paced.expected == repro.expected
        slowest = max(pace.span_ms(correct), *(2 * note.ms for note in notes))
        if same and slowest <= _LONGEST_RUN_MS:
            return paced
    raise CannotExport("its waits differ too much in length to be played in real time")


def _paces(repro: Reproduction, play: Play) -> Iterator[tuple[Scenario, float]]:
    faulty, correct = repro.comparison
    faulty_ms = pace.span_ms(faulty)
    if any(note.detail in LIMITS for note in repro.watches("error", "given")):
        yield repro.scenario, 1
        return
    if repro.watches("start", "end", "wait"):
        # The waits are the subject, so those that the engine picks must be left to it.
        retries = [task_run.retry for task_run in faulty.trace.task_runs if task_run.retry]
        fixed = all(retry.jitter is False and retry.initial_ms is not None for retry in retries)
        apart = abs(faulty_ms - pace.span_ms(correct)) or repro.notes[0].ms
        factor = max(pace.factor_for(correct, faulty_ms), 2 * _TIMING_ROOM_MS / apart)
        yield repro.scenario, factor if fixed else 1
        return
    if pace.is_unhurried(faulty) and pace.is_unhurried(correct):
        yield repro.scenario, 1
    steady = pace.without_jitter(repro.scenario, faulty)
    full, short = play(steady), play(pace.squeezed(steady))
    if _order(short) == _order(full):
        yield short.scenario, pace.factor_for(short, faulty_ms)
    yield steady, pace.factor_for(full, faulty_ms)
    yield repro.scenario, 1


def _order(timeline: Timeline) -> list[tuple[str, str]]:
    return [(e.event, timeline.site_of(e)) for e in timeline.history]


def _slowed(timeline: Timeline, factor: float) -> Timeline:
    history = tuple(replace(event, at=round(event.at * factor)) for event in timeline.history)
    return Timeline(timeline.scenario, history, timeline.numbered)

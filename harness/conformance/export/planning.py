"""Plan a finding's script: find a run without the bug, tell the two apart, and set the pace."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

from ...model import history as h
from ...model.calls import Call
from ...model.clause import Clause, Dialect, Violation
from ...model.coherence import incoherence
from ...model.profile import Profile
from ...model.record import changed
from ...model.replay import Evidence, Replay
from ...model.scenario import Scenario, twin_of
from ...sim import frozen_wall_clock
from ...targets.target import Target, Unsupported
from . import choice, pace
from .choice import CannotExport, Comparison
from .notes import LIMITS, Note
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
            for timeline, marked in faulty_runs:
                if repro := planner.reproduce(timeline, marked):
                    return repro
    raise CannotExport(
        "nothing that a plain script can watch tells this run from one without the bug"
    )


def _faulty_runs(
    scenario: Scenario, evidence: Evidence
) -> Iterator[tuple[Timeline, list[h.Event]]]:
    """The runs that may be the wrong one, each with the events that show it."""
    timeline = _timeline(scenario, evidence.history)
    if any(not 0 <= seq < len(evidence.history) for seq in evidence.events):
        raise CannotExport("its evidence marks an event that its history lacks")
    marked = [evidence.history[seq] for seq in evidence.events]
    yield _until(timeline, marked), marked
    if evidence.twin and (twin := twin_of(scenario)):
        timeline = _timeline(twin, evidence.twin)
        marked = [call.ended for call in timeline.trace.calls[-1:] if call.ended]
        yield _until(timeline, marked), marked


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

    def reproduce(self, timeline: Timeline, marked: list[h.Event]) -> Reproduction | None:
        try:
            correct = self.play(timeline.scenario)
        except Unsupported:
            return None
        checks = self.clause.judge(correct.trace, self.profile)
        if any(isinstance(check, Violation) and check.kind == self.replay.kind for check in checks):
            return None
        plain = Comparison(timeline, correct)
        numbered = Comparison(*(Timeline(t.scenario, t.history, numbered=True) for t in plain))
        for choose in self._choosers(timeline, marked):
            # Plain tokens read better, so runs are numbered only if that shows more.
            choices = ((comparison, choose(comparison)) for comparison in (plain, numbered))
            comparison, notes = max(choices, key=lambda choice: len(choice[1]))
            if notes:
                notes = choice.guarded(comparison, notes)
                rule, summary = self.clause.rule, timeline.reworded(self.replay.summary)
                repro = Reproduction(self.replay, rule, summary, comparison, notes)
                return _in_real_time(repro, partial(self.play, numbered=comparison is numbered))
        return None

    def _choosers(
        self, timeline: Timeline, marked: list[h.Event]
    ) -> Iterator[Callable[[Comparison], tuple[Note, ...]]]:
        """The most direct evidence first."""
        if self.clause.id in _OF_WAITS and (
            wait := choice.choose_a_wait(timeline, marked, self.play)
        ):
            yield lambda comparison: (wait,)
        name = f"{self.clause.id}/{self.replay.kind}"
        yield lambda comparison: choice.choose(comparison, marked, name)
        judges = (clause.judge for clause in self.clauses if clause.id not in _HARMLESS_DIALECTS)
        checks = (check for judge in judges for check in judge(timeline.trace, self.profile))
        if not any(isinstance(check, Dialect) for check in checks):
            yield choice.choose_a_consequence
        yield lambda comparison: choice.choose_a_time(comparison, marked)


def _until(timeline: Timeline, marked: list[h.Event]) -> Timeline:
    """Up to the violation's last call, under a scenario that lists just those calls."""
    last = max(map(timeline.call_of, marked), default=0) or len(timeline.trace.calls)
    calls = []
    for view in timeline.trace.calls[:last]:
        call = view.spec or Call(action="resume")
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
        same = is_timed or sorted(paced.expected) == sorted(repro.expected)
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

"""From a finding to a plan: find a run without the bug, tell the two apart, and set the pace."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from ...model import history as h
from ...model.clause import Clause, Dialect, Violation
from ...model.coherence import incoherence
from ...model.profile import Profile
from ...model.replay import Evidence, Replay
from ...model.scenario import Call, Scenario, twin_of
from ...model.trace import trace_of
from ...sim import frozen_wall_clock
from ...targets.target import Target, Unsupported
from . import choice, pace
from .choice import CannotExport, Contrast
from .plan import Plan
from .probes import LIMITS, Probe
from .story import Story
from .waits import wait_probe

_LONGEST_RUN_MS = 60_000
_TIMING_ROOM_MS = 300
_OF_WAITS = ("retry.backoff", "retry.max-interval", "retry.jitter", "retry.jitter-size")
_MERE_MANNERS = ("retry.log-warning", "retry.max-interval", "info.thread-id")
"""Clauses whose dialects do not change what runs."""

Play = Callable[[Scenario], Story]


def plan_for(
    replay: Replay, clauses: Sequence[Clause], profile: Profile, witnesses: Iterable[Target]
) -> Plan:
    """The first of `witnesses` that does not share the bug shows what is expected."""
    clause = next((clause for clause in clauses if clause.id == replay.check), None)
    if clause is None or replay.evidence is None:
        raise CannotExport("it does not hold the history of a finding")
    suspects = list(_suspects(replay.scenario, replay.evidence))
    for witness in witnesses:
        planner = _Planner(replay, clause, clauses, profile, witness)
        with frozen_wall_clock():
            for story, marked in suspects:
                if plan := planner.plan(story, marked):
                    return _in_real_time(plan, planner.play)
    raise CannotExport(
        "nothing that a plain script can watch tells this run from one without the bug"
    )


def _suspects(scenario: Scenario, evidence: Evidence) -> Iterator[tuple[Story, list[h.Event]]]:
    """The runs that may be the wrong one, each with the events that show it."""
    story = _story(scenario, evidence.history)
    if any(not 0 <= seq < len(evidence.history) for seq in evidence.events):
        raise CannotExport("its evidence marks an event that its history lacks")
    marked = [evidence.history[seq] for seq in evidence.events]
    yield _until(story, marked), marked
    if evidence.twin and (twin := twin_of(scenario)):
        story = _story(twin, evidence.twin)
        marked = [call.ended for call in story.trace.calls[-1:] if call.ended]
        yield _until(story, marked), marked


def _story(scenario: Scenario, history: h.History) -> Story:
    if flaw := incoherence(scenario, history):
        raise CannotExport(f"its history is incoherent ({flaw[1]})")
    return Story(trace_of(scenario, history))


@dataclass(frozen=True, slots=True)
class _Planner:
    replay: Replay
    clause: Clause
    clauses: Sequence[Clause]
    profile: Profile
    witness: Target

    def play(self, scenario: Scenario) -> Story:
        return Story(trace_of(scenario, self.witness.run(scenario)))

    def plan(self, story: Story, marked: list[h.Event]) -> Plan | None:
        try:
            healthy = self.play(story.trace.scenario)
        except Unsupported:
            return None
        checks = self.clause.judge(healthy.trace, self.profile)
        if any(isinstance(check, Violation) and check.kind == self.replay.kind for check in checks):
            return None
        plain, numbered = (Contrast(story, healthy, numbered) for numbered in (False, True))
        for choose in self._choosers(story, marked):
            # Plain tokens read better, so runs are numbered only if that shows more.
            choices = ((contrast, choose(contrast)) for contrast in (plain, numbered))
            contrast, probes = max(choices, key=lambda choice: len(choice[1]))
            if probes:
                probes = choice.guarded(contrast, probes)
                summary = story.prose(self.replay.summary)
                scenario = story.trace.scenario
                return Plan(self.replay, self.clause.rule, summary, scenario, 1, contrast, probes)
        return None

    def _choosers(
        self, story: Story, marked: list[h.Event]
    ) -> Iterator[Callable[[Contrast], tuple[Probe, ...]]]:
        """The most direct evidence first."""
        if self.clause.id in _OF_WAITS and (wait := wait_probe(story, marked, self.play)):
            yield lambda contrast: (wait,)
        name = f"{self.clause.id}/{self.replay.kind}"
        yield lambda contrast: choice.choose(contrast, marked, name)
        judges = (clause.judge for clause in self.clauses if clause.id not in _MERE_MANNERS)
        checks = (check for judge in judges for check in judge(story.trace, self.profile))
        if not any(isinstance(check, Dialect) for check in checks):
            yield choice.choose_a_sequel
        yield lambda contrast: choice.choose_a_time(contrast, marked)


def _until(story: Story, marked: list[h.Event]) -> Story:
    """The story up to the violation's last call, under a scenario that lists just those calls."""
    last = max((story.call_of(event) for event in marked), default=0) or len(story.trace.calls)
    calls = []
    for view in story.trace.calls[:last]:
        call = view.spec or Call(action="resume")
        fired = any(event.id is None for event in view.struck)
        calls.append(call if fired else call.model_copy(update={"cut": None}))
    changes = {"calls": tuple(calls) or (Call(),), "heal": False, "twin": None}
    history = tuple(event for event in story.trace.history if story.call_of(event) <= last)
    return Story(trace_of(story.trace.scenario.model_copy(update=changes), history))


def _in_real_time(plan: Plan, play: Play) -> Plan:
    """The first pace at which the healthy engine still shows what it showed on virtual time."""
    for scenario, factor in _paces(plan, play):
        scenario = pace.scaled(scenario, factor)
        probes = tuple(replace(probe, ms=round(probe.ms * factor)) for probe in plan.probes)
        healthy = play(scenario)
        before = plan.contrast.lines(plan.probes, plan.contrast.healthy, None)
        contrast = replace(plan.contrast, healthy=healthy)
        after = contrast.lines(probes, healthy, None)
        same = sorted(before) == sorted(after) or bool(plan.watches("start", "end", "wait"))
        slowest = max(pace.span_ms(healthy), *(2 * probe.ms for probe in probes))
        if same and slowest <= _LONGEST_RUN_MS:
            contrast = replace(contrast, faulty=_slowed(contrast.faulty, factor))
            return replace(plan, scenario=scenario, factor=factor, contrast=contrast, probes=probes)
    raise CannotExport("its waits differ too much in length to be played in real time")


def _paces(plan: Plan, play: Play) -> Iterator[tuple[Scenario, float]]:
    faulty, healthy = plan.stories
    faulty_ms = pace.span_ms(faulty)
    if any(probe.detail in LIMITS for probe in plan.watches("error", "given")):
        yield plan.scenario, 1
        return
    if plan.watches("start", "end", "wait"):
        # The waits are the subject, so those that the engine picks must be left to it.
        retries = [task_run.retry for task_run in faulty.trace.task_runs if task_run.retry]
        fixed = all(retry.jitter is False and retry.initial_ms is not None for retry in retries)
        apart = abs(faulty_ms - pace.span_ms(healthy)) or plan.probes[0].ms
        factor = max(pace.factor_for(healthy, faulty_ms), 2 * _TIMING_ROOM_MS / apart)
        yield plan.scenario, factor if fixed else 1
        return
    steady = pace.without_jitter(plan.scenario, faulty)
    full, short = play(steady), play(pace.squeezed(steady))
    if _order(short) == _order(full):
        yield short.trace.scenario, pace.factor_for(short, faulty_ms)
    yield steady, pace.factor_for(full, faulty_ms)
    yield plan.scenario, 1


def _order(story: Story) -> list[tuple[str, str]]:
    return [(e.event, story.sites.get(getattr(e, "id", 0), "")) for e in story.trace.history]


def _slowed(story: Story, factor: float) -> Story:
    history = tuple(replace(event, at=round(event.at * factor)) for event in story.trace.history)
    return Story(trace_of(story.trace.scenario, history))

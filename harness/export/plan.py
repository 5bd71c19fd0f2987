"""Everything that a script says, in no language yet."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from ..model import history as h
from ..model.clause import Clause, Dialect, Violation
from ..model.profile import Profile
from ..model.replay import Replay
from ..model.scenario import Call, Cut, Scenario
from ..model.trace import Trace, trace_of
from ..sim import frozen_wall_clock
from ..targets.target import Target
from . import pace
from .choice import CannotExport, Contrast, choose
from .probes import Probe, Topic
from .story import Story

CALL_STARTS, STORE_BOUNDARY = "the call starts", "a write begins or ends"
_LONGEST_RUN_MS = 60_000
_TIMED = ("start", "end")
_TIMING_ROOM_MS = 300
_MERE_MANNERS = ("retry.log-warning", "retry.max-interval", "info.thread-id")
"""Clauses whose dialects do not change what runs."""

Play = Callable[[Scenario], Story]


@dataclass(frozen=True, slots=True)
class Plan:
    replay: Replay
    rule: str
    scenario: Scenario
    """With every call spelled out, and in real time."""
    factor: float
    """Real time over virtual time."""
    contrast: Contrast
    probes: tuple[Probe, ...]

    @property
    def faulty(self) -> list[str]:
        return self.contrast.lines(self.probes, self.contrast.faulty, None)

    @property
    def expected(self) -> list[str]:
        return self.contrast.lines(self.probes, self.contrast.healthy, None)

    @property
    def stories(self) -> tuple[Story, Story]:
        return self.contrast.faulty, self.contrast.healthy

    @property
    def may_hang(self) -> bool:
        return any(call.how == "stuck" for story in self.stories for call in story.trace.calls)

    @property
    def seconds(self) -> float:
        """About how long the calls take."""
        return pace.span_ms(self.contrast.healthy) / 1000

    @property
    def patience(self) -> int:
        """Seconds until a call counts as hung."""
        return round(2 * self.seconds + (3 if self.may_hang else 20))

    def watches(self, *topics: Topic, site: str | None = None) -> list[Probe]:
        return [p for p in self.probes if p.topic in topics and site in (None, p.site)]

    def cuts(self, *kinds: str) -> bool:
        return any(call.cut and call.cut.kind in kinds for call in self.scenario.calls)

    def moments(self, number: int) -> list[str]:
        """What has to happen, in turn, before that call's cut strikes."""
        cut, story = self.scenario.calls[number - 1].cut, self.contrast.faulty
        if cut is None:
            return []
        return [*_body_moments(cut, story, number), *[STORE_BOUNDARY] * cut.at.saves]

    def awaits(self, moment: str) -> bool:
        return any(moment in self.moments(n + 1) for n in range(len(self.scenario.calls)))


def plan_for(
    replay: Replay, clauses: Sequence[Clause], profile: Profile, witnesses: Iterable[Target]
) -> Plan:
    """The first of `witnesses` that does not share the bug shows what is expected."""
    clause = next((clause for clause in clauses if clause.id == replay.check), None)
    if clause is None or replay.evidence is None:
        raise CannotExport("it does not hold the history of a finding")
    history = replay.evidence.history
    try:
        if any(event.seq != place for place, event in enumerate(history)):
            raise ValueError("its events are misnumbered")
        marked = [history[seq] for seq in replay.evidence.events]
        story = _until(Story(trace_of(replay.scenario, history)), marked)
    except (LookupError, ValueError) as error:
        raise CannotExport(f"its history does not fit its scenario ({error})") from None
    checks = (
        k for c in clauses if c.id not in _MERE_MANNERS for k in c.judge(story.trace, profile)
    )
    has_dialects = any(isinstance(check, Dialect) for check in checks)
    for witness in witnesses:
        play = _player(witness)
        healthy = play(story.trace.scenario)
        if _shows(clause, replay.kind, healthy.trace, profile):
            continue
        plans = []
        for numbered in (False, True):
            contrast = Contrast(story, healthy, numbered)
            probes = choose(contrast, marked, f"{clause.id}/{replay.kind}", has_dialects)
            plans.append(Plan(replay, clause.rule, story.trace.scenario, 1, contrast, probes))
        # Plain tokens read better, so runs are numbered only if that shows more.
        if (plan := max(plans, key=lambda plan: len(plan.probes))).probes:
            return _in_real_time(plan, play)
    raise CannotExport(
        "nothing that a plain script can watch tells this run from one without the bug"
    )


def _player(witness: Target) -> Play:
    def play(scenario: Scenario) -> Story:
        with frozen_wall_clock():
            return Story(trace_of(scenario, witness.run(scenario)))

    return play


def _shows(clause: Clause, kind: str | None, trace: Trace, profile: Profile) -> bool:
    checks = clause.judge(trace, profile)
    return any(isinstance(check, Violation) and check.kind == kind for check in checks)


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


def _body_moments(cut: Cut, story: Story, call: int) -> list[str]:
    """An anchor counts the runs of a label, and a script those of a site."""
    if cut.at.label is None:
        return [CALL_STARTS]
    kind: type[h.Began | h.Ended] = h.Began if cut.at.edge == "start" else h.Ended
    ids = [e.id for e in story.events(h.Moment, call) if isinstance(e, kind)]
    hits = [n for n, id in enumerate(ids) if story.trace.by_id[id].label == cut.at.label]
    if len(hits) < cut.at.nth:
        raise CannotExport("its history does not fit its scenario (a cut has no anchor)")
    sites = [story.sites[id] for id in ids[: hits[cut.at.nth - 1] + 1]]
    return [f"{sites[-1]} {cut.at.edge}s"] * sites.count(sites[-1])


def _in_real_time(plan: Plan, play: Play) -> Plan:
    """The first pace at which the healthy engine still shows what it showed on virtual time."""
    for scenario, factor in _paces(plan, play):
        scenario = pace.scaled(scenario, factor)
        probes = tuple(replace(probe, ms=round(probe.ms * factor)) for probe in plan.probes)
        healthy = play(scenario)
        before = plan.contrast.lines(plan.probes, plan.contrast.healthy, None)
        contrast = replace(plan.contrast, healthy=healthy)
        after = contrast.lines(probes, healthy, None)
        same = sorted(before) == sorted(after) or bool(plan.watches("start", "end"))
        slowest = max(pace.span_ms(healthy), *(2 * probe.ms for probe in probes))
        if same and slowest <= _LONGEST_RUN_MS:
            contrast = replace(contrast, faulty=_slowed(contrast.faulty, factor))
            return replace(plan, scenario=scenario, factor=factor, contrast=contrast, probes=probes)
    raise CannotExport("its waits differ too much in length to be played in real time")


def _paces(plan: Plan, play: Play) -> Iterator[tuple[Scenario, float]]:
    faulty, healthy = plan.stories
    if any(probe.topic in _TIMED for probe in plan.probes):
        # The waits are the subject, so those that the engine picks must be left to it.
        retries = [series.retry for series in faulty.trace.series if series.retry]
        fixed = all(retry.jitter is False and retry.initial_ms is not None for retry in retries)
        apart = abs(pace.span_ms(faulty) - pace.span_ms(healthy)) or plan.probes[0].ms
        factor = max(pace.factor_for(plan.scenario, healthy), 2 * _TIMING_ROOM_MS / apart)
        yield plan.scenario, factor if fixed else 1
        return
    steady = pace.without_jitter(plan.scenario, faulty)
    full, short = play(steady), play(pace.squeezed(steady))
    if _order(short) == _order(full):
        yield short.trace.scenario, pace.factor_for(short.trace.scenario, short)
    yield steady, pace.factor_for(steady, full)
    yield plan.scenario, 1


def _order(story: Story) -> list[tuple[str, str]]:
    return [(e.event, story.sites.get(getattr(e, "id", 0), "")) for e in story.trace.history]


def _slowed(story: Story, factor: float) -> Story:
    history = tuple(replace(event, at=round(event.at * factor)) for event in story.trace.history)
    return Story(trace_of(story.trace.scenario, history))

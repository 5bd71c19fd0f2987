"""Everything that a script says, in no language yet."""

from collections.abc import Mapping
from dataclasses import dataclass

from ...model import history as h
from ...model.calls import Cut
from ...model.replay import Replay
from ...model.scenario import Scenario
from . import pace
from .choice import CannotExport, Comparison
from .notes import Note, Topic
from .timeline import Timeline

CALL_STARTS, WRITE_BOUNDARY = "the call starts", "a write begins or ends"
_FEW_STEPS = 20
_WAITS_IN_A_ROW = 4


@dataclass(frozen=True, slots=True)
class Reproduction:
    replay: Replay
    rule: str
    summary: str
    comparison: Comparison
    notes: tuple[Note, ...]
    factor: float = 1
    """Real time over virtual time."""

    @property
    def scenario(self) -> Scenario:
        """With every call spelled out, and in real time."""
        return self.comparison.correct.scenario

    @property
    def faulty(self) -> list[str]:
        return self.comparison.lines(self.notes, self.comparison.faulty)

    @property
    def expected(self) -> list[str]:
        if self.watches("wait"):  # The correct run had other luck than the script will have.
            flipped = {"true": "false", "false": "true"}
            parts = (line.rpartition(" ") for line in self.faulty)
            return [f"{words} {flipped[value]}" for words, _, value in parts]
        return self.comparison.lines(self.notes, self.comparison.correct)

    @property
    def imports(self) -> Mapping[str, str]:
        return self.replay.evidence.imports if self.replay.evidence else {}

    @property
    def recursion_limit(self) -> int | None:
        """None also for a limit that is out of reach."""
        limit = self.scenario.options.recursion_limit
        steps = (event.step for event in self.comparison.events(h.Began))
        is_far = limit and max(steps, default=0) < _FEW_STEPS < limit
        return None if is_far else limit

    @property
    def leaves_work_behind(self) -> bool:
        """Whether anything may still be running when a call has ended."""
        calls = ((s, n, c) for s in self.comparison for n, c in enumerate(s.trace.calls, 1))
        return any(
            call.struck or any(e.seq > call.ended.seq and e is not call.after for e in events)
            for timeline, number, call in calls
            if call.ended and (events := timeline.events(h.Moment, number))
        )

    @property
    def errors_raised(self) -> set[str]:
        return {end.error.type for end in self.comparison.events(h.CallEnded) if end.error}

    @property
    def may_hang(self) -> bool:
        return any(end.how == "stuck" for end in self.comparison.events(h.CallEnded))

    @property
    def seconds(self) -> float:
        """About how long the calls take, with the bug or without."""
        faulty, correct = (pace.span_ms(timeline) for timeline in self.comparison)
        # The faulty run was not played at the script's pace, where its waits may be far shorter.
        return max(correct, min(faulty, _WAITS_IN_A_ROW * pace.longest_ms(self.scenario))) / 1000

    @property
    def patience(self) -> int:
        """Seconds until a call counts as hung."""
        return round(2 * self.seconds + (3 if self.may_hang else 20))

    def watches(self, *topics: Topic, site: str | None = None) -> list[Note]:
        return [p for p in self.notes if p.topic in topics and site in (None, p.site)]

    def has_fault(self, *kinds: str) -> bool:
        return any(call.cut and call.cut.kind in kinds for call in self.scenario.calls)

    def moments(self, number: int) -> list[str]:
        """What has to happen, in turn, before that call's fault is injected."""
        fault, timeline = self.scenario.calls[number - 1].cut, self.comparison.faulty
        if fault is None:
            return []
        return [*_function_moments(fault, timeline, number), *[WRITE_BOUNDARY] * fault.at.saves]

    def awaits(self, moment: str) -> bool:
        return any(moment in self.moments(n + 1) for n in range(len(self.scenario.calls)))


def _function_moments(fault: Cut, timeline: Timeline, call: int) -> list[str]:
    """An anchor counts the runs of a label, and a script those of a site."""
    if fault.at.label is None:
        return [CALL_STARTS]
    kind: type[h.Began | h.Ended] = h.Began if fault.at.edge == "start" else h.Ended
    ids = [e.id for e in timeline.events(h.Moment, call) if isinstance(e, kind)]
    hits = [n for n, id in enumerate(ids) if timeline.trace.by_id[id].label == fault.at.label]
    if len(hits) < fault.at.nth:
        raise CannotExport("its history does not fit its scenario (a fault has no anchor)")
    sites = [timeline.sites[id] for id in ids[: hits[fault.at.nth - 1] + 1]]
    return [f"{sites[-1]} {fault.at.edge}s"] * sites.count(sites[-1])

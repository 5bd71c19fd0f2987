"""Everything that a script says, in no language yet."""

from collections.abc import Mapping
from dataclasses import dataclass

from ...model import history as h
from ...model.replay import Replay
from ...model.scenario import Cut, Scenario
from . import pace
from .choice import CannotExport, Contrast
from .probes import WITHOUT_VALUES, Probe, Topic
from .story import Story

CALL_STARTS, STORE_BOUNDARY = "the call starts", "a write begins or ends"
_FEW_STEPS = 20
_WAITS_IN_A_ROW = 4


@dataclass(frozen=True, slots=True)
class Plan:
    replay: Replay
    rule: str
    summary: str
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
        if self.watches("wait"):  # The healthy run had other luck than the script will have.
            flipped = {"true": "false", "false": "true"}
            parts = (line.rpartition(" ") for line in self.faulty)
            return [f"{words} {flipped[value]}" for words, _, value in parts]
        return self.contrast.lines(self.probes, self.contrast.healthy, None)

    @property
    def notes_values(self) -> bool:
        return any(probe.topic not in WITHOUT_VALUES for probe in self.probes)

    @property
    def imports(self) -> Mapping[str, str]:
        return self.replay.evidence.imports if self.replay.evidence else {}

    @property
    def recursion_limit(self) -> int | None:
        """None also for a limit that is out of reach."""
        limit = self.scenario.options.recursion_limit
        steps = (event.step for story in self.stories for event in story.events(h.Began))
        is_far = limit and max(steps, default=0) < _FEW_STEPS < limit
        return None if is_far else limit

    @property
    def leaves_work_behind(self) -> bool:
        """Whether anything may still be running when a call has ended."""
        calls = ((s, n, c) for s in self.stories for n, c in enumerate(s.trace.calls, 1))
        return any(
            call.struck or any(e.seq > call.ended.seq and e is not call.after for e in events)
            for story, number, call in calls
            if call.ended and (events := story.events(h.Moment, number))
        )

    @property
    def stories(self) -> tuple[Story, Story]:
        return self.contrast.faulty, self.contrast.healthy

    @property
    def may_hang(self) -> bool:
        return any(call.how == "stuck" for story in self.stories for call in story.trace.calls)

    @property
    def seconds(self) -> float:
        """About how long the calls take, with the bug or without."""
        faulty, healthy = (pace.span_ms(story) for story in self.stories)
        # The faulty run was not played at the script's pace, where its waits may be far shorter.
        return max(healthy, min(faulty, _WAITS_IN_A_ROW * pace.longest_ms(self.scenario))) / 1000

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

"""Everything that a script says, in no language yet."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from ...model import graph as g
from ...model import history as h
from ...model.bug import BugReport
from ...model.calls import Cut
from ...model.replay import Replay
from ...model.scenario import Scenario
from ...targets.schemas import keys_used
from . import pace
from .choice import CannotExport, Comparison
from .names import Names
from .notes import Note, Topic, value_of

_FEW_STEPS = 20
_WAITS_IN_A_ROW = 4


@dataclass(frozen=True, slots=True)
class Trigger:
    """Where in a script a call's fault is set off."""

    call: int
    cut: Cut
    site: str | None
    """None for the start of the call."""
    nth: int = 0
    """At which of the site's runs, counting those of all calls. 0 if it has only one."""
    follows_a_save: bool = False
    """An abort as the function ends, after the engine had begun to save what it had awaited."""


@dataclass(frozen=True)
class Reproduction:
    replay: Replay
    rule: str
    comparison: Comparison
    notes: tuple[Note, ...]
    """What the assertion is about."""
    factor: float = 1
    """Real time over virtual time."""
    bug: BugReport | None = None

    @property
    def scenario(self) -> Scenario:
        """With every call spelled out, and in real time."""
        return self.comparison.correct.scenario

    @property
    def names(self) -> Names:
        return self.comparison.faulty.names

    @property
    def faulty(self) -> list[Any]:
        """The value of each note."""
        return [value_of(note, self.comparison.faulty) for note in self.notes]

    @property
    def expected(self) -> list[Any]:
        if self.watches("wait"):  # The correct run had other luck than the script will have.
            return [[not value for value in values] for values in self.faulty]
        return [self.comparison.expected(note) for note in self.notes]

    @property
    def imports(self) -> Mapping[str, str]:
        return self.replay.evidence.imports if self.replay.evidence else {}

    @cached_property
    def reads_state(self) -> bool:
        """Whether what functions write is looked at: by the assertion, a loop or a cache."""
        graphs = self.scenario.graph.all_graphs()
        loops = any(route.laps for graph in graphs for route in graph.routes())
        reading = self.watches("read", "had", "got", "result", "chunks", "stored", "state")
        return bool(loops or reading or self.scenario.options.cache)

    @cached_property
    def keys(self) -> tuple[str, ...]:
        """Those of the state that the script declares. Empty if a ready-made one will do."""
        scenario, keys = self.scenario, keys_used(self.scenario)
        has_tools = any(isinstance(step, g.UseTools) for step in scenario.graph.all_steps())
        is_special = scenario.graph.entrypoint or scenario.options.only_log or has_tools or keys[1:]
        is_plain = all(
            it.state == "typed-dict" and not it.narrow_io for it in scenario.graph.all_graphs()
        )
        is_offered = not self.imports or "MessagesState" in self.imports
        return keys if self.reads_state or is_special or not (is_plain and is_offered) else ()

    @property
    def log(self) -> str:
        """The key to which each function adds its name."""
        return "log" if self.keys else "messages"

    @cached_property
    def has_own_error(self) -> bool:
        """Whether the bug may depend on AppError's class. If not, a built-in one stands for it."""
        specs = {event.fault for event in self.comparison.events(h.Ended) if event.fault}
        retries = (run.retry for it in self.comparison for run in it.trace.task_runs if run.retry)
        return bool(
            self.watches("given", "error")
            or self.has_fault("store-error", "store-outage")
            or any(spec.type != "AppError" or spec.cause for spec in specs)
            or any(retry.retry_on.startswith("app-") for retry in retries)
            or (self.replay.check or "").startswith("retry.default")
        )

    @property
    def recursion_limit(self) -> int | None:
        """None also for a limit that is out of reach."""
        limit = self.scenario.options.recursion_limit
        steps = (event.step for event in self.comparison.events(h.Began))
        is_far = limit and max(steps, default=0) < _FEW_STEPS < limit
        return None if is_far else limit

    def leaves_work_behind(self, number: int) -> bool:
        """Whether anything may still be running when that call has ended."""
        calls = (
            (it, call) for it in self.comparison for call in it.trace.calls[number - 1 : number]
        )
        return any(
            call.how in ("aborted", "crashed")
            or any(e.seq > call.ended.seq and e is not call.after for e in events)
            for timeline, call in calls
            if call.ended and (events := timeline.events(h.Moment, number))
        )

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
    def patience_ms(self) -> int:
        """Until a call counts as hung."""
        return 1000 * round(2 * self.seconds + (3 if self.may_hang else 20))

    def watches(self, *topics: Topic, site: str | None = None) -> list[Note]:
        return [p for p in self.notes if p.topic in topics and site in (None, p.site)]

    def has_fault(self, *kinds: str) -> bool:
        return any(call.cut and call.cut.kind in kinds for call in self.scenario.calls)

    def cancels(self, cut: Cut) -> bool:
        """A crash is a checkpointer that saves no more, unless the call would then never end."""
        hangs = any(isinstance(step, g.Hang) for step in self.scenario.graph.all_steps())
        endless = (hangs or not self.scenario.store) and not self.scenario.options.sync_calls
        return cut.kind == "abort" or (cut.kind == "crash" and endless)

    @cached_property
    def triggers(self) -> list[Trigger]:
        calls = enumerate(self.scenario.calls, 1)
        return [self._trigger(number, call.cut) for number, call in calls if call.cut]

    def _trigger(self, call: int, cut: Cut) -> Trigger:
        """An anchor counts the runs of a label in one call, and a script those of a site in all."""
        timeline = self.comparison.faulty
        if cut.at.label is None:
            return Trigger(call, cut, None)
        kind: type[h.Began | h.Ended] = h.Began if cut.at.edge == "start" else h.Ended
        ids = [e.id for e in timeline.events(h.Moment, call) if isinstance(e, kind)]
        hits = [id for id in ids if timeline.trace.by_id[id].label == cut.at.label]
        if len(hits) < cut.at.nth:
            raise CannotExport("its history does not fit its scenario (a fault has no anchor)")
        site = timeline.sites[hits[cut.at.nth - 1]]
        nth = [event.id for event in timeline.starts(site)].index(hits[cut.at.nth - 1]) + 1
        is_once = all(len(each.starts(site)) <= 1 for each in self.comparison)
        attempt = timeline.trace.by_id[hits[cut.at.nth - 1]]
        follows_a_save = False
        if cut.kind == "abort" and cut.at.edge == "end" and attempt.received and attempt.ended:
            between = timeline.history[attempt.received[-1].seq : attempt.ended.seq]
            follows_a_save = any(isinstance(event, h.Stored) for event in between)
        return Trigger(call, cut, site, 0 if is_once else nth, follows_a_save)

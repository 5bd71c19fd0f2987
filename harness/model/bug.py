"""A known bug of an engine, and how a violation is matched to one."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, get_args

from .clause import Violation
from .history import Event
from .record import Record
from .trace import Trace
from .views import Attempt, CallView

Harm = Literal["lost work", "repeated effect", "wrong answer", "false success", "noise"]
"""Worst first."""


@dataclass(frozen=True)
class Sighting:
    """One violation, in the scenario and history that showed it."""

    engine: str
    trace: Trace
    check: str
    violation: Violation

    @property
    def kind(self) -> str:
        return self.violation.kind

    def is_of(self, *names: str) -> bool:
        """Each name is a clause, or `CLAUSE/KIND`."""
        return self.check in names or f"{self.check}/{self.kind}" in names

    @cached_property
    def events(self) -> tuple[Event, ...]:
        """The offending ones."""
        return tuple(event for event in self.trace.history if event.seq in self.violation.events)

    @cached_property
    def seq(self) -> int:
        """Of the last offending event, or else of the history's last. A cause comes no later."""
        return max(self.violation.events, default=self.trace.history[-1].seq)

    @cached_property
    def attempts(self) -> tuple[Attempt, ...]:
        """Those that an offending event belongs to."""
        ids = dict.fromkeys(getattr(event, "id", None) for event in self.events)
        return tuple(self.trace.by_id[id] for id in ids if id is not None)

    @cached_property
    def calls(self) -> tuple[CallView, ...]:
        """The client's calls, up to the one in which it showed."""
        return tuple(call for call in self.trace.calls if call.began.seq <= self.seq)


@dataclass(frozen=True, slots=True)
class Seen:
    """A bug on one engine. The words replace the bug's own, where this engine needs others."""

    engine: str
    versions: tuple[str, ...]
    """The tried releases that have it, oldest first."""
    upstream: tuple[str, ...] = ()
    trigger: str | None = None
    workaround: str | None = None


class BugReport(Record):
    """A bug on one engine, as a report holds it."""

    id: str
    title: str
    harm: Harm
    trigger: str
    workaround: str
    cause: str = ""
    versions: tuple[str, ...] = ()
    upstream: tuple[str, ...] = ()
    findings: tuple[str, ...] = ()
    nodes: tuple[str, ...] = ()
    """The nodes of the user's graph that can meet it."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Bug:
    id: str
    title: str
    harm: Harm
    trigger: str
    """What an application must do to meet it."""
    cause: str
    """What the engine does wrong, for those who would mend it."""
    workaround: str
    seen: tuple[Seen, ...]
    matches: Callable[[Sighting], bool]
    """The trigger as a predicate: the bug struck in this history, and explains this violation."""

    def on(self, engine: str) -> Seen | None:
        return next((seen for seen in self.seen if seen.engine == engine), None)

    def report(self, engine: str) -> BugReport:
        seen = self.on(engine) or Seen(engine, ())
        return BugReport(
            id=self.id,
            title=self.title,
            harm=self.harm,
            trigger=seen.trigger or self.trigger,
            workaround=seen.workaround or self.workaround,
            cause=self.cause,
            versions=seen.versions,
            upstream=seen.upstream,
        )


@dataclass(frozen=True, slots=True)
class Catalogue:
    """The known bugs of one engine. Where several triggers hold, the first counts."""

    engine: str = ""
    bugs: tuple[Bug, ...] = ()
    widened: Callable[[Sighting], Sighting | None] | None = None
    """For a shrunk scenario that meets no trigger: what to ask the triggers instead."""

    @property
    def for_unshrunk(self) -> "Catalogue":
        return replace(self, widened=None)

    def get(self, id: str | None) -> Bug | None:
        return next((bug for bug in self.bugs if bug.id == id), None)

    def match(self, trace: Trace, check: str, violation: Violation) -> str | None:
        sighting = Sighting(self.engine, trace, check, violation)
        asked = filter(None, (sighting, self.widened and self.widened(sighting)))
        return next((bug.id for it in asked for bug in self.bugs if bug.matches(it)), None)


def rank(bug: Bug | BugReport) -> tuple[int, str]:
    return get_args(Harm).index(bug.harm), bug.id


def worst_first(bugs: Iterable[BugReport]) -> tuple[BugReport, ...]:
    return tuple(sorted(bugs, key=rank))

"""Tells a finding or a piece of advice as the engine's known bug, if each trial of it shows so."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from ..model.bug import BugReport
from ..report.words import joined, listed, plural
from .app.application import Application
from .app.engines import timed_nodes
from .judge.advice import Sighting
from .judge.checks import Judgement
from .judge.engine_bugs import Cause, causes_of
from .judge.violation import Violation
from .report import links_of
from .values import grouped

KnownBugs = Callable[[str, str], Sequence[BugReport]]
"""Those of an engine's release."""


@dataclass(frozen=True)
class Attribution:
    app: Application
    known_bugs: KnownBugs

    @cached_property
    def _known(self) -> dict[str, BugReport]:
        """Most sweeps have no suspect, and so never load the catalogue."""
        api = self.app.engine.api
        return {bug.id: bug for bug in self.known_bugs(api.name, api.version)}

    def bug(self, id: str) -> BugReport:
        return self._known[id]

    def sightings(self, trials: Sequence[Judgement]) -> list[Sighting]:
        """Where an id has trials of both kinds, the application's come first and speak for it."""
        timed = set(timed_nodes(self.app.graph))
        every: list[tuple[Sighting, Cause | None]] = []
        for played in trials:
            causes = causes_of(played, lambda id: id in self._known, timed)
            every += (((it, played.log), causes.get(it.id)) for it in played.violations)
        bugs = grouped((it.id, cause and cause.bug) for (it, _), cause in every)
        first, last = list[Sighting](), list[Sighting]()
        for (it, log), cause in every:
            if cause and all(bugs[it.id]):
                last.append((self._as_bug(it, cause, bugs[it.id]), log))
            elif cause:
                last.append((it, log))
            else:
                first.append((replace(it, sequel=_also(bugs[it.id])), log))
        return [*first, *last]

    def _as_bug(self, it: Violation, cause: Cause, bugs: list[str | None]) -> Violation:
        bug, attempt = self.bug(cause.bug), cause.attempt
        # No trial builds on one with a finding, so a crash at this write may not have been tried.
        anyway = it.check == "duplicate-effect" and f"Against a crash at the write: {it.remedy}"
        others = _also([each for each in bugs if each != bug.id])
        return replace(
            it,
            bug=bug.id,
            summary=it.harm or it.summary,
            sequel=f" {cause.sentence}{others}",
            remedy=joined((bug.workaround, anyway, links_of(bug)), " "),
            node=attempt.node,
            place=it.place if it.node == attempt.node else attempt.place,
        )


def _also(bugs: list[str | None]) -> str:
    ids = [bug for bug in bugs if bug]
    if not ids:
        return ""
    trials, names = plural(len(ids), "other trial"), listed(sorted(set(ids)), "or")
    return f" In {trials} the cause is LangGraph's known bug {names}."

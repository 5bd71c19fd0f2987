"""What the entries of a baseline mean for a sweep."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from ..model.baseline import Baseline, Entry, Withdrawn
from ..report.baselines import StillShows, excused, parts_of, uncovered
from .faults import Point
from .report import ADVICE_FOR, Advice, ChaosReport, Finding, without_digests

_WORDS = "only the meaning of some words could decide it, so it is advice."


def trial_of(entry: Entry) -> str:
    return str((entry.witness or {}).get("trial", ""))


def is_coarse(entry: Entry) -> bool:
    """An entry that lists no parts names a group of findings, and its trial tells which."""
    return parts_of(entry) is None


def first_faults(entry: Entry, points: Sequence[Point]) -> list[Point]:
    """The points with which the entry's trial may begin. It may name a path and no operation."""
    first = trial_of(entry).partition(" + ")[0]
    place, kind = first.rpartition("#")[0], first.rpartition(":")[2]
    return [point for point in points if point.id == first] or [
        point
        for point in points
        if point.id.startswith(f"{place} ") and point.id.endswith(f":{kind}")
    ]


def example_of(finding: Finding, earlier: Entry | None) -> dict[str, Any]:
    """A part of a sweep does not see all the parts, so it keeps those of the `earlier` entry."""
    return {
        "trial": finding.trials[0],
        "parts": sorted({*finding.parts, *(parts_of(earlier) or ())}),
        "statements": list(finding.statements),
    }


def in_todays_names(baseline: Baseline, report: ChaosReport) -> Baseline:
    """A statement's name changes when it moves into a helper, or its node gains or loses one."""
    taken, entries = {entry.id for entry in baseline.entries}, []
    for entry in baseline.entries:
        alike = (
            it for it in report.findings if without_digests(it.id) == without_digests(entry.id)
        )
        renamed = (
            new
            for finding in sorted(alike, key=lambda it: it.id != entry.id)
            if (new := _renamed(entry, finding)).id == finding.id
            if new.id == entry.id or new.id not in taken
        )
        entries.append(next(renamed, entry))
        taken.add(entries[-1].id)
    return baseline.model_copy(update={"entries": tuple(entries)})


def _renamed(entry: Entry, finding: Finding) -> Entry:
    example = entry.witness or {}
    listed = example.get("statements")
    today = {without_digests(it): it.partition(" ")[2] for it in finding.statements}
    names = {
        it.partition(" ")[2]: today[without_digests(it)]
        for it in map(str, listed if isinstance(listed, list) else ())
        if without_digests(it) in today
    }
    if not names or is_coarse(entry):
        return entry
    old = re.compile(f"({'|'.join(map(re.escape, names))})(?=$| after )")
    parts = sorted(names.get(part, part) for part in parts_of(entry) or ())
    id = old.sub(lambda match: names[match[0]], entry.id)
    return entry.model_copy(update={"id": id, "witness": example | {"parts": parts}})


def entry_shows(report: ChaosReport, is_partial: bool, entry: Entry) -> bool | None:
    """A whole sweep that lacks the finding refutes it, and so does the entry's own trial."""
    verdicts = {check.id: check.verdict for check in report.clauses}
    is_unsure = report.inconclusive and verdicts.get(entry.id.partition("/")[0]) != "pass"
    is_cut_short = is_partial or report.inconclusive or len(report.trials) == 1
    was_played = not is_cut_short or any(trial_of(entry) in (t.id, t.alias) for t in report.trials)
    return False if was_played and not is_unsure and not report.untested else None


@dataclass(frozen=True, slots=True)
class _Examples:
    report: ChaosReport
    """Of a sweep that played the coarse entries' trials."""

    def covers(self, entry: Entry, finding: Finding) -> bool:
        """They have one id."""
        if is_coarse(entry):
            return finding.id in (self._shown(entry) or [finding.id])
        return not uncovered(entry, finding)

    def shows(self, entry: Entry, finding: Finding) -> bool:
        return is_coarse(entry) and finding.id in self._shown(entry)

    def _shown(self, entry: Entry) -> list[str]:
        group = [it for it in self.report.findings if it.group == entry.id]
        shown = [it for it in group if self._is_in(entry, it)] if trial_of(entry) else group[:1]
        return [finding.id for finding in shown]

    def is_advice(self, entry: Entry) -> bool:
        check, _, subject = entry.id.partition("/")
        own = (it for it in self.report.advice if it.id == f"{ADVICE_FOR.get(check)}/{subject}")
        return is_coarse(entry) and any(self._is_in(entry, advice) for advice in own)

    def _is_in(self, entry: Entry, remark: Advice) -> bool:
        return not self._trials(entry).isdisjoint(remark.trials)

    def _trials(self, entry: Entry) -> set[str]:
        """Its own. If that turn of a loop was left out, the other turns."""
        wanted, trials = trial_of(entry), self.report.trials
        return {it.id for it in trials if wanted in (it.id, it.alias)} or {
            it.id for it in trials if _uncounted(it.alias or it.id) == _uncounted(wanted)
        }


def _uncounted(trial: str) -> str:
    return re.sub(r"#\d+", "", trial)


def excused_sweep(
    report: ChaosReport, baseline: Baseline, file: str, still_shows: StillShows, played: ChaosReport
) -> ChaosReport:
    examples = _Examples(played)
    judged = excused(report, baseline, file, still_shows, examples.shows, examples.covers)
    assert judged.baseline
    advised = {entry.id for entry in baseline.entries if examples.is_advice(entry)}
    stale = judged.baseline.stale
    result = {
        "stale": tuple(it for it in stale if it.id not in advised),
        "withdrawn": tuple(Withdrawn(id=it.id, why=_WORDS) for it in stale if it.id in advised),
    }
    return judged.model_copy(update={"baseline": judged.baseline.model_copy(update=result)})

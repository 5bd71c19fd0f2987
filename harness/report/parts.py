"""Entries that list what their finding reached, so that they do not cover it once it spreads."""

from collections.abc import Mapping
from typing import Any, TypeVar

from ..chaos.report import ChaosReport
from ..lint.report import LintReport
from ..model.baseline import Baseline, Entry
from .words import some_of

R = TypeVar("R", ChaosReport, LintReport)

_MAX_NAMED = 5


def parts_of(entry: Entry | None) -> set[str] | None:
    parts = (entry.witness or {}).get("parts") if entry else None
    return set(map(str, parts)) if isinstance(parts, list) else None


def has_spread(entry: Entry, finding: Any) -> bool:
    return bool(_uncovered(entry, finding))


def _uncovered(entry: Entry | None, finding: Any) -> list[str]:
    listed = parts_of(entry)
    return [] if listed is None else sorted(set(finding.parts) - listed)


def with_spread_told(report: R, baseline: Baseline) -> R:
    """Each finding that has an entry says why it fails all the same."""
    entries = {entry.id: entry for entry in baseline.entries}
    findings = []
    for finding in report.findings:
        if new := _uncovered(entries.get(finding.id), finding):
            told = (
                f"{finding.summary} Its baseline entry does not cover {some_of(new, _MAX_NAMED)}."
            )
            finding = finding.model_copy(update={"summary": told})
        findings.append(finding)
    return report.model_copy(update={"findings": tuple(findings)})


def renewed(baseline: Baseline, witnesses: Mapping[str, dict[str, Any]]) -> Baseline:
    """With today's witness for each entry that has one."""
    entries = (
        entry.model_copy(update={"witness": witnesses.get(entry.id, entry.witness)})
        for entry in baseline.entries
    )
    return baseline.model_copy(update={"entries": tuple(entries)})

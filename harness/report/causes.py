"""What `diff` compares: a known bug with its findings, or a finding that belongs to none."""

from collections.abc import Sequence
from dataclasses import dataclass

from .bare import BareBug, BareFinding, BareReport
from .bugs import harm_rank


@dataclass(frozen=True, slots=True)
class Cause:
    id: str
    findings: Sequence[BareFinding]
    bug: BareBug | None = None

    @property
    def checks(self) -> set[str]:
        return {finding.check for finding in self.findings}


def causes_in(report: BareReport) -> list[Cause]:
    """The unknown first. A baseline decides what fails a run, and not what an engine does."""
    known = report.baseline.known if report.baseline else ()
    excused = (BareFinding(**it.model_dump(include=set(BareFinding.model_fields))) for it in known)
    found = {finding.entry_id: finding for finding in (*report.findings, *excused)}
    if not report.is_of_engine:
        return [Cause(name, [finding]) for name, finding in found.items()]
    bugs = {
        bug.id: bug for bug in (*(report.baseline.bugs if report.baseline else ()), *report.bugs)
    }
    by_bug: dict[str, list[BareFinding]] = {}
    for finding in found.values():
        if finding.bug:
            by_bug.setdefault(finding.bug, []).append(finding)
    theirs = [Cause(name, own, bugs.get(name, BareBug(id=name))) for name, own in by_bug.items()]
    return [
        *(Cause(name, [finding]) for name, finding in found.items() if not finding.bug),
        *sorted(theirs, key=lambda it: harm_rank(it.bug) if it.bug else 0),
    ]


def only_in(one: Sequence[Cause], other: Sequence[Cause], ids_hide_bugs: bool) -> list[Cause]:
    """Where a run had no catalogue, an id of its report may stand for any bug that has that id."""
    bugs = {cause.id for cause in other if cause.bug}
    alike = [it for cause in other if ids_hide_bugs or not cause.bug for it in cause.findings]
    ids, groups = {it.plain_id for it in alike}, {it.group for it in alike}

    def is_shared(cause: Cause) -> bool:
        if cause.bug and (cause.id in bugs or not ids_hide_bugs):
            return cause.id in bugs
        # A report may name only a finding's group.
        return any(it.plain_id in ids | groups or it.group in ids for it in cause.findings)

    return [cause for cause in one if not is_shared(cause)]

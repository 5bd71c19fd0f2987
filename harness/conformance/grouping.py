"""Put a run's findings under their bugs, and give each an id of its own."""

from collections.abc import Iterable, Sequence
from typing import TypeVar

from ..model.baseline import BaselineResult, Known
from ..model.bug import BugReport, worst_first
from ..model.record import changed
from .report import RunFinding, RunReport

F = TypeVar("F", RunFinding, Known)


def grouped(report: RunReport, bugs: Iterable[BugReport]) -> RunReport:
    """`bugs` describe at least those that the findings name, the known findings too."""
    ordered = worst_first({bug.id: bug for bug in bugs}.values())
    taken: set[str] = set()
    findings = _named(report.findings, ordered, taken)
    baseline: BaselineResult | None = report.baseline
    if baseline:
        known = _named(baseline.known, ordered, taken)
        baseline = changed(baseline, known=known, bugs=_with_findings(ordered, known))
    return changed(
        report, bugs=_with_findings(ordered, findings), findings=findings, baseline=baseline
    )


def plain_id(name: str) -> str:
    """`CLAUSE/KIND`, without the bug that may follow."""
    return "/".join(name.split("/")[:2])


def _named(found: Sequence[F], bugs: Sequence[BugReport], taken: set[str]) -> tuple[F, ...]:
    """The unknown first, and then bug by bug. Of those that share an id, the first keeps it."""
    places = {bug.id: place for place, bug in enumerate(bugs)}
    named = []
    for it in sorted(found, key=lambda it: (places.get(it.bug or "", -1), plain_id(it.id))):
        name = plain_id(it.id)
        named.append(changed(it, id=f"{name}/{it.bug}" if it.bug and name in taken else name))
        taken.add(name)
    return tuple(named)


def _with_findings(bugs: Sequence[BugReport], found: Sequence[F]) -> tuple[BugReport, ...]:
    own = ((bug, tuple(it.id for it in found if it.bug == bug.id)) for bug in bugs)
    return tuple(changed(bug, findings=ids) for bug, ids in own if ids)

"""What changed between two reports. It reads only the keys that every report has."""

from dataclasses import dataclass

from ..errors import EXIT_CLEAN, EXIT_FINDINGS, EXIT_UNTESTED
from ..model.clause import Verdict
from .bare import BareFinding, BareReport

_JUDGED: tuple[Verdict, ...] = ("pass", "fail", "differs")
_UNSETTLED = frozenset(("not-tested", "inconclusive"))


@dataclass(frozen=True, slots=True)
class Diff:
    old: BareReport
    new: BareReport
    broken: tuple[BareFinding, ...]
    fixed: tuple[BareFinding, ...]
    remaining: tuple[BareFinding, ...]
    uncovered: tuple[BareFinding, ...]
    """New findings under clauses that the old run did not test, so they may have been there."""
    untested: tuple[str, ...]
    """The clauses that only the old run tested, and findings that the new one could not see."""
    changed: tuple[tuple[str, Verdict, Verdict], ...]
    """The clauses that went from `pass` to `differs`, or back."""
    compared: int

    @property
    def exit_code(self) -> int:
        if self.new.has_broken_adapter:
            return EXIT_UNTESTED  # As for the run itself: its findings rest on that adapter's word.
        if self.broken:
            return EXIT_FINDINGS
        return EXIT_CLEAN if self.compared and not self.new.is_partial else EXIT_UNTESTED


def _found(report: BareReport) -> dict[str, BareFinding]:
    """A baseline decides what fails a run, and not what an engine does."""
    known = report.baseline.known if report.baseline else ()
    excused = (BareFinding(**it.model_dump(include=set(BareFinding.model_fields))) for it in known)
    return {finding.entry_id: finding for finding in (*report.findings, *excused)}


def _tested(report: BareReport) -> dict[str, Verdict]:
    """With every check that has a finding, since a few have no row among the clauses."""
    judged = {clause.id: clause.verdict for clause in report.clauses if clause.verdict in _JUDGED}
    judged.update((finding.check, "fail") for finding in _found(report).values())
    return judged


def _only_in(one: dict[str, BareFinding], other: dict[str, BareFinding]) -> list[BareFinding]:
    """A report may name only a finding's group."""
    groups = {finding.group for finding in other.values()}
    return [
        finding
        for name, finding in one.items()
        if name not in other and name not in groups and finding.group not in other
    ]


def compare(old: BareReport, new: BareReport) -> Diff:
    before, after = _tested(old), _tested(new)
    old_found, new_found = _found(old), _found(new)
    appeared, gone = _only_in(new_found, old_found), _only_in(old_found, new_found)

    def would_show(finding: BareFinding) -> bool:
        """A law that holds for some reducers may be untested for the one that broke it."""
        for reducer in new.reducers:
            if (finding.group or finding.id) == f"{finding.check}/{reducer.name}":
                own = reducer.laws.get(finding.check)
                return not _UNSETTLED.issuperset([own] if own else reducer.laws.values())
        return finding.check in after

    with_finding = {finding.check for finding in new_found.values()}
    appeared += (
        BareFinding(
            id=name, check=name, summary="It fails, and the report holds no finding for it."
        )
        for name, verdict in after.items()
        if verdict == "fail" != before.get(name) and name not in with_finding
    )
    fixed = tuple(filter(would_show, gone))
    settled = {finding.check for finding in fixed}
    unseen = (f.id for f in gone if f.check in after and not would_show(f))

    def is_news(finding: BareFinding) -> bool:
        # The other commands test the user's code, which may have had nothing to judge before.
        return finding.check in before or old.command != "run"

    return Diff(
        old,
        new,
        broken=tuple(filter(is_news, appeared)),
        fixed=fixed,
        remaining=tuple(finding for finding in new_found.values() if finding not in appeared),
        uncovered=tuple(finding for finding in appeared if not is_news(finding)),
        untested=(*(name for name in before if name not in after and name not in settled), *unseen),
        changed=tuple(
            (name, verdict, after[name])
            for name, verdict in before.items()
            if {verdict, after.get(name)} == {"pass", "differs"}
        ),
        compared=len(before.keys() & after.keys()),
    )

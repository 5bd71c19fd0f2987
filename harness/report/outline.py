"""The reports of all the commands in one shape, which is what the three formats work from."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from ..chaos.report import ChaosReport
from ..documents import AnyReport
from ..lint.report import LintReport
from ..model.baseline import BaselineResult, Known
from ..model.report import EXIT_CLEAN, EXIT_FINDINGS, EXIT_UNTESTED, Report
from ..reducers.report import UNSETTLED, ReducersReport
from . import marks
from .bare import BareReport
from .marks import Mark, Tone
from .wording import printed, printed_for, without
from .words import joined, plural

_TONES: dict[int, Tone] = {EXIT_CLEAN: "good", EXIT_FINDINGS: "bad", EXIT_UNTESTED: "broken"}


@dataclass(frozen=True, slots=True)
class Item:
    """A finding, a piece of advice or a harness error."""

    id: str
    check: str
    summary: str
    text: str
    """What the command line prints for it."""
    record: Any


@dataclass(frozen=True, slots=True)
class Check:
    id: str
    suite: str
    mark: Mark
    exercised: int
    note: str = ""
    findings: tuple[Item, ...] = ()
    advice: tuple[Item, ...] = ()
    known: tuple[Known, ...] = ()


@dataclass(frozen=True, slots=True)
class Outline:
    report: AnyReport
    command: str
    """A replay counts as the command that made its file."""
    name: str
    """What was tested, without a version, so that it outlasts an upgrade."""
    title: str
    facts: str
    findings: tuple[Item, ...]
    advice: tuple[Item, ...]
    errors: tuple[Item, ...]
    baseline: BaselineResult
    closing: str
    """The rest of what the command line prints: what was covered, and the outcome."""
    checks: tuple[Check, ...] = ()
    laws: tuple[Check, ...] = ()
    """Each reducer under each law, with the reducer's name as the suite."""

    @property
    def finest(self) -> tuple[Check, ...]:
        """A law that passes over all reducers may still be untested for one of them."""
        return self.laws or self.checks

    @property
    def tone(self) -> Tone:
        return _TONES[self.report.exit_code]

    @property
    def headline(self) -> str:
        new = "new " if self.report.baseline else ""
        stale = len(self.baseline.stale)
        clean = "Not reproduced" if self.report.command == "replay" else f"No {new}findings"
        parts = (
            self.tone == "broken" and "Could not test",
            self.tone == "good" and clean,
            self.findings and plural(len(self.findings), f"{new}finding"),
            stale and f"{stale:,} stale baseline {'entry' if stale == 1 else 'entries'}",
            self.baseline.known and f"{len(self.baseline.known):,} known",
            self.errors and plural(len(self.errors), "harness error"),
            getattr(self.report, "interrupted", False) and "interrupted",
        )
        return joined(parts) or "Failed"


def outlines(reports: Sequence[AnyReport]) -> list[Outline]:
    """No two have the same name or title."""
    if not reports:
        raise ValueError("there is no report to publish")
    found = [_outline(report) for report in reports]
    titles, names = Counter(o.title for o in found), Counter(o.name for o in found)
    for index, outline in enumerate(found):
        title = outline.title + (f" ({index + 1})" if titles[outline.title] > 1 else "")
        name = title if names[outline.name] > 1 else outline.name
        found[index] = replace(outline, title=title, name=name)
    return found


def tally(checks: Sequence[Check]) -> list[tuple[Mark, int]]:
    counts = Counter(check.mark for check in checks)
    return [(mark, counts[mark]) for mark in marks.MARKS if counts[mark]]


def stale_words(outline: Outline, entry_id: str) -> str:
    return f"{entry_id} no longer shows. Drop its entry from {outline.baseline.file}."


def _outline(report: AnyReport) -> Outline:
    findings, advice = _items(report, "findings"), _items(report, "advice")
    errors = tuple(
        Item(error.source, "", error.error, printed_for(report, "errors", error), error)
        for error in getattr(report, "errors", ())
    )
    closing = without(printed(report), (item.text for item in (*findings, *advice, *errors)))
    baseline = report.baseline or BaselineResult(file="")
    outline = Outline(report, *_identity(report), findings, advice, errors, baseline, closing)
    return replace(outline, checks=tuple(_checks(outline)), laws=tuple(_laws(outline)))


def _items(report: AnyReport, field: str) -> tuple[Item, ...]:
    return tuple(
        Item(item.id, item.check, item.summary, printed_for(report, field, item), item)
        for item in getattr(report, field, ())
    )


def _identity(report: AnyReport) -> tuple[str, str, str, str]:
    """The command, the name, the title and the facts."""
    engine, seed = f"{report.target.name} {report.target.version}".strip(), f"seed {report.seed}"
    match report:
        case BareReport(made_by=command) if command != "run":
            subject, work = "", plural(report.scenarios, "scenario")
        case Report():
            replayed = report.replayed and f"replay of {report.replayed.file}"
            work = replayed or plural(report.scenarios, "scenario")
            shard = report.shard and f"only shard {report.shard.index}/{report.shard.count}"
            signals = report.process and "real signals"
            facts = joined((work, f"profile {report.profile}", seed, signals, shard))
            return "run", report.target.name, engine, facts
        case ReducersReport():
            command, subject = "reducers", " ".join(report.specs)
            work = f"{plural(len(report.reducers), 'reducer')}, {plural(report.scenarios, 'case')}"
        case LintReport():
            command, subject, seed = "lint", report.spec or "", ""
            work = f"{plural(report.nodes, 'node')} in {plural(report.scenarios, 'graph')}"
        case ChaosReport():
            command, subject, work = "chaos", report.graph, plural(report.scenarios, "trial")
    title = joined((command, subject), " ")
    return command, title, title, joined((work, engine, seed))


def _checks(outline: Outline) -> Iterator[Check]:
    listed = {
        clause.id: Check(
            clause.id,
            clause.suite,
            marks.BY_VERDICT[clause.verdict],
            clause.exercised,
            getattr(clause, "note", None) or "",
        )
        for clause in outline.report.clauses
    }
    # Some checks, such as that a reducer terminates, are reported only when they find something.
    remarks: tuple[Item | Known, ...] = (*outline.findings, *outline.baseline.known)
    for remark in remarks:
        listed.setdefault(remark.check, Check(remark.check, outline.command, marks.FAIL, 1))
    for check in listed.values():
        yield _judged(outline, check, "check", check.id)


def _laws(outline: Outline) -> Iterator[Check]:
    if isinstance(outline.report, ReducersReport):
        for reducer in outline.report.reducers:
            for law, status in reducer.laws.items():
                note = " ".join(reducer.notes) if status in UNSETTLED else ""
                cases = reducer.exercised.get(law, 0)
                check = Check(law, reducer.name, marks.BY_VERDICT[status], cases, note)
                yield _judged(outline, check, "id", f"{law}/{reducer.name}")


def _judged(outline: Outline, check: Check, key: str, value: str) -> Check:
    """The check with all that was said of it, and the mark that this earns it."""

    def is_about(record: Any) -> bool:
        is_in_group = getattr(record, "group", None) == value and record.id.startswith(value)
        return bool(getattr(record, key) == value or is_in_group)

    findings = tuple(item for item in outline.findings if is_about(item.record))
    advice = tuple(item for item in outline.advice if is_about(item.record))
    known = tuple(filter(is_about, outline.baseline.known))
    mark = check.mark
    if findings or known:
        mark = marks.FAIL if findings else marks.KNOWN
    elif advice and mark is not marks.NOT_EXERCISED:
        mark = marks.ADVICE
    elif mark is marks.PASS and outline.tone == "broken":
        mark = marks.UNCONFIRMED
    return replace(check, mark=mark, findings=findings, advice=advice, known=known)

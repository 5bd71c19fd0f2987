"""What `lint` says: the text of each finding, what was not checked, and the outcome."""

from collections.abc import Iterator
from functools import partial

from rich.text import Text

from ..report.blocks import Facts, FindingText, Paragraph, Replay, finding_text
from ..report.outline import Outline
from ..report.words import joined, line, plural, some_of, wrapped
from .report import LintFinding, LintReport


def lint_outline(report: LintReport) -> Outline:
    return Outline(
        report,
        "lint",
        joined(("lint", report.spec), " "),
        joined((_size(report), report.target.title)),
        partial(_closing, report),
        [_finding_text(finding) for finding in report.findings],
        [_finding_text(advice) for advice in report.advice],
        bugs=report.bugs,
    )


def _finding_text(finding: LintFinding) -> FindingText:
    related = joined(f"{at.file}:{at.line}" for at in finding.related)
    return finding_text(
        finding,
        finding.id,
        f"{finding.file}:{finding.line}" if finding.file else "",
        Paragraph(finding.summary[:1].upper() + finding.summary[1:]),
        Facts((("fix", finding.remedy), ("see", related))),
        details=[Replay(finding.replay)] if finding.replay else [],
    )


def _size(report: LintReport) -> str:
    return f"{plural(report.nodes, 'node')} in {plural(report.scenarios, 'graph')}"


def _closing(report: LintReport, width: int) -> Iterator[Text]:
    for trouble in report.unloaded:
        yield from wrapped(line(("Could not load ", "bold red")), trouble, width)
    if report.bugs_as_of:
        stand_ins = joined(report.bugs_as_of, " and ")
        told = f"{report.target.title} was not tried for bugs. Those of {stand_ins} are assumed."
        yield from wrapped(line(), told, width)
    if report.bugs_with_checkpointer:
        bugs = (f"{it.id} in {some_of(it.nodes, 3)}" for it in report.bugs_with_checkpointer)
        told = f"With a checkpointer, these engine bugs could strike: {joined(bugs, '; ')}."
        yield from wrapped(line(), told, width)
    if not report.scenarios:
        yield line("Nothing was checked: only a StateGraph declares a structure, and this is none.")
        return
    if report.unread:
        names = some_of(report.unread, 8)
        yield from wrapped(line("Not checked: "), f"what the source leaves open in {names}.", width)
    if report.partly_explored:
        names = some_of(report.partly_explored, 8)
        yield from wrapped(line("Not checked: "), f"some combinations of routes in {names}.", width)
    advice = len(report.advice)
    counts = [
        plural(len(report.findings), "finding") if report.findings else "No findings",
        advice and f"{plural(advice, 'piece')} of advice",
        report.bugs and f"{plural(len(report.bugs), 'engine bug')} to watch for",
    ]
    style = "bold red" if report.findings or report.unloaded else "bold green"
    yield line((f"{joined(counts)}.", style), f" Read {_size(report)}, and ran none.")

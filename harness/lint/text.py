"""A lint report as lines for a terminal."""

from collections.abc import Iterator

from rich.text import Text

from ..report.words import joined, line, plural, some_of, wrapped
from .report import LintFinding, LintReport


def lint_lines(report: LintReport, width: int) -> Iterator[Text]:
    for finding in report.findings:
        yield from _entry(("FAIL", "bold red"), finding, width)
    for finding in report.advice:
        yield from _entry(("ADVICE", "bold yellow"), finding, width)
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
    ]
    read = f"{plural(report.nodes, 'node')} in {plural(report.scenarios, 'graph')}"
    style = "bold red" if report.findings else "bold green"
    yield line((f"{joined(counts)}.", style), f" Read {read}, and ran none.")


def _entry(label: tuple[str, str], finding: LintFinding, width: int) -> Iterator[Text]:
    place = f"   {finding.file}:{finding.line}" if finding.file else ""
    yield line(label, " ", (finding.id, "bold"), place)
    yield from wrapped(line("  "), finding.summary[0].upper() + finding.summary[1:], width)
    yield from wrapped(line(("  fix  ", "dim")), finding.remedy, width)
    if finding.related:
        yield line(("  see  ", "dim"), joined(f"{at.file}:{at.line}" for at in finding.related))
    yield line()

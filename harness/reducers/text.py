"""The report of `stepstorm reducers` as text."""

from collections.abc import Iterator

from rich.text import Text

from ..model.report import EXIT_UNTESTED
from ..report.words import joined, line, plural, wrapped
from .report import LAWS, UNSETTLED, Evidence, ReducersReport


def reducers_lines(report: ReducersReport, width: int) -> Iterator[Text]:
    """What fails the run comes last, where the eye lands."""
    for evidence in report.advice:
        yield from evidence_lines(evidence, ("ADVICE", "yellow"), width)
    for evidence in report.findings:
        yield from evidence_lines(evidence, ("FAIL", "bold red"), width)
    for error in report.errors:
        yield line(("HARNESS ERROR", "bold red"), f" {error.source}: {error.error}")
        yield from (line(f"  {frame}") for frame in error.frames)
    if not report.reducers and report.interrupted:
        yield line("The run was interrupted before any reducer was tested.")
        return
    if not report.reducers:
        yield from wrapped(
            line(),
            "No reducers found. A state needs a key like Annotated[list, reducer].",
            width,
        )
        return
    yield from _table(report)
    yield line()
    for reducer in report.reducers:
        for note in reducer.notes:
            yield from wrapped(line((f"{reducer.name}: ", "yellow")), note, width)
    yield _summary(report)


def _table(report: ReducersReport) -> Iterator[Text]:
    required = {clause.id for clause in report.clauses if clause.required}
    rows = [[("reducer", "bold"), *((law, "bold") for law in LAWS)]]
    for reducer in report.reducers:
        cells = [(reducer.name, "")]
        for law in LAWS:
            status = reducer.laws[law]
            style = {"holds": "green", "broken": "yellow", "inconclusive": "magenta"}.get(
                status, "dim"
            )
            fails = status == "broken" and law in required
            cells.append(("BROKEN", "bold red") if fails else (status, style))
        rows.append(cells)
    texts = [[line(cell) for cell in row] for row in rows]
    widths = [max(cell.cell_len for cell in column) for column in zip(*texts, strict=True)]
    for row in texts:
        for cell, width in zip(row[:-1], widths, strict=False):
            cell.pad_right(width - cell.cell_len)
        yield Text("  ").join(row)


def evidence_lines(evidence: Evidence, mark: tuple[str, str], width: int) -> Iterator[Text]:
    yield line(mark, " ", (evidence.check, "bold"), f"  {evidence.summary}")
    if place := evidence.source:
        yield line(f"  {place.file}:{place.line}  ", (place.code, "cyan"))
    if evidence.counterexample:
        yield line()
        yield from (line(f"    {row}") for row in evidence.counterexample.split("\n"))
        yield line()
    labels = max((len(seen.label) for seen in evidence.observed), default=0)
    for seen in evidence.observed:
        yield line((f"  {seen.label:<{labels}}  ", "dim"), seen.value)
    yield from wrapped(line("  "), f"{evidence.consequence} {evidence.fix}", width)
    if evidence.replay_command:
        yield line(("  replay  ", "dim"), evidence.replay_command)
    yield line()


def _summary(report: ReducersReport) -> Text:
    untested = sum(
        reducer.incomplete or bool(UNSETTLED.intersection(reducer.laws.values()))
        for reducer in report.reducers
    )
    counts = joined(
        (
            plural(len(report.findings), "finding"),
            report.advice and f"{plural(len(report.advice), 'piece')} of advice",
            untested and f"{plural(untested, 'reducer')} with untested laws",
            report.interrupted and "interrupted",
        )
    )
    style = {0: "bold green", 1: "bold red"}.get(report.exit_code, "bold yellow")
    work = f"{plural(len(report.reducers), 'reducer')}, {plural(report.scenarios, 'case')}"
    verdict = " Could not test." if report.untested and report.exit_code == EXIT_UNTESTED else ""
    return line((f"{work}, seed {report.seed}: {counts}.{verdict}", style))

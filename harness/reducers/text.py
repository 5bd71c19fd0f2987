"""What `reducers` says: the text of each finding, the table of laws, and the outcome."""

from collections.abc import Iterator
from functools import partial

from rich.text import Text

from ..errors import EXIT_UNTESTED
from ..report.blocks import Code, Facts, FindingText, error_text, finding_text, replay_block
from ..report.marks import BY_VERDICT
from ..report.outline import Check, Outline
from ..report.words import joined, line, plural, wrapped
from .report import LAWS, UNSETTLED, Evidence, ReducersReport


def reducers_outline(report: ReducersReport) -> Outline:
    return Outline(
        report,
        "reducers",
        " ".join(("reducers", *report.specs)),
        joined((_work(report), report.target.title, f"seed {report.seed}")),
        partial(_closing, report),
        [_finding_text(finding) for finding in report.findings],
        [_finding_text(advice) for advice in report.advice],
        [error_text(error) for error in report.errors],
        advice_first=True,  # There is much of it, and what fails the run must stay on the screen.
        noun="law",
        by_subject=list(_laws(report)),
    )


def _finding_text(evidence: Evidence) -> FindingText:
    place, script = evidence.source, evidence.counterexample
    return finding_text(
        evidence,
        evidence.check,
        evidence.summary,
        Facts((("where", f"{place.file}:{place.line}  {place.code}"),), verbatim=True)
        if place
        else None,
        Code(script, "Counterexample") if script else None,
        Facts([(seen.label, seen.value) for seen in evidence.observed], verbatim=True),
        Facts((("why", evidence.consequence), ("fix", evidence.fix))),
        replay_block(evidence.replay_command),
    )


def _laws(report: ReducersReport) -> Iterator[Check]:
    for reducer in report.reducers:
        for law, status in reducer.laws.items():
            note = " ".join(reducer.notes) if status in UNSETTLED else ""
            yield Check(law, reducer.name, BY_VERDICT[status], reducer.exercised.get(law, 0), note)


def _work(report: ReducersReport) -> str:
    return f"{plural(len(report.reducers), 'reducer')}, {plural(report.scenarios, 'case')}"


def _closing(report: ReducersReport, width: int) -> Iterator[Text]:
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
    verdict = " Could not test." if report.untested and report.exit_code == EXIT_UNTESTED else ""
    return line((f"{_work(report)}, seed {report.seed}: {counts}.{verdict}", style))

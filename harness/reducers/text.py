"""What `reducers` says: the text of each finding, the table of laws, and the outcome."""

from collections.abc import Iterator
from functools import partial

from rich.text import Text

from ..errors import EXIT_UNTESTED
from ..report.blocks import Code, Facts, FindingText, error_text, finding_text, replay_block
from ..report.outline import Check, Mark, Outline
from ..report.words import joined, line, plural, wrapped
from .report import UNSETTLED, Evidence, Law, ReducersReport

_STYLES = {"holds": "green", "broken": "yellow", "inconclusive": "magenta"}


def reducers_outline(report: ReducersReport) -> Outline:
    return Outline(
        report,
        "reducers",
        " ".join(("reducers", *report.specs)),
        joined((_work(report), report.target.title, f"seed {report.seed}")),
        partial(_closing, report),
        [_finding_text(finding) for finding in report.findings],
        [_finding_text(_brief(advice)) for advice in report.advice],
        [error_text(error) for error in report.errors],
        advice_first=True,  # What fails the run must stay on the screen.
        by_subject=list(_laws(report)),
    )


def _brief(advice: Evidence) -> Evidence:
    """That order matters needs no proof. The JSON report keeps it."""
    if advice.check != "order-independent":
        return advice
    return advice.model_copy(update={"counterexample": None, "observed": ()})


def _finding_text(evidence: Evidence) -> FindingText:
    place, script = evidence.source, evidence.counterexample
    where = f"{place.file}:{place.line}  {place.code}" if place else ""
    return finding_text(
        evidence,
        evidence.check,
        evidence.summary,
        Facts([("where", where)], verbatim=True) if where else None,
        Code(script, "Counterexample") if script else None,
        Facts([(seen.label, seen.value) for seen in evidence.observed], verbatim=True),
        Facts((("why", evidence.consequence), ("fix", evidence.fix))),
        replay_block(evidence.replay_command),
    )


def _laws(report: ReducersReport) -> Iterator[Check]:
    required = {clause.id for clause in report.clauses if clause.required}
    for reducer in report.reducers:
        for law, status in reducer.laws.items():
            mark = Mark.ADVICE if status == "broken" and law not in required else Mark.of(status)
            note = " ".join(reducer.notes) if status in UNSETTLED else ""
            yield Check(law, reducer.name, mark, reducer.exercised.get(law, 0), note)


def _work(report: ReducersReport) -> str:
    return f"{plural(len(report.reducers), 'reducer')}, {plural(report.scenarios, 'case')}"


def _closing(report: ReducersReport, width: int) -> Iterator[Text]:
    if not report.reducers and report.interrupted:
        yield line("The run was interrupted before any reducer was tested.")
        return
    if not report.reducers:
        yield line("No reducers found. A state needs a key like Annotated[list, reducer].")
        return
    yield from _table(report)
    yield line()
    for reducer in report.reducers:
        for note in reducer.notes:
            yield from wrapped(line((f"{reducer.name}: ", "yellow")), note, width)
    yield _summary(report)


def _table(report: ReducersReport) -> Iterator[Text]:
    required = {clause.id for clause in report.clauses if clause.required}

    def cell(law: Law, status: str) -> Text:
        fails = status == "broken" and law in required
        return line(("BROKEN", "bold red") if fails else (status, _STYLES.get(status, "dim")))

    laws = [clause.id for clause in report.clauses]
    texts = [[line((word, "bold")) for word in ("reducer", *laws)]]
    texts += ([line(it.name), *(cell(law, it.laws[law]) for law in laws)] for it in report.reducers)
    widths = [max(text.cell_len for text in column) for column in zip(*texts, strict=True)]
    for row in texts:
        for text, width in zip(row[:-1], widths, strict=False):
            text.pad_right(width - text.cell_len)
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

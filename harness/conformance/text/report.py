"""What `run` and `replay` say: the text of each finding, what was covered, and the outcome."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from typing import get_args

from rich.text import Text

from ...errors import EXIT_UNTESTED
from ...model.clause import Verdict
from ...model.replay import TargetId
from ...model.trace import Trace, trace_of
from ...report import blocks
from ...report.diagram import diagrams
from ...report.outline import Outline
from ...report.records import TIME_LIMIT
from ...report.words import clipped, command, joined, line, plural, some_of, wrapped
from ..report import ClauseResult, Replayed, RunFinding, RunReport, SuiteResult
from .lanes import lanes_of
from .scenario import scenario_rows
from .timeline import timeline

_STYLES: dict[Verdict, str] = {
    "pass": "green",
    "fail": "bold red",
    "differs": "yellow",
    "not-exercised": "yellow",
    "unsupported": "yellow",
    "inconclusive": "magenta",
}
_CLAUSE_OUTCOMES: dict[Verdict, str] = {
    "pass": "The clause was exercised, and it held.",
    "differs": "The clause was exercised, and the engine differs: {}",
    "fail": "The clause was violated in another way.",
    "not-exercised": "The clause was not exercised: its precondition never held in this run.",
}
_MISSED_PAIRS_NAMED = 5
_UNKNOWN = "unknown: no bug in the catalogue explains it"


def run_outline(report: RunReport) -> Outline:
    replayed = report.replayed and f"replay of {report.replayed.file}"
    facts = (
        replayed or plural(report.scenarios, "scenario"),
        f"profile {report.profile}",
        f"seed {report.seed}",
        report.process and "real signals",
        report.shard and f"only shard {report.shard.index}/{report.shard.count}",
    )
    outline = Outline(
        report,
        "run",
        report.target.title,
        joined(facts),
        lambda width: _closing(report, outline, width),
        [_finding_text(report, finding) for finding in report.findings],
        errors=[blocks.error_text(it, _replay_command(report, it.replay)) for it in report.errors],
        stable_title=report.target.name,
        bugs=report.bugs,
        catalogued=report.catalogued,
    )
    return outline


def _finding_text(report: RunReport, finding: RunFinding) -> blocks.FindingText:
    marked = frozenset(finding.events)

    @cache
    def trace() -> Trace | None:
        try:
            return trace_of(finding.scenario, finding.history)
        except (LookupError, ValueError):  # Someone has trimmed the report's history.
            return None

    text = blocks.finding_text(
        finding,
        finding.id,
        _UNKNOWN if report.catalogued and not finding.bug else "",
        blocks.Paragraph(finding.rule),
        blocks.Facts((("expected", finding.expected), ("observed", finding.observed))),
        blocks.Scenario(
            "" if report.replayed else _origin(finding),
            list(scenario_rows(finding.scenario)),
            lambda: list(diagrams(traced, marked)) if (traced := trace()) else [],
        ),
        blocks.Timeline(
            list(timeline(finding.history, marked)),
            lambda: lanes_of(traced, marked) if (traced := trace()) else None,
        ),
        blocks.replay_block(_replay_command(report, finding.replay)),
    )
    return text if report.replayed else replace(text, gist=finding.observed)


def _origin(finding: RunFinding) -> str:
    if not finding.occurrences:
        return "of an earlier finding; this run's search did not meet it"
    runs = finding.shrink_runs
    shrunk = f"shrunk in {plural(runs, 'run')}" if runs else "as found"
    return f"{shrunk}; the search met this in {plural(finding.occurrences, 'scenario')}"


def _closing(report: RunReport, outline: Outline, width: int) -> Iterator[Text]:
    if report.replayed:
        yield from _replay_outcome(report, report.replayed, width)
        return
    yield from _suite_table(report)
    yield line()
    for section in (_exceptions(report.clauses, width), _coverage(report, width)):
        if lines := list(section):
            yield from (*lines, line())
    yield from _run_outcome(report, outline, width)


def target_words(target: TargetId, profile: str) -> str:
    return f"{target.title} (profile {profile})"


def _replay_command(report: RunReport, file: str | None) -> str | None:
    target = ("--target", report.target_option) if report.target_option else ()
    return file and command("replay", file, *target)


def _suite_table(report: RunReport) -> Iterator[Text]:
    scenarios = {suite.name: f"{suite.scenarios:,}" for suite in report.suites}
    names = list(dict.fromkeys((*scenarios, *(clause.suite for clause in report.clauses))))
    column = max(map(len, ("suite", *names)))
    yield line((f"{'suite':{column}}  scenarios  clauses", "bold"))
    for name in names:
        counts = Counter(clause.verdict for clause in report.clauses if clause.suite == name)
        cells = [line((f"{counts[v]} {v}", _STYLES[v])) for v in get_args(Verdict) if counts[v]]
        verdicts = Text(", ").join(cells) or line(("none of its own", "dim"))
        yield line(f"{name:{column}}  {scenarios.get(name, '-'):>9}  ") + verdicts


def _exceptions(clauses: Sequence[ClauseResult], width: int) -> Iterator[Text]:
    """Every clause that neither passed nor failed, by name."""
    for verdict in ("differs", "unsupported", "inconclusive", "not-exercised"):
        chosen = [clause for clause in clauses if clause.verdict == verdict]
        if chosen:
            yield line((verdict, _STYLES[chosen[0].verdict]))
        if verdict == "unsupported":
            yield from _by_refusal(chosen, width)
            continue
        column = max((len(clause.id) for clause in chosen), default=0)
        for clause in chosen:
            if clause.note:
                yield from wrapped(line(f"  {clause.id:{column}}  "), clause.note, width, "dim")
        if bare := [clause.id for clause in chosen if not clause.note]:
            yield from wrapped(line("  "), ", ".join(bare), width)


def _by_refusal(clauses: Sequence[ClauseResult], width: int) -> Iterator[Text]:
    """A note gives one refused scenario's reason, which need not be what each clause needs."""
    for note in dict.fromkeys(clause.note for clause in clauses):
        names = ", ".join(clause.id for clause in clauses if clause.note == note)
        yield from wrapped(line("  "), names, width)
        if note:
            yield from wrapped(line(("    a refusal: ", "dim")), note, width, "dim")


def _coverage(report: RunReport, width: int) -> Iterator[Text]:
    if report.cuts:
        fired = joined(f"{cut.kind} {cut.fired:,} of {cut.planned:,}" for cut in report.cuts)
        yield from wrapped(line(("Faults fired: ", "bold")), fired, width)
    if report.process:
        sent = {cut.kind: cut.fired for cut in report.cuts}
        signals = f"{sent.get('crash', 0):,} SIGKILL, {sent.get('drain', 0):,} SIGTERM"
        yield line(("Real signals: ", "bold"), signals)
    for suite in report.suites:
        if suite.pairs:
            yield from wrapped(line(("Feature pairs: ", "bold")), _pairs(suite), width)
        if suite.unsupported:
            refused = f"{suite.unsupported:,} of {plural(suite.scenarios, 'scenario')}"
            yield line(("Refused by the target: ", "bold"), f"{refused} of {suite.name}")


def _pairs(suite: SuiteResult) -> str:
    missed = [" + ".join(pair.features) for pair in suite.pairs if not pair.scenarios]
    total = len(suite.pairs)
    exercised = f"{suite.name} exercised {total - len(missed):,} of {total:,} together"
    return joined((exercised, some_of(missed, _MISSED_PAIRS_NAMED)), "; missed ")


def _run_outcome(report: RunReport, outline: Outline, width: int) -> Iterator[Text]:
    for finding in outline.loose:
        lead = line(("FAIL ", "bold red"), finding.id, "  unknown: " if report.catalogued else "  ")
        yield lead + line((clipped(finding.gist, max(width - lead.cell_len, 20)), "dim"))
    column = max((len(text.bug.harm) for text in outline.failing), default=0)
    for bug in (text.bug for text in outline.failing):
        lead = line(("BUG  ", "bold red"), (f"{bug.harm:{column}}  ", "red"))
        yield from wrapped(lead, bug.title, width)
    if outline.failing:
        yield line(("For a bug's cause and versions: stepstorm explain BUG", "dim"))
    if report.untested:
        yield from wrapped(line(("Not tested: ", "bold magenta")), report.untested, width)
    caveats = (
        report.interrupted and "interrupted",
        report.errors and plural(len(report.errors), "harness error"),
        report.untested and "a suite was not played",
        not any(clause.exercised for clause in report.clauses) and "no clause was exercised",
    )
    if report.findings:
        headline = (
            outline.found if report.catalogued else plural(len(report.findings), "finding"),
            "bold red",
        )
    elif report.exit_code == EXIT_UNTESTED:
        headline = ("Could not test", "bold magenta")
    elif report.baseline:
        headline = ("No new findings", "bold" if report.exit_code else "bold green")
    else:
        headline = ("No findings", "bold green")
    refused = sum(suite.unsupported for suite in report.suites)
    part = f", shard {report.shard.index}/{report.shard.count}" if report.shard else ""
    yield line(
        headline,
        f" ({joined(caveats)})" if any(caveats) else "",
        f": {plural(report.scenarios, 'scenario')}",
        f" ({refused:,} refused) on " if refused else " on ",
        f"{target_words(report.target, report.profile)}, seed {report.seed}{part}",
    )


def _replay_outcome(report: RunReport, replayed: Replayed, width: int) -> Iterator[Text]:
    where = target_words(report.target, report.profile)
    sought = joined((replayed.check, replayed.kind), "/") or "the harness error"
    if report.findings:
        yield line(("Reproduced", "bold red"), f": {sought} shows on {where}")
        for bug in report.bugs:
            yield from wrapped(line(), f"It is the known bug {bug.id}: {bug.title}", width)
    elif report.exit_code == EXIT_UNTESTED:
        refusal = next((c.note for c in report.clauses if c.verdict == "unsupported"), None)
        why = f"it refused the scenario: {refusal}" if refusal else "the harness raised an error"
        if any(error.source == TIME_LIMIT for error in report.errors):
            why = "a limit in real seconds cut the scenario short"
        yield line(("Could not test", "bold magenta"), f" on {where}: {why}")
    elif replayed.withdrawn:
        headline = line(("No longer a finding", "bold green"), ": ")
        yield from wrapped(headline, f"{sought}: {replayed.withdrawn}", width)
    else:
        yield line(("Not reproduced", "bold green"), f": {sought} does not show on {where}")
        for clause in report.clauses:
            if clause.id == replayed.check:
                said = _CLAUSE_OUTCOMES.get(clause.verdict, _CLAUSE_OUTCOMES["not-exercised"])
                yield from wrapped(line(), said.format(clause.note), width)
    if replayed.other_violations:
        others = ", ".join(replayed.other_violations)
        yield from wrapped(line(("Also violated: ", "bold red")), others, width)
    if (recorded := replayed.recorded_on) != report.target:
        yield line((f"The file was recorded on {recorded.title}.", "dim"))

"""A report as text. The details come first, so that the verdict is what stays on the screen."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import get_args

from rich.text import Text

from ...model.clause import Verdict
from ...model.replay import TargetId
from ...model.report import (
    ADAPTER,
    EXIT_UNTESTED,
    TIME_LIMIT,
    ClauseResult,
    HarnessError,
    Replayed,
    Report,
    SuiteResult,
)
from ...report.words import clipped, command, joined, line, plural, some_of, wrapped
from .finding import finding_lines

_STYLES: dict[Verdict, str] = {
    "pass": "green",
    "fail": "bold red",
    "differs": "yellow",
    "not-exercised": "yellow",
    "unsupported": "yellow",
    "inconclusive": "magenta",
}
_MISSED_PAIRS_NAMED = 5


def failure_lines(report: Report, width: int) -> Iterator[Text]:
    for finding in report.findings:
        replay = None if report.replayed else _replay_command(report, finding.replay)
        yield from finding_lines(finding, replay, width)
        yield line()
    for error in report.errors:
        yield from _error_lines(report, error, width)
        yield line()


def report_lines(report: Report, width: int) -> Iterator[Text]:
    yield from failure_lines(report, width)
    if report.replayed:
        yield from _replay_outcome(report, report.replayed, width)
        return
    yield from _suite_table(report)
    yield line()
    for section in (_exceptions(report.clauses, width), _coverage(report, width)):
        if lines := list(section):
            yield from (*lines, line())
    yield from _run_outcome(report, width)


def target_words(target: TargetId, profile: str) -> str:
    return f"{target.name} {target.version} (profile {profile})"


def _replay_command(report: Report, file: str) -> str:
    target = ("--target", report.target_option) if report.target_option else ()
    return command("replay", file, *target)


def _error_lines(report: Report, error: HarnessError, width: int) -> Iterator[Text]:
    count = f"  in {plural(error.occurrences, 'scenario')}" if error.occurrences > 1 else ""
    yield line(("HARNESS ERROR ", "bold magenta"), (error.source, "bold"), (count, "dim"))
    account, *evidence = error.error.split("\n") if error.source == ADAPTER else [error.error]
    yield from wrapped(line("  "), account, width)
    yield from (line(f"    {row}") for row in evidence)
    for frame in error.frames:
        yield line((f"    at {frame}", "dim"))
    if error.replay:
        yield line("  ", (_replay_command(report, error.replay), "cyan"))


def _suite_table(report: Report) -> Iterator[Text]:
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


def _coverage(report: Report, width: int) -> Iterator[Text]:
    if report.cuts:
        fired = joined(f"{cut.kind} {cut.fired:,} of {cut.planned:,}" for cut in report.cuts)
        yield from wrapped(line(("Cuts fired: ", "bold")), fired, width)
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


def _run_outcome(report: Report, width: int) -> Iterator[Text]:
    for finding in report.findings:
        observed = clipped(finding.observed, max(width - len(finding.id) - 7, 20))
        yield line(("FAIL ", "bold red"), finding.id, (f"  {observed}", "dim"))
    if report.untested:
        yield from wrapped(line(("Not tested: ", "bold magenta")), report.untested, width)
    caveats = (
        report.interrupted and "interrupted",
        report.errors and plural(len(report.errors), "harness error"),
        report.untested and "a suite was not played",
        not any(clause.exercised for clause in report.clauses) and "no clause was exercised",
    )
    if report.findings:
        headline = (plural(len(report.findings), "finding"), "bold red")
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


def _replay_outcome(report: Report, replayed: Replayed, width: int) -> Iterator[Text]:
    where = target_words(report.target, report.profile)
    sought = joined((replayed.check, replayed.kind), "/") or "the harness error"
    if report.findings:
        yield line(("Reproduced", "bold red"), f": {sought} shows on {where}")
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
                yield from wrapped(line(), _clause_outcome(clause), width)
    if replayed.other_violations:
        others = ", ".join(replayed.other_violations)
        yield from wrapped(line(("Also violated: ", "bold red")), others, width)
    if (recorded := replayed.recorded_on) != report.target:
        yield line((f"The file was recorded on {recorded.name} {recorded.version}.", "dim"))


def _clause_outcome(clause: ClauseResult) -> str:
    match clause.verdict:
        case "pass":
            return "The clause was exercised, and it held."
        case "differs":
            return f"The clause was exercised, and the engine differs: {clause.note}"
        case "fail":
            return "The clause was violated in another way."
        case _:
            return "The clause was not exercised: its precondition never held in this run."

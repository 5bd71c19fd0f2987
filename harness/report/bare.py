"""A report with only the keys that every release keeps, as a script may trim or write one."""

from collections.abc import Iterator
from typing import get_args

from pydantic import BaseModel
from rich.text import Text

from ..model.baseline import Command
from ..model.clause import Verdict
from ..model.report import EXIT_UNTESTED, Report
from .diff import Found, Reducer
from .words import command, joined, line, plural, wrapped


class BareClause(BaseModel):
    id: str
    suite: str
    verdict: Verdict
    exercised: int


class BareReport(Report):
    """It has no scenario or history to draw. Whatever else decides its exit code still counts."""

    command: str  # type: ignore[assignment]
    profile: str = "unknown"
    digest: str = ""
    clauses: tuple[BareClause, ...] = ()  # type: ignore[assignment]
    findings: tuple[Found, ...]  # type: ignore[assignment]
    reducers: tuple[Reducer, ...] = ()

    @property
    def made_by(self) -> str:
        """A replay counts as the command that made its file, as far as the keys tell."""
        if self.reducers:
            return "reducers"
        return self.command if self.command in get_args(Command) else "run"


def bare_lines(report: BareReport, width: int) -> Iterator[Text]:
    for finding in report.findings:
        yield line(("FAIL ", "bold red"), (finding.id, "bold"))
        yield from wrapped(line("  "), finding.summary, width)
        if finding.replay and finding.replay.endswith(".json"):
            yield line("  ", (command("replay", finding.replay), "cyan"))
        yield line()
    for error in report.errors:
        yield line(("HARNESS ERROR ", "bold magenta"), f"{error.source}: {error.error}")
        yield line()
    for verdict in dict.fromkeys(clause.verdict for clause in report.clauses):
        names = joined(clause.id for clause in report.clauses if clause.verdict == verdict)
        yield from wrapped(line((f"{verdict}: ", "bold")), names, width)
    for reducer in report.reducers:
        laws = joined(f"{law} {status}" for law, status in reducer.laws.items())
        yield from wrapped(line((f"{reducer.name}: ", "bold")), laws, width)
    is_untested = report.exit_code == EXIT_UNTESTED
    headline = "Could not test" if is_untested else plural(len(report.findings), "finding")
    engine = f"{report.target.name} {report.target.version}"
    yield line(
        (headline, "bold"),
        f": {plural(report.scenarios, 'scenario')} on {engine}, seed {report.seed}",
    )

"""The result of linting: the one document that its renderers work from."""

from typing import Literal

from ..model.baseline import BaselineResult, is_stale
from ..model.clause import Verdict
from ..model.record import Record
from ..model.replay import TargetId
from ..model.report import EXIT_CLEAN, EXIT_FINDINGS, EXIT_UNTESTED


class CheckResult(Record):
    id: str
    suite: Literal["lint"] = "lint"
    verdict: Verdict
    """`inconclusive` if it has only advice."""
    exercised: int
    """How many things it had to look at."""


class Location(Record):
    file: str
    line: int


class LintFinding(Record):
    id: str
    """`CHECK/SUBJECT`, with the path of a subgraph between them. It holds no line number."""
    check: str
    summary: str
    replay: str | None
    """The command that shows it again: there is no run to save. None without a SPEC."""
    remedy: str
    graph: tuple[str, ...] = ()
    """The nodes that lead to the subgraph that it is in."""
    nodes: tuple[str, ...] = ()
    keys: tuple[str, ...] = ()
    file: str | None = None
    line: int | None = None
    related: tuple[Location, ...] = ()
    parts: tuple[str, ...] = ()
    """All that takes part, where one id could stand for several mistakes."""


class LintReport(Record):
    format: Literal[1] = 1
    command: Literal["lint"] = "lint"
    seed: Literal[0] = 0
    """Nothing is drawn."""
    scenarios: int
    """How many graphs were read, subgraphs included."""
    target: TargetId
    """The engine that the graph is built with."""
    spec: str | None = None
    nodes: int
    clauses: tuple[CheckResult, ...] = ()
    findings: tuple[LintFinding, ...] = ()
    advice: tuple[LintFinding, ...] = ()
    unread: tuple[str, ...] = ()
    """The nodes whose updates or routes could not all be read from their source."""
    partly_explored: tuple[str, ...] = ()
    """The graphs that allow more combinations of routes than were tried."""
    baseline: BaselineResult | None = None

    @property
    def exit_code(self) -> int:
        if self.findings or is_stale(self.baseline):
            return EXIT_FINDINGS
        return EXIT_CLEAN if self.scenarios else EXIT_UNTESTED

"""The report of `lint`."""

from typing import Literal

from ..model.bug import BugReport
from ..model.record import Record
from ..report import records


class CheckResult(records.CheckResult):
    """It is `inconclusive` if it has only advice."""

    suite: Literal["lint"] = "lint"


class Location(Record):
    file: str
    line: int


class LintFinding(records.Finding):
    """Its id holds no line number. There is no run to save, so its `replay` is a command."""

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


class LintReport(records.Report):
    """Its `scenarios` are graphs, subgraphs included, and its `target` is their engine."""

    command: Literal["lint"] = "lint"
    seed: Literal[0] = 0
    spec: str | None = None
    nodes: int
    clauses: tuple[CheckResult, ...] = ()
    findings: tuple[LintFinding, ...] = ()
    advice: tuple[LintFinding, ...] = ()
    bugs: tuple[BugReport, ...] = ()
    """The installed engine's known bugs that the graphs can meet. They fail nothing."""
    bugs_with_checkpointer: tuple[BugReport, ...] = ()
    """Those that a graph with no checkpointer could meet if it had one."""
    bugs_as_of: tuple[str, ...] = ()
    """If the installed release was never tried for bugs, the tried ones that stand in for it."""
    unread: tuple[str, ...] = ()
    """The nodes whose updates or routes could not all be read from their source."""
    partly_explored: tuple[str, ...] = ()
    """The graphs that allow more combinations of routes than were tried."""
    unloaded: tuple[str, ...] = ()
    """Each graph of a project that could not be loaded, with the reason."""

    @property
    def _is_complete(self) -> bool:
        return bool(self.scenarios) and not self.unloaded

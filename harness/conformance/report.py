"""The report of `run`, and of `replay` for its findings."""

from typing import Literal

from pydantic import Field

from ..model.baseline import Known
from ..model.bug import BugReport
from ..model.calls import CutKind
from ..model.clause import Basis
from ..model.record import Record, changed
from ..model.replay import BriefHistory, BriefScenario, TargetId
from ..report import records
from ..report.records import ADAPTER, TIME_LIMIT, HarnessError
from ..report.words import joined
from .tree import size_of


class ClauseResult(records.CheckResult):
    basis: Basis
    note: str | None = None
    """How the engine differs, or what the target lacks."""


class RunFinding(records.Finding):
    """Its id is `CLAUSE/KIND`, or `CLAUSE/KIND/BUG` if another bug has that id in this report."""

    bug: str | None = None
    replay: str
    kind: str
    rule: str
    expected: str
    observed: str
    occurrences: int
    """How many of the search's scenarios showed it: 0 if only an earlier finding's did."""
    shrink_runs: int
    """How many smaller scenarios were tried."""
    scenario: BriefScenario
    events: tuple[int, ...]
    """The `seq` of each offending event."""
    history: BriefHistory

    @property
    def entry_id(self) -> str:
        return joined((self.check, self.kind, self.bug), "/")

    def as_known(self, reason: str) -> Known:
        return changed(super().as_known(reason), id=self.id)


class FeaturePair(Record):
    features: tuple[str, str]
    scenarios: int


class SuiteResult(Record):
    name: str
    scenarios: int
    unsupported: int
    """How many of those the target refused."""
    named: bool = False
    """Whether it was asked for by name."""
    pairs: tuple[FeaturePair, ...] = ()
    """For a suite that mixes features: every pair of them, the unexercised too."""


class CutCount(Record):
    kind: CutKind
    planned: int
    fired: int


class Replayed(Record):
    """What `replay` looked for, and what else it saw."""

    file: str
    check: str | None
    kind: str | None
    recorded_on: TargetId
    other_violations: tuple[str, ...] = ()
    withdrawn: str | None = None
    """Why stepstorm no longer counts what the file holds as a finding."""


class Shard(Record):
    index: int
    """From 1."""
    count: int


class ShardResult(Shard):
    """What merging needs to know, beyond the shard's own results."""

    examples: int | None = None
    timed: bool = False
    entries: tuple[str, ...] = ()
    """The ids in its baseline."""
    ranks: dict[str, tuple[int, int, float, int, str]] = Field(default_factory=dict)
    """For each finding of the search, by `entry_id`, the size of its scenario as it was found."""


class RunReport(records.Report):
    command: Literal["run", "replay"]
    target_option: str | None = None
    """What `--target` must be given to replay, unless the target is built in."""
    profile: str
    process: bool = False
    """Whether each crash that fired was a real SIGKILL, and each drain a real SIGTERM."""
    interrupted: bool = False
    untested: str | None = None
    """Which suites had to be played and were not, and why."""
    digest: str
    """Of the search's histories. Two runs with the same digest saw the same events."""
    suites: tuple[SuiteResult, ...] = ()
    cuts: tuple[CutCount, ...] = ()
    clauses: tuple[ClauseResult, ...] = ()
    catalogued: bool = False
    """Whether the catalogue has bugs of this engine. Only then is a finding without one news."""
    bugs: tuple[BugReport, ...] = ()
    """Worst first. The findings are in the same order, after those that have no bug."""
    findings: tuple[RunFinding, ...] = ()
    errors: tuple[HarnessError, ...] = ()
    replayed: Replayed | None = None
    shard: ShardResult | None = None

    @property
    def failing_bugs(self) -> tuple[BugReport, ...]:
        return self.bugs

    @property
    def to_accept(self) -> tuple[RunFinding, ...]:
        """One entry excuses a whole bug, so it gets the smallest example."""
        by_size = sorted(self.findings, key=lambda it: size_of(it.scenario), reverse=True)
        chosen = {finding.bug or finding.id: finding for finding in by_size}
        return tuple(it for it in self.findings if chosen[it.bug or it.id] is it)

    @property
    def _is_void(self) -> bool:
        """Findings rest on the adapter's word."""
        return any(error.source == ADAPTER for error in self.errors)

    @property
    def _is_complete(self) -> bool:
        if self.replayed is None:
            tested = any(clause.exercised for clause in self.clauses)
            return tested and not (self.errors or self.interrupted or self.untested)
        fatal = ("target", TIME_LIMIT, "trace", self.replayed.check)
        if any(self.replayed.check is None or error.source in fatal for error in self.errors):
            return False
        return not any(clause.verdict == "unsupported" for clause in self.clauses)


def unplayed(report: RunReport) -> dict[str, str]:
    """By suite, what kept it from being played."""
    reasons = {suite.name: _obstacle(report, suite) for suite in report.suites}
    return {name: reason for name, reason in reasons.items() if reason}


def with_untested(report: RunReport) -> RunReport:
    parts = (f"{name} was not played: {why}" for name, why in unplayed(report).items())
    return changed(report, untested="; ".join(parts) or None)


def _obstacle(report: RunReport, suite: SuiteResult) -> str | None:
    if not suite.scenarios:
        # A shard may have no share in it, and a run that broke off tells of that itself.
        if (report.shard and not report.shard.timed) or report.interrupted or report.errors:
            return None
        return "the budget ran out before its turn"
    if not (suite.named and suite.unsupported):
        return None
    own = [clause for clause in report.clauses if clause.suite == suite.name]
    if suite.unsupported == suite.scenarios:
        return "the target refused every scenario"
    if own and not any(clause.exercised for clause in own):
        return "the target refused scenarios, and the rest exercised none of its clauses"
    return None

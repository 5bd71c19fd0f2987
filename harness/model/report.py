"""The result of a command: the one document that every renderer works from."""

from typing import Literal

from pydantic import Field

from .baseline import BaselineResult, is_stale
from .clause import Basis, Verdict
from .record import Record
from .replay import BriefHistory, BriefScenario, TargetId
from .scenario import CutKind

REPORT_FORMAT = 1

EXIT_CLEAN = 0
EXIT_FINDINGS = 1
EXIT_USAGE = 2
EXIT_UNTESTED = 3

ADAPTER = "adapter"
"""The source of the errors of an adapter that broke its contract."""

TIME_LIMIT = "time-limit"
"""The source of the errors of scenarios that a limit in real seconds cut short."""


class ClauseResult(Record):
    id: str
    suite: str
    verdict: Verdict
    exercised: int
    """In how many scenarios its precondition held."""
    basis: Basis
    note: str | None = None
    """How the engine differs, or what the target lacks."""


class Finding(Record):
    id: str
    """`CLAUSE/KIND`: the same in every run."""
    check: str
    kind: str
    summary: str
    replay: str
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


class HarnessError(Record):
    """Something of ours raised. That is neither a finding nor a pass."""

    source: str
    """`adapter`, `target`, `time-limit`, `trace`, `features`, `generator of SUITE` or a clause."""
    error: str
    frames: tuple[str, ...] = ()
    occurrences: int = 1
    replay: str | None = None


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
    ranks: dict[str, tuple[int, int, float, int, str]] = Field(default_factory=dict)
    """For each finding of the search, the size of its scenario before shrinking."""


class Report(Record):
    format: Literal[1] = 1
    command: Literal["run", "replay"]
    seed: int
    scenarios: int
    target: TargetId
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
    findings: tuple[Finding, ...] = ()
    errors: tuple[HarnessError, ...] = ()
    replayed: Replayed | None = None
    shard: ShardResult | None = None
    baseline: BaselineResult | None = None

    @property
    def exit_code(self) -> int:
        if any(error.source == ADAPTER for error in self.errors):
            return EXIT_UNTESTED  # Even with findings, which rest on that adapter's word.
        if self.findings or is_stale(self.baseline):
            return EXIT_FINDINGS
        if self.replayed:
            return EXIT_CLEAN if self._replay_was_judged(self.replayed) else EXIT_UNTESTED
        tested = any(clause.exercised for clause in self.clauses)
        is_partial = self.errors or self.interrupted or self.untested
        return EXIT_CLEAN if tested and not is_partial else EXIT_UNTESTED

    def _replay_was_judged(self, replayed: Replayed) -> bool:
        if replayed.check is None and self.errors:
            return False
        fatal = ("target", TIME_LIMIT, "trace", replayed.check)
        if any(error.source in fatal for error in self.errors):
            return False
        return not any(clause.verdict == "unsupported" for clause in self.clauses)

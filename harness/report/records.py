"""What the reports of all the commands have. Each command adds its own keys in a subclass."""

from typing import Literal, Self

from ..errors import EXIT_CLEAN, EXIT_FINDINGS, EXIT_UNTESTED
from ..model.baseline import BaselineResult, Known, is_stale
from ..model.bug import BugReport
from ..model.clause import Verdict
from ..model.record import Record, changed
from ..model.replay import TargetId

ADAPTER = "adapter"
"""The source of the errors of an adapter that broke its contract."""

TIME_LIMIT = "time-limit"
"""The source of the errors of scenarios that a limit in real seconds cut short."""


class CheckResult(Record):
    id: str
    suite: str
    verdict: Verdict
    exercised: int
    """How many scenarios, trials, cases or parts of a graph put it to the test."""


class Remark(Record):
    """A finding, or a piece of advice."""

    id: str
    """`CHECK/SUBJECT`: the same in every run, and for every seed."""
    check: str
    summary: str


class Finding(Remark):
    replay: str | None = None

    @property
    def entry_id(self) -> str:
        """What a baseline calls it."""
        return self.id

    def as_known(self, reason: str) -> Known:
        group = None if group_of(self) == self.entry_id else group_of(self)
        said = {"check": self.check, "summary": self.summary, "reason": reason}
        return Known(id=self.entry_id, group=group, bug=bug_of(self), **said)


def bug_of(remark: object) -> str | None:
    """The engine's known bug that it belongs to."""
    return getattr(remark, "bug", None)


def group_of(remark: object) -> str | None:
    """Where a check tells apart the bugs of one subject, the id that they share."""
    return getattr(remark, "group", None)


class HarnessError(Record):
    """Something of ours raised. That is neither a finding nor a pass."""

    source: str
    """`adapter`, `target`, `time-limit`, `trace`, `features`, `catalogue`, `generator of SUITE` or
    a clause."""
    error: str
    frames: tuple[str, ...] = ()
    occurrences: int = 1
    replay: str | None = None

    @property
    def identity(self) -> tuple[str, ...]:
        """Its source, its type and where it was raised."""
        return (self.source, self.error.partition(":")[0], *self.frames[-1:])


class Report(Record):
    format: Literal[1] = 1
    command: str
    seed: int
    scenarios: int
    """How many scenarios, trials, cases or graphs were judged."""
    target: TargetId
    clauses: tuple[CheckResult, ...] = ()
    findings: tuple[Finding, ...] = ()
    baseline: BaselineResult | None = None

    @property
    def exit_code(self) -> int:
        if self._is_void:
            return EXIT_UNTESTED
        if self.findings or is_stale(self.baseline):
            return EXIT_FINDINGS
        return EXIT_CLEAN if self._is_complete else EXIT_UNTESTED

    @property
    def failing_bugs(self) -> tuple[BugReport, ...]:
        """The engine's known bugs that its findings belong to."""
        return ()

    @property
    def to_accept(self) -> tuple[Finding, ...]:
        """The findings that each need an entry in a baseline."""
        return self.findings

    @property
    def _is_void(self) -> bool:
        """Whether even its findings are no verdict."""
        return False

    @property
    def _is_complete(self) -> bool:
        """Whether a lack of findings is a pass."""
        raise NotImplementedError

    def as_interrupted(self) -> Self:
        return changed(self, interrupted=True)

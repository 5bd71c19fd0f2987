"""A baseline: the findings that a team has accepted, and what a run made of them."""

from typing import Any, Literal

from .bug import BugReport
from .record import Record

Command = Literal["run", "reducers", "chaos", "lint"]


class Entry(Record):
    id: str
    """A finding's id, which names one bug. Or its `group`: then the witness tells which bug.

    For `run`, it is `CLAUSE/KIND/BUG` if the catalogue knows the bug.
    """
    reason: str
    witness: dict[str, Any] | None = None
    """What shows the finding: a scenario for `run`, and a replay file's content for `reducers`."""


class Baseline(Record):
    format: Literal[1] = 1
    command: Command
    made_on: str = ""
    """The engine and its version, for people to read."""
    entries: tuple[Entry, ...] = ()


class Known(Record):
    """A finding that still shows, and that does not fail the run."""

    id: str
    check: str
    summary: str
    reason: str
    group: str | None = None
    """The finding's own, if it has one."""
    bug: str | None = None


class Stale(Record):
    id: str
    reason: str


class Withdrawn(Record):
    id: str
    why: str


class BaselineResult(Record):
    file: str
    known: tuple[Known, ...] = ()
    bugs: tuple[BugReport, ...] = ()
    """The engine's bugs that those findings belong to."""
    stale: tuple[Stale, ...] = ()
    """The entries that no longer show. They fail the run."""
    withdrawn: tuple[Withdrawn, ...] = ()
    """The entries for what stepstorm no longer counts as a finding. They fail no run."""
    unchecked: tuple[str, ...] = ()
    """The ids of the entries that the run could neither confirm nor refute."""
    added: tuple[str, ...] = ()
    """By `--update-baseline`, as is `dropped`."""
    dropped: tuple[str, ...] = ()


def is_stale(baseline: BaselineResult | None) -> bool:
    return baseline is not None and bool(baseline.stale)

"""A clause is a pure function that yields one check each time that its precondition holds."""

import inspect
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Literal

from .history import Moment
from .profile import Profile
from .trace import Trace

Basis = Literal["documented", "invariant", "observed"]
Verdict = Literal["pass", "fail", "differs", "not-exercised", "unsupported", "inconclusive"]

EVERY_SUITE = "invariants"
"""The suite name of the clauses that judge every history."""


@dataclass(frozen=True, slots=True)
class Held:
    pass


@dataclass(frozen=True, slots=True)
class Dialect:
    """The engine did what its profile says, which is not what the specification says."""

    note: str
    derails_at: int | None = None
    """The `seq` of the event from which the run does other work than it was meant to."""


@dataclass(frozen=True, slots=True)
class Violation:
    kind: str
    """One of a few fixed words for each clause. With the clause's id, it names the finding."""
    expected: str
    observed: str
    events: tuple[int, ...] = ()
    eclipses: bool = False
    """It breaks most other clauses in its wake, so its history counts for none of them."""


Check = Held | Dialect | Violation
Judge = Callable[[Trace, Profile], Iterable[Check]]

HELD = Held()


def violation(kind: str, expected: str, observed: str, *events: Moment | None) -> Violation:
    return Violation(kind, expected, observed, tuple(event.seq for event in events if event))


def expect(holds: object, kind: str, expected: str, observed: str, *events: Moment | None) -> Check:
    return HELD if holds else violation(kind, expected, observed, *events)


@dataclass(frozen=True, slots=True)
class Clause:
    id: str
    suite: str
    basis: Basis
    judge: Judge
    derailing: tuple[str, ...] = ()
    """The kinds of violation after which a run does other work than it was meant to."""

    @property
    def rule(self) -> str:
        """The first paragraph of the judge's docstring."""
        return " ".join(self.explanation.partition("\n\n")[0].split())

    @property
    def explanation(self) -> str:
        return inspect.getdoc(self.judge) or ""

    @property
    def convicts(self) -> bool:
        """Whether a violation fails the run. Breaking an observed clause only `differs`."""
        return self.basis != "observed"


@dataclass(frozen=True, slots=True)
class Omission:
    """A rule of the contract that has no clause, and why."""

    id: str
    reason: str

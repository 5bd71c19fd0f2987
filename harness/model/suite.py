"""A suite is a source of scenarios, and a plan for reusing each one under outside faults."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from hypothesis.strategies import SearchStrategy

from .calls import CutKind
from .scenario import Scenario
from .trace import Trace


@dataclass(frozen=True, slots=True)
class Drawn:
    """A generated scenario, and how many more to derive from its history.

    Each derived scenario adds one fault to a call that had none, at a moment that the call was seen
    to reach, and takes another schedule. Generating a graph costs about as much as running it.
    """

    scenario: Scenario
    faults: tuple[CutKind, ...] = ()
    points: int | None = 0
    """How many of those moments to sample; None takes every one."""
    schedules: int = 0
    """How many times to run it again with only the seed changed."""


@dataclass(frozen=True, slots=True)
class Suite:
    name: str
    summary: str
    strategy: Callable[[Sequence[str]], SearchStrategy[Drawn]]
    """Takes the texts to use as payloads."""
    examples: int
    """The default number of scenarios, derived ones included."""
    all_clauses: bool = False
    """Judge by every suite's clauses, not only by this one's and the invariants."""
    features: Mapping[str, Callable[[Trace], bool]] = field(default_factory=dict)
    """For a suite that is meant to bring every pair together: how to tell each in a history."""

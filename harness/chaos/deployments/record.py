"""What else is logged in a deployment's trial, and in the runs that it is compared with."""

from dataclasses import dataclass, field
from typing import Any, Literal

from ..values import Path

CHECK = "unsafe-deployment"
Side = Literal["old", "new"]
Types = dict[Path, str]
"""The name of the type of each part of a saved state."""


@dataclass(frozen=True, slots=True)
class Outline:
    """Of a graph with its subgraphs. Nodes are named by their paths."""

    nodes: frozenset[str] = frozenset()
    wired: frozenset[str] = frozenset()
    """The nodes that a plain edge or a join leads to."""
    joins: dict[str, set[tuple[str, ...]]] = field(default_factory=dict)
    """The sources that each node waits for."""
    reducers: dict[str, str] = field(default_factory=dict)
    """Each key of the state, with the name of its reducer if it has one."""


@dataclass(slots=True)
class Deployment:
    before: Side
    after: Side
    """Which graph runs until the stop, and which from then on."""
    stopped_in: int | None = None
    """The process that was stopped."""
    waiting: list[str] = field(default_factory=list)
    """The nodes that were due or unfinished then, each after the node that it is part of."""
    answer: Any = None
    """To the old graph's open interrupts. The new graph is given it."""
    saved: Types = field(default_factory=dict)
    """At the stop, or else at the end."""
    loaded: Types | None = None
    """The same state, as the next process read it."""
    written: dict[int, set[str]] = field(default_factory=dict)
    asked: dict[int, str] = field(default_factory=dict)
    """The keys that each attempt wrote and the question at which it paused, by its `seq`."""

    @property
    def side(self) -> Side:
        return self.before if self.stopped_in is None else self.after

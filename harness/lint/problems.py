"""What a check has to say, and what it is given to look at."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

from ..usercode.places import Place, is_library
from ..usercode.structure import END, START
from .analysis import Analysis
from .source import call_place
from .supersteps import Supersteps


@dataclass(frozen=True, slots=True, kw_only=True)
class Problem:
    subject: str
    """With the check and the graph's path, it makes the id."""
    sure: bool
    summary: str
    remedy: str
    place: Place | None
    nodes: tuple[str, ...] = ()
    keys: tuple[str, ...] = ()
    related: tuple[Place | None, ...] = ()
    parts: tuple[str, ...] = ()
    """What a baseline entry lists, so that it does not cover a further one."""


@dataclass(frozen=True)
class LintedGraph:
    graph: Analysis
    path: tuple[str, ...]
    """The nodes that lead to it from the root graph."""
    files: tuple[str, ...]
    """Where it may have been wired."""
    has_cache: bool | None
    is_root: bool

    @cached_property
    def steps(self) -> Supersteps:
        return Supersteps(self.graph)

    def wiring(self, method: str, *names: str, near: str | None = None) -> Place | None:
        """The builder call with these names, or else the place of `near` or of the last one."""
        return call_place(self.files, method, *names, near=self.place_of(near or names[-1]))

    def place_of(self, node: str, *rather: Place | None) -> Place | None:
        """The first place in the user's own code: one of these, or the node's."""
        own = (function.place for function in self.graph.nodes[node].functions)
        found = next((p for p in (*rather, *own) if p and not is_library(p.file)), None)
        last = max(self.graph.places, default=Place(self.files[0], 1) if self.files else None)
        return found or call_place(self.files, "add_node", node, near=last)


Check = Callable[[LintedGraph], Iterator[Problem | None]]
"""Yields once for each thing that it looked at: None if all is well with it."""


def named(names: Iterable[object], conjunction: str = "and") -> str:
    words = [{START: "START", END: "END"}.get(str(name), repr(name)) for name in names]
    if len(words) > 6:
        words[5:] = [f"{len(words) - 5} more"]
    return f" {conjunction} ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))

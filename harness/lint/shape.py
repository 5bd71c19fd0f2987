"""A graph's structure, whichever engine it was built with."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

START, END = "__start__", "__end__"


@dataclass(frozen=True, slots=True, kw_only=True)
class Key:
    annotation: Any = Any
    single: bool = True
    """A second write in one superstep is an error."""
    reducer: Callable[[Any, Any], Any] | None = None
    saved: bool = True


@dataclass(frozen=True, slots=True, kw_only=True)
class Router:
    action: Any
    paths: Mapping[Any, str] | None


@dataclass(frozen=True, slots=True, order=True)
class Join:
    sources: tuple[str, ...]
    target: str


@dataclass(frozen=True, slots=True, kw_only=True)
class Node:
    name: str
    action: Any = None
    """None for START."""
    reads: tuple[str, ...] = ()
    edges: tuple[str, ...] = ()
    routers: tuple[Router, ...] = ()
    handler: Any = None
    destinations: tuple[str, ...] = ()
    deferred: bool = False
    cached: bool = False


@dataclass(frozen=True, slots=True, kw_only=True, eq=False)
class Shape:
    engine: str
    nodes: Mapping[str, Node]
    """START is among them."""
    joins: tuple[Join, ...]
    keys: Mapping[str, Key]
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    streamed: tuple[str, ...]
    schemas: tuple[Any, ...]
    has_cache: bool | None
    """None for a builder, which is given its cache later."""
    breakpoints: bool = False

    @property
    def identity(self) -> tuple[object, ...]:
        """The same for a builder and for each graph that is compiled from it."""
        wiring = ((node.name, node.edges, len(node.routers)) for node in self.nodes.values())
        return (*self.schemas, *self.joins, *wiring)

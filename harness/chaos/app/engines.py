"""What chaos needs from an engine beyond its public API: to see every attempt and every fold."""

import importlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, Protocol

from ...targets.api import EngineApi
from ..errors import Untestable
from ..patching import Patch

_HANDLER_PREFIX = "__error_handler__"
_DEFAULT_HANDLER = "__default_error_handler__"


@dataclass(frozen=True, slots=True)
class Task:
    name: str
    id: str
    step: int
    function: Any
    retry: Sequence[Any]
    timeout: Any

    @property
    def is_handler(self) -> bool:
        return self.name.startswith(_HANDLER_PREFIX) or self.name == _DEFAULT_HANDLER

    @property
    def idle_limit(self) -> float | None:
        limit = self.timeout and self.timeout.idle_timeout
        return limit.total_seconds() if isinstance(limit, timedelta) else limit


class Watcher(Protocol):
    def attempt(self, task: Task, state: Any) -> AbstractContextManager[None]: ...

    def folding(
        self, key: str, reducer: Any, current: Any, updates: Sequence[Any]
    ) -> AbstractContextManager[None]: ...


@dataclass(frozen=True, slots=True)
class Engine:
    api: EngineApi
    timeout_error: type[Exception]
    patches: Callable[[Watcher], Iterator[Patch]]
    children: Callable[[Any], Iterator[tuple[str, Sequence[Any]]]]
    """A compiled graph's nodes and handlers, each with its subgraphs."""

    def nodes(self, graph: Any, prefix: str = "") -> Iterator[str]:
        for name, subgraphs in self.children(graph):
            if name != "__start__":
                yield (path := prefix + shown_name(name))
                for subgraph in subgraphs:
                    yield from self.nodes(subgraph, f"{path}/")


def shown_name(name: str) -> str:
    if name == _DEFAULT_HANDLER:
        return "default.on_error"
    failed = name.removeprefix(_HANDLER_PREFIX)
    return name if failed == name else f"{failed}.on_error"


def engine_of(graph: object) -> Engine | None:
    """The engine of a builder or a compiled graph. Only that engine is imported."""
    for kind in type(graph).__mro__:
        for package, name in (("langgraph.", "langgraph"), ("stepstorm.engine.", "reference")):
            if kind.__module__.startswith(package) and kind.__name__ in _GRAPH_CLASSES:
                return _engine(name)
    return None


def _engine(name: str) -> Engine:
    try:
        engine: Engine = importlib.import_module(f".on_{name}", __package__).ENGINE
    except ImportError as error:
        raise Untestable(f"the installed {name} is too old ({error}). Upgrade it.") from None
    return engine


_GRAPH_CLASSES = ("StateGraph", "Pregel", "CompiledGraph")

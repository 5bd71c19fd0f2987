"""What chaos needs beyond an engine's public API: to see each attempt and each reducer's call."""

import importlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, Protocol

from ...targets.api import EngineApi
from ...usercode.structure import START, subgraphs_by_node
from ..errors import BadSetting, Untestable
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
    is_call: bool = False
    """Of a `@task`."""

    @property
    def is_handler(self) -> bool:
        return self.name.startswith(_HANDLER_PREFIX) or self.name == _DEFAULT_HANDLER

    @property
    def idle_limit(self) -> float | None:
        limit = self.timeout and self.timeout.idle_timeout
        return limit.total_seconds() if isinstance(limit, timedelta) else limit


class Watcher(Protocol):
    def attempt(self, task: Task, state: Any) -> AbstractContextManager[None]: ...

    def called(self, task: Task) -> None: ...

    def wrote(self, task: Task, keys: Iterable[str], values: Any) -> None: ...

    def reducing(
        self, key: str, reducer: Any, current: Any, updates: Sequence[Any]
    ) -> AbstractContextManager[None]: ...


@dataclass(frozen=True, slots=True)
class Engine:
    api: EngineApi
    timeout_error: type[Exception]
    patches: Callable[[Watcher], Iterator[Patch]]


def node_paths(graph: Any, prefix: str = "") -> Iterator[str]:
    for name, subgraphs in subgraphs_by_node(graph):
        if name != START:
            yield (path := prefix + shown_name(name))
            for subgraph in subgraphs:
                yield from node_paths(subgraph, f"{path}/")


def timed_nodes(graph: Any, prefix: str = "") -> Iterator[str]:
    """The paths of those that LangGraph has compiled with a timeout."""
    for name, node in getattr(graph, "nodes", {}).items():
        path = prefix + shown_name(name)
        yield from [path] * bool(getattr(node, "timeout", None))
        for subgraph in getattr(node, "subgraphs", ()):
            yield from timed_nodes(subgraph, f"{path}/")


def shown_name(name: str) -> str:
    if name == _DEFAULT_HANDLER:
        return "default.on_error"
    failed = name.removeprefix(_HANDLER_PREFIX)
    return name if failed == name else f"{failed}.on_error"


def engine_named(name: str) -> Engine:
    """Only that engine is imported."""
    if name not in ("langgraph", "reference"):
        raise BadSetting(f"chaos cannot watch {name}'s graphs. Use LangGraph or stepstorm.engine.")
    try:
        engine: Engine = importlib.import_module(f".on_{name}", __package__).ENGINE
    except ImportError as error:
        raise Untestable(f"the installed {name} is too old ({error}). Upgrade it.") from None
    return engine

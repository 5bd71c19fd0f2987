"""Everything the engine raises, and the failure context that handlers receive."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

if TYPE_CHECKING:
    from .commands import Command, Interrupt


class GraphBubbleUp(Exception):
    """Control flow, not failure: it passes retry policies and error handlers untouched."""


class GraphInterrupt(GraphBubbleUp):
    """The graph pauses. A static breakpoint carries no interrupts."""

    def __init__(self, interrupts: Sequence[Interrupt] = ()) -> None:
        super().__init__(tuple(interrupts))


class GraphDrained(GraphBubbleUp):
    """The run stopped between supersteps on request. `invoke(None, config)` continues it."""

    def __init__(self, reason: str = "shutdown") -> None:
        super().__init__(f"Graph drained: {reason}")
        self.reason = reason


class ParentCommand(GraphBubbleUp):
    """Carries `Command(graph=Command.PARENT)` to the enclosing graph, if there is one."""

    def __init__(self, command: Command[Any], *others: Command[Any]) -> None:
        super().__init__(command, *others)


class GraphRecursionError(RecursionError):
    """The graph needs more supersteps than `recursion_limit` allows."""

    code = "GRAPH_RECURSION_LIMIT"


class InvalidUpdateError(Exception):
    """A return value, input or set of writes cannot be applied to the state."""

    def __init__(self, message: str, code: str | None = None) -> None:
        super().__init__(f"{message} [{code}]" if code else message)
        self.code = code


class EmptyInputError(Exception):
    """There is neither an input nor a saved run to resume."""


class ThreadBusyError(RuntimeError):
    """Another call is running the thread."""


class UnsavableValueError(TypeError):
    """A value has no checkpoint encoding."""


class CheckpointFormatError(ValueError):
    """Stored data is damaged, or comes from a newer version of the engine."""


class NodeCancelledError(Exception):
    """A body raised `asyncio.CancelledError` although nobody had cancelled it."""

    def __init__(self, node: str, message: str | None = None) -> None:
        super().__init__(message or f"Node {node!r} raised asyncio.CancelledError by itself.")
        self.node = node


class NodeTimeoutError(Exception):
    """An attempt passed its run limit or its idle limit. All times are in seconds."""

    def __init__(
        self,
        node: str,
        elapsed: float,
        *,
        kind: Literal["idle", "run"],
        idle_timeout: float | None = None,
        run_timeout: float | None = None,
    ) -> None:
        limit = {"idle": idle_timeout, "run": run_timeout}.get(kind)
        if limit is None:
            raise ValueError("Give kind='idle' with idle_timeout, or kind='run' with run_timeout.")
        super().__init__(
            f"Node {node!r} hit its {kind} timeout of {limit:g} s after {elapsed:.3f} s."
        )
        self.node = node
        self.elapsed = elapsed
        self.kind = kind
        self.timeout = limit
        self.idle_timeout = idle_timeout
        self.run_timeout = run_timeout


@dataclass(frozen=True, slots=True)
class NodeError:
    """Which node failed, and with what."""

    node: str
    error: BaseException


class RunHalted(BaseException):
    """Unwinds nested work after a store failure or a crash; the caller gets the original.

    It is no `Exception`, so that no body, retry policy or handler takes it for a node's failure.
    """

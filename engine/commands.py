"""The values with which user code steers a graph."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Generic, TypeVar

from .timeouts import TimeoutOption, TimeoutPolicy, as_timeout

N = TypeVar("N")


@dataclass(init=False, slots=True, unsafe_hash=True)
class Send:
    """Run `node` in the next superstep on `arg` instead of the state."""

    node: str
    arg: Any
    timeout: TimeoutPolicy | None

    def __init__(self, node: str, arg: Any, *, timeout: TimeoutOption = None) -> None:
        self.node = node
        self.arg = arg
        self.timeout = None if timeout is None else as_timeout(timeout)


@dataclass(frozen=True, kw_only=True)
class Command(Generic[N]):
    """Update the state and route in one value; as an input, answer an interrupt."""

    PARENT: ClassVar[str] = "__parent__"

    graph: str | None = None
    update: Any = None
    resume: Any = None
    goto: str | Send | Sequence[str | Send] = ()


@dataclass(frozen=True, slots=True)
class Interrupt:
    """A question from `interrupt()`. `Command(resume={id: answer})` answers it."""

    value: Any
    id: str = ""

"""Where an invocation stands: its number, its label, and who called it."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from ..model.graph import Nest, Spawn, Step, UseTools
from ..model.history import MICROS_PER_SECOND, Claims, Role
from ..sim import EPOCH


@dataclass(frozen=True, slots=True, kw_only=True)
class Frame:
    id: int
    role: Role
    label: str
    node: str
    scope: str
    step: int
    steps: tuple[Step, ...]
    sync: bool
    runtime: Any
    caller: Caller | None = None
    key: str | None = None
    delay_ms: int = 0

    @property
    def token(self) -> str:
        return f"{self.label}#{self.id}"

    @property
    def step_path(self) -> str:
        return f"{self.caller.frame.step_path}.{self.step}" if self.caller else str(self.step)


@dataclass(frozen=True, slots=True)
class Caller:
    """A body's step that calls a subgraph, tasks or tools."""

    frame: Frame
    slot: int

    @property
    def scope(self) -> str:
        return f"{self.frame.scope}/{self.frame.step}.{self.slot}:{self.frame.label}"

    def label(self, role: Role, index: int) -> str:
        """Labels count only children of the same kind, so dropping other steps keeps them."""
        earlier = self.frame.steps[: self.slot]
        tasks = sum(len(step.tasks) for step in earlier if isinstance(step, Spawn))
        tools = sum(len(step.tools) for step in earlier if isinstance(step, UseTools))
        return f"{self.frame.label}:{role}{(tasks if role == 'task' else tools) + index + 1}"

    @property
    def prefix(self) -> str:
        earlier = sum(isinstance(step, Nest) for step in self.frame.steps[: self.slot])
        return f"{self.frame.label}:{earlier + 1}|" if earlier else f"{self.frame.label}|"


def node_label(caller: Caller | None, node: str, key: str | None) -> str:
    return (caller.prefix if caller else "") + (f"{node}:({key})" if key else node)


def claims_of(runtime: Any) -> Claims:
    info, context = runtime.execution_info, runtime.context
    if info is None:
        return Claims()
    first = info.node_first_attempt_time
    return Claims(
        attempt=info.node_attempt,
        first_attempt_at=None if first is None else round((first - EPOCH) * MICROS_PER_SECOND),
        task_id=info.task_id,
        checkpoint_id=info.checkpoint_id,
        checkpoint_ns=info.checkpoint_ns,
        thread_id=info.thread_id,
        run_id=info.run_id,
        context=context.get("secret") if context else None,
        has_control=getattr(runtime, "control", None) is not None,
    )

"""Where an invocation stands: its number, its label, and who called it."""

from __future__ import annotations

import zlib
from dataclasses import dataclass
from typing import Any

from ..model.graph import Ask, Nest, Spawn, Step, children_of
from ..model.history import MICROS_PER_SECOND, Claims, Role
from ..sim import EPOCH

_STAGGER_MS = 50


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
    """A function's step that calls a subgraph, tasks or tools."""

    frame: Frame
    slot: int

    @property
    def scope(self) -> str:
        return f"{self.frame.scope}/{self.frame.step}.{self.slot}:{self.frame.label}"

    @property
    def labels(self) -> list[str]:
        return child_labels(self.frame.label, self.frame.steps, self.slot)


def child_labels(label: str, steps: tuple[Step, ...], slot: int) -> list[str]:
    """Those of that step's tasks or tools, or the prefix of those in its subgraph.

    They count only children of the same kind, so dropping other steps keeps them.
    """
    step = steps[slot]
    earlier = [other for other in steps[:slot] if other.do == step.do]
    if isinstance(step, Nest):
        return [f"{label}:{len(earlier) + 1}|" if earlier else f"{label}|"]
    role = "task" if isinstance(step, Spawn) else "tool"
    first = 1 + sum(len(children_of(other)) for other in earlier)
    return [f"{label}:{role}{first + n}" for n in range(len(children_of(step)))]


def interrupt_label(label: str, steps: tuple[Step, ...], slot: int) -> str:
    return f"{label}?{sum(isinstance(step, Ask) for step in steps[: slot + 1])}"


def stagger_ms(stagger: int, label: str) -> int:
    return stagger and zlib.crc32(f"{stagger}{label}".encode()) % _STAGGER_MS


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

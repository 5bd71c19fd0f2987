"""What differs between Python engines that share the StateGraph API."""

from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from typing import Any

from ..model.capabilities import CAPABILITIES, Capability
from ..model.history import Values


@dataclass(frozen=True, eq=False, kw_only=True)
class EngineApi:
    name: str
    version: str
    lib: Any
    """A namespace with the engine's public names: StateGraph, Command, interrupt and so on."""
    logger: str
    write_state: Callable[[Any, Values], None]
    """Given a runtime: write to the state in the middle of an attempt."""
    report_event: Callable[[Any, str], None]
    """Given a runtime: emit a callback event."""
    can_silence_retries: bool
    isolation: Callable[[], AbstractContextManager[object]] = nullcontext
    """Entered around each scenario."""
    capabilities: frozenset[Capability] = frozenset(CAPABILITIES)
    """A scenario that needs any other is refused, so `lib` need not have the names for it."""
    imports: Mapping[str, str] = field(default_factory=dict)
    """By name, the module from which an exported script takes it. Empty for LangGraph itself."""

    def model_message(self, tool_calls: list[Values]) -> Any:
        return self.lib.AIMessage("", tool_calls=tool_calls, id="id-model")

    def tool_message(self, content: str, call_id: str) -> Any:
        return self.lib.ToolMessage(content, tool_call_id=call_id)

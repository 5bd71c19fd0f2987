"""`ToolNode`: runs the tool calls of the last AI message."""

from __future__ import annotations

import asyncio
import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple, get_args, get_type_hints

from .annotations import signature_of
from .blocking import run_blocking
from .bodies import is_async_callable
from .calling import call_in_executor
from .commands import Command
from .constants import END
from .errors import GraphBubbleUp
from .langchain_tools import invoke_tool
from .messages import to_message
from .runtime import config_of, runtime_of
from .scope import STRAND, Scope, current_scope

ToolCall = Mapping[str, Any]


@dataclass(frozen=True)
class InjectedState:
    """`Annotated[T, InjectedState]` gives a tool the state, or with a field name one key of it."""

    field: str | None = None


class InjectedToolCallId:
    """`Annotated[str, InjectedToolCallId]` gives a tool the id of its call."""


class ToolRuntime(NamedTuple):
    """What a tool's `runtime` parameter receives."""

    state: Any
    tool_call_id: str
    config: Mapping[str, Any]
    context: Any
    store: Any
    stream_writer: Callable[[Any], None]


class ToolNode:
    """A node that answers tool calls, side by side. Tools are functions or LangChain tools."""

    def __init__(
        self,
        tools: Sequence[Any],
        *,
        name: str = "tools",
        handle_tool_errors: Any = True,
        messages_key: str = "messages",
    ) -> None:
        self.name = name
        self.tools_by_name = {getattr(tool, "name", None) or tool.__name__: tool for tool in tools}
        self.handle_tool_errors = handle_tool_errors
        self.messages_key = messages_key

    async def __call__(self, state: Any) -> Any:
        scope = current_scope("A ToolNode")
        calls = self._calls_in(state)
        strands = [f"tool{scope.position_of('tool', scope.counts)}" for _ in calls]
        # A pause or failure in one call waits for the others, so that none is left running.
        answers = await asyncio.gather(
            *(
                self._answer(c, state, scope, strand)
                for c, strand in zip(calls, strands, strict=True)
            ),
            return_exceptions=True,
        )
        errors = [answer for answer in answers if isinstance(answer, BaseException)]
        if errors:
            raise min(
                errors, key=lambda e: (isinstance(e, Exception), isinstance(e, GraphBubbleUp))
            )
        if not any(isinstance(answer, Command) for answer in answers):
            return self._update(answers, state)
        return [a if isinstance(a, Command) else self._update([a], state) for a in answers]

    async def ainvoke(self, state: Any, config: object = None) -> Any:
        """Answer the calls from inside a node, whose own config applies."""
        return await self(state)

    def invoke(self, state: Any, config: object = None) -> Any:
        return run_blocking(self(state))

    def _update(self, messages: list[Any], state: Any) -> Any:
        """A bare list of messages is answered with one."""
        is_bare = isinstance(state, list) and not _is_list_of_calls(state)
        return messages if is_bare else {self.messages_key: messages}

    def _calls_in(self, state: Any) -> Sequence[ToolCall]:
        if _is_list_of_calls(state):
            return list(state)
        for message in map(to_message, reversed(_messages_in(state, self.messages_key))):
            if message.type == "ai":
                return list(message.tool_calls)
        raise ValueError(
            f"The ToolNode {self.name!r} found no AI message under {self.messages_key!r}. "
            "Route to it only after a model's turn, or set messages_key."
        )

    async def _answer(self, call: ToolCall, state: Any, scope: Scope, strand: str) -> Any:
        STRAND.set((scope, strand))
        tool = self.tools_by_name.get(call["name"])
        if tool is None:
            text = f"Error: there is no tool {call['name']!r}. Use {list(self.tools_by_name)}."
            return tool_message(call, text, "error")
        scope.progress("callback")
        try:
            result = await call_tool(tool, call, state, scope)
        except GraphBubbleUp:
            raise
        except Exception as error:
            text_or_none = error_text(self.handle_tool_errors, error)
            if text_or_none is None:
                raise
            return tool_message(call, text_or_none, "error")
        finally:
            scope.progress("callback")
        if isinstance(result, Command):
            return paired_command(result, call, self.messages_key)
        return result if getattr(result, "type", None) == "tool" else tool_message(call, result)


def _is_list_of_calls(state: Any) -> bool:
    last = state[-1] if isinstance(state, list) and state else None
    return isinstance(last, dict) and "args" in last


async def call_tool(tool: Any, call: ToolCall, state: Any, scope: Scope) -> Any:
    if hasattr(tool, "ainvoke"):
        function = getattr(tool, "coroutine", None) or getattr(tool, "func", None)
        args = {**call["args"], **(_injected(function, call, state, scope) if function else {})}
        return await invoke_tool(
            tool, {**call, "args": args, "type": "tool_call"}, config_of(scope)
        )
    bound = partial(tool, **{**call["args"], **_injected(tool, call, state, scope)})
    return await (bound() if is_async_callable(tool) else call_in_executor(bound, scope))


def _hints_of(function: Any) -> dict[str, Any]:
    try:
        return get_type_hints(function, include_extras=True)
    except (NameError, TypeError):
        return {}


def _injected(function: Any, call: ToolCall, state: Any, scope: Scope) -> dict[str, Any]:
    """Markers are known by name, so that LangChain's and LangGraph's own work too."""
    hints = _hints_of(function)
    found: dict[str, Any] = {}
    for name, parameter in signature_of(function).parameters.items():
        hint = hints.get(name, parameter.annotation)
        if "ToolRuntime" in str(hint) or (name == "runtime" and hint is parameter.empty):
            runtime = runtime_of(scope)
            services = runtime.context, runtime.store, runtime.stream_writer
            found[name] = ToolRuntime(state, call["id"], config_of(scope), *services)
        for mark in get_args(hint)[1:]:
            kind = (mark if isinstance(mark, type) else type(mark)).__name__
            if kind == "InjectedToolCallId":
                found[name] = call["id"]
            elif kind == "InjectedState":
                key = getattr(mark, "field", None)
                found[name] = state if key is None else _key_of(state, key)
    return found


def error_text(handling: Any, error: Exception) -> str | None:
    """What to tell the model about a tool's error, or None to let it fail the node."""
    if isinstance(handling, str):
        return handling
    if isinstance(handling, type | tuple):
        handling = isinstance(error, handling)
    if callable(handling):
        return str(handling(error)) if isinstance(error, _errors_taken_by(handling)) else None
    return f"Error: {error!r}" if handling else None


def _errors_taken_by(handler: Callable[..., Any]) -> tuple[type, ...]:
    """The classes in the annotation of its first parameter, or else every error."""
    first = next((hint for name, hint in _hints_of(handler).items() if name != "return"), None)
    named = [cls for cls in get_args(first) or (first,) if isinstance(cls, type)]
    return tuple(cls for cls in named if issubclass(cls, BaseException)) or (Exception,)


def tool_message(call: ToolCall, result: Any, status: str = "success") -> Any:
    content = (
        result if isinstance(result, str) else json.dumps(result, ensure_ascii=False, default=str)
    )
    fields = {"name": call["name"], "tool_call_id": call["id"], "status": status}
    return to_message({"role": "tool", "content": content, **fields})


def paired_command(command: Command[Any], call: ToolCall, key: str) -> Command[Any]:
    """A tool's Command that touches the messages must answer its own call among them."""
    if not isinstance(command.update, Mapping) or key not in command.update:
        return command
    given = command.update[key]
    messages = [to_message(item) for item in (given if isinstance(given, list) else [given])]
    replies = [each for each in messages if getattr(each, "tool_call_id", None) == call["id"]]
    for reply in replies:
        reply.name = call["name"]
    if not replies:
        raise ValueError(
            f"The tool {call['name']!r} returned a Command that updates {key!r} but leaves its "
            f"call unanswered. Include a ToolMessage with tool_call_id={call['id']!r}."
        )
    return replace(command, update={**command.update, key: messages})


def tools_condition(state: Any, messages_key: str = "messages") -> str:
    """A router: to "tools" if the last message has tool calls, else to END."""
    messages = _messages_in(state, messages_key)
    return "tools" if messages and getattr(to_message(messages[-1]), "tool_calls", None) else END


def _key_of(state: Any, key: str) -> Any:
    return state.get(key) if isinstance(state, Mapping) else getattr(state, key, None)


def _messages_in(state: Any, key: str) -> list[Any]:
    return state if isinstance(state, list) else list(_key_of(state, key) or ())

"""LangChain's tools. They are watched through their base class, so it matters not who holds one."""

import asyncio
import inspect
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from types import ModuleType
from typing import Any

from ....annotations import signature_of
from ....redaction import SECRETS
from ....usercode.graphs import is_a, is_compiled, unwrapped
from ... import skipped
from ...endpoints import without_keys
from ...log import ToolCall
from ...patching import Patch, around
from ...values import plain
from ...wire.messages import document_in
from ..exchanges import ExchangeRecorder, running_tool


@dataclass(slots=True)
class Made:
    """A call that is under way."""

    seconds: float = 0
    """For it to take."""
    result: Any = None
    has_failed: bool = False
    """Although it returned, as a tool does that handles its own errors."""


@dataclass(frozen=True, slots=True)
class Run:
    tool: Any
    input: Any
    id: str

    @property
    def function(self) -> Any:
        """The author's own code. A subclass has it in the methods that it must override."""
        is_async = type(self.tool)._arun is not _base()._arun
        return next(functions_of(self.tool), self.tool._arun if is_async else self.tool._run)

    @property
    def given(self) -> tuple[Any, ...]:
        return (self.tool, *self._offered().values())

    def arguments(self) -> Any:
        """What a model would give. Of what is injected, only an idempotency key counts."""
        given = self.input if isinstance(self.input, dict) else {}
        parameters = signature_of(self.function).parameters.values()
        ids = {it.name: self.id for it in parameters if "InjectedToolCallId" in str(it.annotation)}
        texts = {name: it for name, it in (given | ids).items() if isinstance(it, str)}
        keys = texts.keys() - without_keys(texts)
        return plain(self._offered() | {name: it for name, it in texts.items() if name in keys})

    def _offered(self) -> dict[str, Any]:
        if not isinstance(self.input, dict):
            return {"input": self.input}
        names = {*self.tool.args, "__arg1"}  # The latter is how a model gives a `Tool` its text.
        return {name: it for name, it in self.input.items() if name in names}


def patches(
    recorder: ExchangeRecorder, calling: Callable[[Run], AbstractContextManager[Made]]
) -> Iterator[Patch]:
    @contextmanager
    def running(tool: Any, tool_input: Any, options: Any) -> Iterator[Made]:
        run = Run(tool, tool_input, options.get("tool_call_id") or "")
        node = recorder.attempts.running()
        token = running_tool.set((node.attempt, ToolCall(tool.name, run.id)) if node else None)
        log, app = recorder.attempts.log, recorder.attempts.app
        skipped.note_sends(log, f"the tool {tool.name}", run.function, app.code.holds)
        try:
            with calling(run) as made:
                yield made
        except Exception as error:
            log.tool_ends.append(
                (tool.name, "" if is_a(error, "GraphBubbleUp") else SECRETS.error(error))
            )
            raise
        else:
            is_handled = is_a(made.result, "ToolMessage") and made.result.status == "error"
            log.tool_ends.append((tool.name, "an error" * (made.has_failed or is_handled)))
        finally:
            with suppress(ValueError):  # An abandoned coroutine is closed in another context.
                running_tool.reset(token)

    def run(real: Any, tool: Any, tool_input: Any, *args: Any, **options: Any) -> Any:
        with running(tool, tool_input, options) as made:
            if made.seconds:
                time.sleep(made.seconds)
            return _noted(real(tool, tool_input, *args, **options), made)

    async def arun(real: Any, tool: Any, tool_input: Any, *args: Any, **options: Any) -> Any:
        with running(tool, tool_input, options) as made:
            if made.seconds:
                await asyncio.sleep(made.seconds)
            return _noted(await real(tool, tool_input, *args, **options), made)

    if base := _base():
        yield base, "run", around(run)
        yield base, "arun", around(arun)


def _noted(output: Any, made: Made) -> Any:
    """A message holds the tool's own result as text."""
    made.result = output
    if made.seconds and getattr(output, "type", None) == "tool":
        content, made.has_failed = output.content, output.status == "error"
        is_text = isinstance(content, str)
        made.result = document_in(content.encode(errors="replace")) if is_text else content
    return output


def given_as(thing: Any) -> list[Any]:
    """A tool, a class of tools, or a list of tools. Nothing for anything else."""
    things = list(thing) if type(thing) in (list, tuple) else [thing]
    kinds = (it if isinstance(it, type) else type(it) for it in things)
    return things if all(issubclass(kind, _base() or ()) for kind in kinds) else []


def called(name: str, module: Any) -> list[Any]:
    """The tools of this name in the module's variables, lists and agents."""
    values = list(vars(module).values()) if isinstance(module, ModuleType) else []
    return [tool for value in values for tool in _held_by(value) if tool.name == name]


def _held_by(value: Any) -> Iterator[Any]:
    if type(value) in (list, tuple, dict):
        parts = value.values() if isinstance(value, dict) else value
        yield from (it for it in parts if issubclass(type(it), _base() or ()))
    elif issubclass(type(value), _base() or ()):
        yield value
    elif is_compiled(graph := unwrapped(value)):
        for node in getattr(graph, "nodes", {}).values():
            bound = getattr(node, "bound", None)
            yield from _held_by(getattr(bound, "tools_by_name", bound))


def is_one_of(tool: Any, named: Any) -> bool:
    """Libraries copy a tool in order to change its description."""
    if isinstance(named, type):
        return isinstance(tool, named)
    is_alike = type(tool) is type(named) and tool.name == named.name
    return is_alike and list(functions_of(tool)) == list(functions_of(named))


def holders_in(tool: Any) -> list[tuple[str, Any]]:
    held = {} if isinstance(tool, type) else vars(tool)
    return [(name, held[name]) for name in ("func", "coroutine") if callable(held.get(name))]


def functions_of(tool: Any) -> Iterator[Any]:
    return (inspect.unwrap(function) for _, function in holders_in(tool))


def _base() -> Any:
    """None unless the application has imported it."""
    return getattr(sys.modules.get("langchain_core.tools.base"), "BaseTool", None)

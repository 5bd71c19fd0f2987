"""Calls a LangChain tool, which would turn the engine's own Commands and messages into text."""

from __future__ import annotations

import copy
import sys
from collections.abc import Mapping
from functools import cache, wraps
from typing import Any

from .commands import Command
from .messages import ToolMessage


async def invoke_tool(tool: Any, call: Mapping[str, Any], config: Mapping[str, Any]) -> Any:
    tools = sys.modules.get("langchain_core.tools.base")
    if tools is None or not isinstance(tool, tools.BaseTool):
        return await tool.ainvoke(call, config)
    result = await _boxing(tool).ainvoke(call, config)
    return result.held if isinstance(result, _box_class()) else result


def _boxing(tool: Any) -> Any:
    """A copy of the tool. `_run` and `_arun` are the two methods that every tool implements."""

    @wraps(tool._run)
    def run(*args: Any, **kwargs: Any) -> Any:
        return _boxed(tool._run(*args, **kwargs))

    @wraps(tool._arun)
    async def arun(*args: Any, **kwargs: Any) -> Any:
        return _boxed(await tool._arun(*args, **kwargs))

    twin = copy.copy(tool)
    vars(twin).update(_run=run, _arun=arun)
    return twin


def _boxed(result: Any) -> Any:
    return _box_class()(result) if isinstance(result, Command | ToolMessage) else result


@cache
def _box_class() -> Any:
    """LangChain passes on, untouched, what has this mixin."""
    from langchain_core.messages.tool import ToolOutputMixin

    class Box(ToolOutputMixin):
        def __init__(self, held: Any) -> None:
            self.held = held

    return Box

"""Runs LangChain middleware that has only its sync hook, as `invoke` would.

Trials call `ainvoke`, under which the base class's async hook raises.
"""

import sys
from contextlib import ExitStack
from typing import Any

from ...system import replace


def run_too(undo: ExitStack) -> None:
    """An agent holds its hooks from the time it is built, so their code is what gets replaced."""
    if types := sys.modules.get("langchain.agents.middleware.types"):
        for name in ("awrap_model_call", "awrap_tool_call"):
            code = _by_sync_hook.__code__.replace(co_name=name)
            replace(undo, [(getattr(types.AgentMiddleware, name), "__code__", code)])


async def _by_sync_hook(self: Any, request: Any, handler: Any) -> Any:
    # It runs with LangChain's globals, and learns which hook it is from its name.
    import asyncio
    import sys

    hook = getattr(self, sys._getframe().f_code.co_name.removeprefix("a"))
    loop: Any = asyncio.get_running_loop()

    def wait_for_handler(request: Any) -> Any:
        task = loop.create_task(handler(request))
        loop.turn_until(task.done)
        return task.result()

    return await asyncio.to_thread(hook, request, wait_for_handler)

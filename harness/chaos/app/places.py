"""Pointing at the user's own source lines."""

import asyncio
import inspect
import os
import re
import sys
from contextlib import suppress
from functools import cache
from itertools import takewhile
from traceback import walk_stack, walk_tb
from types import CodeType, FrameType, ModuleType
from typing import Any

from ...usercode.hints import code_of
from ...usercode.places import Place, is_library

# Beyond these frames, the stack belongs to whoever turns the loop.
_TASK_ROOTS = ("Handle._run", "Simulation.call")
_MUTATION = re.compile(
    r"\.(add|append|clear|discard|extend|insert|pop|popitem|remove|reverse|setdefault|sort|update)"
    r"\(|[-+|]= |(\]|\.\w+) = |\bdel "
)
# Each sweep asks about every loaded module.
_real_path = cache(os.path.realpath)


class UsersCode:
    """Tells the application's files from those of libraries, even if it is installed with them."""

    def __init__(self, module: ModuleType | None) -> None:
        self._home = None
        if module and module.__file__:
            file = os.path.realpath(module.__file__)
            self._home = os.path.join(os.path.dirname(file) if module.__package__ else file, "")

    def holds(self, filename: str | None) -> bool:
        if not filename or not filename.endswith(".py"):
            return False
        path = _real_path(filename if os.path.isabs(filename) else os.path.abspath(filename))
        is_at_home = self._home is not None and f"{path}{os.sep}".startswith(self._home)
        return is_at_home or not is_library(path)

    def definition(self, function: Any) -> str:
        code = code_of(function)
        if code is None or not self.holds(code.co_filename):
            return ""
        return str(Place(code.co_filename, code.co_firstlineno))

    def caller(self, node: Any) -> str:
        """The line that is running in the node's function, or else in a tool or the like."""
        code, frames = code_of(node), self._frames()
        own = [frame for frame in frames if frame.f_code is code]
        # Further out, beyond a library's frames, there may be the user's middleware.
        called = [frame for frame in frames if frame.f_back not in frames]
        if found := own or called:
            return str(Place(found[0].f_code.co_filename, found[0].f_lineno))
        # LangChain sends a model's request from a task of its own, while the node awaits it.
        if code and self.holds(code.co_filename) and len(lines := _awaiting_in(code)) == 1:
            return str(Place(code.co_filename, *lines))
        return self.definition(node)

    def origin(self, error: BaseException) -> str:
        """The user's innermost line that it passed."""
        steps = ((frame.f_code.co_filename, line) for frame, line in walk_tb(error.__traceback__))
        own = [step for step in steps if self.holds(step[0])]
        return str(Place(*own[-1])) if own else ""

    def trail(self) -> frozenset[tuple[str, int]]:
        """All the user's lines that are running in this task. They tell two statements apart."""
        return frozenset((frame.f_code.co_filename, frame.f_lineno) for frame in self._frames())

    def _frames(self) -> list[FrameType]:
        stack = (frame for frame, _ in walk_stack(sys._getframe()))
        in_task = takewhile(lambda frame: frame.f_code.co_qualname not in _TASK_ROOTS, stack)
        return [frame for frame in in_task if self.holds(frame.f_code.co_filename)]

    def mutation(self, function: Any, name: str) -> str:
        """A guess at the line that changes `name` in place."""
        code = code_of(function)
        if code is None or not self.holds(code.co_filename):
            return ""
        try:
            lines, first = inspect.getsourcelines(code)
        except OSError:
            return self.definition(function)
        suspects = [n for n, line in enumerate(lines) if _MUTATION.search(line)] or [0]
        likeliest = next((n for n in suspects if name in lines[n]), suspects[0])
        return str(Place(code.co_filename, first + likeliest))


def _awaiting_in(code: CodeType) -> set[int]:
    """The lines at which the coroutines of this code are waiting."""
    lines = set()
    with suppress(RuntimeError):  # A thread has no tasks.
        for task in asyncio.all_tasks():
            waiter: Any = task.get_coro()
            while frame := getattr(waiter, "cr_frame", None):
                lines |= {frame.f_lineno} if frame.f_code is code else set()
                waiter = waiter.cr_await
    return lines

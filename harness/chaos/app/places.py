"""Pointing at the user's own source lines."""

import inspect
import os
import re
import sys
import sysconfig
from collections.abc import Iterator
from functools import cache, partial
from pathlib import Path
from types import CodeType, FrameType
from typing import Any

_HARNESS = Path(__file__).resolve().parents[2]
_NOT_USERS = (_HARNESS, _HARNESS.with_name("engine"), Path(sysconfig.get_path("stdlib")).resolve())
# Beyond these frames, the stack belongs to whoever turns the loop.
_TASK_ROOTS = ("Handle._run", "Simulation.call")
_MUTATION = re.compile(
    r"\.(add|append|clear|discard|extend|insert|pop|popitem|remove|reverse|setdefault|sort|update)"
    r"\(|[-+|]= |(\]|\.\w+) = |\bdel "
)


class UsersCode:
    """Tells the application's files from those of libraries, even if it is installed with them."""

    def __init__(self, home: Path | None) -> None:
        self._home = None if home is None else os.path.join(home, "")
        self._verdicts: dict[str, bool] = {}

    def holds(self, filename: str | None) -> bool:
        if not filename or not filename.endswith(".py"):
            return False
        if filename not in self._verdicts:
            path, is_library = _located(os.path.join(os.getcwd(), filename))
            is_at_home = self._home is not None and f"{path}{os.sep}".startswith(self._home)
            self._verdicts[filename] = is_at_home or not is_library
        return self._verdicts[filename]

    def definition(self, function: Any) -> str:
        code = code_of(function)
        if code is None or not self.holds(code.co_filename):
            return ""
        return _shown(code.co_filename, code.co_firstlineno)

    def caller(self, node: Any) -> str:
        """The line that is running in the node's function, or else the user's outermost line."""
        code, found = code_of(node), ""
        for frame in self._frames():
            found = _shown(frame.f_code.co_filename, frame.f_lineno)
            if frame.f_code is code:
                break
        return found or self.definition(node)

    def trail(self) -> frozenset[tuple[str, int]]:
        """All the user's lines that are running in this task. They tell two statements apart."""
        return frozenset((frame.f_code.co_filename, frame.f_lineno) for frame in self._frames())

    def _frames(self) -> Iterator[FrameType]:
        frame: FrameType | None = sys._getframe()
        while frame and frame.f_code.co_qualname not in _TASK_ROOTS:
            if self.holds(frame.f_code.co_filename):
                yield frame
            frame = frame.f_back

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
        return _shown(code.co_filename, first + likeliest)


@cache
def _located(filename: str) -> tuple[str, bool]:
    """Its real path, and whether it is a library's. Each sweep asks about every loaded module."""
    path = os.path.realpath(filename)
    return path, _is_among_libraries(Path(os.path.dirname(path)))


@cache
def _is_among_libraries(folder: Path) -> bool:
    if folder in _NOT_USERS or _holds_libraries(folder):
        return True
    return folder != folder.parent and _is_among_libraries(folder.parent)


def _holds_libraries(folder: Path) -> bool:
    if folder.name in ("site-packages", "dist-packages"):
        return True
    # As `pip install --target` leaves it. The current folder is the user's, whatever it holds.
    is_searched = folder != Path.cwd() and any(folder == Path(p).resolve() for p in sys.path)
    return is_searched and any(folder.glob("*.dist-info"))


def code_of(function: Any) -> CodeType | None:
    function = inspect.unwrap(function)
    if isinstance(function, partial):
        return code_of(function.func)
    code: CodeType | None = getattr(function, "__code__", None)
    return code or getattr(getattr(type(function), "__call__", None), "__code__", None)  # noqa: B004


def _shown(filename: str, line: int) -> str:
    here = os.getcwd() + os.sep
    return f"{filename.removeprefix(here)}:{line}"

"""The user's statements, known by their text, so that one is the same when lines move."""

import ast
import linecache
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from types import FrameType
from typing import Any, NamedTuple

from ...usercode.hints import code_of, innermost
from ...usercode.places import is_library

_OURS = ("stepstorm.harness.", "stepstorm.engine.")
_CALLERS = (f"{__package__}.caller", f"{__package__}.fork")
_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
_BLOCKS = ("body", "orelse", "finalbody", "handlers", "cases")
_ADDING = ("append", "extend", "update", "add", "setdefault")
# What formatters and Python's versions spell in several ways.
_LAYOUT = re.compile(r"""[\s'"()\\]""")


class Statement(NamedTuple):
    """Of a compound statement, only the head."""

    path: str
    line: int
    text: str
    inputs: frozenset[str] = frozenset()
    """The names that it reads, other than that of a container which it only adds to."""


class Cause(NamedTuple):
    """What tells two bugs apart when they break one law in one reducer."""

    kind: str
    statement: Statement | None = None


class OwnCode:
    """What is no library's. The reducer's file counts even if its package is installed."""

    def __init__(self, function: Any) -> None:
        package = str(getattr(innermost(function), "__module__", "")).partition(".")[0]
        is_foreign = package in (*sys.stdlib_module_names, "langgraph", "langchain_core")
        self._home = None if is_foreign else getattr(code_of(function), "co_filename", None)

    def runs_in(self, frame: FrameType) -> bool:
        path = frame.f_code.co_filename
        if path != self._home and (is_library(path) or path.startswith("<")):
            return False
        return not str(frame.f_globals.get("__name__")).startswith(_OURS)

    def statement(self, frame: FrameType | None) -> Statement | None:
        """The innermost one that is running."""
        return next((running(it) for it in frames_of_call(frame) if self.runs_in(it)), None)

    def stepper(self, on_step: Callable[[Statement | None, Statement | None], None]) -> Any:
        """A tracer that tells which statement has just run, and which is next."""
        last: Statement | None = None

        def step(frame: FrameType, event: str, _: Any) -> Any:
            nonlocal last
            if not self.runs_in(frame):
                return None
            now = self.statement(frame.f_back) if event == "return" else running(frame)
            if event in ("line", "return") and now != last:
                on_step(last, now)
                last = now
            return step

        return step


def frames_of_call(frame: FrameType | None) -> Iterator[FrameType]:
    """From this one outwards, as far as the harness's call."""
    while frame and frame.f_globals.get("__name__") not in _CALLERS:
        yield frame
        frame = frame.f_back


def is_importing(frame: FrameType | None) -> bool:
    """What an import does is done once, and is no part of applying an update."""
    return any(
        it.f_code.co_filename.startswith("<frozen importlib") for it in frames_of_call(frame)
    )


def running(frame: FrameType) -> Statement:
    return statement_at(frame.f_code.co_filename, frame.f_lineno or frame.f_code.co_firstlineno)


@cache
def statement_at(path: str, line: int) -> Statement:
    around = _around(path, line)
    return _statement(path, around[-1]) if around else Statement(path, line, "")


def loop_of(frame: FrameType) -> Statement:
    """The outermost that is running in this frame, since the line within it is a matter of luck."""
    path, around = frame.f_code.co_filename, _around(frame.f_code.co_filename, running(frame).line)
    inside = max((n for n, it in enumerate(around) if isinstance(it, _FUNCTIONS)), default=0)
    for kind in (ast.While, ast.For):
        if loop := next((it for it in around[inside:] if isinstance(it, kind)), None):
            return _statement(path, loop)
    return statement_at(path, around[-1].lineno if around else frame.f_code.co_firstlineno)


@cache
def _statements(path: str) -> list[ast.stmt]:
    with suppress(SyntaxError, ValueError):  # The file may have changed since it was imported.
        tree = ast.parse("".join(linecache.getlines(path)))
        return [node for node in ast.walk(tree) if isinstance(node, ast.stmt)]
    return []


def _around(path: str, line: int) -> list[ast.stmt]:
    """The outermost comes first."""
    return [it for it in _statements(path) if it.lineno <= line <= (it.end_lineno or it.lineno)]


def _statement(path: str, node: ast.stmt) -> Statement:
    head = [
        part
        for name, value in ast.iter_fields(node)
        for part in (value if isinstance(value, list) else [value])
        if name not in _BLOCKS and isinstance(part, ast.AST)
    ]
    words = [type(node).__name__, *(ast.unparse(part) or type(part).__name__ for part in head)]
    nodes = [inner for part in head for inner in ast.walk(part)]
    filled = set(map(_filled, nodes))
    names = [it for it in nodes if isinstance(it, ast.Name) and it not in filled]
    inputs = frozenset(it.id for it in names if isinstance(it.ctx, ast.Load))
    return Statement(path, node.lineno, _LAYOUT.sub("", ",".join(words)), inputs)


def _filled(node: ast.AST) -> ast.AST | None:
    """`out` in `out[key] = ...` and in `out.append(...)`."""
    if not isinstance(node, ast.Subscript | ast.Attribute):
        return None
    if not isinstance(node.ctx, ast.Store) and getattr(node, "attr", None) not in _ADDING:
        return None
    while isinstance(node, ast.Subscript | ast.Attribute):
        node = node.value
    return node

"""Finds, on the stack and in the source, the code that waits for an answer."""

import ast
import asyncio
import inspect
import linecache
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from enum import Enum
from functools import cache
from itertools import islice, takewhile
from traceback import walk_stack
from types import CodeType, FrameType
from typing import Any

from ..wire.messages import Request, Site

Function = ast.FunctionDef | ast.AsyncFunctionDef
TOOL_METHODS = ("_run", "_arun")
"""Where a LangChain tool does its work."""

UNKNOWN = object()

_MAX_FIELDS = 50
_MAX_LENGTH = 200
_TASK_ROOTS = ("Handle._run", "Simulation.call", "_call_with_frames_removed")
_CLIENTS = {"aiohttp", "anyio", "httpcore", "httpcore2", "httpx", "httpx2", "requests", "urllib3"}
_PASSING_ON = sys.stdlib_module_names | _CLIENTS | {"stepstorm", "tenacity", "wrapt"}
# These pass on what a tool or a node returns, and the SDKs of models need no help.
_NOT_READING = {"anthropic", "langchain_core", "langgraph", "openai"}
_COMPREHENSIONS = ("<listcomp>", "<dictcomp>", "<setcomp>", "<genexpr>")


def with_readers(is_users: Callable[[str], bool]) -> Callable[[Request], Request]:
    """Call it while the caller is on the stack. What it returns adds that code to a request."""
    frames = list(_reading(is_users))
    sites = tuple(
        Site(_module(it), it.f_code.co_filename, _span(it.f_code, it.f_lasti), is_own)
        for it, is_own in frames
    )
    own = (it for it, is_own in reversed(frames) if is_own)
    variables = {name: value for frame in own for name, value in _scalars(frame.f_locals)}
    return lambda request: replace(request, sites=sites, variables=variables)


def _reading(is_users: Callable[[str], bool]) -> Iterator[tuple[FrameType, bool]]:
    """The user's frames, and those of an SDK between them and the HTTP client."""
    takes_libraries, inner = True, ""
    for frame in _callers(is_users):
        code, package = frame.f_code, _module(frame).partition(".")[0]
        is_own = is_users(code.co_filename)
        takes_libraries = takes_libraries and not is_own and package not in _NOT_READING
        is_reading = is_own or (takes_libraries and package not in _PASSING_ON)
        if is_reading and inner not in _COMPREHENSIONS:
            yield frame, is_own
        inner = code.co_name


def _callers(is_users: Callable[[str], bool]) -> Iterator[FrameType]:
    stack = (frame for frame, _ in walk_stack(sys._getframe()))
    yield from takewhile(lambda frame: frame.f_code.co_qualname not in _TASK_ROOTS, stack)
    # `gather` and `wait_for` run a request as a task, while the code that reads it is suspended.
    with suppress(RuntimeError):
        own = asyncio.current_task()
        for task in asyncio.all_tasks():
            frames: list[FrameType] = []
            waiter: Any = task.get_coro()
            while frame := getattr(waiter, "cr_frame", None):
                frames.insert(0, frame)
                waiter = getattr(waiter, "cr_await", None)
            gathered = getattr(getattr(task, "_fut_waiter", None), "_children", ())
            timed = [it.f_locals.get("fut") for it in frames[:1] if it.f_code.co_name == "wait_for"]
            outer = frames[len(timed) :]
            if own in (*gathered, *timed) and outer and is_users(outer[0].f_code.co_filename):
                yield from outer


def _scalars(variables: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    """By the source that would name each."""
    for name, value in list(variables.items()):
        fields = list(islice(value.items(), _MAX_FIELDS)) if type(value) is dict else []
        for source, it in [(name, value), *((f"{name}[{key!r}]", it) for key, it in fields)]:
            if type(it) in (int, float) or (type(it) is str and len(it) < _MAX_LENGTH):
                yield source, it


def _module(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__"))


def _span(code: CodeType, offset: int) -> tuple[int, ...]:
    return tuple(it or 0 for it in next(islice(code.co_positions(), offset // 2, None)))


@cache
def tree_of(file: str) -> ast.Module:
    linecache.checkcache(file)
    try:
        return ast.parse("".join(linecache.getlines(file)))
    except SyntaxError:  # It has been edited since it was imported.
        return ast.Module([], [])


@cache
def functions_in(file: str) -> list[Function]:
    return [node for node in ast.walk(tree_of(file)) if isinstance(node, Function)]


def located(site: Site) -> tuple[Function | ast.Module, ast.AST | None]:
    """The innermost function around it, and the expression whose value is on its way."""
    first, last, _, end = site.span
    around = (it for it in functions_in(site.file) if it.lineno <= last <= (it.end_lineno or 0))
    scope = max(around, key=lambda it: it.lineno, default=tree_of(site.file))
    # By its end, since Python moves the start of a method's call to the line of its name.
    for node in ast.walk(scope):
        if [getattr(node, it, None) for it in ("end_lineno", "end_col_offset")] != [last, end]:
            continue
        match node:
            case ast.With(items) | ast.AsyncWith(items) if node.lineno == first:
                return scope, items[-1].context_expr
            case ast.For(iter=over) | ast.AsyncFor(iter=over) if node.lineno == first:
                return scope, over
            case ast.Call():
                return scope, node
    return scope, None


def name_of(node: ast.expr | None) -> str:
    return str(getattr(node, "attr", None) or getattr(node, "id", ""))


def constant_in(module: str, node: ast.expr | None) -> Any:
    """Of a literal, or of a name that is written as those of constants are."""
    if isinstance(node, ast.List | ast.Tuple | ast.Set):
        return [constant_in(module, it) for it in node.elts]
    if name_of(node).isupper() and (found := global_in(module, node)) is not None:
        found = found.value if isinstance(found, Enum) else found
        return sorted(found, key=str) if isinstance(found, set | frozenset) else found
    with suppress(ValueError, TypeError):
        return ast.literal_eval(node or ast.Name(""))
    return UNKNOWN


def global_in(module: str, node: ast.expr | None) -> Any:
    if not isinstance(node, ast.Attribute):
        return getattr(sys.modules.get(module), "__dict__", {}).get(name_of(node))
    owner = global_in(module, node.value)
    is_enum = isinstance(owner, type) and issubclass(owner, Enum)
    return (getattr if is_enum else inspect.getattr_static)(owner, node.attr, None)

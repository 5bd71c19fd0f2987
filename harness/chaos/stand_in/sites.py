"""Finds, on the stack and in the source, the code that waits for an answer."""

import ast
import linecache
import sys
from collections.abc import Callable, Iterator
from functools import cache
from itertools import islice
from traceback import walk_stack
from types import CodeType

from ..wire.messages import Site

Function = ast.FunctionDef | ast.AsyncFunctionDef
TOOL_METHODS = ("_run", "_arun")
"""Where a LangChain tool does its work."""

_TASK_ROOTS = ("Handle._run", "Simulation.call", "_call_with_frames_removed")
_CLIENTS = {"aiohttp", "anyio", "httpcore", "httpcore2", "httpx", "httpx2", "requests", "urllib3"}
_PASSING_ON = sys.stdlib_module_names | _CLIENTS | {"stepstorm", "tenacity", "wrapt"}
# These pass on what a tool or a node returns, and the SDKs of models need no help.
_NOT_READING = {"anthropic", "langchain_core", "langgraph", "openai"}
_COMPREHENSIONS = ("<listcomp>", "<dictcomp>", "<setcomp>", "<genexpr>")


def sites_here(is_users: Callable[[str], bool]) -> tuple[Site, ...]:
    """The user's frames, and those of an SDK between them and the HTTP client."""
    sites, takes_libraries, inner = [], True, ""
    for frame, _ in walk_stack(sys._getframe()):
        code, module = frame.f_code, str(frame.f_globals.get("__name__"))
        if code.co_qualname in _TASK_ROOTS:
            break
        package, is_own = module.partition(".")[0], is_users(code.co_filename)
        takes_libraries = takes_libraries and not is_own and package not in _NOT_READING
        is_reading = is_own or (takes_libraries and package not in _PASSING_ON)
        if is_reading and inner not in _COMPREHENSIONS:
            sites.append(Site(module, code.co_filename, _span(code, frame.f_lasti), is_own))
        inner = code.co_name
    return tuple(sites)


def _span(code: CodeType, offset: int) -> tuple[int, ...]:
    return tuple(it or 0 for it in next(islice(code.co_positions(), offset // 2, None)))


@cache
def tree_of(file: str) -> ast.Module:
    linecache.checkcache(file)
    try:
        return ast.parse("".join(linecache.getlines(file)))
    except SyntaxError:  # It has been edited since it was imported.
        return ast.Module([], [])


def functions_in(file: str) -> Iterator[Function]:
    return (node for node in ast.walk(tree_of(file)) if isinstance(node, Function))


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

"""Tells, from the threads' stacks, when a wait for a lock, an event or a queue can never end."""

import ast
import dis
import inspect
import linecache
import os
import sys
import threading
import traceback
from collections.abc import Callable, Iterator
from contextlib import suppress
from queue import SimpleQueue
from types import FrameType
from typing import TYPE_CHECKING, Any, Literal

if TYPE_CHECKING:
    from .loop import VirtualLoop

Wait = Literal["lock", "signal"]
"""Only its holder releases a lock, but anyone may set an event or fill a queue."""

# Their threads draw, trace or supervise, and have no part in what they watch.
_BYSTANDERS = frozenset(("execnet", "langsmith", "pytest_timeout", "rich", "tqdm"))
_AWAIT_THEIR_JOBS = frozenset(("asyncio", "langchain_core", "langgraph", "stepstorm"))
_LOCKS = (type(threading.Lock()), type(threading.RLock()))
_ENDS_A_SLEEP = "_set_result_unless_cancelled"
_UNKNOWN = object()


def never_ends(thread: int) -> bool | Callable[[], None]:
    """The thread is known not to be running. False is no proof that it will go on.

    If that depends on the tasks that are ready, it gives a function that runs them on that thread.
    """
    stacks = {ident: _stack(top) for ident, top in sys._current_frames().items()}
    has_native_threads = _count_threads() > len(stacks)
    stack = stacks.pop(thread)
    if (wait := _wait_in(stack[0])) is None or (wait == "signal" and has_native_threads):
        return False
    if (children := sys.modules.get("multiprocessing")) and children.active_children():
        return False
    for other in threading.enumerate():
        if other.name.startswith("stepstorm"):
            stacks.pop(other.ident or 0, None)
    # A test's own server takes no lock of the application's, but it may be what is waited for.
    bystanders = _BYSTANDERS | ({"socketserver"} if wait == "lock" else set())
    bystanders -= {_package(frame) for frame in stack[:3]}
    for frames in stacks.values():
        is_ours = _package(frames[-1]) == "stepstorm"  # As the one that watches a child's parent.
        if not (is_ours or bystanders & set(map(_package, frames)) or _is_idle_worker(frames)):
            return False
    return _outlasts_simulated_threads(wait, stack)


def _outlasts_simulated_threads(wait: Wait, stack: list[FrameType]) -> bool | Callable[[], None]:
    """A job runs on its caller's stack, where a real thread would let the caller go on."""
    names = [frame.f_code.co_qualname for frame in stack]
    if "run_inline" not in names:
        return True
    caller = names.index("run_inline") + 1
    if names.count("run_inline") > 1 or names[caller] != "VirtualLoop.run_in_executor":
        return False
    if "SeededTask.__init__" in names or _package(stack[caller + 1]) not in _AWAIT_THEIR_JOBS:
        return False
    loop: VirtualLoop = stack[caller].f_locals["self"]
    timers = loop.timer_callbacks()
    has_timeout = any(getattr(call, "__name__", "") != _ENDS_A_SLEEP for call in timers)
    if has_timeout or any(task.cancelling() for task in loop.pending_tasks()):
        return False  # A task that is cancelled goes on, and leaves its job's thread waiting.
    if wait == "signal":
        return loop.run_all_ready if loop.has_ready_callbacks() else not timers
    # Other jobs have ended or not begun, so only a task that is part of the way through holds it.
    holders = (frame for task in loop.pending_tasks() for frame in _suspended(task.get_coro()))
    return all(_package(frame) in _AWAIT_THEIR_JOBS for frame in holders)


def _wait_in(frame: FrameType) -> Wait | None:
    """What the innermost frame has called, if that is a wait with no time limit."""
    if _package(frame) == "multiprocessing":
        return None
    done = [step for step in dis.get_instructions(frame.f_code) if step.offset <= frame.f_lasti]
    # The second is how Python 3.14 enters a `with`. Of the managers written in C, only locks wait.
    if done[-1].opname == "BEFORE_WITH" or done[-2].opname == "LOAD_SPECIAL":
        return "lock"
    call = _call_at(frame.f_code.co_filename, done[-1].positions)
    if call is None or not isinstance(call.func, ast.Attribute):
        return None
    owner, method = _value(call.func.value, frame), call.func.attr
    is_queue = method == "get" and isinstance(owner, SimpleQueue)
    if not is_queue and not (method in ("acquire", "__enter__") and isinstance(owner, _LOCKS)):
        return None
    timeouts = [*call.args[1:], *(k.value for k in call.keywords if k.arg in ("timeout", None))]
    is_starred = any(isinstance(argument, ast.Starred) for argument in call.args)
    if is_starred or any(_value(timeout, frame) not in (None, -1) for timeout in timeouts):
        return None
    is_condition = _package(frame) == "threading" and method == "acquire"
    return "signal" if is_queue or is_condition else "lock"


def _call_at(file: str, place: Any) -> ast.Call | None:
    with suppress(SyntaxError):
        for node in ast.walk(ast.parse("".join(linecache.getlines(file)))):
            if isinstance(node, ast.Call) and (node.end_lineno, node.end_col_offset) == place[1::2]:
                return node
    return None


def _value(node: ast.expr, frame: FrameType) -> Any:
    """Of an expression that can be read without running any of the application's code."""
    with suppress(AttributeError, LookupError, TypeError, ValueError):
        if isinstance(node, ast.Name):
            return {**frame.f_globals, **frame.f_locals}[node.id]
        if isinstance(node, ast.Attribute):
            return inspect.getattr_static(_value(node.value, frame), node.attr)
        if isinstance(node, ast.Subscript):
            return dict(dict.items(_value(node.value, frame)))[_value(node.slice, frame)]
        return ast.literal_eval(node)
    return _UNKNOWN


def _is_idle_worker(stack: list[FrameType]) -> bool:
    """A pool's thread that waits for a job, which only the waiting thread could give it."""
    if stack[0].f_globals.get("__name__") != "concurrent.futures.thread":
        return False
    return _wait_in(stack[0]) == "signal" and stack[0].f_locals["work_queue"].empty()


def _stack(top: FrameType) -> list[FrameType]:
    return [frame for frame, _ in traceback.walk_stack(top)]


def _suspended(coroutine: Any) -> Iterator[FrameType]:
    while getattr(coroutine, "cr_suspended", False):
        yield coroutine.cr_frame
        coroutine = coroutine.cr_await


def _package(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__")).partition(".")[0]


def _count_threads() -> int:
    """Those that C libraries started too, where the system tells."""
    try:
        return len(os.listdir("/proc/self/task"))
    except OSError:
        return 0

"""Threads and exit hooks, which run on after the guarded code has returned."""

from __future__ import annotations

import atexit
import sys
import threading
import weakref
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any

from wrapt import wrap_function_wrapper

from . import audit, scope

if TYPE_CHECKING:
    from .guard import Guard

_REGISTER = atexit.register


class ExitHook:
    """It runs under its guard, and at most once."""

    def __init__(
        self, guard: Guard, call: partial[Any], is_due: Callable[[], bool] = lambda: True
    ) -> None:
        self._is_due = is_due
        self._guard = guard
        self._call: partial[Any] | None = call

    def __call__(self) -> None:
        call, self._call = self._call, None
        if call and self._is_due():
            # A refusal has been noted, and a traceback for each trial's hook would add nothing.
            with self._guard.active(), suppress(Exception):
                call()

    def cancel(self, function: object) -> None:
        if self._call and self._call.func == function:
            self._call = None


def install() -> None:
    wrap_function_wrapper(threading.Thread, "start", _start)
    wrap_function_wrapper(atexit, "register", _register)
    wrap_function_wrapper(atexit, "unregister", _unregister)
    wrap_function_wrapper(weakref.finalize, "__init__", _finalize)


def _start(real: Callable[..., Any], thread: threading.Thread, args: Any, options: Any) -> Any:
    if standing := scope.standing():
        scope.started_under[thread] = standing
    return real(*args, **options)


def _register(real: Callable[..., Any], _: None, args: Any, options: Any) -> Any:
    if not (guard := _guard_of_hook()):
        return real(*args, **options)
    guard.exit_hooks.append(hook := ExitHook(guard, partial(*args, **options)))
    real(hook)
    return args[0]


def _finalize(real: Callable[..., Any], finalizer: Any, args: Any, options: Any) -> None:
    """One that is still waiting when the process ends is an exit hook."""
    real(*args, **options)
    if guard := _guard_of_hook():
        hook = ExitHook(guard, partial(finalizer), lambda: finalizer.atexit)
        guard.exit_hooks.append(hook)
        _REGISTER(hook)


def _guard_of_hook() -> Guard | None:
    """Python's own hooks, such as those of logging and tempfile, serve the whole process."""
    guard = scope.current()
    return guard if guard and audit.caller().split(".")[0] not in sys.stdlib_module_names else None


def _unregister(real: Callable[..., Any], _: None, args: Any, options: Any) -> Any:
    for hook in guard.exit_hooks if (guard := scope.current()) else ():
        hook.cancel(*args)
    return real(*args, **options)

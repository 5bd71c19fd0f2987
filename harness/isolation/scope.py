"""Which guard, if any, answers for the running code, and for the threads and exit hooks it leaves.

The hooks that ask are installed once and stay, since Python cannot remove an audit hook, and since
an application's threads outlive a sweep. Where no guard answers, they do nothing.
"""

from __future__ import annotations

import atexit
import sys
import threading
import traceback
import weakref
from collections.abc import Callable, Container, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any, Literal
from weakref import WeakKeyDictionary

if TYPE_CHECKING:
    from .guard import Guard

Exemption = Literal["all", "all but hosts"]

process_is_ours = False
"""True under the command line, where a guard may stay on until the process ends."""
active: list[Guard] = []
"""The last one guards every thread."""
_started_under: WeakKeyDictionary[threading.Thread, Guard | Exemption] = WeakKeyDictionary()
"""A thread stays under the guard, or the exemption, of the code that started it."""
_exempt: dict[int, Exemption] = {}
_register_unguarded = atexit.register


def current(*, for_host: bool = False) -> Guard | None:
    if not active and not _started_under:
        return None
    found = standing()
    if found == "all but hosts" and for_host:
        return active[-1] if active else None
    if found is None and active:
        # A service in this very process, as in a test, works while the harness waits for it.
        return None if active[-1].thread in _exempt and not for_host else active[-1]
    return None if isinstance(found, str) else found


def standing() -> Guard | Exemption | None:
    """None for a thread that was started by neither guarded nor exempt code."""
    if exemption := _exempt.get(threading.get_ident()):
        return exemption
    if active and active[-1].thread == threading.get_ident():
        return active[-1]
    return _started_under.get(threading.current_thread())


@contextmanager
def unguarded(exemption: Exemption = "all") -> Iterator[None]:
    """For the harness's own I/O, and for functions that the user named in order to have effects."""
    thread = threading.get_ident()
    outer, kernel = _exempt.get(thread), active[0].kernel if active else None
    _exempt[thread] = exemption
    if kernel and not outer:
        kernel.tell("exempt", threading.get_native_id())
    try:
        yield
    finally:
        if outer:
            _exempt[thread] = outer
        else:
            del _exempt[thread]
            if kernel:
                kernel.tell("guard", threading.get_native_id())


def caller(passing_over: Container[str] = ()) -> str:
    """The innermost module on the stack, apart from the guard's and those of these packages."""
    for frame, _ in traceback.walk_stack(sys._getframe()):
        name = str(frame.f_globals.get("__name__"))
        is_the_guards = name.startswith((f"{__package__}.", "wrapt."))
        if not is_the_guards and name.partition(".")[0] not in passing_over:
            return name
    return ""


@dataclass(eq=False, slots=True)
class ExitHook:
    """It runs under its guard, and at most once."""

    guard: Guard
    call: partial[Any] | None
    is_due: Callable[[], bool] = lambda: True

    def __call__(self) -> None:
        call, self.call = self.call, None
        if call and self.is_due():
            # A refusal has been noted, and a traceback for each trial's hook would add nothing.
            with self.guard.active(), suppress(Exception):
                call()


def install() -> None:
    from wrapt import wrap_function_wrapper  # It is slow to import, and `--help` loads this file.

    wrap_function_wrapper(threading.Thread, "start", _start)
    wrap_function_wrapper(atexit, "register", _register)
    wrap_function_wrapper(atexit, "unregister", _unregister)
    wrap_function_wrapper(weakref.finalize, "__init__", _finalize)


def _start(real: Callable[..., Any], thread: threading.Thread, args: Any, options: Any) -> Any:
    if found := standing():
        _started_under[thread] = found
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
        _register_unguarded(hook)


def _guard_of_hook() -> Guard | None:
    """Python's own hooks, such as those of logging and tempfile, serve the whole process."""
    guard = current()
    return guard if guard and caller().split(".")[0] not in sys.stdlib_module_names else None


def _unregister(real: Callable[..., Any], _: None, args: Any, options: Any) -> Any:
    for hook in guard.exit_hooks if (guard := current()) else ():
        if hook.call and hook.call.func == args[0]:
            hook.call = None
    return real(*args, **options)

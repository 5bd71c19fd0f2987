"""Borrowing what belongs to the whole process: signal handlers, and attributes of modules."""

import signal
import threading

# `signal` wraps these two in a search of its enums, which for a function ends in an exception.
# That costs several times as much as the call, and a scenario borrows a dozen handlers.
from _signal import getsignal as _owner_of  # type: ignore[import-not-found]
from _signal import signal as _install
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path


def can_handle(number: int) -> bool:
    # There is no owner if the handler was installed from C, and then it could not be put back.
    on_main_thread = threading.get_ident() == threading.main_thread().ident
    return on_main_thread and _owner_of(number) is not None


@contextmanager
def handling(number: int, handler: Callable[[Callable[[], None]], None]) -> Iterator[None]:
    """Call `handler` on a signal, giving it a function that passes the signal to its owner."""
    owner = _owner_of(number)
    if not can_handle(number) or (number == signal.SIGINT and not callable(owner)):
        yield
        return
    try:
        _install(
            number,
            lambda _, frame: handler(lambda: owner(number, frame) if callable(owner) else None),
        )
        yield
    finally:
        _install(number, owner)


@contextmanager
def ctrl_c_postponed() -> Iterator[None]:
    """Keep Ctrl-C from leaving something half done."""
    postponed: list[Callable[[], None]] = []
    try:
        with handling(signal.SIGINT, postponed.append):
            yield
    finally:
        if postponed:
            postponed[0]()


@contextmanager
def borrowed(take: Callable[[ExitStack], object]) -> Iterator[None]:
    """`take` makes changes, and puts on the stack how to undo each. Ctrl-C waits for both."""
    undo = ExitStack()
    try:
        with ctrl_c_postponed():
            take(undo)
        yield
    finally:
        with ctrl_c_postponed():
            undo.close()


def replace(undo: ExitStack, changes: Iterable[tuple[object, str, object]]) -> None:
    """Set each owner's attribute, until the stack is closed."""
    for owner, name, value in changes:
        undo.callback(setattr, owner, name, getattr(owner, name))
        setattr(owner, name, value)


def seconds_queued(native_id: int) -> float:
    """How long a thread or a process has waited for a core, where the system tells.

    A time limit gives that back, so that a busy machine changes no verdict.
    """
    try:
        return int(Path(f"/proc/{native_id}/schedstat").read_bytes().split()[1]) / 1e9
    except (OSError, IndexError, ValueError):
        return 0.0

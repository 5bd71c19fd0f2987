"""Borrowing signal handlers."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager


def can_handle(number: int) -> bool:
    # getsignal gives None for a handler installed from C, which could not be put back.
    on_main_thread = threading.current_thread() is threading.main_thread()
    return on_main_thread and signal.getsignal(number) is not None


@contextmanager
def handling(number: int, handler: Callable[[Callable[[], None]], None]) -> Iterator[None]:
    """Call `handler` on a signal, giving it a function that passes the signal to its owner."""
    owner = signal.getsignal(number)
    if not can_handle(number) or (number == signal.SIGINT and not callable(owner)):
        yield
        return
    try:
        signal.signal(
            number,
            lambda _, frame: handler(lambda: owner(number, frame) if callable(owner) else None),
        )
        yield
    finally:
        signal.signal(number, owner)


@contextmanager
def ctrl_c_postponed() -> Iterator[None]:
    """Keep Ctrl-C from leaving a set of patches half made or half undone."""
    postponed: list[Callable[[], None]] = []
    try:
        with handling(signal.SIGINT, postponed.append):
            yield
    finally:
        if postponed:
            postponed[0]()

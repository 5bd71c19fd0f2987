"""Which guard, if any, answers for the code that is running.

The hooks that ask are installed once and stay, since Python cannot remove an audit hook, and since
an application's threads outlive a sweep. Where no guard answers, they do nothing.
"""

from __future__ import annotations

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Literal
from weakref import WeakKeyDictionary

if TYPE_CHECKING:
    from .guard import Guard

Exemption = Literal["all", "all but hosts"]

process_is_ours = False
"""True under the command line, where a guard may stay on until the process ends."""
active: list[Guard] = []
"""The last one guards every thread."""
started_under: WeakKeyDictionary[threading.Thread, Guard | Exemption] = WeakKeyDictionary()
"""A thread stays under the guard, or the exemption, of the code that started it."""
_exempt: dict[int, Exemption] = {}


def current(*, for_host: bool = False) -> Guard | None:
    if not active and not started_under:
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
    return started_under.get(threading.current_thread())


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

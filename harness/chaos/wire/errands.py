"""Tells the harness's own real I/O from the application's, which goes on the simulated wire."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from ...isolation.scope import unguarded
from ...sim.world import here


class _Errand(threading.local):
    running = False


_errand = _Errand()


@contextmanager
def own_errand() -> Iterator[None]:
    """Such as a reset. It passes the guard, and the clock is held."""
    guard, outer = here.world and here.world.guard, _errand.running
    _errand.running = True
    if guard:
        guard.held = True
    try:
        with unguarded():
            yield
    finally:
        _errand.running = outer
        if guard:
            guard.held = outer


def is_simulated() -> bool:
    return here.world is not None and not _errand.running

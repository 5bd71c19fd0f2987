"""Tells the harness's own real I/O from the application's, which goes on the simulated wire."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from ...isolation.scope import unguarded
from ...sim.world import here
from ..patching import around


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


def when_simulated(stand_in: Callable[..., Any], *first: object) -> Callable[[Any], Any]:
    """For the application's calls alone. The stand-in gets `first` before the call's arguments."""

    def choose(real: Callable[..., Any], *args: Any, **options: Any) -> Any:
        is_simulated = here.world is not None and not _errand.running
        return stand_in(*first, *args, **options) if is_simulated else real(*args, **options)

    return around(choose)

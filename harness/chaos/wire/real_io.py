"""Tells the harness's own real I/O from the application's, which goes on the simulated wire."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from ...isolation.scope import unguarded
from ...sim.world import here, watchdog_paused
from ..patching import around


class _RealIO(threading.local):
    running = False


_real_io = _RealIO()


@contextmanager
def real_io() -> Iterator[None]:
    """Such as a reset. It passes the guard, and the clock is held."""
    outer, _real_io.running = _real_io.running, True
    try:
        with watchdog_paused(), unguarded():
            yield
    finally:
        _real_io.running = outer


def when_simulated(stand_in: Callable[..., Any], *first: object) -> Callable[[Any], Any]:
    """For the application's calls alone. The stand-in gets `first` before the call's arguments."""

    def choose(real: Callable[..., Any], *args: Any, **options: Any) -> Any:
        is_simulated = here.world is not None and not _real_io.running
        return stand_in(*first, *args, **options) if is_simulated else real(*args, **options)

    return around(choose)

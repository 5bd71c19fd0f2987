"""Lets a sync node wait for a task, although both run on the simulator's one thread."""

from collections.abc import Callable, Iterator
from concurrent.futures import Future
from typing import Any

from ...sim.futures import SeededThreadFuture
from ...sim.world import here
from ..patching import Patch, around


def patches() -> Iterator[Patch]:
    for name in ("result", "exception"):
        yield SeededThreadFuture, name, around(_wait)


def _wait(real: Callable[..., Any], future: Future[Any], timeout: float | None = None) -> Any:
    loops = [loop for loop in here.world.open_loops if loop.is_running()] if here.world else []
    if loops and not future.done():
        loops[-1].turn_until(future.done)
    return real(future, timeout)

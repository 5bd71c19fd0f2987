"""The state of the simulation in progress, as the stand-ins for library functions find it."""

from __future__ import annotations

import asyncio
import math
import random
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING, TypeVar

from .clock import Clock
from .guard import Guard
from .stuck import Limits, Stuck

if TYPE_CHECKING:
    from .loop import VirtualLoop

T = TypeVar("T")

_BETWEEN_RUNS = Limits(math.inf, sys.maxsize, sys.maxsize, math.inf)


class World:
    def __init__(self, seed: int, limits: Limits, epoch: float) -> None:
        self.clock = Clock(epoch)
        self.limits = limits
        # Its own stream, so that the code's use of `random` does not disturb the schedule.
        self.schedule = random.Random(f"schedule {seed}")
        self.guard: Guard | None = None
        self.open_loops: list[VirtualLoop] = []
        self.nest_asyncio_applied = False

    @property
    def loops_nest(self) -> bool:
        """Was `nest_asyncio.apply()` called, in this simulation or before it?"""
        return self.nest_asyncio_applied or hasattr(asyncio, "_nest_patched")

    def guarded(self, function: Callable[[Guard], T]) -> T:
        """Call `function` as part of the run in progress, or else as a run of its own."""
        if self.guard is not None:
            return function(self.guard)
        self.guard = guard = Guard(self.clock, self.limits)
        try:
            return guard.call(lambda: function(guard))
        finally:
            self.guard = None

    def sleep(self, seconds: float) -> None:
        if not seconds >= 0:
            raise ValueError("sleep length must be non-negative")
        guard = self.guard or Guard(self.clock, _BETWEEN_RUNS)
        guard.turn()
        if seconds == math.inf:
            guard.convict("deadlock", "the code sleeps for ever")
        guard.wait_until(self.clock.rounded(self.clock.after(seconds)))


class _Here(threading.local):
    """Other threads, such as a progress bar's, stay in the real world."""

    world: World | None = None


here = _Here()


def give_up(stuck: Stuck) -> None:
    """End the run in progress, if there is one, whatever its code catches."""
    if guard := here.world and here.world.guard:
        guard.verdict = guard.verdict or stuck
        guard.enforce()


@contextmanager
def watchdog_paused() -> Iterator[None]:
    """While the harness itself waits for the real world, which is no sign of a spin."""
    with ExitStack() as undo:
        if guard := here.world and here.world.guard:
            undo.callback(setattr, guard, "held", guard.held)
            guard.held = True
        yield

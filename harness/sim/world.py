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

from ..system import replace
from .budget import Budget, Limits, Stuck
from .clock import Clock
from .watchdog import watchdog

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
        self.budget: Budget | None = None
        self.open_loops: list[VirtualLoop] = []
        self.nest_asyncio_applied = False

    @property
    def loops_nest(self) -> bool:
        """Was `nest_asyncio.apply()` called, in this simulation or before it?"""
        return self.nest_asyncio_applied or hasattr(asyncio, "_nest_patched")

    def within_budget(self, function: Callable[[Budget], T]) -> T:
        """Call `function` as part of the run in progress, or else as a run of its own."""
        if self.budget is not None:
            return function(self.budget)
        self.budget = budget = Budget(self.clock, self.limits)
        try:
            return budget.call(lambda: function(budget), watchdog.watching(budget))
        finally:
            self.budget = None

    def sleep(self, seconds: float) -> None:
        if not seconds >= 0:
            raise ValueError("sleep length must be non-negative")
        budget = self.budget or Budget(self.clock, _BETWEEN_RUNS)
        budget.turn()
        if seconds == math.inf:
            budget.give_up("deadlock", "the code sleeps for ever")
        budget.wait_until(self.clock.rounded(self.clock.after(seconds)))


class _Here(threading.local):
    """Other threads, such as a progress bar's, stay in the real world."""

    world: World | None = None


here = _Here()


def give_up(stuck: Stuck) -> None:
    """End the run in progress, if there is one, whatever its code catches."""
    if budget := here.world and here.world.budget:
        budget.error = budget.error or stuck
        budget.enforce()


@contextmanager
def watchdog_paused() -> Iterator[None]:
    """While the harness itself waits for the real world, which is no sign of a spin."""
    with ExitStack() as undo:
        if budget := here.world and here.world.budget:
            replace(undo, [(budget, "paused", True)])
        yield

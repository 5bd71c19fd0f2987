"""The simulator's front: one context manager that owns time, chance and scheduling."""

import asyncio
import inspect
import random
import threading
from collections.abc import Awaitable, Callable
from contextlib import ExitStack, closing
from typing import Self, TypeVar

from ..langgraph_hooks import fresh_checkpoint_ids
from ..system import borrowed, replace
from .budget import Limits
from .clock import EPOCH, MICROS_PER_SECOND
from .loop import VirtualLoop
from .stand_ins import STAND_INS, freeze, nesting_stand_ins
from .world import World, here

T = TypeVar("T")

# The patches and the global `random` belong to the whole process.
_only_one = threading.Lock()


class Simulation:
    """Inside `with Simulation(seed) as sim`, waiting is free and one seed gives one history.

    The limits apply to each `run` or `call`, which raises Stuck beyond them: `max_seconds` of
    virtual time, `max_turns` loop turns, `max_still_turns` turns in a row at one instant, and
    `watchdog_seconds` of real time without yielding. The date starts at the Unix time `epoch`.
    """

    def __init__(
        self,
        seed: int = 0,
        *,
        wall_clock: bool = True,
        epoch: float = EPOCH,
        max_seconds: float = 100_000,
        max_turns: int = 100_000,
        max_still_turns: int = 20_000,
        watchdog_seconds: float = 20,
    ) -> None:
        if not isinstance(seed, int):
            raise TypeError(f"the seed is {seed!r}: give an integer, so that the run can repeat")
        self.seed = seed
        self._wall_clock = wall_clock
        limits = Limits(max_seconds, max_turns, max_still_turns, watchdog_seconds)
        self._world = World(seed, limits, epoch)
        self._undo = ExitStack()
        self._used = False

    @property
    def micros(self) -> int:
        """Virtual microseconds since entering."""
        return self._world.clock.micros

    @property
    def now(self) -> float:
        """Virtual seconds since entering."""
        return self.micros / MICROS_PER_SECOND

    @property
    def given_up(self) -> bool:
        """True while the tasks of a stuck or interrupted run are being cleared away."""
        budget = self._world.budget
        return budget is not None and budget.error is not None

    def __enter__(self) -> Self:
        if self._used:
            raise RuntimeError("this Simulation was already entered: make a new one")
        self._undo.enter_context(borrowed(self._patch))
        return self

    def __exit__(self, *exception: object) -> None:
        with self._undo:
            while self._world.open_loops:
                self._world.open_loops[0].close()

    def _patch(self, undo: ExitStack) -> None:
        if not _only_one.acquire(blocking=False):
            raise RuntimeError(
                "another Simulation is active in this process: leave it first, or use processes"
            )
        undo.callback(_only_one.release)
        self._used = True
        if self._wall_clock:
            freeze(undo)
        undo.enter_context(fresh_checkpoint_ids())
        replace(undo, [*STAND_INS, *nesting_stand_ins(), (here, "world", self._world)])
        undo.callback(random.setstate, random.getstate())
        random.seed(self.seed)

    def run(self, coroutine: Awaitable[T]) -> T:
        """Run a coroutine on a fresh virtual loop, then end every task that it left behind."""
        if not inspect.isawaitable(coroutine):
            raise TypeError(
                f"run() needs a coroutine, not {type(coroutine).__name__}: "
                "write sim.run(main()), or sim.call(function) for sync code"
            )

        def run_on_new_loop() -> T:
            if asyncio._get_running_loop() is not None:
                raise RuntimeError(
                    "run() was called inside a running event loop: call it from a plain "
                    "`def` test, or await the coroutine if it is already simulated"
                )
            with closing(VirtualLoop(self._world)) as loop:
                return loop.run_until_complete(coroutine)

        try:
            return self.call(run_on_new_loop)
        finally:
            # A refused coroutine would add a "never awaited" warning to the error.
            if inspect.iscoroutine(coroutine) and not coroutine.cr_suspended:
                coroutine.close()

    def call(self, function: Callable[[], T]) -> T:
        """Call a sync function, such as `lambda: graph.invoke(...)`, under the same limits."""
        if not callable(function) or inspect.iscoroutinefunction(function):
            raise TypeError(
                "call() needs a sync function: write sim.call(lambda: graph.invoke(...)), "
                "or sim.run(main()) for async code"
            )
        if here.world is not self._world:
            raise RuntimeError(
                "this Simulation is not active on this thread: use it inside `with Simulation()`"
            )
        return self._world.within_budget(lambda budget: function())

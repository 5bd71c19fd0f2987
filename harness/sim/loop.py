"""An event loop that leaps to its next timer instead of waiting for it."""

import asyncio
import heapq
import itertools
import math
import weakref
from collections import deque
from collections.abc import AsyncGenerator, Awaitable, Callable
from contextvars import Context
from functools import partial
from typing import Any, NoReturn, TypeVar

from .budget import Budget
from .cleanup import clean_up
from .futures import SeededFuture, SeededTask
from .inline import run_inline, running_loop
from .world import World

T = TypeVar("T")

_TURNS_BESIDE_A_JOB = 1000


class VirtualLoop(asyncio.BaseEventLoop):
    _ready: deque[asyncio.Handle]
    _stopping: bool
    _nest_patched = True
    """Keeps nest_asyncio from giving this class its own methods, which need a selector."""

    def __init__(self, world: World) -> None:
        super().__init__()
        self.set_debug(False)
        self.world = world
        # Both in order of creation, unlike asyncio's own sets.
        self.tasks: list[asyncio.Task[Any]] = []
        self.generators: weakref.WeakValueDictionary[int, AsyncGenerator[Any, Any]]
        self.generators = weakref.WeakValueDictionary()
        self._clock = world.clock
        self._timers: list[tuple[float, int, asyncio.TimerHandle]] = []
        self._numbers = itertools.count()
        self._closing = False
        world.open_loops.append(self)

    def time(self) -> float:
        return self._clock.seconds

    def call_later(  # type: ignore[override]
        self,
        delay: float,
        callback: Callable[..., object],
        *args: Any,
        context: Context | None = None,
    ) -> asyncio.TimerHandle:
        return self.call_at(self._clock.after(delay), callback, *args, context=context)

    def call_at(  # type: ignore[override]
        self,
        when: float,
        callback: Callable[..., object],
        *args: Any,
        context: Context | None = None,
    ) -> asyncio.TimerHandle:
        if self.is_closed():
            raise RuntimeError("Event loop is closed")
        timer = asyncio.TimerHandle(when, callback, args, self, context)
        if when < math.inf:
            # The number makes timers that tie fire in the order they were set, as real ones do.
            due = self._clock.rounded(max(when, 0.0))
            heapq.heappush(self._timers, (due, next(self._numbers), timer))
        return timer

    def create_future(self) -> asyncio.Future[Any]:
        return SeededFuture(loop=self)

    def create_task(self, coro: Any, **options: Any) -> asyncio.Task[Any]:
        if self.is_closed() or self.get_task_factory():
            return super().create_task(coro, **options)
        return SeededTask(coro, loop=self, **options)

    def pending_tasks(self) -> list[asyncio.Task[Any]]:
        self.tasks[:] = [task for task in self.tasks if not task.done()]
        return self.tasks.copy()

    def has_ready_callbacks(self) -> bool:
        return bool(self._ready)

    def timer_callbacks(self) -> list[object]:
        timers: list[Any] = [timer for _, _, timer in self._timers if not timer.cancelled()]
        return [timer._callback for timer in timers]

    def run_all_ready(self) -> None:
        """From inside a job that waits, do what a real loop would do meanwhile without a timer."""
        assert self.world.budget
        with running_loop(self):
            for _ in range(_TURNS_BESIDE_A_JOB):
                if not self.run_ready(self.world.budget):
                    return
        self.world.budget.give_up("blocked", "a job waits for a task that never stops running")

    def run_in_executor(  # type: ignore[override]
        self, executor: object, func: Callable[..., Any], *args: Any
    ) -> asyncio.Future[Any]:
        done = run_inline(self.world, partial(func, *args))
        # As from a thread, the result takes a turn to arrive. Python 3.14 would skip that turn,
        # and a job that overran a time-out would then beat it.
        with running_loop(None):
            return asyncio.wrap_future(done, loop=self)

    def run_forever(self) -> None:
        run = super().run_forever
        self.world.within_budget(lambda budget: run())

    def run_until_complete(self, future: Awaitable[T]) -> T:  # type: ignore[override]
        if not self.world.loops_nest:
            return super().run_until_complete(future)
        if not self.is_running():
            with running_loop(None):
                return super().run_until_complete(future)
        task = asyncio.ensure_future(future, loop=self)
        self.turn_until(task.done)
        return task.result()

    def turn_until(self, is_done: Callable[[], bool]) -> None:
        """Go on with the other tasks, from inside a call that this loop is running."""
        with running_loop(self):
            while not is_done():
                if self._stopping:
                    raise asyncio.CancelledError
                self._run_once()

    def _run_once(self) -> None:
        budget = self.world.budget
        assert budget, "run_forever provides one"
        budget.turn()
        if not self._ready and not self._stopping:
            self._leap(budget)
        while self._timers and self._timers[0][0] <= self._clock.seconds:
            self._ready.append(heapq.heappop(self._timers)[2])
        self.run_ready(budget)

    def _leap(self, budget: Budget) -> None:
        while self._timers and self._timers[0][2].cancelled():
            heapq.heappop(self._timers)
        if not self._timers:
            budget.give_up("deadlock", "every task is waiting, and no timer is left to wake one")
        budget.wait_until(self._timers[0][0])

    def run_ready(self, budget: Budget) -> bool:
        """Run the callbacks that are ready now, and tell whether there were any."""
        count = len(self._ready)
        for _ in range(count):
            if not self._ready:  # A callback has turned the loop itself.
                break
            handle = self._ready.popleft()
            if not handle.cancelled():
                budget.steps += 1
                handle._run()
                if budget.error and not self._closing:
                    raise budget.error
        return count > 0

    def close(self) -> None:
        if self.is_running() or self._closing:
            super().close()
            return
        self._closing = True
        try:
            if self.pending_tasks() or self.generators:
                with running_loop(self):
                    self.world.within_budget(partial(clean_up, self))
        finally:
            self.world.open_loops.remove(self)
            self.tasks.clear()
            self._timers.clear()
            super().close()

    def call_exception_handler(self, context: dict[str, Any]) -> None:
        # Abandoned work, and a crash or Stuck passing through a callback, are no news.
        if not self._closing and isinstance(context.get("exception"), Exception | None):
            super().call_exception_handler(context)

    def _asyncgen_firstiter_hook(self, generator: AsyncGenerator[Any, Any]) -> None:
        self.generators[next(self._numbers)] = generator

    async def shutdown_asyncgens(self) -> None:
        closing = [generator.aclose() for generator in list(self.generators.values())]
        await asyncio.gather(*closing, return_exceptions=True)

    def _write_to_self(self) -> None:
        """There is no selector to wake."""

    async def _refuse_io(self, *args: Any, **options: Any) -> NoReturn:
        raise NotImplementedError(
            "a simulation has no real sockets or subprocesses, because its clock would leap "
            "while they work: replace the call with a stub, such as stepstorm.faults.latency"
        )

    create_connection = create_server = getaddrinfo = sock_connect = _refuse_io
    create_unix_connection = subprocess_exec = subprocess_shell = _refuse_io

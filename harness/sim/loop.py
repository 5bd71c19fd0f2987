"""An event loop that leaps to its next timer instead of waiting, and leaves no task behind."""

import asyncio
import ctypes
import heapq
import inspect
import itertools
import math
import weakref
from collections import deque
from collections.abc import AsyncGenerator, Awaitable, Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import Any, NoReturn, TypeVar

from .budget import Budget
from .futures import SeededFuture, SeededTask
from .inline import run_inline, running_loop
from .world import World

T = TypeVar("T")

_TURNS_BESIDE_A_JOB = 1000
_CANCELLATIONS = 20
_TURNS_PER_CANCELLATION = 100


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
        self.wait_outside: Callable[[float], bool] = lambda seconds: False
        """Asked before each leap of so many seconds. True if something real has come instead."""
        world.open_loops.append(self)

    def time(self) -> float:
        return self._clock.seconds

    def call_later(  # type: ignore[override]
        self, delay: float, callback: Callable[..., object], *args: Any, context: Any = None
    ) -> asyncio.TimerHandle:
        return self.call_at(self._clock.after(delay), callback, *args, context=context)

    def call_at(  # type: ignore[override]
        self, when: float, callback: Callable[..., object], *args: Any, context: Any = None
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
        if self.wait_outside((self._timers[0][0] if self._timers else math.inf) - self.time()):
            return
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
                    self.world.within_budget(self._clean_up)
        finally:
            self.world.open_loops.remove(self)
            self.tasks.clear()
            self._timers.clear()
            super().close()

    def _clean_up(self, budget: Budget) -> None:
        """Cancel tasks, oldest first, then close generators. No timer fires meanwhile.

        Whatever a run left behind would otherwise wake up in the garbage collector.
        """
        wrapped = [inner for task in self.pending_tasks() for inner in _held_by_unstarted(task)]
        self._cancel_tasks(budget)
        for generator in list(self.generators.values()):
            if inspect.isasyncgen(generator) and generator.ag_frame and not generator.ag_running:
                self.create_task(_close(generator))
        self._settle(budget)
        self._cancel_tasks(budget)
        for task in self.pending_tasks():
            _abandon(task)
        for coroutine in filter(_is_unstarted, wrapped):
            coroutine.close()

    def _cancel_tasks(self, budget: Budget) -> None:
        for _ in range(_CANCELLATIONS):
            if not (tasks := self.pending_tasks()):
                return
            for task in tasks:
                task.cancel()
            self._settle(budget)

    def _settle(self, budget: Budget) -> None:
        for _ in range(_TURNS_PER_CANCELLATION):
            try:
                if not self.run_ready(budget):
                    return
            except KeyboardInterrupt as interrupt:
                budget.error = interrupt
            except SystemExit:
                continue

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


async def _close(generator: AsyncGenerator[Any, Any]) -> None:
    await generator.aclose()


def _is_unstarted(value: object) -> bool:
    return inspect.iscoroutine(value) and inspect.getcoroutinestate(value) == inspect.CORO_CREATED


def _held_by_unstarted(task: asyncio.Task[Any]) -> Iterator[Any]:
    """Coroutines given to a wrapper that will never start would warn of being never awaited."""
    outer: Any = task.get_coro()
    holders = [outer] if _is_unstarted(outer) else []
    for holder in holders:
        for inner in filter(_is_unstarted, inspect.getcoroutinelocals(holder).values()):
            holders.append(inner)
            yield inner


def _abandon(task: asyncio.Task[Any]) -> None:
    """Deal with a task that swallows every cancellation."""
    chain: list[Any] = [task.get_coro()]
    while inspect.iscoroutine(inner := getattr(chain[-1], "cr_await", None)):
        chain.append(inner)
    for coroutine in reversed(chain):
        with suppress(Exception, asyncio.CancelledError):
            coroutine.close()
        if getattr(coroutine, "cr_frame", None) is not None:
            # It swallows GeneratorExit too. Finalised without a loop, even at interpreter exit,
            # it would complain or spin for ever, so it is leaked on purpose.
            ctypes.pythonapi.Py_IncRef(ctypes.py_object(task))
            return

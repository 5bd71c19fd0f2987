"""Lets sync code wait for the async core."""

from __future__ import annotations

import asyncio
import threading
from collections.abc import AsyncGenerator, Callable, Coroutine, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import partial
from typing import Any, TypeVar

from .scope import CURRENT

T = TypeVar("T")
Waiter = Callable[[Coroutine[Any, Any, Any]], Any]

# The task that made the sync call that is under way, if a task made it.
BLOCKED: ContextVar[asyncio.Task[Any] | None] = ContextVar("stepstorm_engine_blocked", default=None)


def run_blocking(work: Coroutine[Any, Any, T]) -> T:
    with _waiter() as wait:
        result: T = wait(work)
        return result


def iterate_blocking(chunks: AsyncGenerator[T, None]) -> Iterator[T]:
    async def advance() -> list[T]:
        async for chunk in chunks:
            return [chunk]
        return []

    async def close() -> None:
        await chunks.aclose()

    with _waiter() as wait:
        try:
            while found := wait(advance()):
                yield found[0]
        finally:
            wait(close())


@contextmanager
def _waiter() -> Iterator[Waiter]:
    """A body on a worker thread borrows its run's loop. Everyone else gets a new one."""
    scope = CURRENT.get()
    if scope is not None and scope.is_open and scope.thread != threading.get_ident():
        home = scope.loop
        yield lambda work: asyncio.run_coroutine_threadsafe(work, home).result()
        return
    loop = asyncio.new_event_loop()
    try:
        yield partial(drive, loop)
    finally:
        try:
            drive(loop, _wind_down())
        finally:
            loop.close()


def drive(loop: asyncio.AbstractEventLoop, work: Coroutine[Any, Any, T]) -> T:
    with _no_running_loop():
        task = loop.create_task(work)
        try:
            return loop.run_until_complete(task)
        except KeyboardInterrupt:
            if task.cancel():  # An abort, so that the run saves what it has.
                with suppress(asyncio.CancelledError):
                    loop.run_until_complete(task)
            raise


@contextmanager
def _no_running_loop() -> Iterator[None]:
    """A loop that is running on this thread, as in a notebook, is blocked by this very call.

    It steps aside, which spares a thread and keeps the caller's thread-bound objects usable. So
    does its task: from Python 3.14 on, a thread has one current task, whatever the loop.
    """
    outer = asyncio._get_running_loop()
    task = asyncio.current_task(outer) if outer else None
    if outer and task:
        asyncio._leave_task(outer, task)
    asyncio._set_running_loop(None)
    token = BLOCKED.set(task)
    try:
        yield
    finally:
        BLOCKED.reset(token)
        asyncio._set_running_loop(outer)
        if outer and task:
            asyncio._enter_task(outer, task)


async def _wind_down() -> None:
    """Cancel what is left, such as timed-out bodies, oldest first."""
    leftovers = [task for task in asyncio.all_tasks() if task is not asyncio.current_task()]
    for task in sorted(leftovers, key=lambda task: (len(task.get_name()), task.get_name())):
        task.cancel()
    if leftovers:
        await asyncio.wait(leftovers)
    await asyncio.get_running_loop().shutdown_asyncgens()

"""Executor jobs without threads, whose timing no seed could control."""

import asyncio
import concurrent.futures
import contextvars
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from .budget import Budget, Stuck
from .futures import SeededThreadFuture
from .world import World


@contextmanager
def running_loop(loop: asyncio.AbstractEventLoop | None) -> Iterator[None]:
    """The current task steps aside too: from Python 3.14 on it is the thread's, not the loop's."""
    outer = asyncio._get_running_loop()
    task = outer and asyncio.current_task(outer)
    if outer and task:
        asyncio._leave_task(outer, task)
    asyncio._set_running_loop(loop)
    try:
        yield
    finally:
        asyncio._set_running_loop(outer)
        if outer and task:
            asyncio._enter_task(outer, task)


def run_inline(world: World, job: Callable[[], Any]) -> concurrent.futures.Future[Any]:
    """Run `job` now, as a new thread would: with no running loop and an empty context."""
    if budget := world.budget:
        budget.enforce()
    future = SeededThreadFuture()
    future.set_running_or_notify_cancel()
    try:
        with running_loop(None):
            result = contextvars.Context().run(job)
    except KeyboardInterrupt as interrupt:
        if budget:
            budget.error = interrupt
        raise
    except Stuck:
        raise
    except BaseException as error:
        future.set_exception(error)
    else:
        future.set_result(result)
    return future


def needs_real_threads(stuck: Stuck, *, is_sync: bool) -> bool:
    """Whether it waits for a lock in a job, or in sync code that would have had threads."""
    passed = {frame.f_code for frame, _ in traceback.walk_tb(stuck.__traceback__)}
    waits_for_a_lock = stuck.kind == "deadlock" and Budget.give_up.__code__ not in passed
    return waits_for_a_lock and (is_sync or run_inline.__code__ in passed)

"""What replaces library functions during a simulation.

Each stand-in is simulated only on the simulating thread and real everywhere else, so a reference
to one that outlives the simulation does no harm.
"""

import asyncio
import concurrent.futures
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

from .clock import MICROS_PER_SECOND
from .futures import SeededFuture, SeededTask, SeededThreadFuture
from .inline import run_inline
from .loop import VirtualLoop
from .world import World, here

_real_submit = ThreadPoolExecutor.submit
_real_all_tasks = asyncio.all_tasks


def either(real: Callable[..., Any], simulated: Callable[..., Any]) -> Callable[..., Any]:
    def choose(*args: Any, **options: Any) -> Any:
        world = here.world
        return real(*args, **options) if world is None else simulated(world, *args, **options)

    # Like a builtin, and unlike a function, it does not bind when it is a class attribute.
    return staticmethod(choose)


TIME_FUNCTIONS = {
    "time": either(time.time, lambda world: world.clock.unix_micros / MICROS_PER_SECOND),
    "time_ns": either(time.time_ns, lambda world: world.clock.unix_micros * 1000),
    "monotonic": either(time.monotonic, lambda world: world.clock.seconds),
    "monotonic_ns": either(time.monotonic_ns, lambda world: world.clock.micros * 1000),
    "sleep": either(time.sleep, World.sleep),
}


def _submit(
    executor: ThreadPoolExecutor, function: Callable[..., Any], /, *args: Any, **kwargs: Any
) -> concurrent.futures.Future[Any]:
    # The real method is also the one to refuse a job after shutdown.
    if here.world is None or executor._shutdown:
        return _real_submit(executor, function, *args, **kwargs)
    return run_inline(here.world, partial(function, *args, **kwargs))


def _all_tasks(loop: asyncio.AbstractEventLoop | None = None) -> set[asyncio.Task[Any]]:
    """The real one reads a process-wide set, whose order depends on earlier runs."""
    loop = loop or asyncio.get_running_loop()
    return set(loop.pending_tasks()) if isinstance(loop, VirtualLoop) else _real_all_tasks(loop)


_new_event_loop = either(asyncio.new_event_loop, VirtualLoop)

STAND_INS: list[tuple[object, str, object]] = [
    *((time, name, function) for name, function in TIME_FUNCTIONS.items()),
    (asyncio, "new_event_loop", _new_event_loop),
    (asyncio.events, "new_event_loop", _new_event_loop),
    (asyncio, "all_tasks", _all_tasks),
    (asyncio.tasks, "all_tasks", _all_tasks),
    (asyncio, "Future", SeededFuture),
    (asyncio, "Task", SeededTask),
    (concurrent.futures, "Future", SeededThreadFuture),
    (ThreadPoolExecutor, "submit", _submit),
]
if sys.version_info >= (3, 12):
    # LangGraph starts its tasks through this factory, which bypasses the loop's create_task.
    STAND_INS.append((asyncio, "eager_task_factory", asyncio.create_eager_task_factory(SeededTask)))

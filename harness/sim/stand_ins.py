"""What replaces library functions during a simulation.

Each stand-in is simulated only on the simulating thread and real everywhere else, so a reference
to one that outlives the simulation does no harm.
"""

import asyncio
import concurrent.futures
import importlib
import sys
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack
from datetime import UTC, datetime, timedelta
from functools import cache, partial
from importlib.util import find_spec
from types import ModuleType
from typing import Any

import freezegun.api

from ..system import borrowed, replace
from .clock import EPOCH, MICROS_PER_SECOND
from .futures import SeededFuture, SeededTask, SeededThreadFuture
from .inline import run_inline
from .loop import VirtualLoop
from .world import World, here

_START = datetime.fromtimestamp(EPOCH, UTC).replace(tzinfo=None)
_UNIX_ZERO = datetime(1970, 1, 1)
_LEFT_ALONE = [f"{__package__}.", "_pytest.", "hypothesis.", "rich."]
_FAKED_BY_FREEZEGUN = (
    *("time", "time_ns", "monotonic", "monotonic_ns", "perf_counter", "perf_counter_ns"),
    *("gmtime", "localtime", "strftime"),
)
_NESTING_PACKAGES = ("nest_asyncio", "nest_asyncio2")

_frozen = threading.Event()
_real_submit = ThreadPoolExecutor.submit
_real_all_tasks = asyncio.all_tasks


def _either(real: Callable[..., Any], simulated: Callable[..., Any]) -> Callable[..., Any]:
    def choose(*args: Any, **options: Any) -> Any:
        world = here.world
        return real(*args, **options) if world is None else simulated(world, *args, **options)

    # Like a builtin, and unlike a function, it does not bind when it is a class attribute.
    return staticmethod(choose)


TIME_FUNCTIONS = {
    "time": _either(time.time, lambda world: world.clock.unix_micros / MICROS_PER_SECOND),
    "time_ns": _either(time.time_ns, lambda world: world.clock.unix_micros * 1000),
    "monotonic": _either(time.monotonic, lambda world: world.clock.seconds),
    "monotonic_ns": _either(time.monotonic_ns, lambda world: world.clock.micros * 1000),
    "sleep": _either(time.sleep, World.sleep),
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


_new_event_loop = _either(asyncio.new_event_loop, VirtualLoop)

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


def nesting_stand_ins() -> Iterator[tuple[object, str, object]]:
    """What `nest_asyncio.apply()` allows, on virtual loops. Its own patches need a real loop.

    Each wraps what is there now, which may be the package's own replacement.
    """
    for package in _nesting_packages():
        yield package, "apply", _either(package.apply, _allow_nesting)
    if _nesting_packages() or hasattr(asyncio, "_nest_patched"):
        yield asyncio, "run", _if_nested(asyncio.run, _run)
        for owner in (asyncio, asyncio.events):
            for name in vars(owner).keys() & {"get_event_loop", "_get_event_loop"}:
                yield owner, name, _if_nested(getattr(owner, name), _get_event_loop)


@cache
def _nesting_packages() -> list[ModuleType]:
    return [importlib.import_module(name) for name in _NESTING_PACKAGES if find_spec(name)]


def _allow_nesting(world: World, *args: Any, **options: Any) -> None:
    world.nest_asyncio_applied = True


def _if_nested(real: Callable[..., Any], nested: Callable[..., Any]) -> Callable[..., Any]:
    def choose(*args: Any, **options: Any) -> Any:
        return (nested if here.world and here.world.loops_nest else real)(*args, **options)

    return choose


def _get_event_loop(*args: Any, **options: Any) -> Any:
    assert here.world
    idle = (loop for loop in reversed(here.world.open_loops) if not loop.is_running())
    return asyncio._get_running_loop() or next(idle, None) or VirtualLoop(here.world)


def _run(main: Any, **options: Any) -> Any:
    loop = asyncio.get_event_loop()
    task = asyncio.ensure_future(main, loop=loop)
    try:
        return loop.run_until_complete(task)
    finally:
        task.cancel()


def frozen_wall_clock() -> AbstractContextManager[None]:
    """Enter freezegun once for a batch of simulations; between them, every clock is real."""
    return borrowed(freeze)


def freeze(undo: ExitStack) -> None:
    """Make `datetime.now` follow the virtual clock."""
    if _frozen.is_set():
        return
    _frozen.set()
    undo.callback(_frozen.clear)
    if not hasattr(time, "clock"):
        # freezegun leaves `time.clock = None` behind, which misleads feature tests.
        undo.callback(vars(time).pop, "clock", None)
    before = {name: getattr(time, name) for name in _FAKED_BY_FREEZEGUN}
    undo.callback(vars(time).update, before)
    replace(undo, [(freezegun.api, "_get_module_attributes", _loaded_attributes)])
    replace(undo, [(freezegun.api, "_get_module_attributes_hash", _loaded_version)])
    freezer = freezegun.freeze_time(_START, ignore=_LEFT_ALONE)
    undo.callback(freezer.stop)
    freezer.start()
    freezegun.api.freeze_factories[-1] = _now  # type: ignore[call-overload]
    # Only the date classes are wanted from freezegun. It has also found every
    # `from time import monotonic`, so those get the stand-ins, which know when to be real.
    vars(time).update(before)
    for module, name, original in freezer.undo_changes:
        if not isinstance(original, type):
            setattr(module, name, TIME_FUNCTIONS.get(original.__name__, original))


def _loaded_attributes(module: object) -> list[tuple[str, object]]:
    """freezegun's own scan sets off lazy imports, and pydantic refuses the fake date classes."""
    return list(getattr(module, "__dict__", {}).items())


def _loaded_version(module: object) -> str:
    """Tells freezegun when to scan a module again. Its own way sorts every name of every module."""
    return f"{id(module)}:{len(getattr(module, '__dict__', ()))}"


def _now() -> datetime:
    if here.world is None:
        return datetime.now(UTC).replace(tzinfo=None)
    return _UNIX_ZERO + timedelta(microseconds=here.world.clock.unix_micros)

"""What `nest_asyncio.apply()` allows, on virtual loops. Its own patches need a real loop."""

import asyncio
import importlib
from collections.abc import Callable, Iterator
from functools import cache
from importlib.util import find_spec
from types import ModuleType
from typing import Any

from .loop import VirtualLoop
from .stand_ins import either
from .world import World, here

_PACKAGES = ("nest_asyncio", "nest_asyncio2")


def nesting_stand_ins() -> Iterator[tuple[object, str, object]]:
    """Each wraps what is there now, which may be the package's own replacement."""
    for package in _installed():
        yield package, "apply", either(package.apply, _apply)
    if _installed() or hasattr(asyncio, "_nest_patched"):
        yield asyncio, "run", _if_nested(asyncio.run, _run)
        for owner in (asyncio, asyncio.events):
            for name in vars(owner).keys() & {"get_event_loop", "_get_event_loop"}:
                yield owner, name, _if_nested(getattr(owner, name), _get_event_loop)


@cache
def _installed() -> list[ModuleType]:
    return [importlib.import_module(name) for name in _PACKAGES if find_spec(name)]


def _apply(world: World, *args: Any, **options: Any) -> None:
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

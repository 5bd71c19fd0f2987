"""What `nest_asyncio.apply()` allows, on virtual loops. Its own patches need a real loop."""

import asyncio
import importlib
from collections.abc import Callable, Iterator
from functools import cache
from importlib.util import find_spec
from types import ModuleType
from typing import Any

from .loop import VirtualLoop
from .world import here

_PACKAGES = ("nest_asyncio", "nest_asyncio2")


def nesting_stand_ins() -> Iterator[tuple[object, str, object]]:
    """Each wraps what is there now, which may be the package's own replacement."""
    for package in _installed():
        yield package, "apply", _noting(package.apply)
    if _installed() or hasattr(asyncio, "_nest_patched"):
        yield asyncio, "run", _nesting(asyncio.run)
        for owner in (asyncio, asyncio.events):
            for name in vars(owner).keys() & {"get_event_loop", "_get_event_loop"}:
                yield owner, name, _providing(getattr(owner, name))


@cache
def _installed() -> list[ModuleType]:
    return [importlib.import_module(name) for name in _PACKAGES if find_spec(name)]


def _noting(real: Callable[..., None]) -> Callable[..., None]:
    def apply(*args: Any, **options: Any) -> None:
        if here.world is None:
            return real(*args, **options)
        here.world.nest_asyncio_applied = True
        return None

    return apply


def _providing(real: Callable[..., Any]) -> Callable[..., Any]:
    def get_event_loop(*args: Any, **options: Any) -> Any:
        world = here.world
        if world is None or not world.loops_nest:
            return real(*args, **options)
        idle = (loop for loop in reversed(world.open_loops) if not loop.is_running())
        return asyncio._get_running_loop() or next(idle, None) or VirtualLoop(world)

    return get_event_loop


def _nesting(real: Callable[..., Any]) -> Callable[..., Any]:
    def run(main: Any, **options: Any) -> Any:
        if here.world is None or not here.world.loops_nest:
            return real(main, **options)
        loop = asyncio.get_event_loop()
        task = asyncio.ensure_future(main, loop=loop)
        try:
            return loop.run_until_complete(task)
        finally:
            task.cancel()

    return run

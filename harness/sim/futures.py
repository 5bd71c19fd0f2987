"""Futures and tasks whose order in a set comes from the seed rather than from their address.

Engines iterate over the sets that `wait` returns, so this decides which of several simultaneous
results or failures they see first.
"""

import asyncio
import concurrent.futures
from typing import Any

from .world import here


class _StandIn(type):
    """Lets a subclass take its base's name without upsetting `isinstance`."""

    def __instancecheck__(cls, instance: object) -> bool:
        return cls.__subclasscheck__(type(instance))

    def __subclasscheck__(cls, subclass: type) -> bool:
        return type.__subclasscheck__(_STANDS_FOR.get(cls, cls), subclass)


def _draw_hash(future: object) -> int:
    world = here.world
    return world.schedule.getrandbits(60) if world else object.__hash__(future)


class SeededFuture(asyncio.Future[Any], metaclass=_StandIn):
    def __init__(self, *, loop: asyncio.AbstractEventLoop | None = None) -> None:
        self._hash = _draw_hash(self)
        super().__init__(loop=loop)

    def __hash__(self) -> int:
        return self._hash


class SeededThreadFuture(concurrent.futures.Future[Any], metaclass=_StandIn):
    def __init__(self) -> None:
        self._hash = _draw_hash(self)
        super().__init__()

    def __hash__(self) -> int:
        return self._hash


class SeededTask(asyncio.Task[Any], metaclass=_StandIn):
    def __init__(self, coro: Any, *, loop: Any = None, **options: Any) -> None:
        self._hash = _draw_hash(self)
        loop = loop or asyncio.get_event_loop()
        # An eager task runs inside the base constructor, and must be listed before its children.
        tasks = getattr(loop, "tasks", [])
        tasks.append(self)
        try:
            super().__init__(coro, loop=loop, **options)
        except (TypeError, RuntimeError):
            tasks.remove(self)
            raise

    def __hash__(self) -> int:
        return self._hash


_STANDS_FOR: dict[type, type] = {
    SeededFuture: asyncio.Future,
    SeededThreadFuture: concurrent.futures.Future,
    SeededTask: asyncio.Task,
}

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
        real = cls.__bases__[-1] if _Seeded in cls.__bases__ else cls
        return type.__subclasscheck__(real, subclass)


class _Seeded(metaclass=_StandIn):
    def __init__(self, *args: Any, **options: Any) -> None:
        world = here.world
        self._hash = world.schedule.getrandbits(60) if world else object.__hash__(self)
        super().__init__(*args, **options)

    def __hash__(self) -> int:
        return self._hash


class SeededFuture(_Seeded, asyncio.Future[Any]):
    pass


class SeededThreadFuture(_Seeded, concurrent.futures.Future[Any]):
    pass


class SeededTask(_Seeded, asyncio.Task[Any]):
    def __init__(self, coro: Any, *, loop: Any = None, **options: Any) -> None:
        loop = loop or asyncio.get_event_loop()
        # An eager task runs inside the base constructor, and must be listed before its children.
        tasks = getattr(loop, "tasks", [])
        tasks.append(self)
        try:
            super().__init__(coro, loop=loop, **options)
        except (TypeError, RuntimeError):
            tasks.remove(self)
            raise

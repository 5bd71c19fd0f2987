"""Slow APIs: late, slow but steady, and never."""

import asyncio
from collections.abc import AsyncIterator, Iterable
from typing import Any, NoReturn, TypeVar, overload

T = TypeVar("T")


def check_seconds(name: str, seconds: float) -> float:
    if not isinstance(seconds, int | float) or not seconds >= 0:
        raise ValueError(f"{name} is {seconds!r}: give a number of seconds, zero or more")
    return seconds


@overload
async def latency(seconds: float) -> None: ...
@overload
async def latency(seconds: float, result: T) -> T: ...
async def latency(seconds: float, result: Any = None) -> Any:
    """Answer with `result` after `seconds`."""
    return await asyncio.sleep(check_seconds("the latency", seconds), result)


async def steady(chunks: Iterable[T], every: float) -> AsyncIterator[T]:
    """Stream `chunks`, waiting `every` seconds before each."""
    check_seconds("every", every)
    for chunk in chunks:
        await asyncio.sleep(every)
        yield chunk


async def hang() -> NoReturn:
    """Never answer. It sets no timer, so a simulation with no time-out reports a deadlock."""
    while True:
        await asyncio.get_running_loop().create_future()

"""Calls that are slow, never answer, or misbehave at first."""

import asyncio
import itertools
import math
import threading
import time
from collections.abc import AsyncIterator, Callable, Iterable
from typing import Any, NoReturn, overload

from .wrapping import F, T, as_error, check_seconds, disguised_as, is_async, name_of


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


def fail_first(calls: int, error: BaseException | Callable[[], BaseException]) -> Callable[[F], F]:
    """A decorator: the first `calls` calls raise `error`, or what it makes, and do nothing else."""
    if not isinstance(error, BaseException) and not callable(error):
        raise TypeError(f"the error is {error!r}: give an exception, such as http_error(503)")

    def fail() -> None:
        if isinstance(error, BaseException):
            raise error.with_traceback(None)
        raise as_error(error(), name_of(error))

    async def fail_async() -> None:
        fail()

    return _at_first(calls, fail, fail_async)


def stall_first(calls: int, seconds: float = math.inf) -> Callable[[F], F]:
    """A decorator: the first `calls` calls wait `seconds`, by default for ever, and then go on."""
    check_seconds("the stall", seconds)

    async def stall_async() -> None:
        await (hang() if seconds == math.inf else asyncio.sleep(seconds))

    def stall() -> None:
        try:
            time.sleep(seconds)
        except OverflowError:  # Only a simulation's sleep takes infinity.
            threading.Event().wait()

    return _at_first(calls, stall, stall_async)


def _at_first(
    calls: int, misbehave: Callable[[], None], misbehave_async: Callable[[], Any]
) -> Callable[[F], F]:
    if not isinstance(calls, int) or calls < 0:
        raise ValueError(f"calls is {calls!r}: give a whole number, zero or more")

    def decorate(function: F) -> F:
        earlier_calls = itertools.count()

        def call(*args: Any, **kwargs: Any) -> Any:
            if next(earlier_calls) < calls:
                misbehave()
            return function(*args, **kwargs)

        async def call_async(*args: Any, **kwargs: Any) -> Any:
            if next(earlier_calls) < calls:
                await misbehave_async()
            return await function(*args, **kwargs)

        return disguised_as(function, call_async if is_async(function) else call)

    return decorate

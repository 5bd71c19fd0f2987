"""Functions that misbehave at first and then recover."""

import asyncio
import itertools
import math
import threading
import time
from collections.abc import Callable
from typing import Any

from .slow import check_seconds, hang
from .wrapping import F, as_error, disguised_as, is_async, name_of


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

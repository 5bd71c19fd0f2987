"""Aborts: raised in a node, or made by the client.

Histories and saved errors name the module of `AbortError`, so it must stay here.
"""

import asyncio
from collections.abc import Awaitable
from dataclasses import dataclass
from typing import Generic

from .wrapping import T, as_future, check_seconds


class AbortError(Exception):
    """What an aborted request raises. Retry rules know it by its name."""


def abort_error(message: str | None = None) -> AbortError:
    return AbortError("This operation was aborted" if message is None else message)


@dataclass(frozen=True, slots=True)
class AbortOutcome(Generic[T]):
    """True if the abort landed; otherwise `result` is what the run returned."""

    aborted: bool
    result: T | None = None

    def __bool__(self) -> bool:
        return self.aborted


async def abort_after(seconds: float, awaitable: Awaitable[T]) -> AbortOutcome[T]:
    """Cancel a run after `seconds` and wait for it to end. Its own errors propagate."""
    try:
        check_seconds("the time before the abort", seconds)
    except ValueError:
        if asyncio.iscoroutine(awaitable):
            awaitable.close()
        raise
    run = as_future(awaitable)
    try:
        await asyncio.wait([run], timeout=seconds)
        sent = run.cancel()
        await asyncio.wait([run])
    finally:
        run.cancel()
    return AbortOutcome(True) if sent and run.cancelled() else AbortOutcome(False, run.result())

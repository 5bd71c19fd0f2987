"""Ends whatever a run left behind, so that none of it wakes up in the garbage collector."""

from __future__ import annotations

import asyncio
import ctypes
import inspect
from collections.abc import AsyncGenerator, Iterator
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from .budget import Budget

if TYPE_CHECKING:
    from .loop import VirtualLoop

_CANCELLATIONS = 20
_TURNS_PER_CANCELLATION = 100


def clean_up(loop: VirtualLoop, budget: Budget) -> None:
    """Cancel tasks, oldest first, then close generators. No timer fires meanwhile."""
    wrapped = [inner for task in loop.pending_tasks() for inner in _held_by_unstarted(task)]
    _cancel_tasks(loop, budget)
    for generator in list(loop.generators.values()):
        if inspect.isasyncgen(generator) and generator.ag_frame and not generator.ag_running:
            loop.create_task(_close(generator))
    _settle(loop, budget)
    _cancel_tasks(loop, budget)
    for task in loop.pending_tasks():
        _abandon(task)
    for coroutine in filter(_is_unstarted, wrapped):
        coroutine.close()


def _cancel_tasks(loop: VirtualLoop, budget: Budget) -> None:
    for _ in range(_CANCELLATIONS):
        tasks = loop.pending_tasks()
        if not tasks:
            return
        for task in tasks:
            task.cancel()
        _settle(loop, budget)


def _settle(loop: VirtualLoop, budget: Budget) -> None:
    for _ in range(_TURNS_PER_CANCELLATION):
        try:
            if not loop.run_ready(budget):
                return
        except KeyboardInterrupt as interrupt:
            budget.error = interrupt
        except SystemExit:
            continue


async def _close(generator: AsyncGenerator[Any, Any]) -> None:
    await generator.aclose()


def _is_unstarted(value: object) -> bool:
    return inspect.iscoroutine(value) and inspect.getcoroutinestate(value) == inspect.CORO_CREATED


def _held_by_unstarted(task: asyncio.Task[Any]) -> Iterator[Any]:
    """Coroutines given to a wrapper that will never start would warn of being never awaited."""
    outer: Any = task.get_coro()
    holders = [outer] if _is_unstarted(outer) else []
    for holder in holders:
        for inner in filter(_is_unstarted, inspect.getcoroutinelocals(holder).values()):
            holders.append(inner)
            yield inner


def _abandon(task: asyncio.Task[Any]) -> None:
    """Deal with a task that swallows every cancellation."""
    chain: list[Any] = [task.get_coro()]
    while inspect.iscoroutine(inner := getattr(chain[-1], "cr_await", None)):
        chain.append(inner)
    for coroutine in reversed(chain):
        with suppress(Exception, asyncio.CancelledError):
            coroutine.close()
        if getattr(coroutine, "cr_frame", None) is not None:
            # It swallows GeneratorExit too. Finalised without a loop, even at interpreter exit,
            # it would complain or spin for ever, so it is leaked on purpose.
            ctypes.pythonapi.Py_IncRef(ctypes.py_object(task))
            return

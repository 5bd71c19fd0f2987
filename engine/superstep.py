"""Runs the tasks of one superstep side by side."""

from __future__ import annotations

import asyncio
from collections import deque
from collections.abc import Sequence
from contextvars import copy_context
from typing import TYPE_CHECKING

from . import ids, nodes
from .errors import NodeCancelledError
from .journal import release
from .outcome import Outcome
from .position import Task

if TYPE_CHECKING:
    from .run import GraphRun

# Tasks started per turn of the loop. In a wide Send, quick ones are gone before the rest exist.
_BATCH = 100


def launch_order(tasks: Sequence[Task]) -> Sequence[Task]:
    """Any order is correct: only the fold order is promised."""
    return tasks


def unhandled_error(outcome: Outcome) -> BaseException | None:
    """The error that ends the step at once. A pause or a drain lets the siblings finish."""
    return outcome.error


class Superstep:
    def __init__(self, run: GraphRun, tasks: Sequence[Task], outcomes: dict[str, Outcome]) -> None:
        self.run = run
        self.outcomes = outcomes
        self.failure: BaseException | None = None
        self.running: dict[str, asyncio.Task[None]] = {}
        self._waiting = deque(launch_order(tasks))
        self._batch_due = False
        # Not the context of whichever task happens to make room for the next one.
        self._context = copy_context()
        self._loop = run.loop
        self._over: asyncio.Future[None] = self._loop.create_future()

    async def execute(self) -> None:
        """Fill in `outcomes`, or raise the first unhandled failure."""
        if self.run.parent is None:
            self.run.session.on_halt = self.fail
            self.run.session.running = self.running
        self._launch()
        try:
            await self._over
            if self.failure is not None and self.run.session.fatal is None:
                await self.stop_siblings()
        finally:
            if self.running:
                await self.cancel_running()
        if self.failure is not None:
            raise self.failure

    def fail(self, error: BaseException) -> None:
        if self.failure is None:
            self.failure = error
        release(self._over)

    def has_room(self) -> bool:
        limit = self.run.options.max_concurrency
        return limit is None or len(self.running) < limit

    async def stop_siblings(self) -> None:
        """What becomes of running tasks after an unhandled failure."""
        # A thread cannot be stopped. Left behind, its work would be done and then done again.
        busy = self.run.on_threads
        sync = [t for key, t in self.running.items() if key in busy or ids.handler_id(key) in busy]
        if sync:
            await asyncio.wait(sync)
        await self.cancel_running()

    async def cancel_running(self) -> None:
        self.run.stopping = True
        running = list(self.running.values())
        self.running.clear()
        for task in running:
            task.cancel()
        if running:
            await asyncio.wait(running)

    def _launch(self) -> None:
        """Start tasks while there is room, and end the step when none is left."""
        self._batch_due = False
        started = 0
        while self._waiting and not self._over.done() and self.has_room():
            task, context = self._waiting.popleft(), self._context.copy()
            self.running[task.id] = self._loop.create_task(self._perform(task), context=context)
            started += 1
            if started == _BATCH:
                self._batch_due = True
                self._loop.call_soon(self._launch)
                return
        if not (self._waiting or self.running):
            release(self._over)

    async def _perform(self, task: Task) -> None:
        try:
            outcome = self.outcomes[task.id] = await nodes.perform(self.run, task)
            if (error := unhandled_error(outcome)) is not None:
                self.fail(error)
        except asyncio.CancelledError:
            # If the engine did this, the step is over already and the error goes unused.
            self.fail(NodeCancelledError(task.node.name))
        except GeneratorExit:
            raise
        except BaseException as crash:
            self.fail(crash)
        self.running.pop(task.id, None)
        if not self._batch_due:
            self._launch()

"""The path from a call to its saver.

All of a call's writes, its subgraphs' too, go through one queue, and the first failure ends it.
So the store always holds a prefix of what happened, however slow it is.
"""

from __future__ import annotations

import asyncio
from collections import deque
from collections.abc import Callable, Iterator
from typing import Any

from .errors import RunHalted
from .storage.savers import never_waits

# One of the journal's two write methods, and its arguments.
Operation = tuple[Callable[..., Any], tuple[Any, ...]]
# What "exit" durability holds back: a run's operations, and a list for each of its subgraphs.
Held = list["Operation | Held"]


class Lane:
    """Performs operations one at a time, in order, on one event loop."""

    def __init__(self, journal: Journal, loop: asyncio.AbstractEventLoop) -> None:
        self.journal = journal
        self.loop = loop
        self.queue: deque[Operation | asyncio.Future[None]] = deque()
        self.worker: asyncio.Task[None] | None = None

    def add(self, item: Operation | asyncio.Future[None]) -> None:
        self.queue.append(item)
        if self.worker is None:
            self.worker = self.loop.create_task(self._work())
            self.worker.add_done_callback(self._worker_ended)

    async def catch_up(self) -> None:
        """Wait for what is queued now, and not for what others add meanwhile."""
        if self.worker is not None:
            reached = self.loop.create_future()
            self.add(reached)
            await reached

    async def _work(self) -> None:
        while self.queue:
            item = self.queue.popleft()
            if not isinstance(item, tuple):
                release(item)
            elif not self.journal.broken:
                try:
                    await item[0](*item[1])
                except GeneratorExit:
                    raise
                except BaseException as error:
                    self.journal.fail(error)
        self.worker = None

    def _worker_ended(self, worker: asyncio.Task[None]) -> None:
        if worker.cancelled():  # From outside and before it began; nobody may be left waiting.
            self.journal.fail(asyncio.CancelledError())
            self.worker = None
            while self.queue:
                if not isinstance(item := self.queue.popleft(), tuple):
                    release(item)


class Journal:
    """One call's writes, under one durability mode."""

    def __init__(self, saver: Any, durability: str, halt: Callable[[BaseException], None]) -> None:
        self.saver = saver
        self.durability = durability
        self.held: Held = []
        self.broken = False
        self._closed = False
        self._halt = halt
        self._home: Lane | None = None
        if never_waits(saver):  # A built-in saver finishes in one go, so it needs no lane.
            self.put, self.put_writes = saver.put, saver.put_writes
        else:
            self.put, self.put_writes = saver.aput, saver.aput_writes
            self._home = Lane(self, asyncio.get_running_loop())
            self._lanes = {self._home.loop: self._home}

    def submit(self, operation: Operation) -> None:
        if self.broken or self._closed:
            return
        if self._home is not None:
            self._lane(self._home).add(operation)
            return
        try:
            operation[0](*operation[1])
        except BaseException as error:
            self.fail(error)

    def fail(self, error: BaseException) -> None:
        self.broken = True
        self._halt(error)

    async def settle(self) -> None:
        """Return once everything submitted so far is acknowledged."""
        if self._home is not None:
            lane = self._lane(self._home)
            if lane.loop is asyncio.get_running_loop():
                await lane.catch_up()
        if self.broken:
            raise RunHalted

    def close_at_once(self) -> bool:
        """Save all that is left, unless that would take a turn of the loop."""
        if self._home is not None and (self._home.worker or any(_flatten(self.held))):
            return False
        self._submit_last()
        return True

    def _submit_last(self) -> None:
        for operation in _flatten(self.held):
            self.submit(operation)
        self._closed = True

    async def close(self) -> None:
        """Save all that is left, even if the caller cancels again meanwhile."""
        self._submit_last()
        cancelled = None
        while self._home is not None and self._home.worker is not None:
            try:
                await self._home.catch_up()
            except asyncio.CancelledError as error:
                cancelled = error
        if cancelled is not None:
            raise cancelled

    def _lane(self, home: Lane) -> Lane:
        # Work on a nested loop blocks the home loop, so it cannot wait for the home lane. Under
        # "sync" it has to wait, and all it builds on is saved already: it gets a lane of its own.
        if self.durability != "sync":
            return home
        loop = asyncio.get_running_loop()
        if loop not in self._lanes:
            self._lanes[loop] = Lane(self, loop)
        return self._lanes[loop]


def release(waiter: asyncio.Future[None] | None) -> None:
    if waiter is not None and not waiter.done():
        waiter.set_result(None)


def _flatten(held: Held) -> Iterator[Operation]:
    for item in held:
        if isinstance(item, list):
            yield from _flatten(item)
        else:
            yield item

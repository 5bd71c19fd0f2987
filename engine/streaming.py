"""Carries chunks from a run, and from its subgraphs, to the callers that stream it."""

from __future__ import annotations

import asyncio
import threading
from collections import deque
from collections.abc import AsyncGenerator, Callable, Coroutine, Sequence
from typing import Any, NamedTuple

from .commands import Interrupt
from .constants import INTERRUPT
from .journal import release
from .state import Keys, StateLayout, Values, Write

MODES = ("values", "updates", "custom")


class Stream:
    """The chunks of one `astream` call."""

    def __init__(
        self, mode: str | Sequence[str], subgraphs: bool, handle: Callable[[], object]
    ) -> None:
        """`handle` is a weak reference to the generator that the caller was given."""
        self.modes = [mode] if isinstance(mode, str) else list(mode)
        for name in self.modes:
            if name not in MODES:
                raise ValueError(f"stream_mode got {name!r}. Use one or more of {MODES}.")
        self.subgraphs = subgraphs
        self.reader = asyncio.current_task()
        # True from when a chunk is handed over until the reader asks for the next.
        self.is_suspended = False
        # What to raise, if the reader comes back after it has made another call on the thread.
        self.displaced: Exception | None = None
        self._handle = handle
        self._cancellations = cancellations(self.reader)
        self._labelled = not isinstance(mode, str)
        self._loop = asyncio.get_running_loop()
        self._thread = threading.get_ident()
        self._chunks: deque[Any] = deque()
        self._arrival: asyncio.Future[None] | None = None
        self._caught_up: asyncio.Future[None] | None = None

    def is_given_up(self) -> bool:
        """Has the caller dropped it or been cancelled? The run hears of that some turns later."""
        return self._handle() is None or cancellations(self.reader) > self._cancellations

    def push(self, path: tuple[str, ...], mode: str, data: Any) -> None:
        if threading.get_ident() != self._thread:
            self._loop.call_soon_threadsafe(self.push, path, mode, data)
            return
        chunk: tuple[Any, ...] = (mode, data) if self._labelled else (data,)
        if self.subgraphs:
            chunk = (path, *chunk)
        self._chunks.append(chunk if len(chunk) > 1 else data)
        release(self._arrival)

    async def wait_for_consumer(self) -> None:
        """Hold the next step until the consumer has seen this one, and could stop the run."""
        if self._loop is asyncio.get_running_loop():
            self._caught_up = self._loop.create_future()
            release(self._arrival)
            await self._caught_up

    async def follow(self, run: Coroutine[Any, Any, Any]) -> AsyncGenerator[Any, None]:
        """Yield the chunks of `run`. Closing the generator aborts the run."""
        task = self._loop.create_task(run)
        task.add_done_callback(lambda _: release(self._arrival))
        try:
            while self._chunks or not task.done():
                if self._chunks:
                    self.is_suspended = True
                    yield self._chunks.popleft()
                    self.is_suspended, self.reader = False, asyncio.current_task()
                    self._cancellations = cancellations(self.reader)
                    continue
                release(self._caught_up)
                self._arrival = self._loop.create_future()
                await self._arrival
        except BaseException:
            await _abort(task)
            raise
        if self.displaced is not None and task.cancelled():
            raise self.displaced
        task.result()


def cancellations(task: asyncio.Task[Any] | None) -> int:
    return 0 if task is None else task.cancelling()


async def _abort(task: asyncio.Task[Any]) -> None:
    """Cancel a run and let it finish saving. Its own failure, if any, is not to be lost."""
    while not task.done():
        task.cancel()
        try:
            await asyncio.wait([task])
        except asyncio.CancelledError:
            continue
    if not task.cancelled():
        task.result()


class Outlet(NamedTuple):
    """A stream, as seen from one run. The path is empty for the run that was asked to stream."""

    stream: Stream
    path: tuple[str, ...] = ()
    keys: Keys = None


class Emitter:
    """Shapes one run's events into chunks, for whoever wants them."""

    def __init__(self, layout: StateLayout, outlets: Sequence[Outlet]) -> None:
        self.layout = layout
        self.outlets = outlets

    def for_subgraph(self, path: Sequence[str]) -> list[Outlet]:
        return [Outlet(o.stream, (*o.path, *path)) for o in self.outlets if o.stream.subgraphs]

    def values(self, values: Values, writes: Sequence[Write] | None = None) -> None:
        for stream, path, keys in self._wanting("values"):
            if writes is None or self.layout.shows_change(writes, keys):
                stream.push(path, "values", self.layout.show(values, keys))

    def update(self, name: str, writes: Sequence[Write], reused: bool) -> None:
        for stream, path, keys in self._wanting("updates"):
            chunk = {name: self.layout.show_update(writes, keys)}
            if reused:
                chunk["__metadata__"] = {"cached": True}
            stream.push(path, "updates", chunk)

    def send(self, mode: str, data: Any) -> None:
        for stream, path, _ in self._wanting(mode):
            stream.push(path, mode, data)

    def pause(self, values: Values, interrupts: Sequence[Interrupt]) -> None:
        chunk = {INTERRUPT: tuple(interrupts)}
        self.send("updates", chunk)
        for stream, path, keys in self._wanting("values") if interrupts else ():
            state = self.layout.show(values, keys) if self.layout.has_state_keys(keys) else {}
            stream.push(path, "values", {**state, **chunk})

    async def wait_for_consumer(self) -> None:
        for outlet in self.outlets:
            if not outlet.path:
                await outlet.stream.wait_for_consumer()

    def _wanting(self, mode: str) -> list[Outlet]:
        return [outlet for outlet in self.outlets if mode in outlet.stream.modes]

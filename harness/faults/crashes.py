"""Process death, simulated: past a fence, nothing starts, ends or is saved."""

import asyncio
import threading
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from typing import Any

from .wrapping import F, T, as_future, disguised_as, is_async, name_of


class Crash(BaseException):
    """The process is dead. Not an Exception, so that no engine retries or handles it."""


class Fence:
    """The life of one process, which dies at its `at`-th point (from 1) or on `close()`.

    An exception alone is no crash, because the engine's clean-up would still save things.
    So once the fence has closed, every point raises.
    """

    def __init__(self, at: int | None = None) -> None:
        if at is not None and (not isinstance(at, int) or at < 1):
            raise ValueError(f"at is {at!r}: points count from 1; give None for no crash")
        self.at = at
        self.points: list[str] = []
        """The labels of the points reached while alive, the fatal one included."""
        self.closed = False
        self._on_close: list[Callable[[], object]] = []
        # Outside a simulation, engines reach points from several threads.
        self._lock = threading.RLock()

    def close(self) -> None:
        with self._lock:
            self.closed = True
            while self._on_close:
                self._on_close.pop()()

    def on_close(self, callback: Callable[[], object]) -> None:
        """Call this when the process dies, or now if it has: for what the system would undo."""
        with self._lock:
            self._on_close.append(callback)
            if self.closed:
                self.close()

    def point(self, label: str) -> None:
        """Mark a moment at which the process may die."""
        with self._lock:
            if not self.closed:
                self.points.append(label)
                if len(self.points) == self.at:
                    self.close()
        self.check()

    def check(self) -> None:
        """Raise Crash if the fence has closed, without counting a point."""
        if self.closed:
            last = f" at point {len(self.points)} ({self.points[-1]})" if self.points else ""
            raise Crash(f"the process died{last}")

    def watch(self, node_function: F) -> F:
        """Give a sync or async node a point at its start, and one where it returns or fails."""
        name = name_of(node_function)

        def watched(*args: Any, **kwargs: Any) -> Any:
            with self._between_points(name):
                return node_function(*args, **kwargs)

        async def watched_async(*args: Any, **kwargs: Any) -> Any:
            with self._between_points(name):
                return await node_function(*args, **kwargs)

        return disguised_as(node_function, watched_async if is_async(node_function) else watched)

    @contextmanager
    def _between_points(self, name: str) -> Iterator[None]:
        self.point(f"{name} start")
        try:
            yield
        except Exception:
            self.point(f"{name} end")
            raise
        self.point(f"{name} end")

    async def run(self, awaitable: Awaitable[T]) -> T:
        """Await a run, but raise Crash as soon as the fence closes, whatever the engine does."""
        loop = asyncio.get_running_loop()
        run = as_future(awaitable)
        death = loop.create_future()

        def announce() -> None:
            loop.call_soon_threadsafe(death.set_result, None)

        with self._lock:
            self._on_close.append(announce)
        try:
            self.check()
            await asyncio.wait([run, death], return_when=asyncio.FIRST_COMPLETED)
            self.check()
            return run.result()
        finally:
            with self._lock:
                if announce in self._on_close:
                    self._on_close.remove(announce)
            run.cancel()
            # Or asyncio would log that an exception was never retrieved.
            run.add_done_callback(lambda run: run.cancelled() or run.exception())

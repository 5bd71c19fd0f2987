"""One call at a time on a thread: two would both run, and pay for, the same nodes."""

from __future__ import annotations

import asyncio
import threading
from typing import Any

from .blocking import BLOCKED, drive
from .errors import ThreadBusyError
from .journal import release
from .run import GraphRun
from .scope import CURRENT
from .storage.claims import Claim
from .streaming import Stream, cancellations

# How long a call that was given up may take to save its work, before the next one is refused.
_PATIENCE_SECONDS = 10
# Dropping an async generator closes the one that it reads a turn or two later, and so on inwards.
_TURNS_TO_CLOSE = 20


class Hold:
    """Holds a top-level call's thread, from before its first read until after its last write."""

    def __init__(self, run: GraphRun, stream: Stream | None) -> None:
        self._run = run
        self._stream = stream
        self._claim: Claim | None = None

    async def __aenter__(self) -> None:
        journal = self._run.ledger.journal
        if journal is None:
            return
        self._journal = journal
        self._loop = asyncio.get_running_loop()
        self._thread = threading.get_ident()
        self._task = asyncio.current_task()
        self._cancellations = cancellations(self._task)
        self._waiters: list[asyncio.Future[None]] = []
        claim = self._claim = Claim(str(self._run.session.thread_id), self)
        try:
            holder = _take(claim, journal.saver)
            if holder is not claim:
                rival: Hold | None = holder.call() if holder else None
                if rival is not None:
                    await rival._make_way(self._stream.reader if self._stream else self._task)
                    holder = _take(claim, journal.saver)
            if holder is not claim:
                raise _refusal(claim.thread_id, holder)
        except BaseException:
            await self.__aexit__()
            raise

    async def __aexit__(self, *_: object) -> None:
        try:
            await self._run.session.close()
        finally:
            if self._claim is not None:
                self._claim.release()
                # The task's error holds this frame: a cycle that would keep the call's data.
                self._task = None
                for waiter in self._waiters:
                    release(waiter)

    async def _make_way(self, caller: asyncio.Task[Any] | None) -> None:
        """End this call for the sake of another, if its own caller is done with it."""
        scope = CURRENT.get()
        if scope is not None and scope.run.session is self._run.session:
            return  # One of its own nodes asks.
        if self._thread != threading.get_ident() and not self._loop.is_closed():
            return
        same_loop = self._loop is asyncio.get_running_loop()
        for _ in range(_TURNS_TO_CLOSE):
            if same_loop and self._stream and self._stream.is_suspended:
                await asyncio.sleep(0)
        if self._task is None or not (self._is_given_up() or self._is_left_by(caller)):
            return
        self._stop_stream()
        if same_loop:
            await self._ended()
        elif not (self._loop.is_running() or self._loop.is_closed()):
            drive(self._loop, self._ended())
        elif self._loop.is_closed() or self._journal.close_at_once():
            assert self._claim is not None
            self._run.stopping = True
            self._claim.release()

    def _is_given_up(self) -> bool:
        if self._loop.is_closed() or cancellations(self._task) > self._cancellations:
            return True
        # A stream shows its last chunk while it is still saving.
        return self._stream is not None and (self._is_closing() or self._stream.is_given_up())

    def _is_closing(self) -> bool:
        return self._run.session.journal is None

    def _is_left_by(self, caller: asyncio.Task[Any] | None) -> bool:
        """Is it a stream between two steps, whose reader has gone on to make the other call?"""
        stream = self._stream
        if stream is None or not stream.is_suspended or self._run.session.running:
            return False
        # A sync reader makes a task for each chunk, and is known by its OS thread alone.
        return (
            stream.reader is None
            or stream.reader.done()
            or stream.reader in (caller, BLOCKED.get())
        )

    def _stop_stream(self) -> None:
        if self._stream is None or self._is_closing() or self._loop.is_closed():
            return
        assert self._task is not None
        self._stream.displaced = ThreadBusyError(
            f"This stream was ended by a later call on the thread {self._run.session.thread_id!r}. "
            "Read a stream to its end before the next call, or start a new one with input None."
        )
        if cancellations(self._task) == self._cancellations:
            self._task.cancel()

    async def _ended(self) -> None:
        if self._task is not None:
            self._waiters.append(ended := self._loop.create_future())
            await asyncio.wait([ended], timeout=_PATIENCE_SECONDS)


def _take(claim: Claim, saver: Any) -> Claim | None:
    """Of a saver that cannot say where it stores, only the object itself is known."""
    claim_thread = getattr(saver, "claim_thread", None)
    holder: Claim | None = claim_thread(claim) if claim_thread else claim.take(id(saver))
    return holder


def _refusal(thread_id: str, holder: Claim | None) -> ThreadBusyError:
    where = "another process" if holder is None else "this process"
    return ThreadBusyError(
        f"The thread {thread_id!r} is busy: a call in {where} is already running it, so this one "
        "did nothing. Wait for that call to end (close it, if it is a stream that nobody reads), "
        "then look at get_state() before you try again."
    )

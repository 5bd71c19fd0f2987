"""Runs aiosqlite's work on the simulator's thread, since virtual time cannot wait for another.

LangGraph's async SQLite checkpointer and store are built on it, and factories often open them.
"""

import asyncio
from collections.abc import Callable
from contextlib import ExitStack, suppress
from typing import Any
from unittest.mock import Mock

from ...system import replace


class _QueueThatRuns:
    def put_nowait(self, job: tuple[asyncio.Future[Any] | None, Callable[[], Any]]) -> None:
        future, function = job
        if future is None:
            function()
            return
        try:
            future.set_result(function())
        except Exception as error:
            future.set_exception(error)


def run_inline(undo: ExitStack) -> None:
    with suppress(ImportError):
        from aiosqlite import core

        if hasattr(core, "_connection_worker_thread"):  # Before that, a connection was a thread.
            replace(undo, [(core, "SimpleQueue", _QueueThatRuns), (core, "Thread", Mock())])

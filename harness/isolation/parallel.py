"""`map` over forked workers, with the results in order."""

import math
import mmap
import traceback
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import BrokenExecutor, Future
from contextlib import suppress
from functools import partial
from multiprocessing.connection import Connection
from typing import Any, TypeVar

from .child import CAN_FORK, GRACE_SECONDS, POLL_SECONDS, Child, Ended, ready, wait_for_all

Item = TypeVar("Item")
Result = TypeVar("Result")
Progress = Callable[[int], bool]
"""Told how many more steps are done; answers whether to stop."""

_AHEAD_PER_JOB = 4
"""How many results may wait for an earlier one."""


def map_in_order(
    work: Callable[[Item, Progress], Result], items: Iterable[Item], progress: Progress, jobs: int
) -> Generator[Result, None, None]:
    """Once `progress` says stop, the items under way give what they have, and the rest nothing.

    `work` is inherited, so only items and results must pickle. If a worker dies, this raises
    BrokenExecutor. With one job, or without fork, all is done in this process.
    """
    if jobs <= 1 or not CAN_FORK:
        for item in items:
            if progress(0):
                return
            yield work(item, progress)
        return
    # After an error or a second Ctrl-C, a worker may be at work that never ends.
    pool, grace = _Pool(work, progress, jobs), GRACE_SECONDS
    try:
        with suppress(GeneratorExit):
            yield from pool.results(items)
        grace = math.inf
    finally:
        pool.close(grace)


class _Pool:
    def __init__(self, work: Callable[[Any, Progress], Any], progress: Progress, jobs: int) -> None:
        self._progress, self._jobs = progress, jobs
        self._stop = mmap.mmap(-1, 1)  # Shared with the workers.
        self._serve = partial(_serve, work, self._stop)
        self._idle: list[Child] = []
        self._busy: dict[Child, Future[Any]] = {}

    def results(self, items: Iterable[Any]) -> Iterator[Any]:
        due: deque[Future[Any]] = deque()
        for item in items:
            if self._progress(0):
                break
            worker = self._idle.pop() if self._idle else Child.fork(self._serve)
            self._busy[worker] = result = Future[Any]()
            due.append(result)
            worker.send((item,))
            while len(self._busy) == self._jobs or len(due) == self._jobs * _AHEAD_PER_JOB:
                yield from self._advance(due)
        while due:
            yield from self._advance(due)

    def close(self, seconds: float) -> None:
        self._stop[0] = True
        for worker in (workers := [*self._idle, *self._busy]):
            worker.send(None)
        wait_for_all(workers, seconds)

    def _advance(self, due: deque[Future[Any]]) -> Iterator[Any]:
        if due[0].done():
            yield due.popleft().result()
            return
        steps = 0
        for worker in ready(self._busy, POLL_SECONDS):
            try:
                kind, content = worker.receive()
            except Ended as ended:
                raise BrokenExecutor(f"a worker process {ended}") from None
            if kind == "steps":
                steps += content
            else:
                result = self._busy.pop(worker)
                (result.set_result if kind == "result" else result.set_exception)(content)
                self._idle.append(worker)
        self._stop[0] = self._progress(steps)


def _serve(work: Callable[[Any, Progress], Any], stop: mmap.mmap, line: Connection) -> None:
    def progress(steps: int) -> bool:
        if steps:
            line.send(("steps", steps))
        return bool(stop[0])

    for (item,) in iter(line.recv, None):
        try:
            line.send(("result", work(item, progress)))
        except BaseException as error:
            error.add_note(traceback.format_exc())  # Its frames do not pickle.
            line.send(("error", error))

"""`map` over forked workers, with the results in order."""

import math
import mmap
import traceback
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import BrokenExecutor, Future
from contextlib import suppress
from functools import partial
from itertools import takewhile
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
    items = takewhile(lambda _: not progress(0), items)
    if jobs > 1 and CAN_FORK:
        yield from _map_in_workers(work, items, progress, jobs)
    else:
        yield from (work(item, progress) for item in items)


def _map_in_workers(
    work: Callable[[Any, Progress], Any], items: Iterable[Any], progress: Progress, jobs: int
) -> Iterator[Any]:
    stop = mmap.mmap(-1, 1)  # Shared with the workers.
    idle: list[Child] = []
    busy: dict[Child, Future[Any]] = {}
    due: deque[Future[Any]] = deque()

    def advance() -> Iterator[Any]:
        if due[0].done():
            yield due.popleft().result()
            return
        steps = 0
        for worker in ready(busy, POLL_SECONDS):
            try:
                kind, content = worker.receive()
            except Ended as ended:
                raise BrokenExecutor(f"a worker process {ended}") from None
            if kind == "steps":
                steps += content
            else:
                result = busy.pop(worker)
                (result.set_result if kind == "result" else result.set_exception)(content)
                idle.append(worker)
        stop[0] = progress(steps)

    grace = GRACE_SECONDS  # After an error or a second Ctrl-C, a worker may never end its work.
    try:
        with suppress(GeneratorExit):
            for item in items:
                worker = idle.pop() if idle else Child.fork(partial(_serve, work, stop))
                busy[worker] = Future()
                due.append(busy[worker])
                worker.send((item,))
                while len(busy) == jobs or len(due) == jobs * _AHEAD_PER_JOB:
                    yield from advance()
            while due:
                yield from advance()
        grace = math.inf
    finally:
        stop[0] = True
        for worker in (workers := [*idle, *busy]):
            worker.send(None)
        wait_for_all(workers, grace)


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

"""Do a plan's work here, or in forked processes, with the results in order either way."""

import multiprocessing
import os
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ProcessPoolExecutor, wait
from contextlib import suppress
from ctypes import c_bool, c_longlong
from dataclasses import dataclass
from typing import Any, TypeVar

from ..sim.children import obey_parent, signals_blocked
from .plan import Plan
from .work import Pulse

Item = TypeVar("Item")
Result = TypeVar("Result")
Work = Callable[[Plan, Item, Pulse], Result]

# A plan holds closures, so a worker has to inherit it.
CAN_FORK = "fork" in multiprocessing.get_all_start_methods()

_POLL_SECONDS = 0.1
_QUEUED_PER_JOB = 4
_FAREWELL_SECONDS = 1


def perform(
    work: Work[Item, Result], plan: Plan, items: Iterable[Item], pulse: Pulse, jobs: int
) -> Generator[Result, None, None]:
    """Once `pulse` says stop, the items under way give partial results and the rest none."""
    if jobs > 1 and CAN_FORK:
        yield from _in_processes(work, plan, items, pulse, jobs)
        return
    for item in items:
        if pulse(0):
            return
        yield work(plan, item, pulse)


@dataclass(frozen=True, slots=True)
class _Shared:
    plan: Plan
    done: Any
    stop: c_bool

    def pulse(self, scenarios: int) -> bool:
        with self.done.get_lock():
            self.done.value += scenarios
        return self.stop.value

    def take_done(self) -> int:
        with self.done.get_lock():
            count: int = self.done.value
            self.done.value = 0
        return count


_inherited: list[_Shared] = []


def _start_worker(shared: _Shared, parent: int) -> None:
    obey_parent(parent)
    _inherited.append(shared)


def _work_in_worker(work: Work[Item, Result], item: Item) -> Result | None:
    shared = _inherited[-1]
    return None if shared.stop.value else work(shared.plan, item, shared.pulse)


def _in_processes(
    work: Work[Item, Result], plan: Plan, items: Iterable[Item], pulse: Pulse, jobs: int
) -> Iterator[Result]:
    context = multiprocessing.get_context("fork")
    shared = _Shared(plan, context.Value(c_longlong), context.RawValue(c_bool))
    queued: deque[Future[Result | None]] = deque()

    def next_result() -> Iterator[Result]:
        finished = False
        while not finished:
            finished = bool(wait([queued[0]], _POLL_SECONDS).done)
            shared.stop.value = pulse(shared.take_done())
        if (result := queued.popleft().result()) is not None:
            yield result

    others = set(multiprocessing.active_children())
    pool = ProcessPoolExecutor(jobs, context, _start_worker, (shared, os.getpid()))
    try:
        with suppress(GeneratorExit):
            for item in items:
                if shared.stop.value or pulse(0):
                    break
                with signals_blocked():  # The first of these forks the workers.
                    queued.append(pool.submit(_work_in_worker, work, item))
                if len(queued) >= jobs * _QUEUED_PER_JOB:
                    yield from next_result()
            while queued:
                yield from next_result()
        shared.stop.value = True
        pool.shutdown()
    except BaseException:
        # As on a second Ctrl-C: a worker may be in a scenario that never ends.
        shared.stop.value = True
        try:
            wait(queued, _FAREWELL_SECONDS)
        finally:
            for worker in set(multiprocessing.active_children()) - others:
                worker.kill()
            pool.shutdown()
        raise

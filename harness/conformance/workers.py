"""Do a plan's work here, or in forked processes, with the results in order either way."""

from collections.abc import Callable, Generator, Iterable
from functools import partial

from ..isolation.parallel import Item, Progress, Result, map_in_order
from .plan import Plan


def perform(
    work: Callable[[Plan, Item, Progress], Result],
    plan: Plan,
    items: Iterable[Item],
    progress: Progress,
    jobs: int,
) -> Generator[Result, None, None]:
    return map_in_order(partial(work, plan), items, progress, jobs)

"""Follow a run on the screen, and let Ctrl-C or SIGTERM end it between two scenarios."""

import math
import signal
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.progress import (
    BarColumn,
    MofNCompleteColumn,
    Progress,
    ProgressColumn,
    TextColumn,
    TimeElapsedColumn,
)

from ..harness.conformance.plan import Plan
from ..harness.conformance.run import Watcher
from ..harness.errors import seconds_in
from ..harness.report.words import inert, joined, line, plural
from ..harness.sim import real_monotonic
from ..harness.system import handling
from .interruption import INTERRUPTION
from .terminal import Terminal

_REDRAW_SECONDS = 0.1
_FIRST_LINE_SECONDS = 10


def progress_bar(terminal: Terminal, *more: ProgressColumn) -> Progress:
    """It has no thread to draw it, which would meet the simulator's clock, and endanger a fork."""
    return Progress(
        BarColumn(),
        MofNCompleteColumn(),
        *more,
        console=terminal,
        auto_refresh=False,
        transient=True,
        redirect_stdout=False,
        redirect_stderr=False,
        get_time=real_monotonic,
        disable=not terminal.is_interactive,
    )


@contextmanager
def sweep_progress(
    budget: str | None = None, now: Callable[[], float] = real_monotonic
) -> Iterator[Callable[[int, int], None]]:
    """Call it with how many trials are done, and how many are planned.

    A terminal gets a bar. A log gets a line at the start, and then ever fewer.
    """
    terminal = Terminal(stderr=True)
    bar = progress_bar(terminal, TextColumn("{task.description}", markup=False))
    task = bar.add_task("running without faults", total=None)
    began: float | None = None
    due, end = 0.0, now() + (seconds_in(budget) if budget else math.inf)

    def show(done: int, planned: int) -> None:
        nonlocal began, due
        began = now() if began is None else began
        spent = now() - began
        if spent < due or done == planned:
            return
        left = done and f"about {_roughly(min(spent / done * (planned - done), end - now()))} left"
        if terminal.is_interactive:
            text = joined(("trials", left))
            bar.update(task, completed=done, total=planned, description=text, refresh=True)
            due = spent + _REDRAW_SECONDS
        else:
            text = f"{done:,} of {planned:,} trials done, {left}."
            terminal.show([line(text if done else f"{plural(planned, 'trial')} planned.")])
            due = max(2 * spent, _FIRST_LINE_SECONDS)

    with bar:
        yield show


def _roughly(seconds: float) -> str:
    return f"{max(round(seconds), 1)} s" if seconds < 90 else f"{round(seconds / 60)} min"


class _Stoppable(Watcher):
    stopped = False

    def interrupt(self, *_: object) -> None:
        # Raised inside an engine, KeyboardInterrupt could end up in a history. A second one is
        # the way out of a scenario that never ends.
        if self.stopped:
            raise KeyboardInterrupt
        self.stopped = True

    def on_progress(self, scenarios: int) -> bool:
        return self.stopped


class _Lines(_Stoppable):
    def __init__(self, plan: Plan, terminal: Terminal) -> None:
        self._budgets = _budgets(plan)
        self._terminal = terminal

    def searching(self, suite: str) -> None:
        size = f": {plural(self._budgets[suite], 'scenario')}" if self._budgets else ""
        self._terminal.show([line(f"running {suite}{size}")])

    def shrinking(self, finding: str, position: int, total: int) -> None:
        self._terminal.show([line(f"shrinking {position}/{total}: {finding}")])


class _Bar(_Stoppable):
    def __init__(self, plan: Plan, terminal: Terminal) -> None:
        description = TextColumn("{task.description}", markup=False)
        self.progress = progress_bar(terminal, TimeElapsedColumn(), description)
        self._task = self.progress.add_task("", total=_budgets(plan).total() or None)
        self._drawn_at = 0.0

    def searching(self, suite: str) -> None:
        self.progress.update(self._task, description=inert(suite), refresh=True)

    def shrinking(self, finding: str, position: int, total: int) -> None:
        text = inert(f"shrinking {finding}")
        self.progress.update(self._task, description=text, completed=position - 1, total=total)

    def on_progress(self, scenarios: int) -> bool:
        self.progress.advance(self._task, scenarios)
        if real_monotonic() - self._drawn_at > _REDRAW_SECONDS:
            self._drawn_at = real_monotonic()
            self.progress.refresh()
        return self.stopped


def _budgets(plan: Plan) -> Counter[str]:
    """How many scenarios of each suite there will be. Empty if the clock decides."""
    budgets: Counter[str] = Counter()
    for batch in () if plan.time_is_up else plan.batches():
        budgets[plan.suites[batch.suite].name] += sum(map(batch.counts, range(batch.size)))
    return budgets


@contextmanager
def watching(plan: Plan, terminal: Terminal) -> Iterator[Watcher]:
    if terminal.is_interactive:
        bar = _Bar(plan, terminal)
        with bar.progress, handling(signal.SIGINT, bar.interrupt):
            yield bar
    else:
        lines = _Lines(plan, terminal)
        with handling(signal.SIGINT, lines.interrupt):
            yield lines
    INTERRUPTION.hold()

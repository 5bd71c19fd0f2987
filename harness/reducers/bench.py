"""Calls a reducer on fresh copies, with the clock and the random seed under control."""

import os
import random
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import cache
from types import FrameType
from typing import Any

import freezegun
import freezegun.api

from .isolation import Watch
from .values import Snapshot, form_of, same, snapshot, thaw

CLOCKS = (
    # Inputs hold small numbers and recent dates, and at this time none of them has expired.
    datetime(1970, 1, 1, 0, 0, 2),
    datetime(2024, 1, 1, 9, 0, 0),
    datetime(2031, 7, 19, 23, 41, 37, 500_000),
    # For a reducer that reads the calendar: each weekday, hour and month.
    *(datetime(2026, 1, 1) + timedelta(days=16 * n, hours=n, minutes=2 * n) for n in range(24)),
)
# Looking through these for clocks to replace takes longer than testing a reducer.
_UNFROZEN = sys.stdlib_module_names | {
    *("langchain_core", "langgraph", "langgraph_sdk", "langsmith", "openai", "pydantic", "numpy"),
    *("anyio", "httpx", "requests", "urllib3", "websockets", "yaml", "typing_extensions"),
    *("faker", "hypothesis", "pytest", "_pytest", "rich", "pygments", "typer", "click"),
}
_OURS = ("stepstorm.cli.", "stepstorm.engine.", "stepstorm.harness.", "stepstorm.properties.")
_MAX_STATE_BYTES = 2**21


class Raised(Exception):
    def __init__(self, error: BaseException) -> None:
        self.error = error

    def __str__(self) -> str:
        return f"{type(self.error).__name__}: {self.error}"


def elapsed() -> float:
    """Real seconds, which freezegun does not stop."""
    return os.times().elapsed


@contextmanager
def frozen_clock() -> Iterator[Callable[[datetime], None]]:
    """Gives the function that sets it."""
    settings = freezegun.config.settings
    before = settings.default_ignore_list, freezegun.api.call_stack_inspection_limit
    settings.default_ignore_list, freezegun.api.call_stack_inspection_limit = _unfrozen(), 0
    try:
        with freezegun.freeze_time(CLOCKS[0]) as clock:
            yield clock.move_to
    finally:
        settings.default_ignore_list, freezegun.api.call_stack_inspection_limit = before


def _unfrozen() -> list[str]:
    """freezegun takes prefixes, and `queue` must not stand for a user's `queue_reducers`."""
    loaded = {name.partition(".")[0] for name in sys.modules}
    others = loaded - _UNFROZEN
    prefixes = [
        f"{name}." if any(other.startswith(name) for other in others) else name
        for name in loaded & _UNFROZEN
    ]
    return [*_OURS, *prefixes]


@cache
def _first_draw(seed: int) -> float:
    return random.Random(seed).random()


@dataclass
class Bench:
    function: Any
    ignore_ids: bool = False
    equal: Callable[[Any, Any], bool] | None = None
    set_clock: Callable[[datetime], None] = lambda moment: None
    describe: Callable[[Snapshot, Snapshot, FrameType | None], Any] = lambda *_: None
    """What to report of a call that is cut off."""
    any_order: bool = False
    """Whether the order of a result is known to vary, and so says nothing."""
    seed: int = field(default=0, init=False)

    def run(self, state: Snapshot, update: Snapshot, tracer: Any = None) -> tuple[Any, Any, Any]:
        """The two arguments as the call left them, and its result."""
        left, right = thaw(state), thaw(update)
        random.seed(self.seed)
        Watch.call = lambda frame: self.describe(state, update, frame)
        before = sys.gettrace()
        try:
            if tracer:
                sys._getframe().f_trace_opcodes = True  # Python 3.12 wants to know beforehand.
                sys.settrace(tracer)
            return left, right, self.function(left, right)
        except (Exception, SystemExit) as error:
            raise Raised(error) from None
        finally:
            if tracer:
                sys.settrace(before)
            Watch.call = None

    def draws(self, state: Snapshot, update: Snapshot) -> bool:
        """Whether this call takes anything from the `random` module."""
        self.run(state, update)
        return random.random() != _first_draw(self.seed)

    def fold(self, state: Snapshot, *updates: Snapshot) -> Snapshot:
        for update in updates:
            state = snapshot(self.run(state, update)[2])
            if len(state) > _MAX_STATE_BYTES:
                raise Raised(MemoryError("the state outgrew the test"))
        return state

    @contextmanager
    def at(self, clock: int = 0, seed: int = 0) -> Iterator[None]:
        self.seed = seed
        if clock:
            self.set_clock(CLOCKS[clock])
        try:
            yield
        finally:
            self.seed = 0
            if clock:
                self.set_clock(CLOCKS[0])

    def form(self, value: Snapshot) -> Any:
        return form_of(thaw(value), self.ignore_ids)

    def same(self, one: Snapshot, other: Snapshot) -> bool:
        if one == other:
            return True
        if self.equal:
            return bool(self.equal(thaw(one), thaw(other)))
        return same(self.form(one), self.form(other), any_order=self.any_order)

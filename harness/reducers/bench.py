"""Calls a reducer on fresh copies, with the clock and the random seed under control."""

import random
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from types import FrameType
from typing import Any

from .attempts import Attempt, Sentry
from .clock import Clock
from .statements import OwnCode, Statement
from .steps import CutOff, Steps
from .values import Snapshot, form_of, same, snapshot, thaw

_MAX_STATE_BYTES = 2**21


class Raised(Exception):
    def __init__(self, error: BaseException) -> None:
        self.error = error

    def __str__(self) -> str:
        return f"{type(self.error).__name__}: {self.error}"


class Prevented(Raised):
    """The harness ended the call, so its outcome is not the reducer's own."""


@cache
def _first_draw(seed: int) -> float:
    return random.Random(seed).random()


class Bench:
    def __init__(
        self,
        function: Any,
        sentry: Sentry,
        ignore_ids: bool = False,
        equal: Callable[[Any, Any], bool] | None = None,
    ) -> None:
        self.function, self.ignore_ids, self.equal = function, ignore_ids, equal
        self.own = OwnCode(function)
        sentry.watch(self.own)
        self.clock, self.steps = Clock(), Steps(self.own)
        self.seed = 0
        self.any_order = False
        """Whether the order of a result is known to vary, and so says nothing."""
        self.arguments: tuple[Snapshot, Snapshot] | None = None
        """Those of the call in progress."""
        self.on_attempt: Callable[[Attempt], None] = lambda attempt: None
        self._sentry = sentry

    def run(self, state: Snapshot, update: Snapshot, tracer: Any = None) -> tuple[Any, Any, Any]:
        """The two arguments as the call left them, and its result."""
        return self.call(state, update, thaw(state), thaw(update), tracer)

    def call(
        self,
        state: Snapshot,
        update: Snapshot,
        left: Any,
        right: Any,
        tracer: Any = None,
        profiler: Any = None,
    ) -> tuple[Any, Any, Any]:
        """`left` and `right` are copies of `state` and `update`."""
        self.was_refused()
        random.seed(self.seed)
        self.arguments, error = (state, update), None
        before = sys.gettrace(), sys.getprofile()
        self.clock.begin_call()
        try:
            self.steps.begin_call(counted=not (tracer or profiler))
            if tracer:
                sys._getframe().f_trace_opcodes = True  # Python 3.12 wants to know beforehand.
                sys.settrace(tracer)
            if profiler:
                sys.setprofile(profiler)
            result = self.function(left, right)
        except (Exception, SystemExit, CutOff) as raised:
            error = raised
        finally:
            self.steps.end_call()
            if (sys.gettrace(), sys.getprofile()) != before:
                sys.settrace(before[0])
                sys.setprofile(before[1])
            self.clock.end_call()
        refused = self.was_refused(locate=not (tracer or profiler or self.steps.was_cut_off))
        self.arguments = None
        if self.steps.was_cut_off or (error and refused):
            raise Prevented(error or CutOff())
        if error is not None:
            raise Raised(error)
        return left, right, result

    def was_refused(self, *, locate: bool = False) -> bool:
        """Whether any code has tried to reach outside the process since this was last asked."""
        attempts = self._sentry.take()
        if any(it.by_native_code for it in attempts) and self.arguments:
            known = [it for it in attempts if not it.by_native_code]
            attempts = [*known, *(self._located(self.arguments) if locate else ()), *attempts]
        for attempt in attempts:
            self.on_attempt(attempt)
        return bool(attempts)

    def _located(self, arguments: tuple[Snapshot, Snapshot]) -> list[Attempt]:
        """Repeats a call, and asks after each statement whether native code was refused."""
        found: list[Attempt] = []
        last: Statement | None = None

        def step(frame: FrameType, event: str, _: Any) -> Any:
            nonlocal last
            taken = self._sentry.take()
            found.extend(it._replace(statement=last) for it in taken if it.by_native_code)
            last = self.own.statement(frame.f_back if event == "return" else frame)
            return step if self.own.runs_in(frame) else None

        with suppress(Raised):
            self.run(*arguments, step)
        self.arguments = arguments
        return found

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
        self.clock.setting, self.seed = clock, seed
        try:
            yield
        finally:
            self.clock.setting = self.seed = 0

    def form(self, value: Snapshot) -> Any:
        return form_of(thaw(value), self.ignore_ids)

    def same(self, one: Snapshot, other: Snapshot) -> bool:
        if one == other:
            return True
        if self.equal:
            return bool(self.equal(thaw(one), thaw(other)))
        return same(self.form(one), self.form(other), any_order=self.any_order)

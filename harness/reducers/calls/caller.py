"""Calls a reducer on fresh copies, under the guard, with a set clock and random seed."""

import mmap
import os
import pickle
import random
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

from ...isolation.guard import Allowed, Guard, Refusal
from .clock import Clock
from .loops import CutOff, StepCounter
from .statements import OwnCode, Statement, is_importing
from .values import Snapshot, form_of, restore, same, snapshot

_MAILBOX_BYTES = 2**16
_MAX_STATE_BYTES = 2**21


class Raised(Exception):
    def __init__(self, error: BaseException) -> None:
        self.error = error

    def __str__(self) -> str:
        return f"{type(self.error).__name__}: {self.error}"


class Prevented(Raised):
    """The harness ended the call, so its outcome is not the reducer's own."""


class Attempt(NamedTuple):
    refusal: Refusal
    statement: Statement | None = None
    by_import: bool = False
    by_native_code: bool = False
    """Or by a fork. Either way another process refused it, and could not see the statement."""


class ReducerGuard(Guard):
    """It allows nothing but temporary files, which go to `scratch`."""

    def __init__(self, scratch: str) -> None:
        super().__init__(Allowed(), scratch)
        self.watch(OwnCode(None))
        self._attempts: list[Attempt] = []
        # Shared with forks. The guard's own list would not tell that a refusal came again.
        self._mailbox = mmap.mmap(-1, _MAILBOX_BYTES)

    def watch(self, own: OwnCode) -> None:
        """From now on and in this process, which may be a fork of the one that made it."""
        self.own, self._process = own, os.getpid()

    def note(self, refusal: Refusal) -> None:
        if refusal.target.startswith(f"{os.devnull}/"):
            return  # Hypothesis is given this home so that it can save nothing.
        if os.getpid() == self._process:
            frame = sys._getframe(1)  # A frame of this module would count as the end of the call.
            self._attempts.append(Attempt(refusal, self.own.statement(frame), is_importing(frame)))
        elif not self._mailbox[0]:
            data = pickle.dumps(refusal)
            self._mailbox[1 : 1 + len(data)] = data
            self._mailbox[0] = 1

    def take(self) -> list[Attempt]:
        """Those since the last time."""
        attempts, self._attempts = self._attempts, []
        if self._mailbox[0]:
            attempts.append(Attempt(pickle.loads(self._mailbox[1:]), by_native_code=True))
            self._mailbox[0] = 0
        return attempts


class Caller:
    def __init__(
        self,
        function: Any,
        guard: ReducerGuard,
        ignore_ids: bool = False,
        equal: Callable[[Any, Any], bool] | None = None,
    ) -> None:
        self.function, self.ignore_ids, self.equal = function, ignore_ids, equal
        self.own = OwnCode(function)
        guard.watch(self.own)
        self.clock, self.steps = Clock(), StepCounter(self.own)
        self.seed = 0
        self.any_order = False
        """Whether the order of a result is known to vary, and so says nothing."""
        self.arguments: tuple[Snapshot, Snapshot] | None = None
        """Those of the call in progress."""
        self.on_attempt: Callable[[Attempt], None] = lambda attempt: None
        self._guard = guard

    def call(
        self,
        state: Snapshot,
        update: Snapshot,
        tracer: Any = None,
        profiler: Any = None,
        copies: tuple[Any, Any] | None = None,
    ) -> Any:
        """Give the `copies` of the two arguments to see what the call does to them."""
        left, right = copies or (restore(state), restore(update))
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
        return result

    def was_refused(self, *, locate: bool = False) -> bool:
        """Whether any code has tried to reach outside the process since this was last asked."""
        attempts = self._guard.take()
        if any(it.by_native_code for it in attempts) and self.arguments:
            known = [it for it in attempts if not it.by_native_code]
            attempts = [*known, *(self._located(self.arguments) if locate else ()), *attempts]
        for attempt in attempts:
            self.on_attempt(attempt)
        return bool(attempts)

    def _located(self, arguments: tuple[Snapshot, Snapshot]) -> list[Attempt]:
        """Repeats a call, and asks after each statement whether native code was refused."""
        found: list[Attempt] = []

        def on_step(last: Statement | None, _: Statement | None) -> None:
            taken = self._guard.take()
            found.extend(it._replace(statement=last) for it in taken if it.by_native_code)

        with suppress(Raised):
            self.call(*arguments, self.own.stepper(on_step))
        self.arguments = arguments
        return found

    def reduce(self, state: Snapshot, *updates: Snapshot) -> Snapshot:
        for update in updates:
            state = snapshot(self.call(state, update))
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
        return form_of(restore(value), self.ignore_ids)

    def same(self, one: Snapshot, other: Snapshot) -> bool:
        if one == other:
            return True
        if self.equal:
            return bool(self.equal(restore(one), restore(other)))
        return same(self.form(one), self.form(other), any_order=self.any_order)

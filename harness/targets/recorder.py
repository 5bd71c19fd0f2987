"""Number and timestamp events, and inject a call's fault at its anchor."""

import asyncio
import logging
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, TypeVar

from ..faults.crashes import Crash, Fence
from ..model.calls import Cut
from ..model.graph import Passing
from ..model.history import Began, ErrorView, Event, Logged, Struck
from ..sim import Simulation
from .errors import is_harness_bug, view_of
from .values import without_noise

E = TypeVar("E", bound=Event)


class Recorder:
    """Outlives crashes, as the world outside a process does."""

    def __init__(self, sim: Simulation) -> None:
        self.sim = sim
        self.events: list[Event] = []
        self.fence = Fence()
        self.listening = False
        self.thread = ""
        self.countdown = Countdown(None, lambda fault: None)
        self.struck: Cut | None = None
        self.own_bug: BaseException | None = None
        self.faults_spent = 0
        """Passes through steps that will one day act differently."""
        self._errors: list[BaseException] = []
        self._numbers = 0
        self._tasks: set[tuple[str, int, str]] = set()
        self._counted = 0
        self._passes: Counter[tuple[str, int]] = Counter()

    def next_number(self) -> int:
        self._numbers += 1
        return self._numbers

    def write(self, kind: Callable[..., E], /, **fields: Any) -> E:
        event = kind(seq=len(self.events), at=self.sim.micros, **fields)
        self.events.append(event)
        return event

    def record(self, kind: Callable[..., Event], /, **fields: Any) -> None:
        """Record what the process did, unless it is dead or being cleaned up."""
        if self.listening and not self.fence.closed and not self.sim.given_up:
            self.write(kind, **fields)

    def view(self, error: BaseException) -> ErrorView:
        """Describe an error that came out of the engine, noting any that is the harness's own."""
        # Kept alive, because an engine that remembers errors by address would otherwise confuse
        # two of them, or not, at the whim of the allocator.
        self._errors.append(error)
        if self.own_bug is None and is_harness_bug(error):
            self.own_bug = error
        return view_of(error)

    def stop_if_dead(self) -> None:
        if self.fence.closed:
            raise Crash

    def acts(self, step: Passing, label: str, slot: int) -> bool:
        """Count one more pass through the step, and tell whether it acts on this one."""
        if not step.skip and step.times is None:
            return True
        earlier = self._passes[label, slot]
        self._passes[label, slot] += 1
        within = earlier < step.skip + (step.times or 0)
        self.faults_spent += within
        return earlier >= step.skip and (within or step.times is None)

    def tasks_seen(self) -> int:
        news = (event for event in self.events[self._counted :] if isinstance(event, Began))
        self._tasks.update((began.scope, began.step, began.label) for began in news)
        self._counted = len(self.events)
        return len(self._tasks)

    def arm(self, fault: Cut | None, inject: Callable[[Cut], None]) -> None:
        def record_and_inject(fault: Cut) -> None:
            self.record(Struck, kind=fault.kind, reason=fault.reason)
            self.struck = fault
            inject(fault)

        self.struck = None
        self.countdown = Countdown(fault, record_and_inject)

    @contextmanager
    def capturing_warnings(self, logger_name: str) -> Iterator[None]:
        logger, handler = logging.getLogger(logger_name), _Warnings(self)
        level, propagate = logger.level, logger.propagate
        # Setting a level visits every logger in the process.
        relevel = logger.getEffectiveLevel() != logging.WARNING
        logger.addHandler(handler)
        if relevel:
            logger.setLevel(logging.WARNING)
        logger.propagate = False
        try:
            yield
        finally:
            logger.removeHandler(handler)
            if relevel:
                logger.setLevel(level)
            logger.propagate = propagate


class _Warnings(logging.Handler):
    def __init__(self, recorder: Recorder) -> None:
        super().__init__(logging.WARNING)
        self.recorder = recorder

    def emit(self, record: logging.LogRecord) -> None:
        self.recorder.record(Logged, message=without_noise(record.getMessage()))


class Countdown:
    """Counts down to an anchor: its function's event, then its write boundaries, then its delay."""

    def __init__(self, fault: Cut | None, inject: Callable[[Cut], None]) -> None:
        self._fault = fault
        self._inject = inject
        self._events_left = fault.at.nth if fault else 0
        self._saves_left = fault.at.saves if fault else 0
        self._timer: asyncio.Handle | None = None
        # Taken now, because the anchor may be met in a sync function, where no loop is running.
        # An abort always comes from the loop, as a client's would, and never from a function.
        timed = fault and (fault.at.delay_ms or fault.kind == "abort")
        self._loop = asyncio.get_running_loop() if timed else None

    def on_function(self, label: str | None, edge: str) -> None:
        fault = self._fault
        if fault and self._events_left and (label, edge) == (fault.at.label, fault.at.edge):
            self._events_left -= 1
            self._fire_if_due(fault)

    def on_write_boundary(self) -> None:
        if self._fault and not self._events_left:
            self._saves_left -= 1
            self._fire_if_due(self._fault)

    def disarm(self) -> None:
        self._fault = None
        if self._timer:
            self._timer.cancel()

    def _fire_if_due(self, fault: Cut) -> None:
        if self._events_left or self._saves_left:
            return
        self._fault = None
        if self._loop:
            delay = fault.at.delay_ms / 1000
            later = partial(self._loop.call_later, delay) if delay else self._loop.call_soon
            self._timer = later(self._inject, fault)
        else:
            self._inject(fault)

"""Number and timestamp events, and inject a call's fault at its anchor."""

import asyncio
import logging
from collections import Counter, deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, Literal, TypeVar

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
        self.struck: Cut | None = None
        self.own_bug: BaseException | None = None
        self.faults_spent = 0
        """Passes through steps that will one day act differently."""
        self._errors: list[BaseException] = []
        self._numbers = 0
        self._passes: Counter[tuple[str, int]] = Counter()
        self._awaited: deque[tuple[str, str | None]] = deque()
        """What has yet to happen, in turn, before the call's fault is due."""
        self._when_due: Callable[[], None]
        self._timer: asyncio.Handle | None = None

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
        return len({(e.scope, e.step, e.label) for e in self.events if isinstance(e, Began)})

    def arm(self, fault: Cut | None, inject: Callable[[Cut], None]) -> None:
        self.struck = None
        if fault is None:
            return
        at = fault.at
        # Taken now, because the anchor may be met in a sync function, where no loop is running.
        # An abort always comes from the loop, as a client's would, and never from a function.
        loop = asyncio.get_running_loop() if at.delay_ms or fault.kind == "abort" else None

        def strike() -> None:
            self.record(Struck, kind=fault.kind, reason=fault.reason)
            self.struck = fault
            inject(fault)

        def when_due() -> None:
            if loop is None:
                strike()
            elif at.delay_ms:
                self._timer = loop.call_later(at.delay_ms / 1000, strike)
            else:
                self._timer = loop.call_soon(strike)

        self._awaited = deque([(at.edge, at.label)] * at.nth + [("write", None)] * at.saves)
        self._when_due = when_due

    def reached(self, edge: Literal["start", "end", "write"], label: str | None = None) -> None:
        """The start or end of a function, the start of the call, or either side of a write."""
        if self._awaited and self._awaited[0] == (edge, label):
            self._awaited.popleft()
            if not self._awaited:
                self._when_due()

    def disarm(self) -> None:
        self._awaited.clear()
        if self._timer:
            self._timer.cancel()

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

"""Decides when a run is stuck, and makes the decision stand."""

import signal
import sys
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from types import FrameType
from typing import Any, Literal, NoReturn, TypeVar

from ..system import handling
from .clock import Clock

T = TypeVar("T")
StuckKind = Literal["deadlock", "livelock", "blocked"]

_RAISES_BEFORE_FORCE = 3


class Stuck(BaseException):
    """The simulated code will never finish. Not an Exception, so that no engine retries it."""

    def __init__(self, kind: StuckKind, message: str) -> None:
        super().__init__(kind, message)
        self.kind = kind

    def __str__(self) -> str:
        return str(self.args[1])


@dataclass(frozen=True)
class Limits:
    """What one run may spend. A turn is one pass of an event loop, or one `time.sleep`."""

    max_seconds: float
    max_turns: int
    max_still_turns: int
    watchdog_seconds: float

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if not isinstance(value, int | float) or not value > 0:
                raise ValueError(
                    f"{name} is {value!r}: give a positive number, or math.inf for no limit"
                )


class Budget:
    """What one run may still spend. Its error is raised at each later turn, and at the end."""

    def __init__(self, clock: Clock, limits: Limits) -> None:
        self.error: BaseException | None = None
        self.steps = 0
        """Turns and callbacks, by which the watchdog sees that the run goes on."""
        self.paused = False
        self._clock = clock
        self.limits = limits
        self._deadline = clock.seconds + limits.max_seconds
        self._turns = 0
        self._still_turns = 0
        self._micros = clock.micros
        self._raises = 0
        self._tracer = sys.gettrace()

    def call(self, function: Callable[[], T], watchdog: AbstractContextManager[None]) -> T:
        try:
            with handling(signal.SIGINT, self._on_ctrl_c), watchdog:
                result = function()
        except KeyboardInterrupt:
            raise
        except BaseException:
            if self.error is None:
                raise
        finally:
            if self._raises > _RAISES_BEFORE_FORCE:
                sys.settrace(self._tracer)
        if self.error is not None:
            raise self.error
        return result

    def turn(self) -> None:
        self.enforce()
        self.steps += 1
        self._turns += 1
        self._still_turns = self._still_turns + 1 if self._micros == self._clock.micros else 0
        self._micros = self._clock.micros
        if self._still_turns > (most := self.limits.max_still_turns):
            self.give_up("livelock", f"the clock stood still for {most:,} turns (max_still_turns)")
        if self._turns > (most := self.limits.max_turns):
            self.give_up("livelock", f"still running after {most:,} turns (max_turns)")

    def wait_until(self, moment: float) -> None:
        if moment > self._deadline:
            seconds = self.limits.max_seconds
            self.give_up("livelock", f"not done within {seconds:,g} virtual seconds (max_seconds)")
        self._clock.advance_to(moment)

    def give_up(self, kind: StuckKind, message: str) -> NoReturn:
        self.error = self.error or Stuck(kind, message)
        raise self.error

    def enforce(self) -> None:
        if self.error is None:
            return
        self._raises += 1
        if self._raises > _RAISES_BEFORE_FORCE:
            self._raise_in_next_handler(self.error)
        raise self.error

    def _raise_in_next_handler(self, error: BaseException) -> None:
        """Escape `while True: try: ... except BaseException: pass`, by raising in its `except`."""

        def trace(frame: FrameType, event: str, argument: object) -> Any:
            if event == "line":
                raise error
            return trace

        frame: FrameType | None = sys._getframe()
        while frame is not None and frame.f_code is not Budget.call.__code__:
            if frame.f_globals.get("__package__") not in (__package__, "asyncio"):
                frame.f_trace = trace
            frame = frame.f_back
        sys.settrace(lambda frame, event, argument: None)

    def _on_ctrl_c(self, pass_on: Callable[[], None]) -> None:
        try:
            pass_on()
        except KeyboardInterrupt as interrupt:
            self.error = interrupt
            raise

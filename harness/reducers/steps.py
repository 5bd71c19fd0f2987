"""Finds a call that never returns by counting its steps, so that no machine is too slow.

Counting makes Python several times slower. It starts only when a timer finds a call still in a
loop, and so the timer decides no verdict: each rests on steps that were counted.
"""

import signal
import sys
from collections.abc import Callable
from types import FrameType
from typing import Any

from .isolation import extend
from .loops import STEP_EVENTS, Standstill, jumps_on_the_spot, open_loops
from .statements import OwnCode, Statement, frames_of_call, is_importing, loop_of

MAX_STEPS = 300_000_000
"""Lines of Python. The simplest loop runs this many in five seconds or so."""
MAX_GROWTH = 2**30
_FIRST_LOOK = 2**11
_MAX_STRIDE = 2**20
_WATCHED_STEPS = 2000
_TICK_SECONDS = 0.25


class CutOff(BaseException):
    """No `Exception`, which the loop might catch."""


class Steps:
    def __init__(self, own: OwnCode) -> None:
        self.endless: set[Statement | None] = set()
        """Loops that were found endless. Further calls get only a few steps in them."""
        self.on_endless: Callable[[Statement | None], None] = lambda loop: None
        self.on_swollen: Callable[[Statement | None], None] = lambda loop: None
        self.was_cut_off = False
        self._own = own
        self._is_running = self._is_counting = False
        self._ticks = self._peak_at_first = 0

    def start_timer(self) -> None:
        """For the rest of the process. It runs on CPU time, and does not disturb a wait."""
        if hasattr(signal, "setitimer"):
            signal.signal(signal.SIGPROF, self._tick)
            signal.setitimer(signal.ITIMER_PROF, _TICK_SECONDS, _TICK_SECONDS)

    def begin_call(self, *, counted: bool) -> None:
        """A call that another tracer follows cannot be `counted`."""
        self._ticks, self.was_cut_off = 0, False
        self._is_running, self._is_counting = True, not counted
        if self.endless and counted:
            self._count(None)

    def end_call(self) -> None:
        self._is_running = False

    def _tick(self, _: int, frame: FrameType | None) -> None:
        if not self._is_running or is_importing(frame):
            self._ticks = 0
            return
        self._ticks += 1
        if self._ticks == 1:
            self._peak_at_first = _peak_bytes()
        elif _peak_bytes() - self._peak_at_first > MAX_GROWTH:
            self.on_swollen(self._loop(frame))
        elif not self._is_counting and _is_looping(frame):
            self._count(frame)

    def _loop(self, frame: FrameType | None) -> Statement | None:
        own = [it for it in frames_of_call(frame) if self._own.runs_in(it)]
        looping = [it for it in own if open_loops(it.f_code)]
        return loop_of(looping[-1] if looping else own[0]) if own else None

    def _count(self, frame: FrameType | None) -> None:
        left = stride = _FIRST_LOOK
        total, is_endless = 0, False
        standstill: Standstill | None = None

        def step(frame: FrameType, event: str, _: Any) -> Any:
            nonlocal left
            left -= 1
            if left < 0 and self._is_running:
                look(frame, event)
            return step

        def look(frame: FrameType, event: str) -> None:
            nonlocal left, stride, total, is_endless, standstill
            if is_endless:
                # At the top of a loop, no `except:` inside it can catch this.
                if event in STEP_EVENTS and frame.f_lasti in open_loops(frame.f_code):
                    self._is_counting = False
                    raise CutOff
            elif standstill:
                is_endless = standstill.is_shown_by(frame, event) and self._found(frame)
                if is_endless or left < -_WATCHED_STEPS or not standstill.is_possible:
                    sys.setprofile(None)
                    left, standstill = 0 if is_endless else stride, None
            elif not _is_looping(frame) or is_importing(frame):
                left = stride
            elif (total := total + stride) >= MAX_STEPS or self._loop(frame) in self.endless:
                is_endless = self._found(frame)
            elif stride < _MAX_STRIDE:
                stride, standstill = stride * 2, Standstill()
                sys.setprofile(standstill.on_builtin)
            else:
                left = stride
                extend(1)  # The time limit is not to strike while steps are being counted.

        def enter(frame: FrameType, event: str, _: Any) -> Any:
            frame.f_trace = step
            frame.f_trace_opcodes = jumps_on_the_spot(frame.f_code)
            return step(frame, event, None)

        self._is_counting = True
        for each in frames_of_call(frame):
            enter(each, "call", None)
        sys.settrace(enter)

    def _found(self, frame: FrameType) -> bool:
        self.was_cut_off = True
        if (loop := self._loop(frame)) not in self.endless:
            self.endless.add(loop)
            self.on_endless(loop)
        return True


def _is_looping(frame: FrameType | None) -> bool:
    return any(open_loops(it.f_code) for it in frames_of_call(frame))


def _peak_bytes() -> int:
    import resource

    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit

"""Finds a call that never returns by counting its steps, so that no machine is too slow.

Counting makes Python several times slower. It starts only when a timer finds a call still in a
loop, and so the timer decides no verdict: each rests on steps that were counted.
"""

import dis
import signal
import sys
import threading
from collections.abc import Callable
from functools import cache
from hashlib import blake2b
from itertools import pairwise
from types import CodeType, FrameType, ModuleType
from typing import Any

from .clock import Clock
from .fork import extend
from .statements import OwnCode, Statement, frames_of_call, is_importing, loop_of
from .values import copied

MAX_STEPS = 300_000_000
"""Lines of Python. The simplest loop runs this many in five seconds or so."""
MAX_GROWTH = 2**30
_FIRST_LOOK = 2**11
_MAX_STRIDE = 2**20
_WATCHED_STEPS = 2000
_TICK_SECONDS = 0.25
_STEP_EVENTS = ("line", "opcode")
_ENDLESS_ITERATORS = {"count", "cycle", "repeat", "iter"}
# Their built-in functions and methods read nothing but their arguments.
_PURE = {"builtins", "math", "_operator", "re", "collections", "_bisect", "_heapq", "_abc"}
_SLEEP = Clock.sleep.__code__


class CutOff(BaseException):
    """No `Exception`, which the loop might catch."""


class StepCounter:
    def __init__(self, own: OwnCode) -> None:
        self.endless: set[Statement | None] = set()
        """Loops that were found endless. Further calls get only a few steps in them."""
        self.on_endless: Callable[[Statement | None], None] = lambda loop: None
        self.on_out_of_memory: Callable[[Statement | None], None] = lambda loop: None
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
            self.on_out_of_memory(self._loop(frame))
        elif not self._is_counting and _is_looping(frame):
            self._count(frame)

    def _loop(self, frame: FrameType | None) -> Statement | None:
        own = [it for it in frames_of_call(frame) if self._own.runs_in(it)]
        looping = [it for it in own if open_loops(it.f_code)]
        return loop_of(looping[-1] if looping else own[0]) if own else None

    def _count(self, frame: FrameType | None) -> None:
        left = stride = _FIRST_LOOK
        total, is_endless = 0, False
        detector: RepeatDetector | None = None

        def step(frame: FrameType, event: str, _: Any) -> Any:
            nonlocal left
            left -= 1
            if left < 0 and self._is_running:
                look(frame, event)
            return step

        def look(frame: FrameType, event: str) -> None:
            nonlocal left, stride, total, is_endless, detector
            if is_endless:
                # At the top of a loop, no `except:` inside it can catch this.
                if event in _STEP_EVENTS and frame.f_lasti in open_loops(frame.f_code):
                    self._is_counting = False
                    raise CutOff
            elif detector:
                is_endless = detector.is_shown_by(frame, event) and self._found(frame)
                if is_endless or left < -_WATCHED_STEPS or not detector.is_possible:
                    sys.setprofile(None)
                    left, detector = 0 if is_endless else stride, None
            elif not _is_looping(frame) or is_importing(frame):
                left = stride
            elif (total := total + stride) >= MAX_STEPS or self._loop(frame) in self.endless:
                is_endless = self._found(frame)
            elif stride < _MAX_STRIDE:
                stride, detector = stride * 2, RepeatDetector()
                sys.setprofile(detector.on_builtin)
            else:
                left = stride
                extend(1)  # The time limit is not to strike while steps are being counted.

        def enter(frame: FrameType, event: str, _: Any) -> Any:
            frame.f_trace = step
            frame.f_trace_opcodes = _jumps_on_the_spot(frame.f_code)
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


@cache
def open_loops(code: CodeType) -> dict[int, int | None]:
    """The offsets at which a tracer hears of a turn, each with the top of its `while`, if any.

    From Python 3.12 on, a turn within one line is heard of at its jump. A `for` counts only if
    its items may be endless.
    """
    steps = list(dis.get_instructions(code))
    names = {it.offset: it.opname for it in steps}
    names |= {a.offset: b.opname for a, b in pairwise(steps) if a.opname == "EXTENDED_ARG"}
    jumps = [it for it in steps if "BACKWARD" in it.opname and "NO_INTERRUPT" not in it.opname]
    may_be_endless = bool(_ENDLESS_ITERATORS.intersection(code.co_names))
    return {
        offset: None if names[jump.argval] == "FOR_ITER" else jump.argval
        for jump in jumps
        if may_be_endless or names[jump.argval] != "FOR_ITER"
        for offset in (jump.offset, jump.argval)
    }


@cache
def _jumps_on_the_spot(code: CodeType) -> bool:
    """As `while True: pass` does. A tracer hears of such a turn only if it asks for opcodes."""
    return any("BACKWARD" in it.opname and it.argval == it.offset for it in dis.Bytecode(code))


class RepeatDetector:
    """Watches for two turns of a `while` that are alike in all that they can read."""

    def __init__(self) -> None:
        self.is_possible = threading.active_count() == 1
        self._seen: list[bytes] = []
        """What each call and each turn began with."""
        self._turns: dict[tuple[FrameType, int], list[int]] = {}
        """For each running loop, where in `_seen` its turns began."""

    def on_builtin(self, frame: FrameType, event: str, function: Any) -> None:
        """For `sys.setprofile`."""
        if event == "c_call" and frame.f_code is not _SLEEP:
            owner = getattr(function, "__self__", None)
            cls = owner if isinstance(owner, type) else type(owner)
            self.is_possible &= (function.__module__ or cls.__module__) in _PURE

    def is_shown_by(self, frame: FrameType, event: str) -> bool:
        if frame.f_code is _SLEEP or not self.is_possible:
            return False
        at, tops = frame.f_lasti, open_loops(frame.f_code)
        for key in [key for key in self._turns if key[0] is frame]:
            # An outer `for` keeps its place out of sight.
            if event == "return" or at < (tops[key[1]] or 0):
                del self._turns[key]
        is_turn = event in _STEP_EVENTS and tops.get(at) is not None
        if event == "call" or is_turn:
            try:
                self._seen.append(blake2b(copied(_readable(frame))).digest())
            except Exception:  # A generator or a lock may be getting on.
                self.is_possible = False
                return False
        if not is_turn:
            return False
        turns = self._turns.setdefault((frame, at), [])
        turns.append(len(self._seen))
        if len(turns) < 3:
            return False
        # Two turns at a time as well, for a loop that swings between two states.
        return any(
            self._seen[turns[-1 - 2 * n] : turns[-1 - n]] == self._seen[turns[-1 - n] :]
            for n in (1, 2)
            if len(turns) > 2 * n
        )


def _readable(frame: FrameType) -> list[Any]:
    names = frame.f_code.co_names
    values = [*frame.f_locals.values(), *(frame.f_globals.get(name) for name in names)]
    holders = [
        vars(it)
        for it in values
        if isinstance(it, type | ModuleType) or (callable(it) and hasattr(it, "__dict__"))
    ]
    values += [held.get(name) for held in holders for name in names]
    return [it for it in values if not isinstance(it, ModuleType) and not hasattr(it, "__get__")]

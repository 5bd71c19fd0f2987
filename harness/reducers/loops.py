"""Loops that need not end, and a proof for those that plainly cannot."""

import dis
import threading
from functools import cache
from hashlib import blake2b
from itertools import pairwise
from types import CodeType, FrameType, ModuleType
from typing import Any

from .clock import Clock
from .values import copied

STEP_EVENTS = ("line", "opcode")
_ENDLESS_ITERATORS = {"count", "cycle", "repeat", "iter"}
# Their built-in functions and methods read nothing but their arguments.
_PURE = {"builtins", "math", "_operator", "re", "collections", "_bisect", "_heapq", "_abc"}
_SLEEP = Clock.sleep.__code__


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
def jumps_on_the_spot(code: CodeType) -> bool:
    """As `while True: pass` does. A tracer hears of such a turn only if it asks for opcodes."""
    return any("BACKWARD" in it.opname and it.argval == it.offset for it in dis.Bytecode(code))


class Standstill:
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
        is_turn = event in STEP_EVENTS and tops.get(at) is not None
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

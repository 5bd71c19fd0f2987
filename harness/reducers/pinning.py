"""Calls a reducer with the clock and chance held still for all of its statements but one."""

import os
import random
import sys
from collections import Counter
from hashlib import shake_128
from types import FrameType
from typing import Any, NamedTuple

from ..report.words import clipped
from .bench import Bench, Prevented, Raised
from .statements import Cause
from .trails import Step, Trail
from .values import Snapshot, form_of, masked, same, shown, snapshot, thaw

_MAX_SHOWN = 400
_SHARED = random.random.__self__  # type: ignore[attr-defined]


class Pinned(NamedTuple):
    """Plain data, which another process can read."""

    form: Any
    text: str
    value: Snapshot | None
    """None if the call raised."""
    reads: tuple[Cause, ...] = ()
    """The statements that read the `clock`, the `random` module or the system's `entropy`."""
    trail: tuple[Step, ...] = ()


def outcome_of(bench: Bench, result: Any) -> Pinned:
    if isinstance(result, Raised):
        words = f"raises {type(result.error).__name__}"
        return Pinned(words, repr(words), None)
    text = clipped(shown(result), _MAX_SHOWN)
    return Pinned(form_of(result, bench.ignore_ids), text, snapshot(result))


def pinned(
    bench: Bench,
    state: Snapshot,
    update: Snapshot,
    varied: tuple[Cause, int] | None = None,
    *,
    trailed: bool = False,
) -> Pinned:
    """`varied` is one read, with the clock or the seed that it gets. The call must be finite."""
    reads: Counter[Cause] = Counter()
    seeds_itself = False

    def setting(kind: str) -> tuple[int, str]:
        read = Cause(kind, bench.own.statement(sys._getframe()))
        reads[read] += 1
        number = varied[1] if varied and varied[0] == read else 0
        return number, f"{number} {reads[read]} {read.statement and read.statement.line}"

    def urandom(size: int) -> bytes:
        return shake_128(setting("entropy")[1].encode()).digest(size)

    def on_builtin(frame: FrameType, event: str, function: Any) -> None:
        nonlocal seeds_itself
        if event == "c_call" and getattr(function, "__self__", None) is _SHARED:
            seeds_itself |= function.__name__ in ("seed", "setstate")
            if not seeds_itself:
                random.seed(setting("random")[1])

    trail = Trail(bench.own, bench.ignore_ids)
    arguments = (state, update, thaw(state), thaw(update))
    real = os.urandom
    os.urandom = vars(random)["_urandom"] = urandom
    bench.clock.setting_for_read = lambda: setting("clock")[0]
    try:
        result = bench.call(*arguments, trail if trailed else None, on_builtin)[2]
    except Prevented:
        raise
    except Raised as raised:
        result = raised
    finally:
        os.urandom = vars(random)["_urandom"] = real
        bench.clock.setting_for_read = None
    return outcome_of(bench, result)._replace(reads=tuple(reads), trail=tuple(trail.steps))


def steady(calls: list[Pinned]) -> Pinned:
    """What the results of equal calls have in common."""
    common = calls[0].form
    for call in calls[1:]:
        if not same(common, call.form):
            common = masked(common, call.form)
    return calls[0]._replace(form=common)

"""Calls that show where a difference comes from.

One read of the clock or of chance can be varied while all others are held still, and two calls that
should be alike can be traced to the statements at which they came to differ.
"""

import os
import random
import sys
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from hashlib import shake_128
from types import FrameType
from typing import Any, NamedTuple

from ...report.words import clipped
from .caller import Caller, Prevented, Raised
from .statements import Cause, Statement, running
from .values import MASKED, Snapshot, differences, form_of, masked, restore, same, shown, snapshot

MAX_SHOWN = 400
_SHARED = random.random.__self__  # type: ignore[attr-defined]
_MAX_STEPS = 400
_RESULT = "<result>"


class Step(NamedTuple):
    event: str
    """`call`, `line` or `return`."""
    statement: Statement
    """The one that is about to run."""
    variables: dict[str, Any]


class Outcome(NamedTuple):
    """Plain data, which another process can read."""

    form: Any
    text: str
    value: Snapshot | None
    """None if the call raised."""
    reads: tuple[Cause, ...] = ()
    """The statements that read the `clock`, the `random` module or the system's `entropy`."""
    trace: tuple[Step, ...] = ()


def outcome_of(caller: Caller, result: Any) -> Outcome:
    if isinstance(result, Raised):
        words = f"raises {type(result.error).__name__}"
        return Outcome(words, repr(words), None)
    text = clipped(shown(result), MAX_SHOWN)
    return Outcome(form_of(result, caller.ignore_ids), text, snapshot(result))


def controlled_call(
    caller: Caller,
    state: Snapshot,
    update: Snapshot,
    varied: tuple[Cause, int] | None = None,
    *,
    traced: bool = False,
) -> Outcome:
    """`varied` is one read, with the clock or the seed that it gets. The call must be finite."""
    reads: Counter[Cause] = Counter()
    seeds_itself = False

    def setting(kind: str) -> tuple[int, str]:
        read = Cause(kind, caller.own.statement(sys._getframe()))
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

    trace = _Trace(caller)
    copies, real = (restore(state), restore(update)), os.urandom
    os.urandom = vars(random)["_urandom"] = urandom
    caller.clock.setting_for_read = lambda: setting("clock")[0]
    try:
        result = caller.call(state, update, trace if traced else None, on_builtin, copies)
    except Prevented:
        raise
    except Raised as raised:
        result = raised
    finally:
        os.urandom = vars(random)["_urandom"] = real
        caller.clock.setting_for_read = None
    return outcome_of(caller, result)._replace(reads=tuple(reads), trace=tuple(trace.steps))


def in_common(calls: list[Outcome]) -> Outcome:
    """What the results of equal calls have in common."""
    common = calls[0].form
    for call in calls[1:]:
        if not same(common, call.form):
            common = masked(common, call.form)
    return calls[0]._replace(form=common)


class _Trace:
    """A tracer that notes the variables before each of the user's statements."""

    def __init__(self, caller: Caller) -> None:
        self.steps: list[Step] = []
        self._caller = caller

    def __call__(self, frame: FrameType, event: str, result: Any) -> Any:
        # A comprehension or a lambda is a part of its statement.
        if not self._caller.own.runs_in(frame) or frame.f_code.co_name.startswith("<"):
            return None
        is_again = self.steps and self.steps[-1][:2] == (event, running(frame))
        if event != "exception" and not is_again and len(self.steps) < _MAX_STEPS:
            held = {**frame.f_locals, _RESULT: result}
            forms = {name: self._form(value) for name, value in held.items()}
            self.steps.append(Step(event, running(frame), forms))
        return self

    def _form(self, value: Any) -> Any:
        try:
            return form_of(value, self._caller.ignore_ids)
        except Exception:  # An object may be half made.
            return MASKED


@dataclass
class _Call:
    statement: Statement
    received: set[Statement]
    """The origins of what the running statement got from a call, or the call from its caller."""
    differences: dict[str, int] = field(default_factory=dict)
    origins: dict[str, set[Statement]] = field(default_factory=dict)

    def feeding(self) -> set[Statement]:
        """The origins of whatever the running statement does differently."""
        read = [self.origins.get(name, ()) for name in self.statement.inputs]
        return self.received.union(*read) or {self.statement}

    def update(self, one: dict[str, Any], other: dict[str, Any]) -> None:
        feeding = self.feeding()
        for name in one.keys() & other.keys():
            count = differences(one[name], other[name])
            if not count:
                self.origins.pop(name, None)
            elif count > self.differences.get(name, 0):
                self.origins[name] = feeding.union(self.origins.get(name, ()))
            self.differences[name] = count


def origins(one: Sequence[Step], other: Sequence[Step]) -> tuple[set[Statement], bool]:
    """The statements that made the results differ, and whether that is sure.

    It is not if the calls took different paths: then these are the statements that parted them.
    """
    calls: list[_Call] = []
    result: set[Statement] = set()
    for step, other_step in zip(one, other, strict=False):
        if step[:2] != other_step[:2]:
            break
        if step.event == "call" or not calls:
            calls.append(_Call(step.statement, calls[-1].feeding() if calls else set()))
        call = calls[-1]
        call.update(step.variables, other_step.variables)
        call.statement, call.received = step.statement, set()
        if step.event == "return":
            result = calls.pop().origins.get(_RESULT, set())
            if calls:
                calls[-1].received |= result
    return (calls[-1].feeding(), False) if calls else (result, True)

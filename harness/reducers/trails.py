"""Follows two calls that should be alike, to the statements at which they came to differ."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from types import FrameType
from typing import Any, NamedTuple

from .statements import OwnCode, Statement, running
from .values import MASKED, Form, form_of, same

_MAX_STEPS = 400
_RESULT = "<result>"


class Step(NamedTuple):
    event: str
    """`call`, `line` or `return`."""
    statement: Statement
    """The one that is about to run."""
    variables: dict[str, Any]


class Trail:
    """A tracer that notes the variables before each of the user's statements."""

    def __init__(self, own: OwnCode, ignore_ids: bool) -> None:
        self.steps: list[Step] = []
        self._own, self._ignore_ids = own, ignore_ids

    def __call__(self, frame: FrameType, event: str, result: Any) -> Any:
        # A comprehension or a lambda is a part of its statement.
        if not self._own.runs_in(frame) or frame.f_code.co_name.startswith("<"):
            return None
        is_again = self.steps and self.steps[-1][:2] == (event, running(frame))
        if event != "exception" and not is_again and len(self.steps) < _MAX_STEPS:
            held = {**frame.f_locals, _RESULT: result}
            forms = {name: self._form(value) for name, value in held.items()}
            self.steps.append(Step(event, running(frame), forms))
        return self

    def _form(self, value: Any) -> Any:
        try:
            return form_of(value, self._ignore_ids)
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
            count = _differences(one[name], other[name])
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
    for step, twin in zip(one, other, strict=False):
        if step[:2] != twin[:2]:
            break
        if step.event == "call" or not calls:
            calls.append(_Call(step.statement, calls[-1].feeding() if calls else set()))
        call = calls[-1]
        call.update(step.variables, twin.variables)
        call.statement, call.received = step.statement, set()
        if step.event == "return":
            result = calls.pop().origins.get(_RESULT, set())
            if calls:
                calls[-1].received |= result
    return (calls[-1].feeding(), False) if calls else (result, True)


def _differences(one: Any, other: Any) -> int:
    if one == other:
        return 0
    if not isinstance(one, Form) or not isinstance(other, Form) or one.kind != other.kind:
        return int(not same(one, other))
    left, right = one.content, other.content
    if isinstance(left, dict):
        both = left.keys() & right.keys()
        return len(left.keys() ^ right.keys()) + sum(_differences(left[k], right[k]) for k in both)
    return abs(len(left) - len(right)) + sum(map(_differences, left, right))

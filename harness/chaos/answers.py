"""Guesses an answer to interrupts, for when the user gives none."""

import inspect
import math
from collections.abc import Iterator
from functools import partial
from types import CodeType, ModuleType
from typing import Any

_YES = {
    **dict.fromkeys(("approve", "approved", "confirm", "confirmed", "ok"), True),
    "action": "approve",
    "decision": "approve",
    "type": "accept",
    "decisions": [{"type": "approve"}],
}
_USUAL: tuple[Any, ...] = (True, "yes", "approve", "approved", _YES, [_YES])
_MAX_WORDS = 24


def guesses(modules: list[ModuleType], places: set[tuple[str, int]]) -> Iterator[Any]:
    """The usual ways to say yes, then the words that the interrupting code knows."""
    yield from _USUAL
    functions = [
        value
        for module in modules
        for value in vars(module).values()
        if inspect.isfunction(value) and _distance(places, value.__code__) < math.inf
    ]
    codes = [code for function in functions for code in _with_nested(function.__code__)]
    # The code that asks comes first, and then what stands nearest to it, such as its router.
    codes.sort(key=partial(_distance, places))
    words = [word for code in codes for word in _words(code)]
    words = [word for word in dict.fromkeys(words) if word not in _USUAL][:_MAX_WORDS]
    yield from words
    yield dict.fromkeys(words, True) | _YES
    yield from ({key: word for key in words if key != word} for word in words)


def _with_nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _with_nested(constant)


def _distance(places: set[tuple[str, int]], code: CodeType) -> float:
    lines = (line for file, line in places if code.co_filename.endswith(file))
    return min((abs(code.co_firstlineno - line) for line in lines), default=math.inf)


def _words(code: CodeType) -> Iterator[str]:
    for constant in code.co_consts:
        for value in (
            sorted(constant, key=repr) if isinstance(constant, tuple | frozenset) else [constant]
        ):
            if isinstance(value, str) and value.isidentifier():
                yield value

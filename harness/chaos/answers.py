"""Guesses an answer to interrupts, for when the user gives none."""

import inspect
from collections.abc import Iterator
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


def guesses(modules: list[ModuleType], files: set[str]) -> Iterator[Any]:
    """The usual ways to say yes, then the words that the interrupting code knows."""
    yield from _USUAL
    functions = [
        value
        for module in modules
        for value in vars(module).values()
        if inspect.isfunction(value) and any(value.__code__.co_filename.endswith(f) for f in files)
    ]
    functions.sort(key=lambda function: "interrupt" not in function.__code__.co_names)
    words = [word for function in functions for word in _words(function.__code__)]
    words = [word for word in dict.fromkeys(words) if word not in _USUAL][:_MAX_WORDS]
    yield from words
    yield dict.fromkeys(words, True) | _YES
    yield from ({key: word for key in words if key != word} for word in words)


def _words(code: CodeType) -> Iterator[str]:
    for constant in code.co_consts:
        for value in (
            sorted(constant, key=repr) if isinstance(constant, tuple | frozenset) else [constant]
        ):
            if isinstance(value, str) and value.isidentifier():
                yield value

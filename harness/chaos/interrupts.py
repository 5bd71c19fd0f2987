"""Answers interrupts, as the person whom they ask would."""

import copy
import inspect
import json
import math
from collections.abc import Iterator, Sequence
from functools import partial
from types import CodeType, ModuleType
from typing import Any

from .log import Log
from .settings import Settings
from .values import GENERATED, plain

# For interrupts, when the user gives no answers.
_YES = {
    **dict.fromkeys(("approve", "approved", "confirm", "confirmed", "ok"), True),
    "action": "approve",
    "decision": "approve",
    "type": "accept",
    "decisions": [{"type": "approve"}],
}
_USUAL: tuple[Any, ...] = (True, "yes", "approve", "approved", _YES, [_YES])
_MAX_WORDS = 24


class Answering:
    """Lives as long as one process does."""

    def __init__(self, log: Log, settings: Settings) -> None:
        self._log = log
        self._settings = settings
        self._answered: set[str] = set()

    def nothing_asked(self) -> None:
        self._answered = set()

    def answer(self, interrupts: Sequence[Any], step: int) -> tuple[str, dict[str, Any]]:
        """An interrupt that comes again because its answer was lost gets the same answer."""
        log, answers, asked = self._log, {}, set()
        for interrupt in interrupts:
            text = GENERATED.sub("", json.dumps([step, plain(interrupt.value)]))
            is_repeated = text in self._answered and log.calls[-1].how == "paused"
            if text not in log.interrupts or is_repeated:
                log.interrupts[text] = log.count("interrupt") - 1
            answers[interrupt.id] = log.answers[min(log.interrupts[text], len(log.answers) - 1)]
            asked.add(text)
        self._answered = asked
        shown = ", ".join(
            json.dumps(plain(answer), ensure_ascii=False) for answer in answers.values()
        )
        return f"answered with {shown}", copy.deepcopy(answers)


def guesses(modules: list[ModuleType], log: Log) -> Iterator[Any]:
    """The usual ways to say yes, then the words that the interrupting code knows."""
    yield from _USUAL[1:]  # The first run has tried `True`.
    asking = (a.place.rpartition(":") for a in log.attempts_that("paused") if a.place)
    places = {(file, int(line)) for file, _, line in asking}
    functions = (it for module in modules for it in vars(module).values() if inspect.isfunction(it))
    outer = (it.__code__ for it in functions if _distance(places, it.__code__) < math.inf)
    codes = [code for each in outer for code in _with_nested(each)]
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

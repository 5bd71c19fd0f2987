"""Finds out whether the application could go on with what the stand-in invented.

It may swallow the error that an answer causes, and skip the work behind it. So the first trial in
which some code gets an invented answer is played again, and each exception in that code is seen.
"""

import sys
from collections import Counter
from collections.abc import Callable, Hashable
from copy import deepcopy
from dataclasses import dataclass, field
from itertools import groupby, pairwise
from types import FrameType
from typing import Any

from ...redaction import SECRETS
from ...report.words import clipped
from ...usercode.graphs import is_a
from ...usercode.places import Place
from ..endpoints import identity_of
from ..log import Exchange, Invention, Log
from ..wire.messages import Invented
from ..wire.patterns import matches

ENDLESS_POLLS = 300
_MANY_POLLS = 3
_MAX_ERROR_LENGTH = 160
_SHORTEST_WAIT_SECONDS = 0.01
_NO_ERRORS = ("GraphBubbleUp", "StopAsyncIteration", "StopIteration")
POLLED = "it was asked again and again, and never said what the code waits for"


@dataclass(frozen=True, slots=True)
class Problems:
    """Those of each invention, with the answers to interrupts. An empty text means none."""

    known: dict[Hashable, str] = field(default_factory=dict)

    def played(self, log: Log, play: Callable[[Log], Log]) -> Log:
        blank = deepcopy(log)
        log = play(log)
        usual = {key: it for key, it in log.inventions.items() if it.is_usual}
        for invention in _polled(log):
            invention.problem = POLLED
        answers = repr(log.answers)  # One that was guessed wrongly may raise at the same line.
        if new := [key for key in usual if (key, answers) not in self.known]:
            if files := {
                file for key in new if not usual[key].problem for file, _ in usual[key].lines
            }:
                _watched(blank, files, play)
            for key in new:
                self.known[key, answers] = blank.inventions.get(key, usual[key]).problem
        for key, invention in usual.items():
            invention.problem = invention.problem or self.known[key, answers]
        return log


def problem_of(error: BaseException, line: tuple[str, int]) -> str:
    return f"{clipped(SECRETS.error(error), _MAX_ERROR_LENGTH)}, at {Place(*line)}"


def _polled(log: Log) -> list[Invention]:
    heard = [it for it in log.exchanges if it.heard and isinstance(it.answer, Invented)]
    polls = []
    for _, run in groupby(heard, lambda it: (it.attempt, identity_of(it.request))):
        waits = [b for a, b in pairwise(run) if b.sent - (a.ended or 0) > _SHORTEST_WAIT_SECONDS]
        polls += waits[_MANY_POLLS : _MANY_POLLS + 1]
    if log.is_endless and heard:
        [(identity, count)] = Counter(identity_of(it.request) for it in heard).most_common(1)
        most = [it for it in heard if identity_of(it.request) == identity]
        polls += most[-1:] if count >= ENDLESS_POLLS else []
    return _inventions_of(log, polls)


def _inventions_of(log: Log, exchanges: list[Exchange]) -> list[Invention]:
    asked = [it.request for it in exchanges if isinstance(it.answer, Invented)]
    return [
        invention
        for (pattern, sites), invention in log.inventions.items()
        if any(it.sites == sites and matches(pattern, it) for it in asked)
    ]


def _watched(log: Log, files: set[str], play: Callable[[Log], Log]) -> None:
    def enter(frame: FrameType, event: str, argument: Any) -> Any:
        if frame.f_code.co_filename not in files:
            return None
        frame.f_trace_lines = False
        return inside

    def inside(frame: FrameType, event: str, argument: Any) -> Any:
        if event == "exception":
            _note(log, (frame.f_code.co_filename, frame.f_lineno), argument[1], argument[2])
        return inside

    # Both in one frame, or a tool that measures coverage would lose count of the calls.
    outer = sys.gettrace()
    sys.settrace(enter)
    try:
        play(log)
    finally:
        sys.settrace(outer)


def _note(log: Log, line: tuple[str, int], error: BaseException, traceback: Any) -> None:
    if not isinstance(error, Exception) or is_a(error, *_NO_ERRORS):
        return
    # A fault, or a later request that fails, explains it better.
    last = log.exchanges[-1] if log.exchanges else None
    is_from_a_call = traceback is not None and traceback.tb_next is not None
    if last and (last.disturbed or (is_from_a_call and not isinstance(last.answer, Invented))):
        return
    readers = [it for it in log.inventions.values() if line in it.lines]
    if readers and not any(it.problem for it in readers):
        latest = [it for it in _inventions_of(log, log.exchanges[-1:]) if it in readers]
        (latest or readers)[-1].problem = problem_of(error, line)

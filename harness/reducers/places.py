"""The line of the user's source that a broken law points to."""

import inspect
import linecache
import re
import sys
import traceback
from collections.abc import Iterable
from contextlib import suppress
from types import FrameType, FunctionType
from typing import Any

from .bench import Raised
from .clues import Clues, is_library
from .hints import innermost
from .laws import Breach, Laws
from .recipes import Case
from .report import Place
from .scripts import shortest
from .subject import Subject
from .values import thaw

_SUSPECTS = {
    "calls": r"uuid|token_|urandom|\bnext\(|\bid\(|now\b|time\b|\+= 1|global |nonlocal ",
    "random": r"random|shuffle|choice|sample",
    "clock": r"now\(|today\(|time\.|time\(|monotonic",
    "pause": r"now\(|time\(|clock\(",
    "hash-seed": r"\b(frozen)?set\(|\bhash\(|\.keys\(\) *[|&^-]|\.union\(|\{\*|getpid| \| ",
}


def _place(path: str, line: int) -> Place:
    return Place(file=shortest(path), line=line, code=linecache.getline(path, line).strip())


def definition(subject: Subject) -> Place | None:
    """The user's function, or else the key that names a library's."""
    code = getattr(innermost(subject.function), "__code__", None)
    if not code or is_library(code.co_filename):
        for field in subject.fields:
            with suppress(OSError, TypeError):
                lines, first = inspect.getsourcelines(field.schema)
                for number, text in enumerate(lines, first):
                    if re.match(rf"\s+{re.escape(field.key)}\s*:", text):
                        return _place(inspect.getfile(field.schema), number)
    return _place(code.co_filename, code.co_firstlineno) if code else None


def innermost_own(frames: Iterable[tuple[FrameType, int]]) -> Place | None:
    """The first of these frames that is neither a library's nor the harness's."""
    for frame, line in frames:
        ours = str(frame.f_globals.get("__name__")).startswith(f"{__package__}.")
        if ours:
            return None
        if not is_library(frame.f_code.co_filename) and frame.f_code.co_filename[0] != "<":
            return _place(frame.f_code.co_filename, line)
    return None


def culprit(laws: Laws, law: str, case: Case, breach: Breach, clues: Clues) -> Place | None:
    try:
        if law == "no-mutation":
            return _mutating_line(laws, case, breach)
        if law == "raises":
            laws.bench.fold(*laws.last(case, 1))
    except Raised as raised:
        return innermost_own(reversed(list(traceback.walk_tb(raised.error.__traceback__))))
    if law != "deterministic":
        return None
    for function in clues.objects:
        if isinstance(function, FunctionType) and not is_library(function.__code__.co_filename):
            with suppress(OSError):
                lines, first = inspect.getsourcelines(function.__code__)
                for number, text in enumerate(lines[1:], first + 1):
                    if re.search(_SUSPECTS[breach.kind], text.partition("#")[0]):
                        return _place(function.__code__.co_filename, number)
    return None


def _mutating_line(laws: Laws, case: Case, breach: Breach) -> Place | None:
    """Steps through the call, and looks at the argument after each line."""
    before, side = laws.last(case, 1), int(breach.kind == "update")
    arguments = [thaw(saved) for saved in before]
    running: list[Place | None] = [None]
    found: list[Place | None] = []

    def step(frame: FrameType, event: str, _: Any) -> Any:
        if found or is_library(frame.f_code.co_filename):
            return None
        if laws.changed(before[side], arguments[side]):
            found.append(running[0])
        elif event in ("line", "return"):
            at = frame.f_back if event == "return" and frame.f_back else frame
            running[0] = innermost_own([(at, at.f_lineno)])
        return step

    tracer = sys.gettrace()
    with laws.bench.at(breach.settings[0]), suppress(Exception):
        sys.settrace(step)
        try:
            laws.bench.function(*arguments)
        finally:
            sys.settrace(tracer)
    return found[0] if found else None

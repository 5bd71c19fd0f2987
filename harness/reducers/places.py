"""The line of the user's source that a broken law points to."""

import inspect
import linecache
import re
import traceback
from contextlib import suppress
from types import FunctionType

from ..usercode.hints import code_of
from ..usercode.places import is_library, shortest
from .bench import Raised
from .clues import Clues
from .laws import Breach, Laws
from .recipes import Case
from .report import Place
from .statements import Statement
from .subject import Subject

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
    code = code_of(subject.function)
    if not code or is_library(code.co_filename):
        for field in subject.fields:
            with suppress(OSError, TypeError):
                lines, first = inspect.getsourcelines(field.schema)
                for number, text in enumerate(lines, first):
                    if re.match(rf"\s+{re.escape(field.key)}\s*:", text):
                        return _place(inspect.getfile(field.schema), number)
    return _place(code.co_filename, code.co_firstlineno) if code else None


def place_of(statement: Statement) -> Place:
    return _place(statement.path, statement.line)


def culprit(laws: Laws, law: str, case: Case, breach: Breach, clues: Clues) -> Place | None:
    """For a breach whose statement was not observed. For `deterministic` it is only a guess."""
    try:
        if law == "raises":
            laws.bench.fold(*laws.last(case, 1))
    except Raised as raised:
        frames = reversed(list(traceback.walk_tb(raised.error.__traceback__)))
        own = ((frame, line) for frame, line in frames if laws.bench.own.runs_in(frame))
        return next((_place(frame.f_code.co_filename, line) for frame, line in own), None)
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

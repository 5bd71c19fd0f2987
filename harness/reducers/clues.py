"""What a reducer's own code says about the inputs that matter: its constants and names."""

import dis
import functools
import inspect
import math
import sys
import sysconfig
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from enum import Enum
from itertools import islice, pairwise
from types import CodeType, FunctionType, ModuleType
from typing import Any

from ..redaction import SECRETS, is_users
from .hints import innermost

_LIBRARIES = tuple({sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib")})
_ENGINES = ("langgraph", "stepstorm.engine")
_MAX_OBJECTS = 400
_MAX_MEMBERS = 20
_MAX_TEXT = 40
_TESTS_OF_TEXT = {"compare_digest", "startswith", "endswith", "find", "index", "count", "eq"}


@dataclass
class Clues:
    texts: list[str] = field(default_factory=list)
    keys: list[str] = field(default_factory=list)
    """The texts that may be dict keys: not those that are only compared with."""
    numbers: list[int | float] = field(default_factory=list)
    names: set[str] = field(default_factory=set)
    sentinels: list[tuple[str, str]] = field(default_factory=list)
    """The module and name of each marker object, such as `DELETE = object()`."""
    codes: list[CodeType] = field(default_factory=list)
    objects: list[Any] = field(default_factory=list)
    none_matters: bool = False
    """Whether it asks if something is None."""
    measures: bool = False
    """Whether it takes a length or a slice, so that its numbers may be limits on a text."""
    compares: bool = False
    """Whether it tests for equality or membership, so that a secret may open a branch."""
    messages_engine: str | None = None
    """The module of the `add_messages` that it is or calls."""


def is_add_messages(function: Any) -> bool:
    inner = innermost(function)
    name, module = getattr(inner, "__name__", ""), getattr(inner, "__module__", None) or ""
    return name.lstrip("_") in ("add_messages", "messages_delta_reducer") and _is_engine(module)


def _is_engine(module: str) -> bool:
    return f"{module}.".startswith(tuple(f"{name}." for name in _ENGINES))


def is_library(path: str) -> bool:
    return path.startswith((*_LIBRARIES, "<frozen"))


def clues_of(function: Any) -> Clues:
    """Follows helpers, closures, defaults and globals, but not into libraries."""
    clues = Clues()
    own = getattr(getattr(innermost(function), "__code__", None), "co_filename", None)
    waiting = deque([function])
    seen: set[int] = set()
    while waiting and len(seen) < _MAX_OBJECTS:
        thing = waiting.popleft()
        if id(thing) not in seen:
            seen.add(id(thing))
            clues.objects.append(thing)
            waiting.extend(_visit(thing, clues, own))
    # The name alone could be that of a function of the user's, which has no leave to make up ids.
    modules = (it.__name__ for it in clues.objects if type(it) is ModuleType)
    if "add_messages" in clues.names and any(map(_is_engine, (*clues.names, *modules))):
        clues.messages_engine = clues.messages_engine or "langgraph"
    _demote_secrets(clues)
    return clues


def constant_holding(secret: str) -> tuple[str, str] | None:
    """The module and name by which a script can use a secret without showing it."""
    for module_name, module in list(sys.modules.items()):
        if type(module) is ModuleType and is_users(vars(module)):
            for name, value in vars(module).items():
                if type(value) is str and value == secret:
                    return module_name, name
    return None


def _demote_secrets(clues: Clues) -> None:
    """A secret is an input only if the code may test for it, and is then the last to be tried."""
    SECRETS.learn_modules()
    secrets = [text for text in clues.texts if SECRETS.text(text, words_too=True) != text]
    needed = secrets if clues.compares or clues.names & _TESTS_OF_TEXT else []
    for found in (clues.texts, clues.keys):
        found[:] = [it for it in found if it not in secrets] + [it for it in needed if it in found]


def _visit(thing: Any, clues: Clues, own: str | None) -> Iterator[Any]:
    if isinstance(thing, Enum):
        yield thing.value
    elif isinstance(thing, str | int | float):
        _note(thing, clues, may_be_key=True)
    elif isinstance(thing, dict):
        yield from islice(thing, _MAX_MEMBERS)
        yield from islice(thing.values(), _MAX_MEMBERS)
    elif isinstance(thing, set | frozenset):
        yield from sorted(thing, key=repr)[:_MAX_MEMBERS]
    elif isinstance(thing, list | tuple):
        yield from thing[:_MAX_MEMBERS]
    elif isinstance(thing, functools.partial):
        SECRETS.learn_variables(thing.keywords)
        yield from (thing.func, *thing.args, *thing.keywords.values())
    elif inspect.ismethod(thing):
        yield from (thing.__func__, thing.__self__)
    elif isinstance(thing, FunctionType):
        path = thing.__code__.co_filename
        if is_add_messages(thing):
            clues.messages_engine = thing.__module__
        elif path == own or not is_library(path):
            yield from _read_function(thing, clues)
        yield vars(thing).get("__wrapped__")
    elif type(thing).__module__ == "operator":  # An itemgetter keeps its keys to itself.
        yield thing.__reduce__()[1]
    else:
        yield from _attributes(thing, clues.names)


def _attributes(thing: Any, names: set[str]) -> Iterator[Any]:
    """Read from `__dict__`, so that no property runs."""
    if isinstance(thing, ModuleType):
        path = vars(thing).get("__file__")
        if not path or path.startswith(_LIBRARIES):
            return
    held = dict(vars(thing)) if isinstance(thing, type | ModuleType) else {}
    if not held and not type(thing).__module__.startswith(_ENGINES):
        held = {**vars(type(thing)), **getattr(thing, "__dict__", {})}
        if callable(thing):
            yield from (value for name, value in held.items() if not name.startswith("__"))
            yield from (held.get("__call__"), held.get("__wrapped__"))
    yield from (held[name] for name in sorted(names) if name in held and name[:2] != "__")


def _read_function(function: FunctionType, clues: Clues) -> Iterator[Any]:
    with suppress(OSError):  # Only the source says what a literal is called.
        SECRETS.learn_source(inspect.getsource(function.__code__))
    SECRETS.learn_variables(_closure(function))
    for code in _codes(function.__code__):
        clues.codes.append(code)
        clues.names.update(code.co_names)
        for step, following in pairwise([*dis.get_instructions(code), None]):
            assert step is not None
            clues.none_matters |= step.opname.endswith("_NONE") or step.opname == "IS_OP"
            if (step.opname, step.argval) == ("IMPORT_FROM", "add_messages"):
                clues.messages_engine = clues.messages_engine or "langgraph"
            clues.measures |= step.argval == "len" or "SLICE" in step.opname
            clues.compares |= step.opname == "CONTAINS_OP" or step.argval in ("==", "!=")
            if step.opname in ("LOAD_CONST", "RETURN_CONST", "LOAD_SMALL_INT"):
                after = following.opname if following else ""
                _note(step.argval, clues, may_be_key=after != "COMPARE_OP")
                if isinstance(step.argval, tuple | frozenset) and after != "CALL_KW":
                    yield step.argval
        for name in code.co_names:
            if name in function.__globals__:
                value = function.__globals__[name]
                if _is_marker(value):
                    clues.sentinels.append((function.__globals__.get("__name__", ""), name))
                yield value
    yield from (*(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).values())
    yield from _closure(function).values()


def _closure(function: FunctionType) -> dict[str, Any]:
    variables = {}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):  # Not yet assigned.
            variables[name] = cell.cell_contents
    return variables


def _is_marker(value: Any) -> bool:
    stateless = getattr(value, "__dict__", None) == {} and type(value).__bases__ == (object,)
    return type(value) is object or (stateless and not callable(value))


def _codes(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _codes(constant)


def _note(value: Any, clues: Clues, *, may_be_key: bool) -> None:
    if type(value) is str and 0 < len(value) <= _MAX_TEXT:
        if value not in clues.texts:
            clues.texts.append(value)
        if may_be_key and value.split() == [value] and value not in clues.keys:
            clues.keys.append(value)
    elif type(value) in (int, float) and abs(value) < 2**40 and value not in clues.numbers:
        clues.numbers.append(value)
    elif type(value) is float and math.isnan(value):
        clues.names.add("nan")

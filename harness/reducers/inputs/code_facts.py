"""What a reducer's own code says about the inputs that matter: its constants and names."""

import dis
import functools
import inspect
import math
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from enum import Enum
from itertools import islice, pairwise
from types import CodeType, FunctionType, ModuleType
from typing import Any

from ...redaction import SECRETS
from ...usercode.hints import code_of, innermost
from ...usercode.places import is_library

_ENGINES = ("langgraph", "stepstorm.engine")
_MAX_OBJECTS = 400
_MAX_MEMBERS = 20
_MAX_KEYS = 10
_MAX_TEXT = 40
_TESTS_OF_TEXT = {"compare_digest", "startswith", "endswith", "find", "index", "count", "eq"}


@dataclass
class CodeFacts:
    texts: list[str] = field(default_factory=list)
    keys: list[str] = field(default_factory=list)
    """The texts that may be dict keys: not those that are only compared with."""
    numbers: list[int | float] = field(default_factory=list)
    names: set[str] = field(default_factory=set)
    sentinels: list[tuple[str, str]] = field(default_factory=list)
    """The module and name of each object, such as `DELETE = object()`."""
    codes: list[CodeType] = field(default_factory=list)
    objects: list[Any] = field(default_factory=list)
    tests_none: bool = False
    """Whether it asks if something is None."""
    measures: bool = False
    """Whether it takes a length or a slice, so that its numbers may be limits on a text."""
    compares: bool = False
    """Whether it tests for equality or membership, so that a secret may open a branch."""
    messages_engine: str | None = None
    """The module of the `add_messages` that it is or calls."""

    @property
    def likely_keys(self) -> list[str]:
        return self.keys[:_MAX_KEYS]


def is_add_messages(function: Any) -> bool:
    inner = innermost(function)
    name, module = getattr(inner, "__name__", ""), getattr(inner, "__module__", None) or ""
    return name.lstrip("_") in ("add_messages", "messages_delta_reducer") and _is_engine(module)


def _is_engine(module: str) -> bool:
    return f"{module}.".startswith(tuple(f"{name}." for name in _ENGINES))


def facts_of(function: Any) -> CodeFacts:
    """Follows helpers, closures, defaults and globals, but not into libraries."""
    facts = CodeFacts()
    own = getattr(code_of(function), "co_filename", None)
    waiting = deque([function])
    seen: set[int] = set()
    while waiting and len(seen) < _MAX_OBJECTS:
        thing = waiting.popleft()
        if id(thing) not in seen:
            seen.add(id(thing))
            facts.objects.append(thing)
            waiting.extend(_visit(thing, facts, own))
    # The name alone could be that of a function of the user's, which has no leave to make up ids.
    modules = (it.__name__ for it in facts.objects if type(it) is ModuleType)
    if "add_messages" in facts.names and any(map(_is_engine, (*facts.names, *modules))):
        facts.messages_engine = facts.messages_engine or "langgraph"
    _demote_secrets(facts)
    return facts


def _demote_secrets(facts: CodeFacts) -> None:
    """A secret is an input only if the code may test for it, and is then the last to be tried."""
    SECRETS.learn_modules()
    secrets = [text for text in facts.texts if SECRETS.text(text, words_too=True) != text]
    needed = secrets if facts.compares or facts.names & _TESTS_OF_TEXT else []
    for found in (facts.texts, facts.keys):
        found[:] = [it for it in found if it not in secrets] + [it for it in needed if it in found]


def _visit(thing: Any, facts: CodeFacts, own: str | None) -> Iterator[Any]:
    if isinstance(thing, Enum):
        yield thing.value
    elif isinstance(thing, str | int | float):
        _note(thing, facts, may_be_key=True)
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
            facts.messages_engine = thing.__module__
        elif path == own or not is_library(path):
            yield from _read_function(thing, facts)
        yield vars(thing).get("__wrapped__")
    elif type(thing).__module__ == "operator":  # An itemgetter keeps its keys to itself.
        yield thing.__reduce__()[1]
    else:
        yield from _attributes(thing, facts.names)


def _attributes(thing: Any, names: set[str]) -> Iterator[Any]:
    """Read from `__dict__`, so that no property runs."""
    if isinstance(thing, ModuleType):
        path = vars(thing).get("__file__")
        if not path or (is_library(path) and not _is_engine(thing.__name__)):
            return
    held = dict(vars(thing)) if isinstance(thing, type | ModuleType) else {}
    if not held and not type(thing).__module__.startswith(_ENGINES):
        held = {**vars(type(thing)), **getattr(thing, "__dict__", {})}
        if callable(thing):
            yield from (value for name, value in held.items() if not name.startswith("__"))
            yield from (held.get("__call__"), held.get("__wrapped__"))
    yield from (held[name] for name in sorted(names) if name in held and name[:2] != "__")


def _read_function(function: FunctionType, facts: CodeFacts) -> Iterator[Any]:
    with suppress(OSError):  # Only the source says what a literal is called.
        SECRETS.learn_source(inspect.getsource(function.__code__))
    SECRETS.learn_variables(_closure(function))
    for code in _codes(function.__code__):
        facts.codes.append(code)
        facts.names.update(code.co_names)
        for step, following in pairwise([*dis.get_instructions(code), None]):
            assert step is not None
            facts.tests_none |= step.opname.endswith("_NONE") or step.opname == "IS_OP"
            if (step.opname, step.argval) == ("IMPORT_FROM", "add_messages"):
                facts.messages_engine = facts.messages_engine or "langgraph"
            facts.measures |= step.argval == "len" or "SLICE" in step.opname
            facts.compares |= step.opname == "CONTAINS_OP" or step.argval in ("==", "!=")
            if step.opname in ("LOAD_CONST", "RETURN_CONST", "LOAD_SMALL_INT"):
                after = following.opname if following else ""
                _note(step.argval, facts, may_be_key=after != "COMPARE_OP")
                if isinstance(step.argval, tuple | frozenset) and after != "CALL_KW":
                    yield step.argval
        for name in code.co_names:
            if name in function.__globals__:
                value = function.__globals__[name]
                if _is_sentinel(value):
                    facts.sentinels.append((function.__globals__.get("__name__", ""), name))
                yield value
    yield from (*(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).values())
    yield from _closure(function).values()


def _closure(function: FunctionType) -> dict[str, Any]:
    variables = {}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):  # Not yet assigned.
            variables[name] = cell.cell_contents
    return variables


def _is_sentinel(value: Any) -> bool:
    stateless = getattr(value, "__dict__", None) == {} and type(value).__bases__ == (object,)
    return type(value) is object or (stateless and not callable(value))


def _codes(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _codes(constant)


def _note(value: Any, facts: CodeFacts, *, may_be_key: bool) -> None:
    if type(value) is str and 0 < len(value) <= _MAX_TEXT:
        if value not in facts.texts:
            facts.texts.append(value)
        if may_be_key and value.split() == [value] and value not in facts.keys:
            facts.keys.append(value)
    elif type(value) in (int, float) and abs(value) < 2**40 and value not in facts.numbers:
        facts.numbers.append(value)
    elif type(value) is float and math.isnan(value):
        facts.names.add("nan")

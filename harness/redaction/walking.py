"""Takes users' values apart, and runs none of their code."""

import json
import shlex
import sysconfig
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import islice
from types import FunctionType, MappingProxyType, MethodType, ModuleType
from typing import Any

from . import sql
from .names import Grade, grade_of

_LIBRARIES = ("<frozen", *{sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib")})
_MAX_OBJECTS_DEEP = 3
"""Enough for `settings.database.password`. Beyond it lies the rest of the process."""


def is_users(namespace: Mapping[str, Any]) -> bool:
    """Whether these globals are neither a library's nor stepstorm's."""
    file, package = namespace.get("__file__"), str(namespace.get("__name__")).partition(".")[0]
    return isinstance(file, str) and not file.startswith(_LIBRARIES) and package != "stepstorm"


def fields(mapping: Mapping[Any, Any], parent: Grade) -> Iterator[tuple[Any, Grade, Any]]:
    """In `{"name": "Authorization", "value": ...}`, the value has the name beside it."""
    label = next((mapping[key] for key in ("name", "key", "Name", "Key") if key in mapping), None)
    for key, part in mapping.items():
        name = label if type(label) is str and key in ("value", "Value") else key
        yield key, grade_of(name, parent) if type(name) is str else parent, part


def items(sequence: Sequence[Any], parent: Grade) -> Iterator[tuple[Grade, Any]]:
    """An option names the argument after it, and the first of a pair may name the second."""
    before: object = None
    for item in sequence:
        grade = parent
        if type(before) is str and before.startswith("--") and "=" not in before:
            is_option = type(item) is str and item.startswith("-")
            grade = max(grade, Grade.NO if is_option else grade_of(before))
        elif type(before) is str and len(sequence) == 2:
            grade = max(grade, min(grade_of(before), Grade.MAYBE))
        yield grade, item
        before = item


def json_in(text: str) -> Any:
    """The object or array that a string holds, or None."""
    if text.lstrip().startswith(("{", "[")):
        with suppress(ValueError, RecursionError):
            return json.loads(text)
    return None


def leaves(value: object, grade: Grade, limit: int | None) -> Iterator[tuple[str, Grade, str]]:
    """Each text after its name and grade. Nearest first, and from at most `limit` values."""
    waiting: deque[tuple[str, Grade, Any, int]] = deque([("", grade, value, 0)])
    seen: dict[tuple[int, Grade], object] = {}
    while waiting:
        name, grade, value, depth = waiting.popleft()
        kind = type(value)  # `isinstance` would wake a lazy proxy.
        if issubclass(kind, bytes):
            kind, value = str, value.decode(errors="replace")
        if issubclass(kind, str) and (inner := json_in(value)) is not None:
            waiting.append((name, min(grade, Grade.USUALLY), inner, depth))
        elif issubclass(kind, str):
            yield name, grade, str.__str__(value)
        elif kind is int:
            yield from [(name, grade, str(value))] if grade and value < 10**30 else ()
        elif (id(value), grade) not in seen:
            seen[id(value), grade] = value
            found = list(islice(_parts(name, grade, value, depth), limit))
            limit = limit and limit - len(found)
            waiting += found


def _parts(name: str, grade: Grade, value: Any, depth: int) -> Iterator[Any]:
    kind = type(value)
    if issubclass(kind, dict | MappingProxyType):
        value = dict(dict.items(value) if issubclass(kind, dict) else value)
        for key, own, part in fields(value, grade):
            yield key if type(key) is str else name, own, part, depth
        yield from _parameters(list(value.values()), depth)
    elif issubclass(kind, tuple) and hasattr(kind, "_fields"):
        yield name, grade, dict(zip(value._fields, value, strict=False)), depth
    elif issubclass(kind, list | tuple | set | frozenset | deque):
        yield from ((name, own, item, depth) for own, item in items(list(value), grade))
        yield from _parameters(list(value), depth)
    elif hasattr(kind, "get_secret_value"):
        yield from ((name, Grade.ALWAYS, part, depth) for part in _attributes(value).values())
    elif depth < _MAX_OBJECTS_DEEP and not issubclass(kind, ModuleType | FunctionType | MethodType):
        # What an object called `auth` or `secrets` holds is mostly machinery.
        yield name, Grade.NO, _attributes(value), depth + 1


def _parameters(parts: list[Any], depth: int) -> Iterator[Any]:
    """Secrets whose names stand elsewhere: in an SQL statement, or in a program's manual."""
    yield from ((column, grade_of(column), value, depth) for column, value in sql.bound(parts))
    if all(type(part) is str for part in parts) and any(part[:1] == "-" for part in parts):
        yield "", Grade.NO, shlex.join(parts), depth


def _attributes(value: object) -> dict[str, Any]:
    held: dict[str, Any] = {}
    with suppress(AttributeError, TypeError):
        held |= object.__getattribute__(value, "__dict__")
    for slot in vars(type(value)).get("__slots__", ()):
        with suppress(AttributeError):
            held[slot] = object.__getattribute__(value, slot)
    return {name: part for name, part in held.items() if not str(name).startswith("__")}

"""Which part of a value a serializer refuses, or gives back changed."""

import dataclasses
import marshal
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from functools import cached_property
from typing import Any, Literal, NamedTuple

from pydantic import BaseModel

from .values import ITEM, Path, plain

Severity = Literal["refused", "lost", "notable", "slight"]
"""The last two do harm only if the application depends on what has changed."""

_MAX_DEPTH = 40


class Flaw(NamedTuple):
    path: Path
    value: Any
    severity: Severity
    outcome: str
    """What becomes of the value, as in "cannot be serialized"."""


def refusal(value: Any, action: Callable[[Any], object], outcome: str) -> Flaw | None:
    """The innermost part on which the action fails."""
    if not _fails(action, value):
        return None
    path: Path = ()
    seen = set()
    while len(path) < _MAX_DEPTH and id(value) not in seen:
        seen.add(id(value))
        part = next((it for it in _parts(value) if _fails(action, it[1])), None)
        if part is None:
            break
        path, value = (*path, part[0]), part[1]
    else:
        outcome += ", since it contains itself or is nested too deeply"
    return Flaw(path, value, "refused", outcome)


def changes(before: Any, after: Any, path: Path = ()) -> Iterator[Flaw]:
    if before is after or len(path) > _MAX_DEPTH or _is_same_data(before, after):
        return
    fields, returned = _fields(before), _fields(after)
    # By name, since the application's modules are imported again after each crash.
    if type(before).__name__ != type(after).__name__:
        outcome = f"comes back from a checkpoint as {kind_of(after)}"
        declared = _declared(before) if returned is not None else ()
        if lost := [it for it in declared if it not in (returned or ()) and _holds(before, it)]:
            yield Flaw(path, before, "lost", f"{outcome} without its {', '.join(lost)}")
            return
        is_notable = isinstance(before, BaseException) or bool(declared)
        yield Flaw(path, before, "notable" if is_notable else "slight", outcome)
    elif not _parts(before) and plain(before) != plain(after):
        yield Flaw(path, before, "notable", "comes back from a checkpoint with another value")
    if isinstance(before, Mapping) and returned is not None and len(before) == len(returned):
        for (key, part), (new_key, new) in zip(before.items(), returned.items(), strict=True):
            if any(changes(key, new_key)):
                yield Flaw(
                    path,
                    before,
                    "notable",
                    f"comes back from a checkpoint with {kind_of(new_key)} as a key",
                )
            yield from changes(part, new, (*path, str(key)))
    elif fields is not None and returned is not None:
        for name, part in fields.items():
            yield from _field_changes(before, str(name), part, returned.get(name), path)
    elif isinstance(before, list | tuple | deque) and isinstance(after, list | tuple | deque):
        if getattr(before, "maxlen", None) != getattr(after, "maxlen", None):
            yield Flaw(path, before, "slight", "comes back from a checkpoint without its maxlen")
        for part, new in zip(before, after, strict=False):
            yield from changes(part, new, (*path, ITEM))


def _field_changes(owner: Any, name: str, before: Any, after: Any, path: Path) -> Iterator[Flaw]:
    if name in _declared(owner):
        yield from changes(before, after, (*path, name))
    elif any(changes(before, after)):
        # Leaving out a client, or a field marked so, is what these are for.
        is_data = is_builtin(before) and bool(before) and not _is_excluded(owner, name)
        yield Flaw(
            (*path, name), before, "notable" if is_data else "slight", "is left out of checkpoints"
        )


def contains(value: Any, part: Any) -> bool:
    seen, waiting = {id(value): value}, [value]
    while waiting:
        new = {id(it): it for _, it in _parts(waiting.pop()) if id(it) not in seen}
        seen |= new
        waiting += new.values()
    return id(part) in seen


def kind_of(value: Any) -> str:
    name = type(value).__name__
    article = "an" if name.startswith((*"AEIOaeio", "HT")) else "a"
    return "None" if value is None else f"{article} {name}"


def is_send(value: Any) -> bool:
    return type(value).__name__ == "Send" and hasattr(value, "arg")


def is_builtin(value: Any) -> bool:
    """Made of Python's own scalars and containers, and of no subclass of them."""
    return not _fails(marshal.dumps, value)


def _is_same_data(before: Any, after: Any) -> bool:
    try:
        return is_builtin(before) and bool(before == after)
    except ValueError:  # To marshal, an array is bytes.
        return False


def _fails(action: Callable[[Any], object], value: Any) -> bool:
    try:
        action(value)
    except Exception:
        return True
    return False


def _parts(value: Any) -> list[tuple[str, Any]]:
    if (fields := _fields(value)) is not None:
        # What a serializer may pass over comes last.
        declared = _declared(value)
        return sorted(
            ((str(k), v) for k, v in fields.items()), key=lambda it: it[0] not in declared
        )
    is_collection = isinstance(value, list | tuple | deque | set | frozenset)
    return [(ITEM, item) for item in value] if is_collection else []


def _fields(value: Any) -> Mapping[Any, Any] | None:
    if isinstance(value, Mapping):
        return value
    if not (names := _declared(value)) and not isinstance(value, BaseModel):
        return None
    own = {
        name: part
        for name, part in getattr(value, "__dict__", {}).items()
        if not isinstance(getattr(type(value), name, None), cached_property)
    }
    private = getattr(value, "__pydantic_private__", None) or {}
    return {name: getattr(value, name, None) for name in names} | own | private


def _declared(value: Any) -> list[str]:
    """The fields of a record that are meant to be saved."""
    if isinstance(value, BaseModel):
        names = [*type(value).model_fields, *(value.model_extra or ())]
        return [name for name in names if not _is_excluded(value, name)]
    if is_send(value):
        return ["arg"]
    if dataclasses.is_dataclass(type(value)):
        return [field.name for field in dataclasses.fields(value)]
    return list(getattr(value, "_fields", ())) if isinstance(value, tuple) else []


def _is_excluded(value: Any, name: str) -> bool:
    field = type(value).model_fields.get(name) if isinstance(value, BaseModel) else None
    return bool(field and field.exclude)


def _holds(record: Any, name: str) -> bool:
    return plain(getattr(record, name, None)) not in (None, "", [], {})

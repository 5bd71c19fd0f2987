"""Reads TypedDict, dataclass and pydantic classes into channels."""

from __future__ import annotations

import dataclasses
import sys
from collections import abc
from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Annotated, Any, NotRequired, Required, get_args, get_origin
from typing import get_type_hints as _get_type_hints

from .annotations import signature_of
from .constants import RESERVED_KEYS
from .record import Record, record
from .validation import Check, type_check

_EMPTY_VALUES: dict[Any, Callable[[], Any]] = {
    abc.Sequence: list,
    abc.MutableSequence: list,
    abc.Set: set,
    abc.MutableSet: set,
    abc.Mapping: dict,
    abc.MutableMapping: dict,
}


@dataclasses.dataclass(frozen=True)
class UntrackedValue:
    """Marks a key that is never checkpointed: `Annotated[T, UntrackedValue]`.

    With `guard=False` several tasks may write it in one step, and the last in fold order stays.
    """

    typ: Any = Any
    guard: bool = True


@record
class Channel(Record):
    """How one state key takes writes."""

    annotation: Any = Any
    reducer: Callable[[Any, Any], Any] | None = None
    empty: Callable[[], Any] | None = None
    untracked: bool = False
    guard: bool = True
    fits: Check | None = None


@record
class Schema(Record):
    """A schema class and its channels."""

    cls: Any
    channels: dict[str, Channel]
    kind: str

    def read(self, values: Mapping[str, Any]) -> Any:
        """The state as a node with this schema sees it."""
        visible = {}
        for key in self.channels:
            if key in values:
                visible[key] = values[key]
        if self.kind == "typeddict":
            return visible
        if self.kind == "pydantic":
            return self.cls.model_validate(visible, by_name=True)
        return self.cls(**visible)


def is_model_class(cls: object) -> bool:
    # No model can exist before pydantic is imported, so the engine never pays for the import.
    pydantic = sys.modules.get("pydantic.main")
    return pydantic is not None and isinstance(cls, type) and issubclass(cls, pydantic.BaseModel)


def schema_kind(cls: object) -> str | None:
    if not isinstance(cls, type):
        return None
    if issubclass(cls, dict) and hasattr(cls, "__total__"):
        return "typeddict"
    if dataclasses.is_dataclass(cls):
        return "dataclass"
    return "pydantic" if is_model_class(cls) else None


@lru_cache(maxsize=256)
def read_schema(cls: Any) -> Schema:
    kind = schema_kind(cls)
    if kind is None:
        raise TypeError(f"{cls!r} is no schema. Use a TypedDict, a dataclass or a pydantic model.")
    channels = {key: _channel(key, hint, kind) for key, hint in _hints(cls, kind).items()}
    return Schema(cls, channels, kind)


def _hints(cls: Any, kind: str) -> dict[str, Any]:
    if kind == "pydantic":
        return {key: field.rebuild_annotation() for key, field in cls.model_fields.items()}
    try:
        hints = _get_type_hints(cls, include_extras=True)
    except NameError as error:
        raise TypeError(
            f"An annotation of {cls.__name__} cannot be resolved: {error}. "
            "Define that name at module level."
        ) from error
    if kind == "dataclass":
        return {field.name: hints[field.name] for field in dataclasses.fields(cls) if field.init}
    return hints


def _channel(key: str, hint: Any, kind: str) -> Channel:
    if key in RESERVED_KEYS:
        raise ValueError(f"The state key {key!r} is reserved. Choose another name.")
    marks: list[Any] = []
    while get_origin(hint) in (Annotated, Required, NotRequired):
        hint, *extras = get_args(hint)
        marks += extras
    fits = None if kind == "pydantic" else type_check(hint)
    for mark in reversed(marks):
        if mark is UntrackedValue or isinstance(mark, UntrackedValue):
            return Channel(hint, untracked=True, guard=mark.guard, fits=fits)
        if callable(mark):
            _check_reducer(key, mark)
            return Channel(hint, reducer=mark, empty=_empty_value(hint))
    return Channel(hint, fits=fits)


def _check_reducer(key: str, reducer: Callable[..., Any]) -> None:
    try:
        signature_of(reducer).bind(None, None)
    except ValueError:  # Some built-ins, such as max, publish no signature.
        return
    except TypeError:
        raise ValueError(
            f"The reducer of {key!r} cannot take two arguments. Write it as (current, update)."
        ) from None


def _empty_value(hint: Any) -> Callable[[], Any] | None:
    """What a reducer starts from. Without it, the first write becomes the value."""
    origin = get_origin(hint) or hint
    factory: Callable[[], Any] = _EMPTY_VALUES.get(origin, origin)
    try:
        factory()
    except Exception:
        return None
    return factory

"""Enums, named tuples, dataclasses and pydantic models.

An instance is rebuilt by filling in a blank one, so no constructor or validator runs on loading.
"""

from __future__ import annotations

import dataclasses
from collections.abc import Callable
from enum import Enum, Flag
from types import MemberDescriptorType
from typing import Any

from ..commands import Command, Interrupt
from ..schema import is_model_class
from ..timeouts import TimeoutPolicy
from .classes import Unloaded, find_class, name_of

# The engine's own records go by short names, so that its modules can move.
_OWN_NAMES: dict[type, str] = {cls: cls.__name__ for cls in (Command, Interrupt, TimeoutPolicy)}
_OWN_CLASSES = {name: cls for cls, name in _OWN_NAMES.items()}


def encode_record(value: Any, encode: Callable[[Any], Any]) -> Any:
    """The stored form of a record, or None if the value is none."""
    cls = type(value)
    fields: dict[str, Any]
    if isinstance(value, Enum):
        tag, fields = "enum", {"name": value.name}
        if isinstance(value.value, int | str):
            fields["value"] = value.value
    elif _is_named_tuple(cls):
        tag, fields = "namedtuple", dict(zip(value._fields, value, strict=True))
    elif dataclasses.is_dataclass(cls):
        names = [field.name for field in dataclasses.fields(cls) if hasattr(value, field.name)]
        tag, fields = "dataclass", {name: getattr(value, name) for name in names}
    elif is_model_class(cls):
        tag, fields = "model", _model_state(value)
    else:
        return None
    return {"$": tag, "class": _OWN_NAMES.get(cls) or name_of(cls), "v": encode(fields)}


def decode_record(data: dict[str, Any], decode: Callable[[Any], Any]) -> Any:
    is_kind, build = DECODERS[data["$"]]
    name, fields = data["class"], decode(data["v"])
    cls = _OWN_CLASSES.get(name) or find_class(name, is_kind)
    return build(cls, fields) if cls is not None and is_kind(cls) else Unloaded(name, fields, data)


def set_field(instance: object, name: str, value: Any) -> None:
    """Fill a slot or the instance dict, without running a property or `__setattr__`."""
    slot = getattr(type(instance), name, None)
    if isinstance(slot, MemberDescriptorType):
        slot.__set__(instance, value)
    elif hasattr(instance, "__dict__"):
        vars(instance)[name] = value


def _is_named_tuple(cls: type) -> bool:
    return issubclass(cls, tuple) and hasattr(cls, "_fields")


def _model_state(model: Any) -> dict[str, Any]:
    state = {name: value for name, value in vars(model).items() if name in type(model).model_fields}
    state["__set__"] = sorted(model.model_fields_set)
    for name in ("__pydantic_extra__", "__pydantic_private__"):
        if getattr(model, name, None) is not None:
            state[name] = getattr(model, name)
    return state


def _build_enum(cls: Any, fields: dict[str, Any]) -> Any:
    return cls(fields["value"]) if issubclass(cls, Flag) else cls.__members__[fields["name"]]


def _build_named_tuple(cls: Any, fields: dict[str, Any]) -> Any:
    given = {**getattr(cls, "_field_defaults", {}), **fields}
    return tuple.__new__(cls, [given[name] for name in cls._fields])


def _build_dataclass(cls: Any, fields: dict[str, Any]) -> Any:
    instance = object.__new__(cls)
    for field in dataclasses.fields(cls):
        if field.name in fields:
            set_field(instance, field.name, fields[field.name])
        elif field.default_factory is not dataclasses.MISSING:  # Added since the save.
            set_field(instance, field.name, field.default_factory())
        elif field.default is not dataclasses.MISSING:
            set_field(instance, field.name, field.default)
    return instance


def _build_model(cls: Any, state: dict[str, Any]) -> Any:
    model = object.__new__(cls)
    object.__setattr__(model, "__pydantic_fields_set__", set(state.pop("__set__")))
    for name in ("__pydantic_extra__", "__pydantic_private__"):
        object.__setattr__(model, name, state.pop(name, None))
    for name, field in cls.model_fields.items():
        if name not in state and not field.is_required():  # Added since the save.
            state[name] = field.get_default(call_default_factory=True, validated_data=state)
    object.__setattr__(model, "__dict__", state)
    return model


DECODERS: dict[str, tuple[Callable[[type], bool], Callable[[Any, dict[str, Any]], Any]]] = {
    "enum": (lambda cls: issubclass(cls, Enum), _build_enum),
    "namedtuple": (_is_named_tuple, _build_named_tuple),
    "dataclass": (dataclasses.is_dataclass, _build_dataclass),
    "model": (is_model_class, _build_model),
}

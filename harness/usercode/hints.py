"""Reads type hints, postponed ones and those with names that only a type checker sees."""

import dataclasses
import functools
import importlib
import inspect
import typing
from collections.abc import Iterator
from contextlib import suppress
from types import CodeType, SimpleNamespace, UnionType
from typing import Annotated, Any, get_args, get_origin

from ..annotations import annotations_of, signature_of

UNKNOWN: Any = inspect.Parameter.empty
"""In place of a type hint that nobody wrote."""

_USUAL_HOMES = ("typing", "collections", "datetime", "decimal", "uuid", "langchain_core.messages")
_QUALIFIERS = ("Required", "NotRequired", "ReadOnly", "Final")


class Unresolved:
    """Stands in for a name that does not exist at run time."""

    def __class_getitem__(cls, _: object) -> type:
        return cls


def hints_of(owner: Any, namespace: dict[str, Any] | None = None) -> dict[str, Any]:
    supplied: dict[str, Any] = {}
    while True:
        try:
            return typing.get_type_hints(owner, namespace, supplied or None, include_extras=True)
        except NameError as error:
            if not error.name or error.name in supplied:
                raise
            supplied[error.name] = _usual_meaning(error.name)


def _usual_meaning(name: str) -> Any:
    for home in _USUAL_HOMES:
        with suppress(ImportError, AttributeError):
            return getattr(importlib.import_module(home), name)
    return Unresolved


def resolved(hint: Any, namespace: dict[str, Any]) -> Any:
    if hint is UNKNOWN:
        return hint
    try:
        hint = hints_of(SimpleNamespace(__annotations__={"it": hint}), namespace)["it"]
    except Exception:  # An annotation is any expression.
        return UNKNOWN
    return UNKNOWN if hint is Unresolved else hint


def class_hints(cls: Any) -> dict[str, Any]:
    if isinstance(fields := getattr(cls, "model_fields", None), dict):
        return {name: field.rebuild_annotation() for name, field in fields.items()}
    try:
        return hints_of(cls)
    except NameError:  # From Python 3.14 on, only annotations in text can be given missing names.
        texts = {k: v for base in reversed(cls.__mro__) for k, v in annotations_of(base).items()}
        return hints_of(SimpleNamespace(__annotations__=texts), vars(inspect.getmodule(cls)))


def with_defaults(cls: Any) -> dict[str, Any]:
    """The fields of a dataclass or a pydantic model that have a default, each with it."""
    if isinstance(fields := getattr(cls, "model_fields", None), dict):
        optional = {name: it for name, it in fields.items() if not it.is_required()}
        return {
            name: it.get_default(call_default_factory=True, validated_data={})
            for name, it in optional.items()
        }
    missing = dataclasses.MISSING
    return {
        it.name: it.default if it.default_factory is missing else it.default_factory()
        for it in (dataclasses.fields(cls) if dataclasses.is_dataclass(cls) else ())
        if it.default is not missing or it.default_factory is not missing
    }


def layers(hint: Any) -> Iterator[Any]:
    """The hint, then what is inside each `Annotated` or `NotRequired` around it."""
    yield hint
    origin = get_origin(hint)
    if origin is Annotated or getattr(origin, "_name", None) in _QUALIFIERS:
        yield from layers(get_args(hint)[0])


def bare(hint: Any) -> tuple[Any, list[Any]]:
    """The type itself, and its `Annotated` marks."""
    *outer, inner = layers(hint)
    return inner, [mark for layer in outer for mark in getattr(layer, "__metadata__", ())]


def members(hint: Any) -> list[Any]:
    """The types of a union, or else the one type."""
    inner, _ = bare(hint)
    if get_origin(inner) in (typing.Union, UnionType):
        return [member for part in get_args(inner) for member in members(part)]
    return [inner]


def base_type(hint: Any) -> Any:
    """`list` for `list[str] | None`."""
    first = next((member for member in members(hint) if member is not type(None)), None)
    return get_origin(first) or first


def innermost(function: Any) -> Any:
    """The function behind partials, decorators, methods and callable objects."""
    function = inspect.unwrap(function)
    if isinstance(function, functools.partial):
        return innermost(function.func)
    if inspect.ismethod(function):
        return innermost(function.__func__)
    if callable(function) and inspect.isfunction(type(function).__call__):
        return innermost(type(function).__call__)
    return function


def code_of(function: Any) -> CodeType | None:
    return getattr(innermost(function), "__code__", None)


def positional(function: Any) -> list[inspect.Parameter] | None:
    """The positional parameters, or None if two arguments will not do."""
    try:
        signature = signature_of(function)
        signature.bind(None, None)
    except ValueError:  # Some built-ins, such as max, publish no signature.
        return []
    except TypeError:
        return None
    return [p for p in signature.parameters.values() if p.kind <= p.POSITIONAL_OR_KEYWORD]


def argument_hints(function: Any) -> tuple[Any, Any]:
    parameters = positional(function) or []
    if len(parameters) < 2:
        return UNKNOWN, UNKNOWN
    namespace = getattr(innermost(function), "__globals__", {})
    state, update = (resolved(p.annotation, namespace) for p in parameters[:2])
    if state is UNKNOWN:
        state = resolved(signature_of(function).return_annotation, namespace)
    return (UNKNOWN if state is type(None) else state), update

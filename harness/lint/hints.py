"""What a function's annotations and origin say of it."""

import inspect
import typing
from collections import abc
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from types import SimpleNamespace, UnionType
from typing import Any, Literal, get_args, get_origin

from ..annotations import annotations_of
from .engines import is_a, unbound
from .source import is_library

_LISTS = (list, tuple, abc.Sequence)


def _members(hint: Any) -> Iterator[Any]:
    if get_origin(hint) in (typing.Union, UnionType):
        for member in get_args(hint):
            yield from _members(member)
    elif get_origin(hint) in (typing.Annotated, typing.Required, typing.NotRequired):
        yield from _members(get_args(hint)[0])
    else:
        yield hint


def may_be_list(hint: Any) -> bool | None:
    """None if the hint does not say."""
    kinds = [get_origin(member) or member for member in _members(hint)]
    if any(kind in _LISTS for kind in kinds):
        return True
    return False if all(kind in (str, bool, int, Literal, type(None)) for kind in kinds) else None


def _function_of(action: Any) -> Any:
    function = unbound(action)
    if is_a(function, "RunnableCallable", "RunnableLambda"):
        function = getattr(function, "func", None) or function.afunc
    while isinstance(function, partial):
        function = function.func
    return inspect.unwrap(function if inspect.isroutine(function) else type(function).__call__)


def is_prebuilt(action: Any) -> bool:
    """A function that a library's factory made, unlike one that it offers for users to wire."""
    code = getattr(_function_of(action), "__code__", None)
    return bool(code and "<locals>" in code.co_qualname and is_library(code.co_filename))


def result_hint(action: Any) -> Any:
    function = _function_of(action)
    # Its other annotations may name what only a type checker imports.
    alone = SimpleNamespace(__annotations__=annotations_of(function))
    with suppress(Exception):
        alone.__annotations__ = {"return": alone.__annotations__["return"]}
        return typing.get_type_hints(alone, function.__globals__)["return"]
    return None


def destinations_in(hint: Any) -> tuple[str, ...]:
    """The names in `Command[Literal[...]]`."""
    commands = [m for m in _members(hint) if getattr(get_origin(m), "__name__", "") == "Command"]
    literals = [member for command in commands for member in _members(get_args(command)[0])]
    return tuple(name for one in literals if get_origin(one) is Literal for name in get_args(one))


def base_type(hint: Any) -> Any:
    first = next((member for member in _members(hint) if member is not type(None)), None)
    return get_origin(first) or first

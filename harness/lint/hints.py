"""What a function's annotations and origin say of it."""

import typing
from collections import abc
from contextlib import suppress
from types import SimpleNamespace
from typing import Any, Literal, get_args, get_origin

from ..annotations import annotations_of
from ..usercode.graphs import function_in, is_a, unwrapped
from ..usercode.hints import innermost, members
from ..usercode.places import is_library

_LISTS = (list, tuple, abc.Sequence)


def may_be_list(hint: Any) -> bool | None:
    """None if the hint does not say."""
    kinds = [get_origin(member) or member for member in members(hint)]
    if any(kind in _LISTS for kind in kinds):
        return True
    return False if all(kind in (str, bool, int, Literal, type(None)) for kind in kinds) else None


def _function_of(action: Any) -> Any:
    action = unwrapped(action)
    is_runnable = is_a(action, "RunnableCallable", "RunnableLambda")
    return innermost(function_in(action) if is_runnable else action)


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
    commands = [m for m in members(hint) if getattr(get_origin(m), "__name__", "") == "Command"]
    literals = [member for command in commands for member in members(get_args(command)[0])]
    return tuple(name for one in literals if get_origin(one) is Literal for name in get_args(one))

"""What the engines' classes and the standard library's functions return, without reading them."""

import asyncio
import copy
import dataclasses
import random
import typing
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from ..usercode.places import Place
from .operations import table_of_pairs
from .values import (
    NONE,
    UNKNOWN,
    Choices,
    Command,
    Items,
    Known,
    Part,
    Send,
    Table,
    Unknown,
    Value,
    derived,
    items_of,
    members_of,
)

_MAX_RANGE = 8
_LISTING = (list, tuple, sorted, reversed, set, frozenset)
_PURE = (len, int, float, str, abs, any, all)
# A coroutine is read as its result, so these hand on what they are given.
_PASSING = (asyncio.wait_for, asyncio.run, asyncio.shield)
_COPYING = (copy.copy, copy.deepcopy, dataclasses.asdict, vars)


@dataclass(frozen=True, slots=True)
class Call:
    given: Sequence[Value]
    named: Mapping[str, Value]
    place: Place | None

    @property
    def keywords(self) -> Table:
        parts = (Part(value, key, place=self.place) for key, value in self.named.items())
        return Table(tuple(parts), "**" in self.named)


Apply = Callable[[Value, Sequence[Value], Mapping[str, Value]], Value]


def known_result(thing: Any, call: Call, choices: Choices, apply: Apply) -> Value | None:
    """None if the thing has to be read. `apply` reads a function that it is given."""
    if isinstance(thing, type) and (instance := _instance(thing, call)):
        return instance
    if _among(thing, _LISTING):
        return Items(items_of(call.given[0]) if call.given else ())
    if not call.given:
        return None
    first, *rest = call.given
    if _among(thing, _PASSING) or (thing is bool and isinstance(first, Unknown)):
        return first
    if _among(thing, _COPYING):
        return replace(first)
    if thing is typing.cast:
        return call.given[-1]
    if thing is asyncio.to_thread:
        return apply(first, rest, call.named)
    if thing is dataclasses.replace and isinstance(first, Table):
        return first.updated(call.keywords)
    if _among(thing, _PURE):
        return derived(thing.__name__, *call.given)
    return _of_a_list(thing, first, rest, choices, apply)


def _instance(cls: type, call: Call) -> Value | None:
    named = call.named
    if cls.__name__ == "Command" and hasattr(cls, "PARENT"):
        update, goto = (named.get(key, named.get("**", NONE)) for key in ("update", "goto"))
        return Command(update, goto, named.get("graph", NONE), call.place)
    if cls.__name__ == "Send":
        given = iter(call.given)
        node, payload = (next(given, named.get(key, UNKNOWN)) for key in ("node", "arg"))
        return Send(node, payload)
    if cls is dict or hasattr(cls, "__required_keys__"):
        first = call.given[0] if call.given else Table()
        start = table_of_pairs(first) if isinstance(first, Items) else first
        return Table().updated(start).updated(call.keywords)
    if dataclasses.is_dataclass(cls):
        pairs = zip(dataclasses.fields(cls), call.given, strict=False)
        placed = (Part(value, field.name, place=call.place) for field, value in pairs)
        return Table((*placed, *call.keywords.parts), open=True)
    if hasattr(cls, "model_fields"):
        return replace(call.keywords, open=True)
    return None


def _of_a_list(
    thing: Any, first: Value, rest: Sequence[Value], choices: Choices, apply: Apply
) -> Value | None:
    if thing is map and len(rest) == 1:
        members = members_of(rest[0], choices)
        return Items(tuple(replace(one, value=apply(first, [one.value], {})) for one in members))
    if thing is enumerate:
        members = members_of(first, choices)
        return Items(
            tuple(replace(m, value=Items((Part(UNKNOWN), Part(m.value)))) for m in members)
        )
    if thing is random.choice and not any(part.spread for part in items_of(first)):
        return choices.any_of([part.value for part in items_of(first)])
    if thing is range and not rest and isinstance(first, Known):
        few = isinstance(first.thing, int) and first.thing <= _MAX_RANGE
        return Items(tuple(Part(Known(n)) for n in range(first.thing))) if few else UNKNOWN
    return None


def _among(thing: object, functions: Sequence[object]) -> bool:
    """By identity: a user's object may do anything when it is compared."""
    return any(thing is function for function in functions)

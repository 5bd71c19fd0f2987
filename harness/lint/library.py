"""What the engines' classes and Python's own functions and methods do, without reading them."""

import asyncio
import copy
import dataclasses
import random
import typing
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

from ..usercode.places import Place
from .operations import dict_of_pairs, look_up, without
from .source import ADDING_METHODS, REMOVING_METHODS
from .values import (
    NONE,
    UNKNOWN,
    Choices,
    Command,
    Dict,
    Known,
    List,
    Part,
    Send,
    Unknown,
    Value,
    derived,
    each,
    items_of,
    members_of,
    opened,
)

_MAX_RANGE = 8
_LISTING = (list, tuple, sorted, reversed, set, frozenset)
_PURE = (len, int, float, str, abs, any, all)
# A coroutine is read as its result, so these hand on what they are given.
_PASSING = (asyncio.wait_for, asyncio.run, asyncio.shield)
_COPYING = (copy.copy, copy.deepcopy, dataclasses.asdict, vars)
_COPIES = ("copy", "model_copy", "model_dump", "dict")
_VIEWS = ("keys", "values", "items")
_PURE_METHODS = ("get", "lower", "upper", "strip", "casefold", "startswith", "endswith")


@dataclass(frozen=True, slots=True)
class Call:
    given: Sequence[Value]
    named: Mapping[str, Value] = field(default_factory=dict)
    """With `**` among them if there may be others."""
    place: Place | None = None

    def of(self, *given: Value) -> "Call":
        """One from the same place, with these arguments alone."""
        return Call(given, place=self.place)

    @property
    def keywords(self) -> Dict:
        parts = (Part(value, key, place=self.place) for key, value in self.named.items())
        return Dict(tuple(parts), "**" in self.named)


Apply = Callable[[Value, Call], Value]


def known_result(thing: Any, call: Call, choices: Choices, apply: Apply) -> Value | None:
    """None if the thing has to be read. `apply` reads a function that it is given."""
    if isinstance(thing, type) and (instance := _instance(thing, call)):
        return instance
    if _among(thing, _LISTING):
        return List(items_of(call.given[0]) if call.given else ())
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
        return apply(first, replace(call, given=rest))
    if thing is dataclasses.replace and isinstance(first, Dict):
        return first.updated(call.keywords)
    if _among(thing, _PURE):
        return derived(thing.__name__, *call.given)
    if thing is map and len(rest) == 1:
        members = members_of(rest[0], choices)
        return List(tuple(replace(m, value=apply(first, call.of(m.value))) for m in members))
    return _of_a_list(thing, first, rest, choices)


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
        first = call.given[0] if call.given else Dict()
        start = dict_of_pairs(first) if isinstance(first, List) else first
        return Dict().updated(start).updated(call.keywords)
    if dataclasses.is_dataclass(cls):
        pairs = zip(dataclasses.fields(cls), call.given, strict=False)
        placed = (Part(value, key.name, place=call.place) for key, value in pairs)
        return Dict((*placed, *call.keywords.parts), open=True)
    if hasattr(cls, "model_fields"):
        return replace(call.keywords, open=True)
    return None


def _of_a_list(thing: Any, first: Value, rest: Sequence[Value], choices: Choices) -> Value | None:
    if thing is enumerate:
        members = members_of(first, choices)
        return List(tuple(replace(m, value=List((Part(UNKNOWN), Part(m.value)))) for m in members))
    if thing is random.choice and not any(part.spread for part in items_of(first)):
        return choices.any_of([part.value for part in items_of(first)])
    if thing is range and not rest and isinstance(first, Known):
        few = isinstance(first.thing, int) and first.thing <= _MAX_RANGE
        return List(tuple(Part(Known(n)) for n in range(first.thing))) if few else UNKNOWN
    return None


def _among(thing: object, functions: Sequence[object]) -> bool:
    """By identity: a user's object may do anything when it is compared."""
    return any(thing is function for function in functions)


def method_result(owner: Value, name: str, call: Call, choices: Choices) -> Value | None:
    """None if the method has to be read like any other function."""
    given, named = call.given, call.named
    if isinstance(owner, Unknown) and name in ("split", "splitlines"):
        return Unknown(several=True)
    if isinstance(owner, Unknown):
        pure = derived(f".{name}", owner, *given) if name in _PURE_METHODS else UNKNOWN
        return owner if name == "copy" else pure
    if isinstance(owner, Known) and type(owner.thing) is str and name in _PURE_METHODS:
        return _of_text(owner.thing, name, given)
    table = opened(owner)
    if isinstance(table, List):
        return table if name == "copy" else None
    if not isinstance(table, Dict):
        return None
    if name in _COPIES and not given and named.keys() <= {"update", "deep"}:
        return table.updated(named.get("update", Dict()))
    if name == "get" and given:
        default = given[1] if given[1:] else NONE
        return each(given[0], lambda key: look_up(table, key, default, choices))
    keys = items_of(table)
    if name not in _VIEWS or any(key.spread for key in keys):
        return UNKNOWN
    views: dict[str, Sequence[Value]] = {
        "keys": [key.value for key in keys],
        "values": [part.value for part in table.parts],
        "items": [List((Part(Known(part.key)), Part(part.value))) for part in table.parts],
    }
    return List(tuple(Part(v, guard=key.guard) for v, key in zip(views[name], keys, strict=True)))


def _of_text(text: str, name: str, given: Sequence[Value]) -> Value:
    texts = [one.thing for one in given if isinstance(one, Known) and type(one.thing) is str]
    with suppress(AttributeError, TypeError):
        return Known(getattr(text, name)(*texts)) if len(texts) == len(given) else UNKNOWN
    return UNKNOWN


def changed_by(owner: Value, name: str, call: Call) -> Value | None:
    """The owner after the call. None if the method changes nothing."""
    given, first = call.given, call.given[0] if call.given else UNKNOWN

    def changed(old: Value) -> Value:
        if name in REMOVING_METHODS:
            return without(old, first)
        if isinstance(old, Known):  # It outlives the call, and holds what earlier ones added.
            return UNKNOWN if isinstance(old.thing, dict | list | set) else old
        if isinstance(old, List):
            added = items_of(first) if name in ("extend", "update") else (Part(given[-1]),)
            return List((*old.parts, *added))
        if isinstance(old, Dict) and name == "update":
            return old.updated(first if given else Dict()).updated(Dict(call.keywords.parts))
        if isinstance(old, Dict) and isinstance(first, Known) and first.is_scalar:
            return Dict((Part(given[-1], first.thing, place=call.place),)).updated(old)
        return old

    adds = name in ADDING_METHODS and given
    if adds or name in REMOVING_METHODS or (name == "update" and (given or call.named)):
        return each(owner, changed)
    if isinstance(owner, Dict) and name not in (*_COPIES, *_PURE_METHODS, *_VIEWS):
        return replace(owner, open=True)  # A state class's own method may set any field.
    return None

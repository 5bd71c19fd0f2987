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
from .copies import function_copy, mapped, method_copy
from .operations import derived, look_up, members_of, without
from .source import ADDING_METHODS, REMOVING_METHODS
from .values import NONE, UNKNOWN, Command, Dict, Either, Known, List, Part, Send, Unknown, Value

_MAX_RANGE = 8
# By identity: a user's object may do anything when it is compared.
_LISTING = set(map(id, (list, tuple, sorted, reversed, set, frozenset)))
_PURE = set(map(id, (len, int, float, str, abs, any, all)))
_COPYING = set(map(id, (copy.copy, copy.deepcopy, dataclasses.asdict, vars)))
# A coroutine is read as its result, so these hand on what they are given.
_PASSING = set(map(id, (asyncio.wait_for, asyncio.run, asyncio.shield)))
_COPIES = ("copy", "model_copy", "model_dump", "dict")
_PURE_METHODS = ("get", "lower", "upper", "strip", "casefold", "startswith", "endswith")
_VIEWS: dict[str, Callable[[Part], Value]] = {
    "keys": lambda entry: Known(entry.key),
    "values": lambda entry: entry.value,
    "items": lambda entry: List.of(Known(entry.key), entry.value),
}


@dataclass(frozen=True, slots=True)
class Call:
    given: Sequence[Value]
    place: Place | None = None
    named: Mapping[str, Value] = field(default_factory=dict)
    """With `**` among them if there may be others."""

    @property
    def keywords(self) -> Dict:
        parts = [Part(value, key, place=self.place) for key, value in self.named.items()]
        return Dict(parts, "**" in self.named)


def known_result(thing: Any, call: Call, apply: Callable[[Value, Call], Value]) -> Value | None:
    """None if the thing has to be read. `apply` reads a function that it is given."""
    if isinstance(thing, type) and (instance := _instance(thing, call)):
        return instance
    if id(thing) in _LISTING:
        return List(call.given[0].items() if call.given else ())
    if not call.given:
        return None
    if copied := function_copy(thing, call.given):
        return copied
    first, *rest = call.given
    if id(thing) in _PASSING or (thing is bool and isinstance(first, Unknown)):
        return first
    if id(thing) in _COPYING:
        return copy.copy(first)
    if id(thing) in _PURE:
        return derived(thing.__name__, *call.given)
    if thing is typing.cast:
        return call.given[-1]
    if thing is asyncio.to_thread:
        return apply(first, replace(call, given=rest))
    if thing is dataclasses.replace and (isinstance(first, Dict) or first.item):
        return Dict().updated(first).updated(call.keywords)
    if thing is map and len(rest) == 1:
        members = members_of(rest[0])
        results = [replace(m, value=apply(first, Call([m.value], call.place))) for m in members]
        return mapped(results, rest[0])
    if thing is enumerate:
        return List([replace(m, value=List.of(UNKNOWN, m.value)) for m in members_of(first)])
    if thing is random.choice and not any(part.spread for part in first.items()):
        return Either.any_of([part.value for part in first.items()])
    if thing is range and not rest and isinstance(first.thing, int) and first.thing <= _MAX_RANGE:
        return List.of(*map(Known, range(first.thing)))
    return None


def _instance(cls: type, call: Call) -> Value | None:
    named = call.named
    if cls.__name__ == "Command" and hasattr(cls, "PARENT"):
        update, goto = (named.get(key, named.get("**", NONE)) for key in ("update", "goto"))
        return Command(update, goto, named.get("graph", NONE), call.place)
    if cls.__name__ == "Send":
        given = iter(call.given)
        return Send(*(next(given, named.get(key, UNKNOWN)) for key in ("node", "arg")))
    if cls is dict or hasattr(cls, "__required_keys__"):
        first = call.given[0] if call.given else Dict()
        start = first.as_dict() if isinstance(first, List) else first
        return Dict().updated(start).updated(call.keywords)
    if dataclasses.is_dataclass(cls):
        pairs = zip(dataclasses.fields(cls), call.given, strict=False)
        placed = (Part(value, key.name, place=call.place) for key, value in pairs)
        return Dict([*placed, *call.keywords.parts], open=True)
    return replace(call.keywords, open=True) if hasattr(cls, "model_fields") else None


def method_result(owner: Value, name: str, call: Call) -> Value | None:
    """None if the method has to be read like any other function."""
    given, table = call.given, owner.opened()
    if copied := method_copy(owner, name, given, edits=bool(call.named)):
        return copied
    if name == "copy" and (isinstance(owner, Unknown) or isinstance(table, List)):
        return table
    if isinstance(owner, Unknown) and name in ("split", "splitlines"):
        return Unknown(several=True)
    if isinstance(owner, Unknown) and name in _PURE_METHODS:
        return derived(f".{name}", owner, *given)
    if all(type(one.thing) is str for one in (owner, *given)) and name in _PURE_METHODS:
        with suppress(AttributeError, TypeError):
            return Known(getattr(owner.thing, name)(*(one.thing for one in given)))
    if not isinstance(table, Dict):
        return None
    if name in _COPIES and not given and call.named.keys() <= {"update", "deep"}:
        return table.updated(call.named.get("update", Dict()))
    if name == "get" and given:
        return look_up(table, given[0], given[1] if given[1:] else NONE)
    if name in _VIEWS and not any(key.spread for key in table.items()):
        return List([Part(_VIEWS[name](entry), guard=entry.guard) for entry in table.parts])
    return UNKNOWN


def changed_by(owner: Value, name: str, call: Call) -> Value | None:
    """The owner after the call. None if the method changes nothing."""
    given, first = call.given, call.given[0] if call.given else UNKNOWN

    def grown(old: Value) -> Value:
        if isinstance(old, List) or old.member():
            added = first.items() if name in ("extend", "update") else [Part(given[-1])]
            return List([*old.items(), *added])
        if isinstance(old, Dict) and name == "update":
            return old.updated(first if given else Dict()).updated(Dict(call.keywords.parts))
        if isinstance(old, Dict) and given[-1].item and not first.is_scalar:
            return old.with_entry(first, given[-1], call.place)
        if isinstance(old, Dict) and first.is_scalar:
            return Dict([Part(given[-1], first.thing, place=call.place)]).updated(old)
        # A live container outlives the call, and holds what earlier ones added.
        return UNKNOWN if isinstance(old.thing, dict | list | set) else old

    if name in REMOVING_METHODS:
        return UNKNOWN if name == "clear" else owner.each(lambda old: without(old, first))
    if (name in ADDING_METHODS and given) or (name == "update" and (given or call.named)):
        return owner.each(grown)
    if isinstance(owner, Dict) and name not in (*_COPIES, *_PURE_METHODS, *_VIEWS):
        return replace(owner, open=True)  # A state class's own method may set any field.
    return None

"""The methods of dicts, lists and state objects: what they return, and what they change."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

from ..usercode.places import Place
from .operations import look_up
from .source import ADDING_METHODS, REMOVING_METHODS
from .statements import without
from .values import (
    NONE,
    UNKNOWN,
    Choices,
    Items,
    Known,
    Part,
    Table,
    Unknown,
    Value,
    derived,
    each,
    items_of,
    opened,
)

_COPIES = ("copy", "model_copy", "model_dump", "dict")
_VIEWS = ("keys", "values", "items")
_PURE = ("get", "lower", "upper", "strip", "casefold", "startswith", "endswith")


def method_result(
    owner: Value, name: str, given: Sequence[Value], named: Mapping[str, Value], choices: Choices
) -> Value | None:
    """None if the method has to be read like any other function."""
    if isinstance(owner, Unknown) and name in ("split", "splitlines"):
        return Unknown(several=True)
    if isinstance(owner, Unknown):
        pure = derived(f".{name}", owner, *given) if name in _PURE else UNKNOWN
        return owner if name == "copy" else pure
    if isinstance(owner, Known) and type(owner.thing) is str and name in _PURE:
        return _of_text(owner.thing, name, given)
    table = opened(owner)
    if isinstance(table, Items):
        return table if name == "copy" else None
    if not isinstance(table, Table):
        return None
    if name in _COPIES and not given and named.keys() <= {"update", "deep"}:
        return table.updated(named.get("update", Table()))
    if name == "get" and given:
        default = given[1] if given[1:] else NONE
        return each(given[0], lambda key: look_up(table, key, default, choices))
    keys = items_of(table)
    if name not in _VIEWS or any(key.spread for key in keys):
        return UNKNOWN
    views: dict[str, Sequence[Value]] = {
        "keys": [key.value for key in keys],
        "values": [part.value for part in table.parts],
        "items": [Items((Part(Known(part.key)), Part(part.value))) for part in table.parts],
    }
    return Items(tuple(Part(v, guard=key.guard) for v, key in zip(views[name], keys, strict=True)))


def _of_text(text: str, name: str, given: Sequence[Value]) -> Value:
    texts = [one.thing for one in given if isinstance(one, Known) and type(one.thing) is str]
    with suppress(AttributeError, TypeError):
        return Known(getattr(text, name)(*texts)) if len(texts) == len(given) else UNKNOWN
    return UNKNOWN


def changed_by(
    owner: Value, name: str, given: Sequence[Value], named: Mapping[str, Value], place: Place
) -> Value | None:
    """The owner after the call. None if the method changes nothing."""
    first = given[0] if given else UNKNOWN

    def changed(old: Value) -> Value:
        if name in REMOVING_METHODS:
            return without(old, first)
        if isinstance(old, Known):  # It outlives the call, and holds what earlier ones added.
            return UNKNOWN if isinstance(old.thing, dict | list | set) else old
        if isinstance(old, Items):
            added = items_of(first) if name in ("extend", "update") else (Part(given[-1]),)
            return Items((*old.parts, *added))
        if isinstance(old, Table) and name == "update":
            keywords = Table(tuple(Part(value, key, place=place) for key, value in named.items()))
            return old.updated(first if given else Table()).updated(keywords)
        if isinstance(old, Table) and isinstance(first, Known) and first.is_scalar:
            return Table((Part(given[-1], first.thing, place=place),)).updated(old)
        return old

    adds = name in ADDING_METHODS and given
    if adds or name in REMOVING_METHODS or (name == "update" and (given or named)):
        return each(owner, changed)
    if isinstance(owner, Table) and name not in (*_COPIES, *_PURE, *_VIEWS):
        return replace(owner, open=True)  # A state class's own method may set any field.
    return None

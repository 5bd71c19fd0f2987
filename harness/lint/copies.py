"""Follows the items of a state's list through what copies, cuts, filters and edits them."""

import heapq
import itertools
import random
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from .conditions import claims_of, only_if, unreadable
from .operations import members_of
from .values import UNKNOWN, Dict, Item, List, Part, Unknown, Value

_TIDYING_METHODS = (
    *("strip", "lstrip", "rstrip", "removeprefix", "removesuffix", "replace"),
    *("lower", "upper", "casefold", "title", "capitalize"),
)
_SELECTING = {
    id(filter): 1,
    id(heapq.nlargest): 1,
    id(heapq.nsmallest): 1,
    id(itertools.takewhile): 1,
    id(itertools.dropwhile): 1,
    id(random.sample): 0,
}
"""By identity, each with the position of the list that it selects from."""


def _has_old(value: Value) -> bool:
    """Also inside a pair, as when items are ranked by a score."""
    if isinstance(value, List):
        return any(_has_old(part.value) for part in value.parts)
    return any(way.value.item or way.value.member() for way in value.alternatives())


def some_of(value: Value) -> List | None:
    """What is left when unknown items are dropped. None if it has no item of the state."""
    parts = [
        Part(Unknown(several=True, made_of=part.value.member()), spread=True)
        if part.spread
        else part.under(only_if(unreadable()))
        for part in value.items()
    ]
    return List(parts) if _has_old(List(parts)) else None


def sliced(value: Value, start: Value, stop: Value) -> Value:
    """A list of unknown length counts as one item, so the end of what has grown is what is new."""
    parts, first, last = value.items(), start.thing, stop.thing
    if first is None and last == 1:
        return List.of(next(members_of(value), Part(UNKNOWN)).value.each(_only_origin))
    if first is None and isinstance(last, int) and last > 0:
        parts = parts[:last]
    elif isinstance(first, int) and first < 0:
        parts = parts[first:]
    elif not start.is_scalar and not value.member():  # Most likely, its length before it grew.
        parts = parts[1:]
    return some_of(List(parts)) or Unknown(several=True)


def _only_origin(value: Value) -> Value:
    return value if _has_old(value) else UNKNOWN


def mapped(results: Sequence[Part], source: Value) -> List:
    """One result for each item, where nothing says that the results are the items."""
    member = source.member()
    if not member or any(_has_old(part.value) for part in results):
        return List(results)
    item = Item(member.key, "mapped")

    def marked(value: Value) -> Value:
        return replace(value, item=item) if isinstance(value, Unknown | Dict) else value

    return List([replace(part, value=part.value.each(marked)) for part in results])


def function_copy(thing: Any, given: Sequence[Value]) -> Value | None:
    """What one of Python's own functions makes of the state's items. None for any other call."""
    if thing is str and given[0].item:
        return Unknown(item=given[0].item.copied())
    if not any(_has_old(List(value.items())) for value in given):
        return None
    if (position := _SELECTING.get(id(thing), len(given))) < len(given):
        return some_of(given[position])
    if thing is itertools.islice and len(given) == 2:
        return some_of(given[0])
    if thing is itertools.chain:
        return List([part for value in given for part in value.items()])
    if thing is zip:
        rounds = zip(*map(members_of, given), strict=False)
        return List([replace(row[0], value=List.of(*(it.value for it in row))) for row in rounds])
    return None


def method_copy(owner: Value, name: str, given: Sequence[Value], *, edits: bool) -> Value | None:
    """Likewise for a method. `edits`: it has keyword arguments."""
    if owner.thing is dict and name == "fromkeys" and given:
        return some_of(given[0])
    if isinstance(owner, Dict) and name == "values" and owner.stored:
        return Unknown(several=True, made_of=owner.stored)
    if not (isinstance(owner, Unknown) and owner.item):
        return None
    if name in ("copy", "model_copy", "_replace"):
        return Unknown(item=owner.item.edited() if edits else owner.item)
    return Unknown(item=owner.item.copied()) if name in _TIDYING_METHODS else None


def items_in(value: Value) -> Iterator[Item]:
    """The items of the state that an update hands to a reducer."""
    for way in (part.value for part in value.alternatives()):
        if isinstance(way, Unknown) and way.made_of:
            yield way.made_of
        for part in way.parts if isinstance(way, List) else [Part(way)]:
            yield from items_in(part.value) if part.spread else _as_items(part)


def _as_items(part: Part) -> Iterator[Item]:
    # Changed copies of the items that pass a test may be new work, such as retries.
    is_chosen = any(not claim.keys for claim in claims_of(part.guard))
    for item in filter(None, (way.value.item for way in part.value.alternatives())):
        yield Item(item.key, "mapped") if is_chosen and item.how == "edited" else item

"""What is known of a value without running the code that computes it."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from enum import Enum
from types import FunctionType
from typing import Any, Literal

from ..usercode.graphs import is_a
from ..usercode.places import Place
from .conditions import UNGUARDED, Claim, Guard, among, unreadable

_MAX_ALTERNATIVES = 200


@dataclass(frozen=True, slots=True)
class Item:
    """An item of a list in the state, or something that was made from one."""

    key: str
    how: Literal["same", "picked", "edited", "mapped"] = "same"
    """`picked` is one item, taken by its index. What is made from that counts as new."""

    def copied(self) -> "Item | None":
        return None if self.how == "picked" else self

    def edited(self) -> "Item | None":
        return replace(self, how="edited") if self.how == "same" else self.copied()


class Value:
    """Values are compared by identity: a variable that no branch touched is the same object."""

    thing: Any = object()
    """The live object, if it is `Known`."""
    item: Item | None = None
    """It is this."""

    def member(self) -> Item | None:
        """What its items are, if it is a list of the state's items and of nothing else."""
        return None

    @property
    def is_scalar(self) -> bool:
        return isinstance(self.thing, str | int | float | bytes | Enum | None)

    def alternatives(self) -> Sequence["Part"]:
        return self.parts if isinstance(self, Either) else [Part(self)]

    def possible_alternatives(self) -> list["Part"]:
        return [part for part in self.alternatives() if part.value is not IMPOSSIBLE]

    def each(self, change: Callable[["Value"], "Value"]) -> "Value":
        """With the change made to each alternative."""
        return change(self)

    def opened(self) -> "Value":
        """A live container or Command, as the value that building it would have given."""
        return self

    def holders(self) -> list["Unknown"]:
        """The whole values of state keys that it contains."""
        return []

    def items(self) -> Sequence["Part"]:
        """The parts that a list gains when it is extended by this."""
        value = self.opened()
        if isinstance(value, List):
            return value.parts
        if isinstance(value, Dict) and not value.open and not any(p.if_set for p in value.parts):
            return [Part(Known(part.key), guard=part.guard) for part in value.parts]
        return [Part(value, spread=True)]


@dataclass(frozen=True, eq=False)
class Part:
    """An entry of a dict, an item of a list, or an alternative: a value, and when it is there."""

    value: Value
    key: Any = None
    guard: Guard = UNGUARDED
    place: Place | None = None
    if_set: bool = False
    """It is there only if the state has a value for the key."""
    spread: bool = False
    """It stands for all the items of an unknown list."""

    def under(self, guard: Guard, place: Place | None = None) -> "Part":
        return replace(self, guard=self.guard | guard, place=self.place or place)

    @property
    def echo(self) -> "Unknown | None":
        """What the state held under this entry's key, if the entry contains that."""
        return next((held for held in self.value.holders() if held.holds == self.key), None)


@dataclass(frozen=True, eq=False)
class Known(Value):
    """A live object: a literal, a global, or a variable of a closure."""

    thing: Any

    def __post_init__(self) -> None:
        # Even `isinstance` would wake a proxy, such as a framework's lazy settings.
        for names in map(vars, type(self.thing).__mro__[:-1]):
            if "__class__" in names or isinstance(names.get("__getattribute__"), FunctionType):
                object.__setattr__(self, "thing", object())

    def opened(self) -> Value:
        thing: Any = self.thing
        if is_a(thing, "Command") and hasattr(thing, "PARENT"):
            return Command(Known(thing.update), Known(thing.goto), Known(thing.graph))
        if not isinstance(thing, dict | list | tuple | set | frozenset):
            return self
        if len(thing) > _MAX_ALTERNATIVES:
            return UNKNOWN
        if isinstance(thing, dict):
            return Dict([Part(_member(item), key) for key, item in thing.items()])
        if isinstance(thing, list | set) and not thing:  # It is there to be filled.
            return Unknown(several=True)
        ordered = thing if isinstance(thing, list | tuple) else sorted(thing, key=str)
        return List.of(*map(_member, ordered))


def _member(thing: object) -> Value:
    """Numbers and flags in a container are often counters and switches, which a run changes."""
    known = Known(thing)
    return UNKNOWN if isinstance(known.thing, int | float | None) else known


@dataclass(frozen=True, eq=False)
class Unknown(Value):
    text: str | None = None
    """How it follows from the state, spelled the same way in every function."""
    keys: frozenset[str] = frozenset()
    holds: str | None = None
    """The state key whose whole value is in it."""
    claim: Claim | None = None
    """What it means if it is true."""
    several: bool | None = None
    """Whether it is a list."""
    from_subgraph: bool = False
    item: Item | None = None
    made_of: Item | None = None
    """It is a list of these. A subgraph's result has others too."""

    def member(self) -> Item | None:
        return None if self.from_subgraph else self.made_of

    def holders(self) -> list["Unknown"]:
        return [self] if self.holds else []


@dataclass(frozen=True, eq=False)
class Dict(Value):
    """A dict, or an instance of a state class."""

    parts: Sequence[Part] = ()
    open: bool = False
    """It may have other keys too."""
    item: Item | None = None
    stored: Item | None = None
    """What is among the values of those other keys."""

    def updated(self, other: Value) -> "Dict":
        item = self.item or (other.item and other.item.edited())
        if not isinstance(other := other.opened(), Dict):
            return replace(self, open=True, item=item)
        replaced = {part.key for part in other.parts if not part.guard and not part.if_set}
        kept = (part for part in self.parts if part.key not in replaced)
        return Dict(
            [*kept, *other.parts], self.open or other.open, item, self.stored or other.stored
        )

    def with_entry(
        self, key: Value, value: Value, place: Place | None, guard: Guard = UNGUARDED
    ) -> "Dict":
        names = key.possible_alternatives()
        known = [name for name in names if name.value.is_scalar]
        entries = [Part(value, name.value.thing, guard | name.guard, place) for name in known]
        is_open = len(known) < len(names)
        return self.updated(Dict(entries, is_open, stored=value.item if is_open else None))


@dataclass(frozen=True, eq=False)
class List(Value):
    parts: Sequence[Part] = ()

    @staticmethod
    def of(*values: Value) -> "List":
        return List([Part(value) for value in values])

    def holders(self) -> list[Unknown]:
        return [held for part in self.parts if part.spread for held in part.value.holders()]

    def member(self) -> Item | None:
        return _the_one({p.value.member() if p.spread else p.value.item for p in self.parts})

    def as_dict(self) -> Value:
        """Of pairs."""
        table = Dict()
        for pair in self.parts:
            if pair.spread or len(both := pair.value.items()) != 2:
                return UNKNOWN
            table = table.with_entry(both[0].value, both[1].value, None, pair.guard)
        return table


@dataclass(frozen=True, eq=False)
class Command(Value):
    update: Value
    goto: Value
    graph: Value
    place: Place | None = None


@dataclass(frozen=True, eq=False)
class Send(Value):
    node: Value
    payload: Value


@dataclass(frozen=True, eq=False)
class Either(Value):
    parts: Sequence[Part]

    @staticmethod
    def of(parts: Iterable[Part]) -> Value:
        flat = [one.under(p.guard, p.place) for p in parts for one in p.value.alternatives()]
        if not flat or len(flat) > _MAX_ALTERNATIVES:
            return UNKNOWN
        if all(part.value is flat[0].value for part in flat) and not flat[0].place:
            return flat[0].value
        return Either(flat)

    @staticmethod
    def any_of(values: Sequence[Value]) -> Value:
        guards = among([{unreadable()} for _ in values])
        return Either.of(Part(v, guard=guard) for v, guard in zip(values, guards, strict=True))

    def each(self, change: Callable[[Value], Value]) -> Value:
        return Either.of(
            part if part.value is IMPOSSIBLE else replace(part, value=change(part.value))
            for part in self.parts
        )

    def opened(self) -> Value:
        live = self.possible_alternatives()
        inner = [part.value.opened() for part in live]
        alike = set(map(type, inner)) in ({Dict}, {List})
        return merged(inner, [part.guard for part in live]) if alike else self

    def holders(self) -> list[Unknown]:
        return [held for part in self.parts for held in part.value.holders()]

    def member(self) -> Item | None:
        """An empty list has no say, as in `state.get("links") or []`."""
        ways = (part.value for part in self.possible_alternatives())
        return _the_one({way.member() for way in ways if way.items()})


def _the_one(items: set[Item | None]) -> Item | None:
    return items.pop() if len(items) == 1 else None


UNKNOWN, NONE = Unknown(), Known(None)
IMPOSSIBLE = Value()
"""An alternative that an earlier test has ruled out."""


def merged(values: Sequence[Any], guards: Sequence[Guard]) -> Value:
    """One value for several branches. Dicts and lists merge by part, or each `if` doubles them."""
    first: Value = values[0]
    if all(value is first for value in values):
        return first
    if set(map(type, values)) not in ({Dict}, {List}):
        return Either.of(Part(v, guard=guard) for v, guard in zip(values, guards, strict=True))
    common = set.intersection(*(set(value.parts) for value in values))
    parts = [part for part in values[0].parts if part in common]
    for value, guard in zip(values, guards, strict=True):
        parts += (part.under(guard) for part in value.parts if part not in common)
    if len(parts) > len(common) + _MAX_ALTERNATIVES:
        return UNKNOWN
    if isinstance(first, List):
        return List(parts)
    stored = next((value.stored for value in values if value.stored), None)
    return Dict(parts, any(value.open for value in values), first.item, stored)

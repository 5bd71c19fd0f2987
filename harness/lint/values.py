"""What is known of a value without running the code that computes it."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from enum import Enum
from itertools import count
from types import FunctionType
from typing import Any

from ..usercode.graphs import is_a
from ..usercode.places import Place
from .conditions import ALWAYS, UNGUARDED, Branch, Claim, Claims, Guard

MAX_ALTERNATIVES = 200
_SCALARS = (str, int, float, bytes, Enum, type(None))


def _is_proxy(cls: type) -> bool:
    """Even `isinstance` would wake such an object, as it does a framework's lazy settings."""
    return any(
        "__class__" in vars(base) or isinstance(vars(base).get("__getattribute__"), FunctionType)
        for base in cls.__mro__[:-1]
    )


@dataclass(frozen=True, eq=False)
class Value:
    """Values are compared by identity: a variable that no branch touched is the same object."""


@dataclass(frozen=True, eq=False)
class Known(Value):
    """A live object: a literal, a global, or a variable of a closure."""

    thing: Any

    def __post_init__(self) -> None:
        if _is_proxy(type(self.thing)):
            object.__setattr__(self, "thing", object())

    @property
    def is_scalar(self) -> bool:
        return isinstance(self.thing, _SCALARS)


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
    through: str | None = None
    """Set to the output's key if it came out of a subgraph."""


@dataclass(frozen=True, eq=False)
class Part:
    """An entry of a dict, or an item of a list."""

    value: Value
    key: Any = None
    guard: Guard = UNGUARDED
    place: Place | None = None
    if_set: bool = False
    """It is there only if the state has a value for the key."""
    spread: bool = False
    """It stands for all the items of an unknown list."""


@dataclass(frozen=True, eq=False)
class Dict(Value):
    """A dict, or an instance of a state class."""

    parts: tuple[Part, ...] = ()
    open: bool = False
    """It may have other keys too."""

    def updated(self, other: Value) -> "Dict":
        other = opened(other)
        if not isinstance(other, Dict):
            return replace(self, open=True)
        replaced = {part.key for part in other.parts if not part.guard and not part.if_set}
        kept = (part for part in self.parts if part.key not in replaced)
        return Dict((*kept, *other.parts), self.open or other.open)


@dataclass(frozen=True, eq=False)
class List(Value):
    parts: tuple[Part, ...] = ()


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
    parts: tuple[Part, ...]


UNKNOWN, NONE = Unknown(), Known(None)
IMPOSSIBLE = Value()
"""An alternative that an earlier test has ruled out."""


class Choices:
    """Numbers the choices that are met in one graph."""

    def __init__(self) -> None:
        self._numbers = count()

    def unreadable(self) -> Claim:
        return Claim(f"?{next(self._numbers)}")

    def among(self, ways: Sequence[Claims]) -> list[Guard]:
        if len(ways) == 1:
            return [UNGUARDED]
        number, common = next(self._numbers), frozenset.intersection(*ways) if ways else ALWAYS
        own = tuple(way - common for way in ways)
        return [frozenset({Branch(number, index, own)}) for index in range(len(ways))]

    def only_if(self, claim: Claim, *also: Claim) -> Guard:
        return self.among([frozenset({claim, *also}), frozenset({claim.negated()})])[0]

    def any_of(self, values: Sequence[Value]) -> Value:
        guards = self.among([frozenset({self.unreadable()}) for _ in values])
        return either(Part(value, guard=g) for value, g in zip(values, guards, strict=True))


def alternatives(value: Value) -> tuple[Part, ...]:
    return value.parts if isinstance(value, Either) else (Part(value),)


def either(parts: Iterable[Part]) -> Value:
    flat = [
        Part(inner.value, guard=outer.guard | inner.guard, place=inner.place or outer.place)
        for outer in parts
        for inner in alternatives(outer.value)
    ]
    if not flat or len(flat) > MAX_ALTERNATIVES:
        return UNKNOWN
    if all(part.value is flat[0].value for part in flat) and not flat[0].place:
        return flat[0].value
    return Either(tuple(flat))


def each(value: Value, change: Callable[[Value], Value]) -> Value:
    if not isinstance(value, Either):
        return change(value)
    return either(
        part if part.value is IMPOSSIBLE else replace(part, value=change(part.value))
        for part in value.parts
    )


def guarded(parts: Iterable[Part], guard: Guard) -> Iterator[Part]:
    return (replace(part, guard=part.guard | guard) for part in parts)


def merged(values: Sequence[Value], guards: Sequence[Guard]) -> Value:
    """One value for several branches. Dicts and lists merge by part, or each `if` doubles them."""
    first = values[0]
    if all(value is first for value in values):
        return first
    alike = [value for value in values if isinstance(value, Dict | List)]
    if len(alike) < len(values) or len({type(value) for value in alike}) > 1:
        return either(Part(v, guard=guard) for v, guard in zip(values, guards, strict=True))
    common = set(alike[0].parts).intersection(*(value.parts for value in alike))
    parts = [part for part in alike[0].parts if part in common]
    for value, guard in zip(alike, guards, strict=True):
        parts += guarded((part for part in value.parts if part not in common), guard)
    if len(parts) > len(common) + MAX_ALTERNATIVES:
        return UNKNOWN
    if isinstance(first, List):
        return List(tuple(parts))
    return Dict(tuple(parts), any(getattr(value, "open", False) for value in alike))


def opened(value: Value) -> Value:
    """A live container, Command or Send, as the value that building it would have given."""
    if isinstance(value, Either):
        if len(value.parts) == 1:
            return opened(value.parts[0].value)
        live = [part for part in value.parts if part.value is not IMPOSSIBLE] or value.parts
        inner = [opened(part.value) for part in live]
        alike = {type(one) for one in inner} in ({Dict}, {List})
        return merged(inner, [part.guard for part in live]) if alike else value
    thing: Any = value.thing if isinstance(value, Known) else None
    if isinstance(thing, dict | list | tuple | set | frozenset) and len(thing) > MAX_ALTERNATIVES:
        return UNKNOWN
    if isinstance(thing, dict):
        return Dict(tuple(Part(_member(item), key) for key, item in thing.items()))
    if isinstance(thing, list | set) and not thing:  # It is there to be filled.
        return Unknown(several=True)
    if isinstance(thing, list | tuple | set | frozenset):
        ordered = thing if isinstance(thing, list | tuple) else sorted(thing, key=str)
        return List(tuple(Part(_member(item)) for item in ordered))
    if is_a(thing, "Command") and hasattr(thing, "PARENT"):
        return Command(Known(thing.update), Known(thing.goto), Known(thing.graph))
    return value


def _member(thing: object) -> Value:
    """Numbers and flags in a container are often counters and switches, which a run changes."""
    known = Known(thing)
    return UNKNOWN if isinstance(known.thing, int | float | None) else known


def derived(form: str, *operands: Value) -> Unknown:
    """The result of a pure operation. It has a spelling if all of its operands have one."""
    texts, keys = [], frozenset[str]()
    for operand in operands:
        if isinstance(operand, Known) and operand.is_scalar:
            texts.append(repr(operand.thing))
        elif isinstance(operand, Unknown) and operand.text:
            texts.append(operand.text)
            keys |= operand.keys
        else:
            return UNKNOWN
    text = f"{form}({', '.join(texts)})"
    return Unknown(text, keys) if keys and len(text) < 500 else UNKNOWN


def items_of(value: Value) -> tuple[Part, ...]:
    """The parts that a list gains when it is extended by the value."""
    value = opened(value)
    if isinstance(value, List):
        return value.parts
    if isinstance(value, Dict) and not value.open and not any(p.if_set for p in value.parts):
        return tuple(Part(Known(part.key), guard=part.guard) for part in value.parts)
    return (Part(value, spread=True),)


def claim_of(value: Value, choices: Choices) -> Claim:
    """What it means that the value is true."""
    value = opened(value)
    if isinstance(value, Unknown) and (value.claim or value.text):
        return value.claim or Claim(str(value.text), value.keys)
    return choices.unreadable()


def members_of(iterable: Value, choices: Choices) -> Iterator[Part]:
    """What a loop meets. An unknown list has either no items or two, which stand for many."""
    for part in items_of(opened(iterable)):
        if not part.spread:
            yield part
            continue
        guard = choices.only_if(claim_of(part.value, choices))
        yield from guarded([Part(UNKNOWN), Part(UNKNOWN)], part.guard | guard)


def is_empty(value: Value) -> bool:
    if isinstance(value, Known):
        return value.is_scalar and not value.thing
    return isinstance(value, List | Dict) and not (value.parts or getattr(value, "open", False))


def holders(value: Value) -> Iterator[Unknown]:
    """The whole values of state keys that this value contains."""
    if isinstance(value, Unknown) and value.holds:
        yield value
    elif isinstance(value, List | Either):
        for part in value.parts:
            if part.spread or isinstance(value, Either):
                yield from holders(part.value)

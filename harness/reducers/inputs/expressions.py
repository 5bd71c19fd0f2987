"""A value as the expression that makes it, so that it can be varied, shrunk and printed."""

import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass, fields, is_dataclass, replace
from functools import cached_property
from typing import Any, Literal, NamedTuple

from ..calls.values import Snapshot, keep_identity, snapshot


class Sentinel(NamedTuple):
    """An object such as `DELETE = object()`, by name, so that it is itself in every process."""

    module: str
    name: str


class _Built:
    @cached_property
    def saved(self) -> Snapshot:
        """Built once: a constructor may draw an id or read the clock."""
        assert isinstance(self, Leaf | Group)
        return snapshot(build(self))


@dataclass(frozen=True, eq=False)
class Leaf(_Built):
    value: Any
    kind: Any = None
    """A key of `scalars.VALUES`. `any` and `dict` mark a value that is yet to be guessed."""
    choices: tuple[Any, ...] = ()
    """Its other values, if it has no kind. The simplest comes first."""
    unlikely: bool = False
    """Whether it suits its field's type and not its name, as a negative count does."""

    def is_like(self, other: "Leaf") -> bool:
        """Whether each could have the other's value. A user's values may have no sound `==`."""
        return self.kind == other.kind and [*map(id, self.choices)] == [*map(id, other.choices)]


class Part(NamedTuple):
    value: "Expr"
    key: "Expr | None" = None
    optional: bool = True


@dataclass(frozen=True, eq=False)
class Group(_Built):
    cls: Any
    style: Literal["items", "pairs", "fields"]
    parts: tuple[Part, ...] = ()
    growable: bool = True
    factory: Any = None
    """That of a defaultdict."""

    def holding(self, *parts: Part) -> "Group":
        return Group(self.cls, self.style, parts, self.growable, self.factory)


Expr = Leaf | Group


@dataclass(frozen=True, eq=False)
class Case:
    """A first state and the updates to apply to it. A law is about the last one or two."""

    start: Expr
    updates: tuple[Expr, ...]
    reachable: bool = True
    """Whether a real run could begin at `start`."""
    states_only: bool = True
    """Whether each update would also do as a state."""
    guessed: bool = False
    """Whether it goes beyond what the hints promise, so that the reducer may refuse it."""
    hinted: bool = True
    """Whether the type of the updates is stated, and not taken from that of the state."""
    batched: bool = False
    """Whether each update is a list of writes, which is never empty."""
    initial: Expr | None = None
    """What the engine puts in the key before the first write, if anything."""

    @cached_property
    def size(self) -> int:
        return sum(map(size, (self.start, *self.updates)))

    @cached_property
    def leaves(self) -> list[Leaf]:
        return [it for it in walk(self.start, *self.updates) if isinstance(it, Leaf)]

    @property
    def has_sentinel(self) -> bool:
        return any(type(leaf.value) is Sentinel for leaf in self.leaves)

    def with_updates(self, *updates: Expr) -> "Case":
        return replace(self, updates=updates)

    def with_leaves(self, change: Callable[[Leaf], Expr]) -> "Case":
        start, *updates = (with_leaves(it, change) for it in (self.start, *self.updates))
        return replace(self, start=start, updates=tuple(updates))


def build(expr: Expr | None) -> Any:
    if isinstance(expr, Leaf):
        if type(value := expr.value) is Sentinel:
            return keep_identity(getattr(sys.modules[value.module], value.name))
        return value
    assert expr is not None
    if expr.style == "items":
        return expr.cls([build(part.value) for part in expr.parts])
    pairs = {build(part.key): build(part.value) for part in expr.parts}
    if expr.style == "fields":
        return expr.cls(**pairs)
    return expr.cls(expr.factory, pairs) if expr.factory else expr.cls(pairs)


def can_build(*exprs: Expr) -> bool:
    """A class may refuse values of the right types."""
    try:
        return all(expr.saved for expr in exprs)
    except Exception:
        return False


def expr_of(value: Any) -> Expr:
    """The outermost step that makes a value, as far as it can be told."""
    cls = type(value)
    names = [it.name for it in fields(cls) if it.init] if is_dataclass(cls) else None
    if names := names or getattr(value, "__pydantic_fields_set__", None):
        parts = [Part(Leaf(getattr(value, name)), Leaf(name)) for name in sorted(names)]
        return Group(cls, "fields", tuple(parts))
    if cls in (list, tuple, set, frozenset):
        return Group(cls, "items", tuple(Part(expr_of(item)) for item in value))
    if cls is dict:
        return Group(dict, "pairs", tuple(Part(expr_of(v), Leaf(k)) for k, v in value.items()))
    return Leaf(value)


def size(expr: Expr) -> int:
    if isinstance(expr, Leaf):
        return 1 + (len(expr.value) // 8 if isinstance(expr.value, str) else 0)
    return 1 + sum(size(part.value) for part in expr.parts)


def walk(*exprs: Expr | None) -> Iterator[Expr]:
    """These, and all that is inside them."""
    for expr in filter(None, exprs):
        yield expr
        for part in expr.parts if isinstance(expr, Group) else ():
            yield from walk(part.key, part.value)


def with_leaves(expr: Expr, change: Callable[[Leaf], Expr]) -> Expr:
    """What does not change stays the same object, and so is not built again."""
    if isinstance(expr, Leaf):
        return change(expr)
    parts = tuple(
        Part(with_leaves(value, change), key and with_leaves(key, change), optional)
        for value, key, optional in expr.parts
    )
    return expr if parts == expr.parts else expr.holding(*parts)

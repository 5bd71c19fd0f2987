"""A value as the steps that make it, so that it can be varied, shrunk and printed as Python."""

import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass, fields, is_dataclass, replace
from functools import cached_property
from typing import Any, Literal, NamedTuple

from .values import Snapshot, keep_identity, snapshot


class Marker(NamedTuple):
    """A module's sentinel object, by name, so that it is itself in every process."""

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
    kind: str = ""
    """The alphabet of its other values. `any` and `dict` mark a value that is yet to be guessed."""
    choices: tuple[Any, ...] = ()
    """Its other values, if it has no alphabet. The simplest comes first."""

    def is_like(self, other: "Leaf") -> bool:
        """Whether each could have the other's value. A user's values may have no sound `==`."""
        return self.kind == other.kind and [*map(id, self.choices)] == [*map(id, other.choices)]


class Part(NamedTuple):
    value: "Recipe"
    key: "Recipe | None" = None
    optional: bool = True


@dataclass(frozen=True, eq=False)
class Group(_Built):
    maker: Any
    style: Literal["items", "pairs", "fields"]
    parts: tuple[Part, ...] = ()
    growable: bool = True
    extra: Any = None
    """The factory of a defaultdict, or the maxlen of a deque."""

    def holding(self, parts: tuple[Part, ...]) -> "Group":
        return Group(self.maker, self.style, parts, self.growable, self.extra)


Recipe = Leaf | Group


@dataclass(frozen=True, eq=False)
class Case:
    """A first state and the updates to fold into it. A law is about the last one or two."""

    start: Recipe
    updates: tuple[Recipe, ...]
    reachable: bool = True
    """Whether a real run could begin at `start`."""
    states_only: bool = True
    """Whether each update would also do as a state."""
    guessed: bool = False
    """Whether it goes beyond what the hints promise, so that the reducer may refuse it."""
    unlikely: bool = False
    """Whether it has such values as a negative count. No advice rests on one."""

    @cached_property
    def size(self) -> int:
        return sum(size(recipe) for recipe in (self.start, *self.updates))

    @property
    def has_marker(self) -> bool:
        return any(type(it.value) is Marker for update in self.updates for it in leaves(update))

    def folding(self, *updates: Recipe) -> "Case":
        return Case(self.start, updates, self.reachable, self.states_only, self.guessed)

    def mapped(self, change: Callable[[Recipe], Recipe]) -> "Case":
        return replace(self, start=change(self.start), updates=tuple(map(change, self.updates)))


def build(recipe: Recipe | None) -> Any:
    if isinstance(recipe, Leaf):
        value = recipe.value
        if type(value) is Marker:
            return keep_identity(getattr(sys.modules[value.module], value.name))
        return value
    assert recipe is not None
    if recipe.style == "items":
        items = [build(part.value) for part in recipe.parts]
        return recipe.maker(items) if recipe.extra is None else recipe.maker(items, recipe.extra)
    pairs = {build(part.key): build(part.value) for part in recipe.parts}
    if recipe.style == "fields":
        return recipe.maker(**pairs)
    return recipe.maker(pairs) if recipe.extra is None else recipe.maker(recipe.extra, pairs)


def recipe_of(value: Any) -> Recipe:
    """The outermost step that makes a value, as far as it can be told."""
    cls = type(value)
    names = [it.name for it in fields(cls) if it.init] if is_dataclass(cls) else None
    if names := names or getattr(value, "__pydantic_fields_set__", None):
        parts = [Part(Leaf(getattr(value, name)), Leaf(name)) for name in sorted(names)]
        return Group(cls, "fields", tuple(parts))
    if type(value) in (list, tuple, set, frozenset):
        return Group(type(value), "items", tuple(Part(recipe_of(item)) for item in value))
    if type(value) is dict:
        return Group(dict, "pairs", tuple(Part(recipe_of(v), Leaf(k)) for k, v in value.items()))
    return Leaf(value)


def size(recipe: Recipe) -> int:
    if isinstance(recipe, Leaf):
        return 1 + (len(recipe.value) // 8 if isinstance(recipe.value, str) else 0)
    return 1 + sum(size(part.value) for part in recipe.parts)


def holds_set(recipe: Recipe) -> bool:
    if isinstance(recipe, Leaf):
        return isinstance(recipe.value, set | frozenset)
    return recipe.maker in (set, frozenset) or any(holds_set(it.value) for it in recipe.parts)


def leaves(recipe: Recipe | None) -> Iterator[Leaf]:
    if isinstance(recipe, Leaf):
        yield recipe
    elif recipe is not None:
        for part in recipe.parts:
            yield from leaves(part.key)
            yield from leaves(part.value)


def with_leaves(recipe: Recipe, change: Callable[[Leaf], Recipe]) -> Recipe:
    if isinstance(recipe, Leaf):
        return change(recipe)
    parts = [
        Part(with_leaves(value, change), key and with_leaves(key, change), optional)
        for value, key, optional in recipe.parts
    ]
    return recipe.holding(tuple(parts))

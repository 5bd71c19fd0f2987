"""Hypothesis draws the structure of inputs. An alphabet then fills in their plain values."""

import re
from collections import deque
from functools import lru_cache
from random import Random
from typing import Any, TypeVar

from hypothesis import strategies as st

from ..model.draw import draw_some
from .alphabets import OPEN
from .fitting import is_open_dict
from .recipes import Group, Leaf, Part, Recipe
from .shapes import NONE, Member, Shape, factory_of
from .values import shown

T = TypeVar("T")

_RUNS, _PER_EXAMPLE = 2, 8
_SIZES = (0, 1, 1, 1, 1, 2, 2, 2, 3)


@lru_cache(maxsize=256)
def pool_of(shape: Shape, seed: int) -> tuple[Recipe, ...]:
    return _drawn(_strategy(shape), seed)


def given_pool(given: Any, seed: int) -> tuple[Recipe, ...]:
    """From a user's strategy or list. Its values stay whole, since a part may not be valid."""
    values = _drawn(given, seed) if isinstance(given, st.SearchStrategy) else given
    choices = tuple(sorted(values, key=lambda value: len(shown(value))))
    return tuple(Leaf(value, "", choices) for value in choices)


def _drawn(strategy: st.SearchStrategy[T], seed: int) -> tuple[T, ...]:
    chance, batches = Random(seed), st.tuples(*[strategy] * _PER_EXAMPLE)
    pool: list[T] = []
    for _ in range(_RUNS):
        simplest, *others = draw_some(batches, chance)
        pool += [simplest[0], *(recipe for batch in others for recipe in batch)]
    return tuple(pool)


def _strategy(shape: Shape) -> st.SearchStrategy[Recipe]:
    match shape.kind:
        case "any":
            return st.just(Leaf(None, "any"))
        case "leaf" if shape.alphabet:
            return st.just(Leaf(OPEN[shape.alphabet][0], shape.alphabet))
        case "leaf":
            return st.just(Leaf(shape.choices[0], "", shape.choices))
        case "union" if shape.parts:
            # None says little, so it comes up half as often as each other option.
            options = [*shape.parts, *(part for part in shape.parts if part != NONE)]
            return st.sampled_from([_strategy(part) for part in options]).flatmap(lambda it: it)
        case "union":
            return st.nothing()
        case "pairs" if is_open_dict(shape):
            return st.just(Leaf(None, "dict"))
        case "items" | "pairs":
            return _collection(shape)
        case "tuple":
            parts = st.tuples(*(_part(None, part, optional=False) for part in shape.parts))
            return parts.map(lambda drawn: Group(tuple, "items", drawn, False))
        case "record" | "object":
            return _members(shape)
    if isinstance(shape.cls, re.Pattern):
        return st.from_regex(shape.cls, fullmatch=True).map(Leaf)
    return st.from_type(shape.cls).map(Leaf)


def _part(key: Recipe | None, shape: Shape, *, optional: bool) -> st.SearchStrategy[Part]:
    return _strategy(shape).map(lambda value: Part(value, key, optional))


def _collection(shape: Shape) -> st.SearchStrategy[Recipe]:
    is_mapping = shape.kind == "pairs"
    keys = _strategy(shape.parts[0]) if is_mapping else st.none()
    part = st.tuples(_strategy(shape.parts[-1]), keys).map(lambda pair: Part(*pair))
    sizes = [st.tuples(*[part] * size) for size in ((0,) if part.is_empty else _SIZES)]
    extra = None if shape.cls is deque else factory_of(shape)
    return (
        st.sampled_from(sizes)
        .flatmap(lambda parts: parts)
        .map(lambda parts: Group(shape.cls, "pairs" if is_mapping else "items", parts, True, extra))
    )


def _members(shape: Shape) -> st.SearchStrategy[Recipe]:
    def member(it: Member) -> st.SearchStrategy[Part | None]:
        part = _part(Leaf(it.name), it.shape, optional=it.optional)
        return (
            st.sampled_from([st.none(), part, part]).flatmap(lambda s: s) if it.optional else part
        )

    def group(parts: tuple[Part | None, ...]) -> Recipe:
        present = tuple(part for part in parts if part)
        if shape.kind == "record":
            return Group(dict, "pairs", present, False)
        return Group(shape.cls, "fields", present, False)

    return st.tuples(*map(member, shape.members)).map(group)

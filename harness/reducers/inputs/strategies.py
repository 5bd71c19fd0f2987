"""Hypothesis draws the structure of inputs. Their scalars are filled in later, for each case."""

import re
from functools import lru_cache
from random import Random
from typing import Any

from hypothesis import strategies as st

from ...model.draw import draw_some
from .expressions import Expr, Leaf, Part
from .shapes import NONE, Shape, empty_of

_RUNS, _PER_EXAMPLE = 2, 8
_SIZES = (0, 1, 1, 1, 1, 2, 2, 2, 3)


@lru_cache(maxsize=256)
def structures(shape: Shape, seed: int) -> tuple[Expr, ...]:
    return drawn(_strategy(shape), seed)


def drawn(strategy: st.SearchStrategy[Any], seed: int) -> tuple[Any, ...]:
    rng, batches = Random(seed), st.tuples(*[strategy] * _PER_EXAMPLE)
    values: list[Any] = []
    for _ in range(_RUNS):
        simplest, *others = draw_some(batches, rng)
        values += [simplest[0], *(value for batch in others for value in batch)]
    return tuple(values)


def _strategy(shape: Shape) -> st.SearchStrategy[Expr]:
    parts: st.SearchStrategy[tuple[Part | None, ...]]
    match shape.kind:
        case "any" | "leaf":
            return st.just(Leaf(next(iter(shape.choices), None), shape.scalar, shape.choices))
        case "union":
            # None says little, so it comes up half as often as each other option.
            options = [*shape.parts, *(part for part in shape.parts if part != NONE)]
            return _one_of(*map(_strategy, options)) if options else st.nothing()
        case "pairs" if shape.is_open_dict:
            return st.just(Leaf(None, "dict"))
        case "items" | "pairs":
            key = _strategy(shape.parts[0]) if shape.kind == "pairs" else st.none()
            part = st.tuples(_strategy(shape.parts[-1]), key).map(lambda it: Part(*it))
            parts = _one_of(*(st.tuples(*[part] * n) for n in ((0,) if part.is_empty else _SIZES)))
        case "tuple":
            parts = st.tuples(*map(_member, shape.parts))
        case "record" | "object":
            parts = st.tuples(*(_member(it.shape, it.name, it.optional) for it in shape.members))
        case _ if isinstance(shape.cls, re.Pattern):
            return st.from_regex(shape.cls, fullmatch=True).map(Leaf)
        case _:
            return st.from_type(shape.cls).map(Leaf)
    empty = empty_of(shape)
    return parts.map(lambda drawn: empty.holding(*filter(None, drawn)))


def _member(shape: Shape, name: str = "", optional: bool = False) -> st.SearchStrategy[Part | None]:
    part = _strategy(shape).map(lambda value: Part(value, Leaf(name) if name else None, optional))
    return _one_of(st.none(), part, part) if optional else part


def _one_of(*options: st.SearchStrategy[Any]) -> st.SearchStrategy[Any]:
    """Unlike `st.one_of`, it draws an option that is given twice twice as often."""
    return st.sampled_from(options).flatmap(lambda option: option)

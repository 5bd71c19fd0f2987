"""Makes a case smaller while it still breaks a law."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import TypeVar

from .alphabets import OPEN
from .cases import can_build
from .recipes import Case, Leaf, Recipe, leaves, with_leaves

T = TypeVar("T")

_MAX_ROUNDS = 60
_MAX_CANDIDATES = 150
_MAX_SIMPLER = 7


def shrunk(
    found: tuple[Case, T], failing: Callable[[Sequence[Case]], Iterable[tuple[Case, T]]]
) -> tuple[Case, T]:
    """`failing` yields those of the candidates that break the law."""
    for _ in range(_MAX_ROUNDS):
        limit = max(12, min(_MAX_CANDIDATES, 6000 // found[0].size))
        candidates = [
            case
            for case in islice(_smaller(found[0]), limit)
            if all(map(can_build, (case.start, *case.updates)))
        ]
        better = next(iter(failing(candidates)), None) if candidates else None
        found = better or found
        if better is None:
            break
    return found


def _smaller(case: Case) -> Iterator[Case]:
    for gone in _spans(len(case.updates)):
        if len(gone) < len(case.updates):
            yield case.folding(*case.updates[: gone.start], *case.updates[gone.stop :])
    recipes = (case.start, *case.updates)
    for index in sorted(range(len(recipes)), key=lambda i: -len(getattr(recipes[i], "parts", ()))):
        for smaller in _pruned(recipes[index]):
            changed = (*recipes[:index], smaller, *recipes[index + 1 :])
            yield replace(case, start=changed[0], updates=changed[1:])
    # Equal values change together, so that keys which collide go on colliding.
    known = {(it.kind, repr(it.value)): it for recipe in recipes for it in leaves(recipe)}
    for leaf in known.values():
        simpler = {repr(value): value for value in OPEN.get(leaf.kind) or leaf.choices}
        for text, value in islice(simpler.items(), _MAX_SIMPLER):
            if text == repr(leaf.value):
                break
            yield _respelled(case, leaf, Leaf(value, leaf.kind, leaf.choices))


def _respelled(case: Case, old: Leaf, new: Leaf) -> Case:
    def change(leaf: Leaf) -> Leaf:
        alike = leaf.is_like(old)
        return new if alike and repr(leaf.value) == repr(old.value) else leaf

    return case.mapped(lambda recipe: with_leaves(recipe, change))


def _spans(length: int) -> Iterator[range]:
    """Runs of indexes to delete, longest first. A long list is only cut near its ends."""
    size = length
    while size:
        starts = list(range(0, length - size + 1, size))
        for start in starts if len(starts) <= 8 else (*starts[:2], starts[-1]):
            yield range(start, start + size)
        size //= 2


def _pruned(recipe: Recipe) -> Iterator[Recipe]:
    if isinstance(recipe, Leaf):
        return
    parts = recipe.parts
    singles = (range(index, index + 1) for index in range(len(parts)))
    for gone in _spans(len(parts)) if recipe.growable else singles:
        if all(parts[index].optional for index in gone):
            yield recipe.holding((*parts[: gone.start], *parts[gone.stop :]))
    for index, part in enumerate(parts):
        for value in _pruned(part.value):
            yield recipe.holding((*parts[:index], part._replace(value=value), *parts[index + 1 :]))

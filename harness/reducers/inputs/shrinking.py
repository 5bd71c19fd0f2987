"""The simpler cases that a failing one may shrink to. The boldest steps come first."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

from .expressions import Case, Expr, Leaf, can_build
from .scalars import VALUES

_MAX_CANDIDATES = 150
_MAX_SIMPLER = 7


def simpler_cases(case: Case) -> Iterator[Case]:
    limit = max(12, min(_MAX_CANDIDATES, 6000 // case.size))
    return filter(_is_valid, islice(_simpler(case), limit))


def _is_valid(case: Case) -> bool:
    has_empty_batch = case.batched and any(getattr(it, "parts", 1) == () for it in case.updates)
    return not has_empty_batch and can_build(case.start, *case.updates)


def _simpler(case: Case) -> Iterator[Case]:
    for gone in _spans(len(case.updates)):
        if len(gone) < len(case.updates):
            yield case.with_updates(*case.updates[: gone.start], *case.updates[gone.stop :])
    exprs = (case.start, *case.updates)
    for index in sorted(range(len(exprs)), key=lambda i: -len(getattr(exprs[i], "parts", ()))):
        for smaller in _pruned(exprs[index]):
            changed = (*exprs[:index], smaller, *exprs[index + 1 :])
            yield replace(case, start=changed[0], updates=changed[1:])
    for leaf in {(it.kind, repr(it.value)): it for it in case.leaves}.values():
        simpler = {repr(value): value for value in VALUES.get(leaf.kind) or leaf.choices}
        for text, value in islice(simpler.items(), _MAX_SIMPLER):
            if text == repr(leaf.value):
                break
            yield _with_value(case, leaf, Leaf(value, leaf.kind, leaf.choices))


def _with_value(case: Case, old: Leaf, new: Leaf) -> Case:
    """Equal values change together, so that keys which collide go on colliding."""
    text = repr(old.value)
    return case.with_leaves(lambda it: new if it.is_like(old) and repr(it.value) == text else it)


def _spans(length: int) -> Iterator[range]:
    """Runs of indexes to delete, longest first. A long list is only cut near its ends."""
    size = length
    while size:
        starts = list(range(0, length - size + 1, size))
        for start in starts if len(starts) <= 8 else (*starts[:2], starts[-1]):
            yield range(start, start + size)
        size //= 2


def _pruned(expr: Expr) -> Iterator[Expr]:
    if isinstance(expr, Leaf):
        return
    parts = expr.parts
    singles = (range(index, index + 1) for index in range(len(parts)))
    for gone in _spans(len(parts)) if expr.growable else singles:
        if all(parts[index].optional for index in gone):
            yield expr.holding(*parts[: gone.start], *parts[gone.stop :])
    for index, part in enumerate(parts):
        for value in _pruned(part.value):
            yield expr.holding(*parts[:index], part._replace(value=value), *parts[index + 1 :])

"""Makes cases: a first state and updates, all from one handful of scalars."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import count, cycle
from random import Random

from .code_facts import CodeFacts
from .expressions import Case, Expr, Group, Leaf, Part, can_build, size, walk, with_leaves
from .guessing import guess
from .scalars import Scalars, numbered
from .signatures import Signature

_SINGLE_CASES = 30
_USUAL_LENGTH = 12
_MAX_LENGTH = 5000
_MAX_STEPS = 260
_WAYS = ("state", "first update", "last update", "overlap", "overlap", "many updates")


class CaseMaker:
    """Makes the values of one case."""

    def __init__(self, signature: Signature, facts: CodeFacts, seed: int, rng: Random) -> None:
        self.signature, self.rng, self.guessed = signature, rng, signature.guessed
        self.new_scalars = partial(Scalars, facts, seed, rng)
        self.scalars = self.new_scalars()
        self._keys = facts.likely_keys if rng.random() < 0.4 else []

    def state(self) -> Expr:
        return self._filled(self.signature.states, is_update=False)

    def update(self) -> Expr:
        return self._filled(self.signature.updates, is_update=True)

    def _filled(self, structures: Sequence[Expr], *, is_update: bool) -> Expr:
        def fill(leaf: Leaf) -> Expr:
            if leaf.kind not in ("any", "dict"):
                return self.scalars.redrawn(leaf)
            self.guessed = True
            return guess(leaf, self.signature.layout, self.scalars, is_update=is_update)

        for _ in range(8):
            expr = with_leaves(_with_keys(self.rng.choice(structures), self._keys), fill)
            if can_build(expr):
                break
        return expr

    def similar(self, expr: Expr) -> Expr:
        """Alike in most parts, as when two updates have one id or one timestamp."""
        redrawn = self.scalars.redrawn
        return with_leaves(expr, lambda it: it if self.rng.random() < 0.6 else redrawn(it))

    def case(self, length: int) -> Case:
        signature, rng = self.signature, self.rng
        empty = rng.choice(signature.empty) if signature.empty and rng.random() < 0.65 else None
        start = empty or self.state()
        updates = [self.update() for _ in range(length)]
        if length > 1 and rng.random() < 0.25:
            updates[-1] = self.similar(updates[-2])
        if unusual := bool(signature.extras) and rng.random() < 0.2:
            updates[rng.randrange(length)] = rng.choice(signature.extras)
        reachable = empty is not None or not signature.empty
        states_only = signature.update_is_state and not unusual
        traits = (signature.hinted, signature.batched, signature.initial)
        return Case(start, tuple(updates), reachable, states_only, self.guessed or unusual, *traits)

    def long_case(self, length: int, way: str) -> Case:
        """Past a window or a threshold: by a large state, a large update, or many updates."""
        case, empty = self.case(2), self.signature.empty
        model = max([(self.state if way == "state" else self.update)() for _ in range(3)], key=size)
        large = _grown(model, length, count(1))
        if way == "state":
            return replace(case, start=large, reachable=not empty)
        case = replace(case, start=empty[0] if empty else case.start, reachable=True)
        if way == "many updates" or size(large) <= size(model):
            if isinstance(model, Group) and model.growable:
                model = model.holding(*model.parts[:1])
            many = [_renumbered(model, n + 1) for n in range(min(length, _MAX_STEPS))]
            return case.with_updates(*many, *case.updates[: self.rng.randrange(3)])
        if way == "first update":
            return case.with_updates(large, *case.updates)
        if way == "last update":
            return case.with_updates(case.updates[0], large)
        # Later updates overlap the items that a window has dropped, and those it has kept.
        overlap = _grown(model, self.rng.choice((1, 2, length)), count(1))
        return case.with_updates(large, _grown(model, length, count(length)), overlap)


def _with_keys(expr: Expr, names: Sequence[str]) -> Expr:
    """A `dict[str, T]` may really be a record, with the keys that the reducer names."""
    if isinstance(expr, Leaf) or not names or not expr.parts:
        return expr
    parts = [it._replace(value=_with_keys(it.value, names)) for it in expr.parts]
    if expr.growable and isinstance(key := parts[0].key, Leaf) and key.kind is str:
        named = zip(names, cycle(parts), strict=False)
        parts = [*parts[1:], *(Part(part.value, Leaf(name)) for name, part in named)]
    return expr.holding(*parts)


def _renumbered(expr: Expr, number: int) -> Expr:
    return with_leaves(expr, lambda leaf: numbered(leaf, number))


def _grown(expr: Expr, length: int, numbers: Iterator[int]) -> Expr:
    """The outermost collections get `length` different items, or at times those in a dict do."""
    if isinstance(expr, Leaf):
        return expr
    is_nested = any(isinstance(it.value, Group) and it.value.growable for it in expr.parts)
    if not expr.growable or (expr.style == "pairs" and is_nested and length % 2):
        parts = [it._replace(value=_grown(it.value, length, numbers)) for it in expr.parts]
    else:
        parts = [
            Part(_renumbered(part.value, number), part.key and _renumbered(part.key, number))
            for _, part, number in zip(range(length), cycle(expr.parts), numbers, strict=False)
        ]
    return expr.holding(*parts)


def cases_of(
    signatures: Sequence[Signature], facts: CodeFacts, seed: int, total: int
) -> dict[Case, CaseMaker]:
    """The first have one update, so that a reducer with a memory meets each of them fresh."""
    rng, cases = Random(seed), {}

    def add(length: int, way: str = "") -> None:
        maker = CaseMaker(rng.choice(signatures), facts, seed, rng)
        case = maker.long_case(length, way) if way else maker.case(length)
        if can_build(case.start, *case.updates):
            cases[replace(case, guessed=case.guessed or maker.guessed)] = maker

    singles = min(_SINGLE_CASES, total // 4)
    for length in [1] * singles + rng.choices((2, 2, 2, 3, 3, 4, 6), k=total - singles):
        add(length)
    # `items[-20:]` names a limit too.
    limits = {int(n) for n in map(abs, facts.numbers) if 3 <= n <= _MAX_LENGTH and n == int(n)}
    inside = (it for case in cases for it in walk(case.start, *case.updates))
    has_objects = any(isinstance(it, Group) and it.style == "fields" for it in inside)
    for limit in [*sorted(limits)[:6], _USUAL_LENGTH]:
        # Objects are slow to copy, and a large limit beside them is one on their texts.
        if limit <= _MAX_STEPS or not has_objects:
            for turn in range(3 if limit <= 30 else 2 if limit <= 100 and not has_objects else 1):
                for way in _WAYS:
                    add(limit + 1 + turn % 2, way)
    return cases

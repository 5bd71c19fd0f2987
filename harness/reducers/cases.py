"""Writes cases: a first state and updates, all in one small alphabet."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import count, cycle, islice
from random import Random
from typing import NamedTuple

from .alphabets import Alphabet, fresh, realistic_texts
from .clues import Clues
from .guessing import MAX_KEYS, Layout, guess
from .readings import Reading
from .recipes import Case, Group, Leaf, Part, Recipe, leaves, size, with_leaves

_SINGLE_CASES = 30
_USUAL_LENGTH = 12
_MAX_LENGTH = 5000
_MAX_STEPS = 260
_WAYS = 6
_UNNAMED_CASES = 150
_PLAIN_KINDS = {"count": "int", "email": "str", "url": "str", "iso": "str"}


class Source(NamedTuple):
    reading: Reading
    layout: Layout


class Writer:
    """Writes the values of one case."""

    def __init__(self, source: Source, clues: Clues, seed: int, chance: Random) -> None:
        self.reading, self.layout = source
        self.chance = chance
        self.alphabet = Alphabet(clues, realistic_texts(seed), chance)
        self.guessed = self.reading.guessed
        self.anew = partial(Writer, source, clues, seed, chance)
        """Gives a writer of the same types, with another alphabet."""
        self._names = clues.keys[:MAX_KEYS] if chance.random() < 0.4 else []

    def state(self) -> Recipe:
        return self._filled(self.reading.states, self.layout)

    def update(self) -> Recipe:
        return self._filled(self.reading.updates, replace(self.layout, markers=True))

    def _filled(self, pool: Sequence[Recipe], layout: Layout) -> Recipe:
        def fill(leaf: Leaf) -> Recipe:
            if leaf.kind not in ("any", "dict"):
                return self.alphabet.respelled(leaf)
            self.guessed = True
            return guess(leaf, layout, self.alphabet)

        for _ in range(8):  # A class may refuse values of the right types.
            recipe = with_leaves(_with_keys(self.chance.choice(pool), self._names), fill)
            if can_build(recipe):
                break
        return recipe

    def twin(self, recipe: Recipe) -> Recipe:
        """Alike in most parts, as when two updates have one id or one timestamp."""
        keep = self.chance.random
        return with_leaves(recipe, lambda it: it if keep() < 0.6 else self.alphabet.respelled(it))

    def case(self, length: int) -> Case:
        reading, chance = self.reading, self.chance
        empty = reading.empty if chance.random() < 0.65 else None
        if empty and reading.nullable and chance.random() < 0.35:
            empty = Leaf(None)
        start = empty or self.state()
        updates = [self.update() for _ in range(length)]
        if length > 1 and chance.random() < 0.25:
            updates[-1] = self.twin(updates[-2])
        unusual = bool(reading.extras) and chance.random() < 0.2
        if unusual:
            updates[chance.randrange(length)] = chance.choice(reading.extras)
        reachable = empty is not None or reading.empty is None
        states_only = reading.update_is_state and not unusual
        return Case(start, tuple(updates), reachable, states_only, self.guessed or unusual)

    def long_case(self, length: int, way: int) -> Case:
        """Past a window or a threshold: by a large state, a large update, or many updates."""
        case, numbers = self.case(2), count(1)
        if way == 0:
            start = _grown(self._largest(self.state), length, numbers)
            return replace(case, start=start, reachable=self.reading.empty is None)
        case = replace(case, start=self.reading.empty or case.start, reachable=True)
        model = self._largest(self.update)
        if way != 3 and size(large := _grown(model, length, numbers)) > size(model):
            first, last = case.updates
            if way == 1:
                return case.folding(large, first, last)
            if way == 2:
                return case.folding(large, first, _grown(model, 2, count(length + 1)))
            # Later updates overlap the items that a window has dropped, and those it has kept.
            overlap = _grown(model, self.chance.choice((1, 2, length)), count(1))
            if way == 4:
                return case.folding(first, large)
            return case.folding(large, _grown(model, length, count(length)), overlap)
        if isinstance(model, Group) and model.growable:
            model = model.holding(model.parts[:1])
        many = [_renumbered(model, number) for number in range(1, min(length, _MAX_STEPS) + 1)]
        return case.folding(*many, *case.updates[: self.chance.randrange(3)])

    @staticmethod
    def _largest(draw: Callable[[], Recipe]) -> Recipe:
        return max((draw() for _ in range(3)), key=lambda it: len(getattr(it, "parts", ())))


def can_build(recipe: Recipe) -> bool:
    try:
        return bool(recipe.saved)
    except Exception:
        return False


def _with_keys(recipe: Recipe, names: Sequence[str]) -> Recipe:
    """A `dict[str, T]` may really be a record, with the keys that the reducer names."""
    if isinstance(recipe, Leaf) or not names or not recipe.parts:
        return recipe
    parts = [it._replace(value=_with_keys(it.value, names)) for it in recipe.parts]
    key = parts[0].key
    if recipe.growable and isinstance(key, Leaf) and key.kind == "str":
        named = zip(names, cycle(parts), strict=False)
        parts = [*parts[1:], *(Part(part.value, Leaf(name)) for name, part in named)]
    return recipe.holding(tuple(parts))


def _renumbered(recipe: Recipe, number: int) -> Recipe:
    return with_leaves(recipe, lambda leaf: fresh(leaf, number))


def _grown(recipe: Recipe, length: int, numbers: Iterator[int]) -> Recipe:
    """The outermost collections get `length` different items, and a text that many letters."""
    if isinstance(recipe, Leaf):
        is_text = recipe.kind == "str"
        return Leaf(f"{recipe.value} ".ljust(length, "x"), "str") if is_text else recipe
    if not recipe.growable or (recipe.style == "pairs" and length % 2 and _holds_lists(recipe)):
        parts = [it._replace(value=_grown(it.value, length, numbers)) for it in recipe.parts]
        return recipe.holding(tuple(parts))
    return recipe.holding(
        tuple(
            Part(_renumbered(part.value, number), part.key and _renumbered(part.key, number))
            for _, part, number in zip(range(length), cycle(recipe.parts), numbers, strict=False)
        )
    )


def _holds_lists(recipe: Group) -> bool:
    return any(isinstance(part.value, Group) and part.value.growable for part in recipe.parts)


def _holds_objects(recipe: Recipe) -> bool:
    if isinstance(recipe, Leaf):
        return False
    return recipe.style == "fields" or any(_holds_objects(part.value) for part in recipe.parts)


def cases_of(sources: Sequence[Source], clues: Clues, seed: int, total: int) -> dict[Case, Writer]:
    """The first have one update, so that a reducer with a memory meets each of them fresh."""
    chance = Random(seed)

    cases: dict[Case, Writer] = {}

    def write(how: Callable[..., Case], *arguments: int) -> None:
        writer = Writer(chance.choice(sources), clues, seed, chance)
        case = how(writer, *arguments)
        if all(map(can_build, (case.start, *case.updates))):
            cases[case] = writer

    singles = min(_SINGLE_CASES, total // 4)
    lengths = [1] * singles + chance.choices((2, 2, 2, 3, 3, 4, 6), k=total - singles)
    for length in lengths:
        write(Writer.case, length)
    limits = [int(n) for n in clues.numbers if 3 <= n <= _MAX_LENGTH and n == int(n)]
    heavy = any(map(_holds_objects, (it for case in cases for it in (case.start, *case.updates))))
    for limit in [*sorted(set(limits))[:6], _USUAL_LENGTH]:
        # Objects are slow to copy, and a large limit beside them is one on their texts.
        if limit > _MAX_STEPS and heavy:
            continue
        rounds = 3 if limit <= 30 else 2 if limit <= 100 and not heavy else 1
        for number in range(_WAYS * rounds):
            length = limit + 1 + number // _WAYS % 2
            write(Writer.long_case, length, number % _WAYS)
    return cases


def unnamed(cases: Mapping[Case, Writer]) -> list[Case]:
    """Fields such as `count` get likely values. These cases let them be all that their type may."""

    def is_named(case: Case) -> bool:
        recipes = (case.start, *case.updates)
        return any(leaf.kind in _PLAIN_KINDS for it in recipes for leaf in leaves(it))

    def plain(writer: Writer, leaf: Leaf) -> Leaf:
        kind = _PLAIN_KINDS.get(leaf.kind)
        return writer.alphabet.leaf(kind) if kind and writer.chance.random() < 0.7 else leaf

    found = []
    for case in islice(filter(is_named, cases), _UNNAMED_CASES):
        varied = case.mapped(partial(with_leaves, change=partial(plain, cases[case])))
        if all(map(can_build, (varied.start, *varied.updates))):
            found.append(replace(varied, unlikely=True))
    return found

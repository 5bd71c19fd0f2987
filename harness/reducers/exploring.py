"""Varies the cases that reach a reducer's rarest code, to get further into its branches."""

from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from itertools import accumulate
from random import Random
from types import CodeType, FrameType
from typing import Any

from .bench import Raised
from .cases import Writer, can_build
from .laws import Laws
from .loops import open_loops
from .recipes import Case, Group, Leaf, Recipe, leaves, with_leaves

Reach = frozenset[tuple[int, int]]
"""Instructions, each as its code's id and its offset: one line may hold several conditions."""

_ROUNDS = 8
_MAX_SIZE = 60
_MAX_UPDATES = 6


def explored(
    laws: Laws, codes: list[CodeType], cases: Mapping[Case, Writer], chance: Random, total: int
) -> list[Case]:
    """About `total` new cases, or none if the reducer never branches."""
    own, may_loop = {id(code) for code in codes}, any(map(open_loops, codes))
    writers = {case: writer for case, writer in cases.items() if case.size <= _MAX_SIZE}
    reached: dict[Case, Reach] = {}
    found: list[Case] = []
    for _ in range(_ROUNDS if own else 0):
        for case in writers:
            if case not in reached:
                reached[case] = _reach(laws, own, case, may_loop)
        paths = Counter(reached.values())
        if len(paths) < 2:
            break
        visits: Counter[tuple[int, int]] = Counter()
        for path, times in paths.items():
            visits.update(dict.fromkeys(path, times))
        rarity = {path: min(map(visits.__getitem__, path), default=1e6) ** -1.5 for path in paths}
        weights = list(accumulate(rarity[path] for path in reached.values()))
        for parent in chance.choices(list(reached), cum_weights=weights, k=total // _ROUNDS):
            child = _varied(parent, writers[parent], chance)
            child = replace(child, guessed=child.guessed or writers[parent].guessed)
            if all(map(can_build, (child.start, *child.updates))):
                writers[child] = writers[parent]
                found.append(child)
    return found


def _reach(laws: Laws, own: set[int], case: Case, may_loop: bool) -> Reach:
    """What the case's last call runs. A call that raises has still got somewhere."""
    seen: set[tuple[int, int]] = set()

    def step(frame: FrameType, event: str, _: Any) -> Any:
        seen.add((id(frame.f_code), frame.f_lasti))
        return step

    def enter(frame: FrameType, event: str, _: Any) -> Any:
        if id(frame.f_code) not in own:
            return None
        frame.f_trace = step  # Without it, Python 3.13 reports only lines in the first call.
        frame.f_trace_opcodes = True
        return step

    with suppress(Raised):
        state, update = laws.finite(case) if may_loop else laws.last(case, 1)
        laws.bench.run(state, update, enter)
    return frozenset(seen)


def _varied(case: Case, writer: Writer, chance: Random) -> Case:
    updates, way = list(case.updates), chance.random()
    index = len(updates) - 1 if chance.random() < 0.4 else chance.randrange(len(updates))
    if way < 0.45:
        return _with_one_change(case, writer, chance)
    if way < 0.55:
        updates[index] = _joined(updates[index], writer.update())
    elif way < 0.65:
        updates[index] = writer.update()
    else:
        new = writer.update() if way < 0.85 else writer.twin(chance.choice(updates))
        updates.insert(index + (chance.random() < 0.5), new)
    return case.folding(*updates[-_MAX_UPDATES:])


def _with_one_change(case: Case, writer: Writer, chance: Random) -> Case:
    """One plain value becomes another: a neighbour's, a constant, or one of a new alphabet."""
    known = [it for recipe in (case.start, *case.updates) for it in leaves(recipe)]
    known = [leaf for leaf in known if leaf.kind or len(leaf.choices) > 1]
    if not known:
        return replace(case, updates=(*case.updates[1:], writer.update()))
    recent = [leaf for leaf in leaves(case.updates[-1]) if leaf in known]
    old = chance.choice(recent if recent and chance.random() < 0.5 else known)
    alike = [it for it in known if it.is_like(old)]
    new = chance.choice(alike)
    clues = writer.alphabet.clues
    constants = [it for it in (*clues.texts, *clues.numbers) if type(it).__name__ == old.kind]
    if constants and chance.random() < 0.5:
        new = Leaf(chance.choice(constants))
    elif new is old or chance.random() < 0.6:
        new = writer.anew().alphabet.respelled(old)

    def change(recipe: Recipe) -> Recipe:
        if not any(leaf is old for leaf in leaves(recipe)):
            return recipe
        return with_leaves(
            recipe, lambda it: Leaf(new.value, it.kind, it.choices) if it is old else it
        )

    return case.mapped(change)


def _joined(one: Recipe, other: Recipe) -> Recipe:
    if not isinstance(one, Group) or not isinstance(other, Group):
        return other
    if one.maker is other.maker and one.growable and other.growable:
        return one.holding(one.parts + other.parts)
    return other

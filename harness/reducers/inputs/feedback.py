"""Inputs that are chosen by calling the reducer: those it accepts, and those that run rare code."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache
from random import Random

from ..calls.caller import Caller, Raised
from ..calls.values import restore
from .cases import CaseMaker
from .code_facts import CodeFacts
from .expressions import Case, Leaf, build, can_build, walk
from .guessing import KINDS, Layout, first_layouts
from .shapes import fits
from .signatures import Signature

Accepted = Sequence[tuple[int, Layout]]
"""Indexes of signatures, each with a layout. The more telling ones come up several times."""

_TRIES = 16
_GOOD = 0.7
_ROUNDS = 8
_MAX_SIZE = 60
_MAX_UPDATES = 6


def accepted(signatures: list[Signature], caller: Caller, facts: CodeFacts, seed: int) -> Accepted:
    scores: dict[tuple[int, Layout], float] = {}

    @cache
    def score(index: int, layout: Layout) -> float:
        return _score(replace(signatures[index], layout=layout), caller, facts, seed)

    for index, signature in enumerate(signatures):
        if signature.fallback and max(scores.values()) >= 0.3:
            continue
        layouts = first_layouts(facts) if signature.has_placeholders else [Layout()]
        own = {layout: score(index, layout) for layout in layouts}
        # No first guess suits the reducer's records, so the kind of each field is tried in turn.
        for side in (False, True) if max(own.values()) < _GOOD else ():
            if records := [it for it in own if it.has_records and it.dicts_are_records == side]:
                best = max(records, key=own.__getitem__)
                for key, _ in best.fields:
                    tried = [best, *(best.with_field(key, kind) for kind in KINDS)]
                    best = max(tried, key=lambda it: score(index, it))
                own[best] = score(index, best)
        scores |= {(index, layout): value for layout, value in own.items()}
    if not (most := max(scores.values())):
        return [next(iter(scores))]
    kept = [pair for pair, value in scores.items() if value >= most / 2]
    return [pair for pair in kept for _ in range(_weight(pair[1], facts))]


def _weight(layout: Layout, facts: CodeFacts) -> int:
    if layout.value == "tree":
        return 12 if facts.names & {"isinstance", "type"} else 2
    return 3 if layout.has_records else 1


def _score(signature: Signature, caller: Caller, facts: CodeFacts, seed: int) -> float:
    """The share of short runs that end in a state of the right type."""
    rng, passed, tried = Random(seed), 0, 0
    for _ in range(_TRIES * 3):
        maker = CaseMaker(signature, facts, seed, rng)
        start = signature.empty[0] if signature.empty else maker.state()
        updates = (maker.update(), maker.update())
        # Anything accepts an empty update.
        if can_build(start, *updates) and all(map(build, updates)):
            with suppress(Raised):
                state = caller.reduce(start.saved, *(update.saved for update in updates))
                passed += fits(restore(state), signature.state)
            if (tried := tried + 1) == _TRIES:
                break
    return passed / max(tried, 1)


def varied_cases(
    cases: Mapping[Case, CaseMaker], covered: Callable[[Case], frozenset[object]], total: int
) -> list[Case]:
    """About `total` variations of those that run rare instructions. None if all run the same."""
    makers = {case: maker for case, maker in cases.items() if case.size <= _MAX_SIZE}
    paths: dict[Case, frozenset[object]] = {}
    for _ in range(_ROUNDS):
        paths |= {case: covered(case) for case in makers if case not in paths}
        if len(distinct := set(paths.values())) < 2:
            break
        visits = Counter(instruction for path in paths.values() for instruction in path)
        rarity = {it: min(map(visits.__getitem__, it), default=1e6) ** -1.5 for it in distinct}
        rng, weights = next(iter(makers.values())).rng, [rarity[it] for it in paths.values()]
        for parent in rng.choices(list(paths), weights, k=total // _ROUNDS):
            child = _varied(parent, maker := makers[parent])
            if can_build(child.start, *child.updates):
                makers[replace(child, guessed=child.guessed or maker.guessed)] = maker
    return [case for case in makers if case not in cases]


def _varied(case: Case, maker: CaseMaker) -> Case:
    """It gets another update, or one scalar becomes a neighbour's, a constant or a new one."""
    rng, facts, updates = maker.rng, maker.scalars.facts, list(case.updates)
    leaves = [leaf for leaf in case.leaves if leaf.kind or len(leaf.choices) > 1]
    if not leaves or rng.random() < 0.45:
        new = maker.update() if rng.random() < 0.65 else maker.similar(rng.choice(updates))
        updates.insert(rng.randint(0, len(updates)), new)
        return case.with_updates(*updates[-_MAX_UPDATES:])
    recent = [leaf for leaf in walk(updates[-1]) if isinstance(leaf, Leaf) and leaf in leaves]
    old = rng.choice(recent if recent and rng.random() < 0.5 else leaves)
    other = rng.choice([leaf for leaf in leaves if leaf.is_like(old)])
    constants = [it for it in (*facts.texts, *facts.numbers) if type(it) is old.kind]
    if constants and rng.random() < 0.5:
        other = Leaf(rng.choice(constants), old.kind)
    elif other is old or rng.random() < 0.6:
        other = maker.new_scalars().redrawn(old)
    return case.with_leaves(lambda leaf: replace(other) if leaf is old else leaf)

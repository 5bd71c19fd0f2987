"""The conditions under which code takes a branch, and whether two of them can hold together."""

import hashlib
import operator
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence, Set
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import combinations, count
from typing import Any, Literal

TESTS: dict[str, Callable[[Any, Any], Any]] = {
    "true": lambda value, _: value,
    "==": operator.eq,
    "in": lambda value, operand: value in operand,
    "<": operator.lt,
    ">": operator.gt,
}


@dataclass(frozen=True, slots=True)
class Claim:
    """That `subject test operand` holds, or that it does not."""

    subject: str
    keys: frozenset[str] = frozenset()
    """The state keys that the subject is computed from."""
    test: str = "true"
    operand: Hashable = None
    holds: bool = True

    def negated(self) -> "Claim":
        return replace(self, holds=not self.holds)

    def past(self) -> "Claim":
        """As it reads once the state has moved on: it was needed, but contradicts nothing."""
        if self.subject.startswith("!"):
            return self
        return Claim(f"!{self.subject} {self.test} {self.operand!r} {self.holds}")


Claims = frozenset[Claim]
ALWAYS: Claims = frozenset()
FAILURE = Claim("!something failed")
GUESS = Claim("!the code allows this, for all that can be read of it")


@dataclass(frozen=True, slots=True)
class Branch:
    """One of the ways in which a choice can go."""

    choice: int
    index: int
    ways: tuple[Claims, ...]


Guard = frozenset[Branch]
UNGUARDED: Guard = frozenset()
_serial = count()
"""It only tells things apart, and no verdict depends on its value."""


def unreadable() -> Claim:
    return Claim(f"?{next(_serial)}")


def among(ways: Sequence[Set[Claim]]) -> list[Guard]:
    """A new choice: the guard of each way."""
    if len(ways) < 2:
        return [UNGUARDED for _ in ways]
    choice, common = next(_serial), frozenset(ways[0]).intersection(*ways)
    own = tuple(frozenset(way - common) for way in ways)
    return [frozenset({Branch(choice, index, own)}) for index in range(len(ways))]


def only_if(claim: Claim, *also: Claim) -> Guard:
    return among([{claim, *also}, {claim.negated()}])[0]


def claims_of(guard: Iterable[Branch]) -> Claims:
    return ALWAYS.union(*(branch.ways[branch.index] for branch in guard))


def any_holds(ways: Sequence[Claims]) -> Claim:
    """That one of the ways holds. It is unreadable unless all of them are about the state."""
    claims = ALWAYS.union(*ways)
    if not claims or not all(claim.keys for claim in claims):
        return unreadable()
    spelled = [sorted(claim.past().subject for claim in way) for way in ways]
    digest = hashlib.blake2b(repr(spelled).encode(), digest_size=8).hexdigest()
    return Claim(f"any of {digest}", frozenset().union(*(claim.keys for claim in claims)))


@lru_cache(maxsize=4096)
def possible(claims: Claims) -> bool:
    by_subject: dict[str, list[Claim]] = {}
    for claim in claims:
        by_subject.setdefault(claim.subject, []).append(claim)
    return all(
        len(related) == 1 or any(_meets(value, related) for value in _telling_values(related))
        for related in by_subject.values()
    )


def _telling_values(claims: Sequence[Claim]) -> Iterator[object]:
    """If any value meets the claims, one of these does."""
    named: list[Any] = []
    for claim in claims:
        named += claim.operand if isinstance(claim.operand, tuple) else [claim.operand]
    numbers = [0, *(value for value in named if isinstance(value, int | float))]
    yield from (*named, "", object(), min(numbers) - 1, max(numbers) + 1, 0)
    yield from ((one + other) / 2 for one, other in combinations(numbers, 2))


def _meets(value: object, claims: Sequence[Claim]) -> bool:
    try:
        return all(bool(TESTS[c.test](value, c.operand)) == c.holds for c in claims)
    except TypeError:
        return False


def together(one: Claims, other: Claims) -> Literal["sure", "maybe", "never"]:
    """Whether two things can both happen in a run, given that each can.

    Every branch is taken to be live, and anything may fail at any time. But two different
    conditions may exclude each other in a way that only the graph's author knows.
    """
    both = one | other
    if not possible(both):
        return "never"
    each_has_its_own = one - other - {FAILURE} and other - one - {FAILURE}
    return "maybe" if each_has_its_own or GUESS in both else "sure"


def cases(guards: Sequence[Guard]) -> Iterator[list[int]]:
    """For each way in which the choices can go, the positions of the guards that then hold."""
    stack = [(UNGUARDED, list(range(len(guards))))]
    while stack:
        made, live = stack.pop()
        waiting = next((left for position in live if (left := guards[position] - made)), None)
        if waiting is None:
            yield live
            continue
        first = min(waiting, key=lambda branch: branch.choice)
        branches = [replace(first, index=index) for index in reversed(range(len(first.ways)))]
        for branch in sorted(branches, key=lambda branch: branch.index == first.index):
            if possible(claims_of(made | {branch})):
                others = set(branches) - {branch}
                stack.append((made | {branch}, [p for p in live if others.isdisjoint(guards[p])]))

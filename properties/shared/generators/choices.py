"""Weighted choices drawn from Hypothesis, for generators that read as plain code."""

import struct
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeVar

from hypothesis import strategies as st

from ....harness.model.suite import Case

T = TypeVar("T")

# Hypothesis favours small integers and the ends of a range, but draws bytes evenly, and a block of
# them costs far less than a draw for each roll. The constants that it mixes in from the loaded
# modules, which would tie a seed to a set of imports, are all shorter than a block.
_BLOCK = st.binary(min_size=192, max_size=192)
_ROLL = struct.Struct(">H")
_FACES: int = 256**_ROLL.size
_FAIR_SIDES = _FACES // 100
"""Up to this many sides, one roll gives each its share to within a hundredth of that share."""

_SEEDS = 100


def _rolls(draw: st.DrawFn) -> Iterator[int]:
    while True:
        for (roll,) in _ROLL.iter_unpack(draw(_BLOCK)):
            yield roll


@dataclass(frozen=True, slots=True)
class Dice:
    """Fair dice. A lower roll gives a lower side, so Hypothesis's simplest case is all lowest."""

    rolls: Iterator[int]
    texts: Sequence[str]

    def below(self, sides: int) -> int:
        if sides < 1:
            raise ValueError("there is nothing to choose from")
        if sides > _FAIR_SIDES:
            return (next(self.rolls) * _FACES + next(self.rolls)) * sides // _FACES**2
        return next(self.rolls) * sides // _FACES

    def between(self, low: int, high: int) -> int:
        return low + self.below(high - low + 1)

    def chance(self, percent: int) -> bool:
        return percent > 0 and self.below(100) >= 100 - percent

    def pick(self, options: Sequence[T]) -> T:
        """List the simplest option first, and repeat an option to weight it."""
        return options[self.below(len(options))]

    def one(self, *options: T) -> T:
        return self.pick(options)

    def maybe(self, percent: int, make: Callable[[], T]) -> T | None:
        return make() if self.chance(percent) else None

    def several(self, low: int, high: int, make: Callable[[], T]) -> tuple[T, ...]:
        return tuple(make() for _ in range(self.between(low, high)))

    def sample(self, options: Sequence[T], count: int) -> tuple[T, ...]:
        left = list(options)
        return tuple(left.pop(self.below(len(left))) for _ in range(min(count, len(left))))

    def text(self) -> str:
        return self.pick(self.texts)

    def seed(self) -> int:
        return self.below(_SEEDS)


def rolled(*makers: Callable[[Dice], Case]) -> Callable[[Sequence[str]], st.SearchStrategy[Case]]:
    """A suite's `cases`, drawn evenly from these generators."""

    @st.composite
    def cases(draw: st.DrawFn, texts: Sequence[str]) -> Case:
        dice = Dice(_rolls(draw), texts)
        return dice.pick(makers)(dice)

    return cases

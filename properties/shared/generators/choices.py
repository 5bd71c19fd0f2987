"""Weighted choices drawn from Hypothesis, for generators that read as plain code."""

import struct
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeVar

from hypothesis import strategies as st

from ....harness.model.suite import Drawn

T = TypeVar("T")

# Hypothesis favours small integers and the ends of a range, but draws bytes evenly, and a block of
# them costs far less than a draw for each choice. The constants that a user's own test mixes in
# from the loaded modules, which would tie a seed to a set of imports, are all shorter than a block.
_BLOCK = st.binary(min_size=192, max_size=192)
_WORD = struct.Struct(">H")
_WORD_VALUES: int = 256**_WORD.size
_MOST_PER_WORD = _WORD_VALUES // 100
"""Up to this many options, one word gives each its share to within a hundredth of that share."""

_SEEDS = 100


def _words(draw: st.DrawFn) -> Iterator[int]:
    while True:
        for (word,) in _WORD.iter_unpack(draw(_BLOCK)):
            yield word


@dataclass(frozen=True, slots=True)
class Choices:
    """Fair choices. A lower word gives an earlier option, so they shrink towards the first."""

    words: Iterator[int]
    texts: Sequence[str]

    def below(self, count: int) -> int:
        if count < 1:
            raise ValueError("there is nothing to choose from")
        if count > _MOST_PER_WORD:
            return (next(self.words) * _WORD_VALUES + next(self.words)) * count // _WORD_VALUES**2
        return next(self.words) * count // _WORD_VALUES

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


def drawn_from(
    *generators: Callable[[Choices], Drawn],
) -> Callable[[Sequence[str]], st.SearchStrategy[Drawn]]:
    """A suite's `strategy`, drawn evenly from these generators."""

    @st.composite
    def strategy(draw: st.DrawFn, texts: Sequence[str]) -> Drawn:
        choices = Choices(_words(draw), texts)
        return choices.pick(generators)(choices)

    return strategy

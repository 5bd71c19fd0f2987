"""Weighted choices drawn from Hypothesis, for generators that read as plain code."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeVar

from hypothesis import strategies as st

from ...harness.model.suite import Case

T = TypeVar("T")

# Hypothesis mixes constants from the loaded modules into larger ranges, so that the same seed
# would draw other graphs under another set of imports. It ignores constants under 100.
_SIDES = 100
_ROLLS = [st.integers(0, sides - 1) for sides in range(1, _SIDES + 1)]


@dataclass(frozen=True, slots=True)
class Dice:
    draw: st.DrawFn
    texts: Sequence[str]

    def below(self, sides: int) -> int:
        if sides > _SIDES:
            return (self.below(-(-sides // _SIDES)) * _SIDES + self.below(_SIDES)) % sides
        return self.draw(_ROLLS[sides - 1])

    def between(self, low: int, high: int) -> int:
        return low + self.below(high - low + 1)

    def chance(self, percent: int) -> bool:
        return percent > 0 and self.below(_SIDES) >= _SIDES - percent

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
        return self.below(_SIDES)


def rolled(*makers: Callable[[Dice], Case]) -> Callable[[Sequence[str]], st.SearchStrategy[Case]]:
    """A suite's `cases`, drawn evenly from these generators."""

    @st.composite
    def cases(draw: st.DrawFn, texts: Sequence[str]) -> Case:
        dice = Dice(draw, texts)
        return dice.pick(makers)(dice)

    return cases

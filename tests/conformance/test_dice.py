"""The generators' percentages are true, and their simplest case comes first."""

import gc
from collections import Counter
from random import Random

import pytest

from stepstorm.harness.model.draw import draw_some
from stepstorm.properties.shared.generators.choices import Dice, rolled

LOWEST, HIGHEST = 0, 0xFFFF


def drawn(make, runs):
    """The examples after each run's simplest one."""
    rng = Random(1)
    return [case for _ in range(runs) for case in draw_some(rolled(make)(["text"]), rng)[1:]]


def test_the_first_case_is_all_lowest():
    cases = rolled(lambda dice: [dice.below(7), dice.chance(99), dice.between(3, 10**6)] * 100)
    assert draw_some(cases(["text"]), Random(1))[0] == [0, False, 3] * 100


@pytest.mark.parametrize("percent", [1, 5, 50, 95])
def test_a_chance_is_what_it_says(percent):
    cases = drawn(lambda dice: [dice.chance(percent) for _ in range(500)], runs=5)
    assert sum(map(sum, cases)) / (500 * len(cases)) == pytest.approx(percent / 100, abs=0.008)


def test_a_cases_first_roll_is_as_fair_as_the_rest():
    counts = Counter(drawn(lambda dice: dice.below(4), runs=50))
    assert [counts[side] for side in range(4)] == pytest.approx([100] * 4, abs=25)


@pytest.mark.parametrize("sides", [1, 2, 100, 655, 656, 100_000])
def test_the_lowest_and_highest_rolls_give_the_end_sides(sides):
    assert Dice(iter([LOWEST] * 2), []).below(sides) == 0
    assert Dice(iter([HIGHEST] * 2), []).below(sides) == sides - 1


def test_a_die_with_no_sides_is_refused():
    with pytest.raises(ValueError, match="nothing to choose from"):
        Dice(iter([LOWEST]), []).below(0)


def test_a_run_of_hypothesis_leaves_no_generator_behind():
    def generators_after(runs):
        drawn(lambda dice: dice.below(100), runs)
        gc.collect()
        return sum(type(each) is Random for each in gc.get_objects())

    assert generators_after(1) == generators_after(5)

"""The generators' percentages are true, and their simplest example comes first."""

import gc
from collections import Counter
from importlib import import_module
from random import Random

import pytest
from hypothesis import strategies as st

from stepstorm.harness.model.draw import draw_some
from stepstorm.properties.shared.generators.choices import Choices, drawn_from

LOWEST, HIGHEST = 0, 0xFFFF


def drawn(make, runs):
    """The examples after each run's simplest one."""
    rng = Random(1)
    return [
        example for _ in range(runs) for example in draw_some(drawn_from(make)(["text"]), rng)[1:]
    ]


def test_the_first_example_is_all_lowest():
    examples = drawn_from(
        lambda draw: [draw.below(7), draw.chance(99), draw.between(3, 10**6)] * 100
    )
    assert draw_some(examples(["text"]), Random(1))[0] == [0, False, 3] * 100


@pytest.mark.parametrize("percent", [1, 5, 50, 95])
def test_a_chance_is_what_it_says(percent):
    examples = drawn(lambda draw: [draw.chance(percent) for _ in range(500)], runs=5)
    assert sum(map(sum, examples)) / (500 * len(examples)) == pytest.approx(
        percent / 100, abs=0.008
    )


def test_an_examples_first_choice_is_as_fair_as_the_rest():
    counts = Counter(drawn(lambda draw: draw.below(4), runs=50))
    assert [counts[option] for option in range(4)] == pytest.approx([100] * 4, abs=25)


@pytest.mark.parametrize("count", [1, 2, 100, 655, 656, 100_000])
def test_the_lowest_and_highest_words_give_the_first_and_last_options(count):
    assert Choices(iter([LOWEST] * 2), []).below(count) == 0
    assert Choices(iter([HIGHEST] * 2), []).below(count) == count - 1


def test_a_choice_among_nothing_is_refused():
    with pytest.raises(ValueError, match="nothing to choose from"):
        Choices(iter([LOWEST]), []).below(0)


@pytest.mark.slow
def test_a_run_of_hypothesis_leaves_no_generator_behind():
    def generators_after(runs):
        drawn(lambda draw: draw.below(100), runs)
        gc.collect()
        return sum(type(each) is Random for each in gc.get_objects())

    assert generators_after(1) == generators_after(5)


def test_a_seed_gives_the_same_values_whatever_modules_are_loaded(tmp_path, monkeypatch):
    before = draw_some(st.integers(), Random(1), 200)
    (tmp_path / "full_of_numbers.py").write_text(f"NUMBERS = {list(range(7_000, 7_500))}")
    monkeypatch.syspath_prepend(tmp_path)
    import_module("full_of_numbers")
    assert draw_some(st.integers(), Random(1), 200) == before

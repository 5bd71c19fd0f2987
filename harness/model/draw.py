"""An endless, seeded supply of distinct scenarios from a Hypothesis strategy."""

import os
import sys
import warnings
from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext
from random import Random
from typing import TypeVar
from unittest.mock import patch

import hypothesis
from hypothesis.configuration import set_hypothesis_home_dir
from hypothesis.strategies import SearchStrategy

from .replay import fingerprint
from .suite import Drawn

T = TypeVar("T")

# From ten examples on, Hypothesis spends a tenth of a run on tiny ones and most of the rest on
# near copies of earlier ones. A shorter run is the simplest example, then independent draws.
_EXAMPLES_PER_RUN = 9
_BARREN_RUNS = 10

_SETTINGS = hypothesis.settings(
    parent=hypothesis.settings.get_profile("default"),
    phases=[hypothesis.Phase.generate],
    database=None,
    deadline=None,
    derandomize=False,
    suppress_health_check=list(hypothesis.HealthCheck),
    verbosity=hypothesis.Verbosity.quiet,
)


def draw_some(strategy: SearchStrategy[T], rng: Random, most: int = _EXAMPLES_PER_RUN) -> list[T]:
    """One short run of Hypothesis. The simplest example comes first."""
    drawn: list[T] = []

    @hypothesis.settings(_SETTINGS, max_examples=most)
    @hypothesis.given(strategy)
    def collect(example: T) -> None:
        drawn.append(example)

    # Hypothesis keeps caches on disk, and shrugs if it cannot.
    set_hypothesis_home_dir(os.devnull)
    try:
        with warnings.catch_warnings(), _without_local_constants():
            # On Python 3.14 it takes its own generator for garbage, since a frozen object holds it.
            warnings.filterwarnings("ignore", "It looks like `register_random`")
            hypothesis.seed(rng.getrandbits(64))(collect)()
    finally:
        set_hypothesis_home_dir(None)
        # Hypothesis 6.177 has a weak cache whose values hold their keys, so it keeps every run.
        module = sys.modules.get("hypothesis.internal.conjecture.data")
        getattr(module, "_DRAW_CHOICE_DATA", {}).clear()
    return drawn


def _without_local_constants() -> AbstractContextManager[object]:
    """Hypothesis would parse all loaded modules for values, and so tie a seed to what is loaded."""
    empty = getattr(sys.modules.get("hypothesis.internal.constants_ast"), "Constants", None)
    finder = "hypothesis.internal.conjecture.providers._get_local_constants"
    return patch(finder, empty, create=True) if empty else nullcontext()


def draw_distinct(
    strategy: SearchStrategy[Drawn], rng: Random, *, simplest: bool
) -> Iterator[Drawn]:
    """Ends only when the strategy seems to have nothing new. `simplest` keeps that example."""
    seen: set[tuple[object, ...]] = set()
    barren = 0
    while barren < _BARREN_RUNS:
        drawn = draw_some(strategy, rng)
        barren += 1
        for each in drawn if simplest else drawn[1:]:
            key = (fingerprint(each.scenario), each.faults, each.points, each.schedules)
            if key not in seen:
                seen.add(key)
                barren = 0
                yield each

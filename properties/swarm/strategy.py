"""All features together, with most of them switched off in any one case."""

from ...harness.model.scenario import Twin
from ...harness.model.suite import Case, Suite
from ..shared.generators.choices import Dice, rolled
from ..shared.generators.clients import any_scenario, cut_kinds
from ..shared.generators.feature_sets import draw_mix
from ..shared.generators.graphs import any_graph


def _swarm(dice: Dice) -> Case:
    mix = draw_mix(dice)
    scenario = any_scenario(mix, any_graph(mix, largest=dice.one(2, 3, 3, 5)))
    if dice.chance(15):
        twin = Twin(options=scenario.options, seed=scenario.seed, calm=True)
        scenario = scenario.model_copy(update={"twin": twin})
    return Case(scenario, cut_kinds(mix), points=dice.one(0, 1, 2), schedules=int(dice.chance(10)))


SUITE = Suite(
    "swarm",
    "Every feature mixed with every other, judged by every clause",
    rolled(_swarm),
    examples=1000,
    all_clauses=True,
    counts_pairs=True,
)

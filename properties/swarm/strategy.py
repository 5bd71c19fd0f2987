"""All features together, with most of them switched off in any one scenario."""

from ...harness.model.scenario import Twin
from ...harness.model.suite import Drawn, Suite
from ..shared.generators.choices import Choices, drawn_from
from ..shared.generators.clients import any_scenario, fault_kinds
from ..shared.generators.feature_flags import draw_flags
from ..shared.generators.graphs import any_graph
from .features import FEATURES


def _swarm(draw: Choices) -> Drawn:
    flags = draw_flags(draw)
    scenario = any_scenario(flags, any_graph(flags, largest=draw.one(2, 3, 3, 5)))
    if draw.chance(15):
        twin = Twin(options=scenario.options, seed=scenario.seed, calm=True)
        scenario = scenario.model_copy(update={"twin": twin})
    return Drawn(
        scenario, fault_kinds(flags), points=draw.one(0, 1, 2), schedules=int(draw.chance(10))
    )


SUITE = Suite(
    "swarm",
    "Every feature mixed with every other, judged by every clause",
    drawn_from(_swarm),
    examples=1000,
    all_clauses=True,
    features=FEATURES,
)

"""No scenario that a run makes interrupts without a checkpointer."""

from itertools import islice
from random import Random

import pytest

from stepstorm.harness.conformance.regressions import saved_regressions
from stepstorm.harness.conformance.shrink import shrink
from stepstorm.harness.model import graph as g
from stepstorm.harness.model.draw import draw_distinct
from stepstorm.harness.model.replay import Replay, TargetId
from stepstorm.harness.model.scenario import Scenario, Store
from stepstorm.harness.report.files import save_replay
from stepstorm.properties.registry import SUITES

from . import toys

ASKS = toys.chain(g.Node(name="a", steps=(g.Spawn(tasks=(g.Task(steps=(g.Ask(),)),)),)))
BREAKS = toys.chain(g.Node(name="a", pause_after=True))
BREAKS_INSIDE = toys.chain(g.Node(name="o", steps=(g.Nest(graph=BREAKS),)))


@pytest.mark.parametrize("suite", SUITES, ids=lambda suite: suite.name)
def test_the_generators_give_a_checkpointer_to_each_graph_that_interrupts(suite):
    cases = draw_distinct(suite.strategy(["text"]), Random(1), simplest=True)
    scenarios = (case.scenario for case in islice(cases, 150 if suite.name == "drain" else 30))
    assert not [scenario for scenario in scenarios if scenario.interrupts_without_a_store()]


@pytest.mark.parametrize("graph", [ASKS, BREAKS, BREAKS_INSIDE])
def test_shrinking_keeps_the_checkpointer_for_as_long_as_the_graph_interrupts(graph):
    tried = []

    def fails(scenario):
        tried.append(scenario)
        return scenario.graph.interrupts()

    assert shrink(Scenario(graph=graph, store=Store(), heal=True), fails)[0].store
    assert not [each for each in tried if each.store is None and each.graph.interrupts()]


def test_an_earlier_finding_without_a_checkpointer_is_not_followed_up(tmp_path):
    for kind, store in (("with", Store()), ("without", None)):
        saved = Replay(
            target=TargetId(name="toy", version="1.0"),
            profile="spec",
            check="toy.ends",
            kind=kind,
            scenario=Scenario(graph=ASKS, store=store),
        )
        save_replay(tmp_path, saved, "toy.ends", kind)
    assert [case.kind for case in saved_regressions(tmp_path, toys.plan())] == ["with"]

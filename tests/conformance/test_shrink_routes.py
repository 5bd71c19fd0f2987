"""The shrinker gets rid of routers, Sends and tools, and keeps a fault with its node."""

from stepstorm.harness.conformance.shrink import shrink
from stepstorm.harness.conformance.tree import find
from stepstorm.harness.model import graph as g
from stepstorm.harness.model.calls import Anchor, Call, Cut
from stepstorm.harness.model.policies import ErrorSpec, Timeout
from stepstorm.harness.model.scenario import Scenario, Store

from .test_shrink import lone, stored


def minimum_of(scenario, fails):
    return shrink(scenario, fails)[0]


def sent_to(node, **fields):
    router = g.Router(steps=(g.Signal(),), routes=(g.Route(sends=(g.Dispatch(node=node.name),)),))
    return Scenario(graph=g.Graph(nodes=(node,), entry_router=router), **fields)


def test_a_send_from_the_entry_router_becomes_a_plain_entry():
    def runs_an_interrupt(scenario):
        graph = scenario.graph
        started = {*graph.entry, *(name for route in graph.routes() for name in g.targets(route))}
        return any(g.Ask() in graph.node(name).steps for name in started)

    start = sent_to(g.Node(name="work", steps=(g.Ask(),)), store=Store())
    assert minimum_of(start, runs_an_interrupt) == stored(lone(steps=(g.Ask(),)))


def test_an_errors_cause_may_take_its_place_and_a_wrong_limit_is_rounded():
    def holds(scenario):
        errors = [error.type for _, error in find(scenario, ErrorSpec)]
        limits = [limit.run_ms for _, limit in find(scenario, Timeout)]
        return "KeyError" in errors and any((limit or 0) < 0 for limit in limits)

    failing = g.Fail(error=ErrorSpec(type="OSError", cause=ErrorSpec(type="KeyError")))
    assert minimum_of(lone(steps=(failing,), timeout=Timeout(run_ms=-750)), holds) == lone(
        steps=(g.Fail(error=ErrorSpec(type="KeyError")),), timeout=Timeout(run_ms=-1)
    )


def test_a_fault_in_a_tool_follows_its_node_to_a_new_name():
    def strikes_a_tool(scenario):
        owners = [node.name for node in scenario.graph.nodes if any(find(node, g.Tool))]
        cut = scenario.calls[0].cut
        return bool(cut and owners) and cut.at.label == f"{owners[0]}:tool1"

    node = g.Node(name="agent", steps=(g.UseTools(tools=(g.Tool(),)),))
    start = sent_to(node, store=Store(), calls=(Call(cut=Cut(at=Anchor(label="agent:tool1"))),))
    assert minimum_of(start, strikes_a_tool).calls[0].cut.at.label == "a:tool1"

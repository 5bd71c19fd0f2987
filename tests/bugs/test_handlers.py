"""Another bug is not taken for a known one of handlers, aborts or Commands that it resembles."""

import pytest
from judging import CLAUSE, traced
from planted import PLANTED

from stepstorm.fixtures.mutants import MUTANTS
from stepstorm.harness.model import graph as g
from stepstorm.harness.model.calls import Call
from stepstorm.harness.model.clause import Violation
from stepstorm.harness.model.policies import ErrorSpec, Retry
from stepstorm.harness.model.scenario import Scenario, Store
from stepstorm.properties.bugs.catalogue import catalogue_for
from stepstorm.properties.bugs.releases import RELEASES
from stepstorm.properties.profiles import PROFILES

FAIL, ASK, SLEEP = g.Fail(), g.Ask(), g.Sleep(ms=100)
HANDLER, ASKING_HANDLER = g.Handler(), g.Handler(steps=(ASK,))
TO_PARENT = g.Result(to_parent=True)
ABORTED = (Call.model_validate({"cut": {"kind": "abort", "at": {"delay_ms": 10}}}),)


def node(name, *steps, **fields):
    return g.Node(name=name, steps=steps, **fields)


def graph(*nodes):
    return g.Graph(nodes=nodes, entry=tuple(each.name for each in nodes))


def scenario(*nodes, **fields):
    return Scenario(graph=graph(*nodes), store=Store(), heal=True, **fields)


LOOK_ALIKES = {
    "a plain Exception for the resumed handler": (
        "resumed_error_loses_class",
        "handler.resume-error",
        scenario(node("a", FAIL, handler=ASKING_HANDLER)),
    ),
    "another error for the resumed handler": (
        "resumed_handler_gets_another_error",
        "handler.resume-error",
        scenario(node("a", FAIL, handler=ASKING_HANDLER)),
    ),
    "a node's question is hidden beside a handler's": (
        "get_state_hides_questions",
        "store.matches-result",
        scenario(node("a", FAIL, handler=ASKING_HANDLER), node("b", ASK)),
    ),
    "a 404 that is not from requests": (
        "httpx_4xx_is_retried",
        "retry.default-status",
        scenario(node("a", g.Fail(error=ErrorSpec(type="http", status=404)), retry=Retry())),
    ),
    "a node, not a task, retries after an abort": (
        "abort_retried",
        "abort.retry",
        scenario(node("a", SLEEP, retry=Retry()), calls=ABORTED),
    ),
    "an aborted node without a handler is skipped": (
        "aborted_node_saved_as_done",
        "abort.resume",
        scenario(node("a", SLEEP), node("b", handler=HANDLER), calls=ABORTED),
    ),
    "an aborted node is skipped before any task has settled": (
        "aborted_node_saved_as_done",
        "abort.resume",
        scenario(node("a", SLEEP, handler=HANDLER), node("b", SLEEP), calls=ABORTED),
    ),
    "a Command leaves its subgraph, and is lost there": (
        "parent_command_loses_update",
        "command.parent",
        scenario(node("a", g.Nest(graph=graph(node("x", handler=HANDLER, result=TO_PARENT))))),
    ),
}


@pytest.mark.parametrize(("name", "check", "played"), LOOK_ALIKES.values(), ids=LOOK_ALIKES)
def test_a_look_alike_is_no_known_bug(name, check, played):
    trace = traced(played, (MUTANTS | PLANTED)[name].run(played))
    checks = CLAUSE[check].judge(trace, PROFILES["langgraph-python"])
    violations = [each for each in checks if isinstance(each, Violation)]
    bugs = {catalogue_for(on).match(trace, check, each) for on in RELEASES for each in violations}
    assert bugs == {None}

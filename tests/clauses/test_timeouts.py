import math

import pytest
from judging import checks, kinds, traced
from rejections.timeouts import IDLE, RUN, STRICT, lone, steady

from stepstorm.harness.model import graph as g
from stepstorm.harness.model.clause import Dialect
from stepstorm.harness.model.policies import Timeout
from stepstorm.properties.shared.checks.deadlines import deadlines, timed_out


def nest(*steps, **fields):
    return g.Nest(graph=g.Graph(nodes=(g.Node(name="x", steps=steps, **fields),), entry=("x",)))


@pytest.mark.parametrize(
    ("timeout", "steps", "earliest_ms", "latest_ms"),
    [
        (None, (), math.inf, math.inf),
        (RUN, steady("heartbeat"), 250, 250),
        (IDLE, steady("stream"), 450, 450),
        (STRICT, steady("stream"), 250, 250),
        (STRICT, steady("heartbeat"), 450, 450),
        (Timeout(idle_ms=250, run_ms=350), steady("heartbeat"), 350, 350),
        (IDLE, (nest(*steady("heartbeat")),), 250, 450),
        (STRICT, (nest(*steady("callback")),), 250, 250),
        (IDLE, (g.Sleep(ms=249), g.Signal(), g.Hang()), 250, 499),
    ],
)
def test_the_deadline_table(timeout, steps, earliest_ms, latest_ms):
    attempt = traced(lone(timeout, *steps)).attempts[0]
    assert deadlines(attempt) == (earliest_ms * 1000, latest_ms * 1000)


def test_a_node_cancelled_by_its_callers_timeout_did_not_time_out_itself():
    outer, inner = traced(lone(RUN, nest(g.Hang(), timeout=Timeout(run_ms=950)))).attempts
    assert (timed_out(outer), timed_out(inner)) == (True, False)


@pytest.mark.parametrize(
    ("clause", "scenario", "kind"),
    [
        ("timeout.blocking", lone(RUN, g.Block(ms=750)), "escaped"),
        ("timeout.sync-node", lone(RUN, sync=True), "refused"),
    ],
    ids=["blocking", "sync-node"],
)
def test_a_dialect_of_langgraph_differs_under_its_profile_and_fails_the_spec(
    clause, scenario, kind
):
    pytest.importorskip("langgraph")
    trace = traced(scenario, on="langgraph")
    assert [type(check) for check in checks(clause, trace, "langgraph-python")] == [Dialect]
    assert kinds(checks(clause, trace, "spec")) == {kind}

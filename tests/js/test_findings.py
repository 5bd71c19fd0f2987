"""The findings on the pinned LangGraph JS: found, and found again."""

from contextlib import chdir

import pytest
from judging import checks, kinds, traced
from known_findings import replay_file
from node_side import JS_FOLDER, needs_node

import stepstorm
from stepstorm.api.engines import planned
from stepstorm.harness.conformance.work import search
from stepstorm.harness.model.graph import (
    Fail,
    Graph,
    Handler,
    Nest,
    Node,
    Result,
    Router,
    Sleep,
    Spawn,
    Task,
)
from stepstorm.harness.model.scenario import Scenario

pytestmark = needs_node


@pytest.mark.slow
def test_a_known_finding_replays(js, tmp_path):
    file = replay_file("langgraph-js", "handler.rerun/redone", tmp_path)
    assert stepstorm.replay(file, js, profile="langgraph-js").exit_code == 1


def test_two_bundles_of_errors_are_not_taken_for_one(js):
    """Each holds a task's error, and the AbortError of a task that was stopped."""

    def spawning(name, ms):
        tasks = Task(steps=(Sleep(ms=ms), Fail())), Task(steps=(Sleep(ms=2 * ms),))
        return Node(name=name, steps=(Spawn(tasks=tasks),))

    inner = Graph(nodes=(spawning("b", 10),), entry=("b",))
    handled = Node(name="a", steps=(Nest(graph=inner),), handler=Handler())
    scenario = Scenario(graph=Graph(nodes=(handled, spawning("c", 100)), entry=("a", "c")))
    trace = traced(scenario, js.run(scenario))
    assert trace.calls[0].ended.error.members
    found = checks("handler.absorbs", trace, "langgraph-js")
    assert found
    assert not kinds(found)


def test_what_a_stopped_node_throws_beside_a_clash_is_no_invented_error(js):
    writers = tuple(Node(name=name, result=Result(keys=("note",))) for name in "bc")
    clashing = Node(name="a", steps=(Nest(graph=Graph(nodes=writers, entry=("b", "c"))),))
    waiting = Node(name="d", steps=(Spawn(tasks=(Task(steps=(Sleep(ms=100),)),)),))
    scenario = Scenario(graph=Graph(nodes=(clashing, waiting), entry=("a", "d")))
    trace = traced(scenario, js.run(scenario))
    bundled = {error.type for error in trace.calls[0].ended.error.members}
    assert bundled == {"InvalidUpdateError", "AbortError"}
    assert not kinds(checks("run.no-invented-error", trace, "langgraph-js"))


def test_a_subgraphs_command_may_count_when_its_nodes_router_fails_into_a_handler(js):
    sender = Graph(nodes=(Node(name="b", result=Result(to_parent=True)),), entry=("b",))
    parts = {"steps": (Nest(graph=sender),), "router": Router(steps=(Fail(),))}
    node = Node(name="a", handler=Handler(), **parts)
    scenario = Scenario(graph=Graph(nodes=(node,), entry=("a",)))
    trace = traced(scenario, js.run(scenario))
    assert "a|b#3" in trace.calls[0].ended.values["log"]
    assert not kinds(checks("run.writes-once", trace, "langgraph-js"))


def searched(target, suite, examples):
    with planned(target, [suite], "langgraph-js", 1, examples) as plan:
        [batch] = plan.batches()
        totals = search(plan, batch, lambda done: False)
        convicting = {clause.id for clause in plan.clauses if clause.convicts}
    assert not totals.errors
    return totals.digest, {key for key in totals.examples if key[0] in convicting}


@pytest.mark.long
@pytest.mark.parametrize(
    ("suite", "examples", "known"),
    [
        (
            "resume",
            200,
            {"abort.resume", "handler.sibling-unhandled", "handler.resume-error", "handler.rerun"},
        ),
        ("handlers", 200, {"defaults.handler-timeout"}),
        ("tasks", 100, {"task.fails-in-node"}),
    ],
)
def test_a_search_finds_the_known_bugs_and_no_others(js, suite, examples, known):
    _, found = searched(js, suite, examples)
    assert known <= {key.check for key in found}
    assert [key for key in found if not key.bug] == []


def test_a_seed_gives_the_same_histories_in_a_fresh_process(js):
    with chdir(JS_FOLDER):
        assert searched("langgraph-js", "swarm", 8) == searched(js, "swarm", 8)

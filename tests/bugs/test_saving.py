"""The triggers of saving and routing bugs leave alone what only looks like them."""

from dataclasses import replace

import pytest
from bug_examples import examples, played
from judging import play, traced
from node_side import needs_node
from planted import PLANTED

from stepstorm.harness.model import graph as g
from stepstorm.harness.model import history as h
from stepstorm.harness.model.calls import Options
from stepstorm.harness.model.clause import Violation
from stepstorm.harness.model.record import changed
from stepstorm.harness.model.scenario import Scenario, Store
from stepstorm.harness.model.trace import trace_of
from stepstorm.properties.bugs.catalogue import catalogue_for
from stepstorm.properties.bugs.releases import JS, PYTHON
from stepstorm.properties.profiles import PROFILES
from stepstorm.properties.registry import CLAUSES

FAILS_ONCE = g.Node(name="b", steps=(g.Sleep(ms=10), g.Fail(times=1)))
EXIT = Options(durability="exit")


def beside_a_failure(node, *later, **fields):
    graph = g.Graph(nodes=(node, FAILS_ONCE, *later), entry=("a", "b"))
    return Scenario(graph=graph, store=Store(), heal=True, **fields)


def bugs_behind(check, scenario, history):
    """On either engine, since the planted bug could be in either."""
    trace = traced(scenario, tuple(history))
    [clause] = [each for each in CLAUSES if each.id == check]
    found = [
        c for c in clause.judge(trace, PROFILES["langgraph-python"]) if isinstance(c, Violation)
    ]
    return {catalogue_for(on).match(trace, check, each) for each in found for on in (PYTHON, JS)}


@pytest.mark.parametrize(
    ("planted", "check", "scenario"),
    [
        (
            "resume_under_exit_drops_saved_routes",
            "run.no-skipped-work",
            beside_a_failure(
                g.Node(name="a", router=g.Router(routes=(g.Route(to=("c",)),))),
                g.Node(name="c"),
                options=EXIT,
            ),
        ),
        (
            "resume_takes_a_failed_node_for_done",
            "run.no-skipped-work",
            beside_a_failure(g.Node(name="a", router=g.Router())),
        ),
        (
            "resume_drops_saved_updates",
            "run.writes-once",
            beside_a_failure(g.Node(name="a", result=g.Result(keys=("note",))), options=EXIT),
        ),
        (
            "resume_applies_saved_writes_twice",
            "run.writes-once",
            beside_a_failure(g.Node(name="a"), options=EXIT),
        ),
        (
            "untracked_writes_are_saved",
            "state.untracked-storage",
            beside_a_failure(g.Node(name="a", result=g.Result(keys=("loose",)))),
        ),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_a_new_bug_with_the_same_ingredients_is_unknown(planted, check, scenario):
    assert bugs_behind(check, scenario, PLANTED[planted].run(scenario)) == {None}


def test_a_write_that_fails_unreported_in_a_subgraph_that_finishes_is_unknown():
    inner = g.Graph(nodes=(g.Node(name="b"),), entry=("b",))
    graph = g.Graph(nodes=(g.Node(name="a", steps=(g.Nest(graph=inner),)),), entry=("a",))
    scenario = Scenario(graph=graph, store=Store())
    history = list(play(scenario, "langgraph"))
    last = max(e.seq for e in history if isinstance(e, h.Stored) and e.namespace)
    history[last] = replace(history[last], phase="failed")
    assert bugs_behind("store.failure-reported", scenario, history) == {None}


@pytest.mark.parametrize(
    ("engine", "bug", "options"),
    [
        (PYTHON, "exit-saves-half-a-superstep", {"durability": "sync"}),
        (PYTHON, "exit-saves-untracked-values", {"durability": "sync"}),
        (PYTHON, "concurrency-limit-deadlocks-tasks", {"max_concurrency": 5}),
        (PYTHON, "exit-doubles-saved-updates", {"durability": "sync"}),
        (PYTHON, "drain-repeats-subgraph-steps", {"durability": "sync"}),
        (PYTHON, "cache-stores-failure", {"cache": False}),
        pytest.param(JS, "concurrency-one-drops-nodes", {"max_concurrency": 2}, marks=needs_node),
        pytest.param(JS, "queued-node-saved-as-done", {"max_concurrency": 3}, marks=needs_node),
    ],
)
def test_the_same_history_under_options_that_the_bug_spares_is_not_its(engine, bug, options):
    example = next(it for it in examples() if (it.engine, it.bug) == (engine, bug))
    judged, scenario = played(engine)[example], example.scenario
    other = changed(scenario, options=changed(scenario.options, **options))
    catalogue = catalogue_for(engine, version=example.version)
    trace, found = trace_of(other, judged.trace.history), judged.violations[example.key]
    assert judged.bugs[example.key] == bug
    assert catalogue.match(trace, example.key[0], found) != bug

"""Sound histories that are easy to mistake for a violation."""

from unittest.mock import AsyncMock

import pytest
from judging import CLAUSE, checks, kinds, target, traced

from stepstorm.fixtures.mutants import MUTANTS
from stepstorm.harness.conformance.runner import Runner
from stepstorm.harness.model.clause import HELD, Dialect
from stepstorm.harness.model.scenario import Scenario
from stepstorm.properties.invariants.work_done import work_over_time
from stepstorm.properties.profiles import PROFILES
from stepstorm.properties.registry import CLAUSES


def test_a_handled_clash_in_a_subgraph_is_not_the_clash_of_its_parent():
    def clashing(name):
        router = {"routes": [{"sends": [{"node": name}, {"node": name}]}]}
        return {"name": name, "result": {"keys": ["note"]}}, router

    inner, inner_router = clashing("b")
    sibling, router = clashing("c")
    subgraph = {"do": "nest", "graph": {"nodes": [inner], "entry_router": inner_router}}
    caller = {"name": "a", "steps": [subgraph], "handler": {}}
    graph = {"nodes": [caller, sibling], "entry": ["a"], "entry_router": router}
    trace = traced(Scenario.model_validate({"graph": graph}))
    assert trace.calls[0].root.error.type == "InvalidUpdateError"
    assert not kinds(checks("handler.absorbs", trace))


def test_the_tasks_of_an_attempt_may_be_dropped_for_a_retry_that_never_starts():
    def caller(name, task, *later, **retry):
        return {"name": name, "retry": retry, "steps": [{"do": "spawn", "tasks": [task]}, *later]}

    flaky = caller("a", {}, {"do": "fail", "times": 1})
    doomed = caller("b", {"steps": [{"do": "fail"}]}, max_attempts=2)
    scenario = {
        "graph": {"nodes": [flaky, doomed], "entry": ["a", "b"]},
        "store": {"writes_ms": [400]},
        "heal": True,
        "options": {"sync_calls": True},
    }
    trace = traced(Scenario.model_validate(scenario))
    assert [a.number for a in trace.attempts if a.label in ("a", "a:task1")] == [1, 1, 1, 1]
    assert not kinds(checks("task.reuse", trace))


def test_the_tasks_of_a_timed_out_attempt_may_be_dropped_just_before_a_crash():
    spawn = {"do": "spawn", "tasks": [{"steps": [{"do": "hang", "times": 1}]}, {}]}
    node = {"name": "a", "retry": {}, "timeout": {"idle_ms": 100}, "steps": [spawn]}
    calls = [{"cut": {"at": {"label": "a", "edge": "end", "saves": 2}}}]
    scenario = {"graph": {"nodes": [node], "entry": ["a"]}, "calls": calls, "store": {}}
    trace = traced(Scenario.model_validate(scenario | {"heal": True}))
    assert [a.fate for a in trace.attempts if a.label == "a:task2"] == ["succeeded"] * 2
    assert not kinds(checks("task.reuse", trace))


def test_a_retry_too_many_is_not_also_a_warning_too_many():
    node = {"name": "a", "retry": {}, "steps": [{"do": "fail"}]}
    scenario = Scenario.model_validate({"graph": {"nodes": [node], "entry": ["a"]}})
    trace = traced(scenario, MUTANTS["one_attempt_too_many"].run(scenario))
    assert kinds(checks("retry.max-attempts", trace))
    assert not kinds(checks("retry.log-warning", trace))


def test_a_timeout_in_a_subgraph_is_not_laid_on_its_namesake():
    inner = {"name": "a", "timeout": {"run_ms": 100}, "steps": [{"do": "hang"}]}
    slow = {"name": "a", "timeout": {"run_ms": 900}, "steps": [{"do": "sleep", "ms": 200}]}
    caller = {"name": "b", "steps": [{"do": "nest", "graph": {"nodes": [inner], "entry": ["a"]}}]}
    graph = {"nodes": [slow | {"next": ["b"]}, caller], "entry": ["a"]}
    trace = traced(Scenario.model_validate({"graph": graph}))
    assert [attempt.fate for attempt in trace.attempts] == ["succeeded", "failed", "timed-out"]


def test_a_drained_subgraph_keeps_the_interrupt_that_it_did_not_get_to_raise_again():
    asking = {"steps": [{"do": "ask"}]}
    subgraph = {"do": "nest", "graph": {"nodes": [asking | {"name": "c"}], "entry": ["c"]}}
    nodes = [asking | {"name": "a"}, {"name": "b", "steps": [subgraph]}]
    drained = {"action": "resume", "answer": "none", "cut": {"kind": "drain", "at": {"label": "a"}}}
    calls = [{}, drained]
    graph = {"nodes": nodes, "entry": ["a", "b"]}
    trace = traced(Scenario.model_validate({"graph": graph, "store": {}, "calls": calls}))
    assert len(trace.calls[1].ended.questions) == 2
    assert not kinds(checks("store.matches-result", trace))


@pytest.mark.parametrize("sibling", [{}, {"run_ms": 900}, {"idle_ms": 150}])
@pytest.mark.parametrize("limit", [{"run_ms": 100}, {"idle_ms": 50}])
def test_a_timeout_is_not_laid_on_another_send_that_returned(limit, sibling):
    steps = [{"do": "sleep", "ms": 80}, {"do": "signal"}] * 3
    sends = [{"node": "a", "timeout": timeout} for timeout in (limit, sibling)]
    node = {"name": "a", "steps": steps, "retry": {}}
    graph = {"nodes": [node], "entry_router": {"routes": [{"sends": sends}]}}
    root = traced(Scenario.model_validate({"graph": graph})).calls[0].root
    fates = {task_run.last.began.key[-1]: task_run.last.fate for task_run in root.task_runs[1:]}
    assert fates == {"0": "timed-out", "1": "succeeded"}
    assert len(root.culprits) == 1


def test_a_timeout_is_not_laid_on_another_send_that_it_stopped():
    sends = [{"node": "a", "timeout": {"run_ms": ms}} for ms in (100, 900)]
    node = {"name": "a", "steps": [{"do": "hang"}]}
    graph = {"nodes": [node], "entry_router": {"routes": [{"sends": sends}]}}
    root = traced(Scenario.model_validate({"graph": graph})).calls[0].root
    fates = {task_run.last.began.key[-1]: task_run.last.fate for task_run in root.task_runs[1:]}
    assert fates == {"0": "timed-out", "1": "cancelled"}


def crash_in_a_retried_subgraph(durability):
    inner = {"nodes": [{"name": "b"}], "entry": ["b"], "entry_router": {}}
    steps = [{"do": "nest", "graph": inner}, {"do": "fail", "times": 1}]
    graph = {"nodes": [{"name": "a", "retry": {}, "steps": steps}], "entry": ["a"]}
    calls = [{"cut": {"at": {"label": "a|__start__:router", "nth": 2}}}, {"action": "resume"}]
    options = {"sync_calls": True, "durability": durability}
    scenario = {"graph": graph, "store": {}, "calls": calls, "options": options}
    return traced(Scenario.model_validate(scenario))


@pytest.mark.parametrize("clause", ["run.writes-once", "run.no-skipped-work"])
def test_a_crash_may_lose_a_retry_so_that_the_attempt_before_it_counts(clause, monkeypatch):
    # Under async durability, an engine need not wait for its record of a retry as this one does.
    monkeypatch.setattr("stepstorm.engine.ledger.Ledger.settle", AsyncMock())
    trace = crash_in_a_retried_subgraph("async")
    assert [attempt.label for attempt in trace.calls[1].attempts] == ["a"]
    assert set(checks(clause, trace)) == {HELD}


def test_a_retry_that_was_saved_before_the_crash_is_still_judged():
    trace = crash_in_a_retried_subgraph("sync")
    judged = {at.scope_run for at in work_over_time(trace)}
    assert trace.calls[1].attempts[0].children[0] in judged


def test_an_option_is_not_blamed_for_the_work_that_the_comparison_run_skipped():
    routing = {"name": "a", "router": {"routes": [{"to": ["c"]}]}}
    nodes = [routing, {"name": "b", "steps": [{"do": "fail", "times": 1}]}, {"name": "c"}]
    entry = {"entry": ["a"], "entry_router": {"routes": [{"sends": [{"node": "b"}]}]}}
    run = {"store": {}, "heal": True, "options": {"sync_calls": True}, "twin": {}}
    scenario = Scenario.model_validate({"graph": {"nodes": nodes} | entry} | run)
    trace = traced(scenario, on="langgraph")
    assert kinds(checks("run.no-skipped-work", trace.twin)) == {"router-unfinished"}
    assert not checks("options.same-outcome", trace)


def test_a_run_that_returned_with_work_left_is_one_finding():
    tasks = [{"steps": [{"do": "fail"}]}, {"steps": [{"do": "ask"}]}]
    node = {"name": "a", "steps": [{"do": "spawn", "tasks": tasks}], "handler": {}}
    run = {"store": {}, "heal": True, "options": {"stream": ["updates"]}}
    scenario = Scenario.model_validate({"graph": {"nodes": [node], "entry": ["a"]}} | run)
    judged = Runner(target("langgraph"), PROFILES["langgraph-python"], CLAUSES).examine(scenario)
    found = {(name, kind) for name, yielded in judged.checks.items() for kind in kinds(yielded)}
    assert found == {("store.matches-result", "work-left")}


def test_a_concurrency_limit_is_not_blamed_for_a_router_that_a_resume_skips():
    routing = {"name": "b", "router": {"steps": [{"do": "fail"}]}}
    graph = {"nodes": [{"name": "a", "steps": [{"do": "ask"}]}, routing], "entry": ["a", "b"]}
    run = {"store": {}, "heal": True, "options": {"max_concurrency": 1}}
    trace = traced(Scenario.model_validate({"graph": graph} | run), on="langgraph")
    assert kinds(checks("run.no-skipped-work", trace)) == {"router-unfinished"}


@pytest.mark.parametrize("durability", ["sync", "async"])
@pytest.mark.parametrize("options", [{"sync_calls": True}, {}])
@pytest.mark.parametrize("cut", [None, {"at": {"label": "a:router"}}])
def test_a_sync_retry_of_a_subgraph_is_saved_by_a_slow_checkpointer(durability, options, cut):
    inner = {"nodes": [{"name": "b", "steps": [{"do": "fail", "times": 1}]}], "entry": ["b"]}
    caller = {"name": "a", "sync": True, "retry": {"jitter": False}, "router": {}}
    graph = {"nodes": [caller | {"steps": [{"do": "nest", "graph": inner}]}], "entry": ["a"]}
    scenario = {
        "graph": graph,
        "calls": [{"cut": cut}],
        "store": {"writes_ms": [50]},
        "heal": True,
        "options": options | {"durability": durability},
    }
    trace = traced(Scenario.model_validate(scenario))
    assert {name: found for name in CLAUSE if (found := kinds(checks(name, trace)))} == {}


def test_work_that_a_stray_pause_stopped_is_not_laid_on_its_route():
    rivals = [{"steps": [{"do": "fail"}]}, {"steps": [{"do": "ask"}]}]
    spawn = {"do": "spawn", "tasks": [{"steps": [{"do": "spawn", "tasks": rivals}]}], "catch": True}
    graph = {"nodes": [{"name": "a", "steps": [spawn], "next": ["b"]}, {"name": "b"}]}
    trace = traced(Scenario.model_validate({"graph": graph | {"entry": ["a"]}}), on="langgraph")
    assert kinds(checks("run.no-skipped-work", trace)) == {"never-started"}
    assert not kinds(checks("route.edges", trace))


def repeated(*nodes):
    graph = {"nodes": nodes, "entry": [node["name"] for node in nodes]}
    calls = [{}, {"action": "resume", "answer": "first", "by_id": True}, {"action": "repeat"}]
    return Scenario.model_validate({"graph": graph, "store": {}, "calls": calls})


def test_a_repeated_answer_is_a_dialect_only_within_the_task_that_it_was_sent_to():
    ask, clause = {"do": "ask"}, "interrupt.duplicate-resume"
    own_task = traced(repeated({"name": "a", "steps": [ask, ask]}), on="langgraph")
    assert isinstance(checks(clause, own_task, "langgraph-python")[-1], Dialect)
    assert kinds(checks(clause, own_task)) == {"reused"}

    scenario = repeated({"name": "a", "steps": [ask]}, {"name": "b", "steps": [ask]})
    other_task = traced(scenario, MUTANTS["repeated_answer_moves_on"].run(scenario))
    assert kinds(checks(clause, other_task, "langgraph-python")) == {"reused"}


def nest(node):
    return {"do": "nest", "graph": {"nodes": [node], "entry": [node["name"]]}}


HANG = {"do": "hang"}
TIMING_OUT = {"name": "a", "timeout": {"idle_ms": 100}, "steps": [{"do": "drain"}, HANG]}
SLOW = {"name": "c", "steps": [{"do": "sleep", "ms": 200}]}


@pytest.mark.parametrize(
    ("failing", "store"),
    [
        ({"steps": [nest(TIMING_OUT)]}, None),
        ({"steps": [nest(SLOW)], "timeout": {"run_ms": 100}}, {"checkpoint_ms": [400]}),
    ],
    ids=["of its namesake in a subgraph", "of a node that is slow to wind down"],
)
def test_a_node_that_is_stopped_for_another_timeout_has_not_timed_out(failing, store):
    stopped = {"name": "a", "timeout": {"idle_ms": 1000}, "steps": [HANG]}
    graph = {"nodes": [stopped, {"name": "b"} | failing], "entry": ["a", "b"]}
    scenario = Scenario.model_validate({"graph": graph, "store": store})
    judged = Runner(target("langgraph"), PROFILES["langgraph-python"], CLAUSES).examine(scenario)
    [fate] = (attempt.fate for attempt in judged.trace.attempts if attempt.label == "a")
    assert (fate, judged.violations) == ("cancelled", {})

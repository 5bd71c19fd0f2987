"""Sound histories that are easy to mistake for a violation."""

from judging import checks, kinds, traced

from stepstorm.harness.model.scenario import Scenario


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


def test_a_timeout_in_a_subgraph_is_not_laid_on_its_namesake():
    inner = {"name": "a", "timeout": {"run_ms": 100}, "steps": [{"do": "hang"}]}
    slow = {"name": "a", "timeout": {"run_ms": 900}, "steps": [{"do": "sleep", "ms": 200}]}
    caller = {"name": "b", "steps": [{"do": "nest", "graph": {"nodes": [inner], "entry": ["a"]}}]}
    graph = {"nodes": [slow | {"next": ["b"]}, caller], "entry": ["a"]}
    trace = traced(Scenario.model_validate({"graph": graph}))
    assert [attempt.fate for attempt in trace.attempts] == ["succeeded", "failed", "timed-out"]


def test_a_drained_subgraph_keeps_the_question_that_it_did_not_get_to_ask_again():
    asking = {"steps": [{"do": "ask"}]}
    subgraph = {"do": "nest", "graph": {"nodes": [asking | {"name": "c"}], "entry": ["c"]}}
    nodes = [asking | {"name": "a"}, {"name": "b", "steps": [subgraph]}]
    drained = {"action": "resume", "answer": "none", "cut": {"kind": "drain", "at": {"label": "a"}}}
    calls = [{}, drained]
    graph = {"nodes": nodes, "entry": ["a", "b"]}
    trace = traced(Scenario.model_validate({"graph": graph, "store": {}, "calls": calls}))
    assert len(trace.calls[1].after.questions) > len(trace.calls[1].ended.questions)
    assert not kinds(checks("store.matches-result", trace))

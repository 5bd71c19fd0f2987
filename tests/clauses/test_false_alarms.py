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

"""A scenario that someone writes is refused with the rule that it breaks, and shown in words."""

import pytest
from pydantic import ValidationError

from stepstorm.harness.conformance.text.scenario import scenario_rows
from stepstorm.harness.model.scenario import Scenario


def scenario(node=None, graph=None, **fields):
    nodes = [{"name": "a", **(node or {})}]
    return Scenario.model_validate(
        {"graph": {"nodes": nodes, "entry": ["a"], **(graph or {})}} | fields
    )


def failing(**error):
    return {"steps": [{"do": "fail", "error": error}]}


BROKEN = {
    "unique and not reserved": {"graph": {"nodes": [{"name": "a"}] * 2}},
    "an entrypoint is one node": {"node": {"handler": {}}, "graph": {"entrypoint": True}},
    "needs a status": {"node": failing(type="http")},
    "only httpx raises": {"node": failing(type="http", status=302, client="requests")},
    "a bare timeout": {"node": {"timeout": {"idle_ms": 5, "bare": True}}},
    "hides pauses": {"options": {"stream": ["custom"]}},
    "root graph only": {"options": {"sync_calls": True, "stream_subgraphs": True}},
    "the first call": {"store": {}, "calls": [{"action": "resume"}]},
    "names a missing node": {"calls": [{"goto": "b"}]},
    "takes no router": {"node": {"router": {}, "cache": {}}, "options": {"cache": True}},
    "takes one start": {"calls": [{}, {}], "options": {"nested": True}},
    "take no hang": {"node": {"steps": [{"do": "hang"}]}, "options": {"sync_calls": True}},
}


@pytest.mark.parametrize("rule", BROKEN)
def test_a_broken_rule_is_named(rule):
    with pytest.raises(ValidationError, match=rule):
        scenario(**BROKEN[rule])


def test_the_rarer_parts_are_shown():
    cause = {"type": "dropped", "client": "requests"}
    steps = [{"do": "tools", "tools": [{}, {}]}, {"do": "fail", "skip": 1, "error": cause}]
    graph = {"entry_router": {"routes": [{"to": ["a"]}]}, "defaults": {"handler": {}}}
    shown = repr(list(scenario_rows(scenario({"steps": steps}, graph))))
    wanted = ("START:router", "defaults:handler", "call 2 tools", "requests", "(from pass 2 on)")
    assert [words for words in wanted if words not in shown] == []

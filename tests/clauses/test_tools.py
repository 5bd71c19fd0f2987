import pytest
from judging import checks, kinds, traced
from rejections.tools import FAILING, using

from stepstorm.harness.model.calls import Options
from stepstorm.harness.model.clause import Dialect
from stepstorm.harness.model.graph import Tool


@pytest.mark.parametrize(
    ("clause", "scenario", "kind"),
    [
        ("tool.pairing", using(Tool(reply="bare-command")), "refused"),
        ("tool.node", FAILING, "raised"),
    ],
)
def test_langgraph_differs_under_its_own_profile_and_fails_the_letter(clause, scenario, kind):
    trace = traced(scenario, on="langgraph")
    assert [type(check) for check in checks(clause, trace, "langgraph-python")] == [Dialect]
    assert kinds(checks(clause, trace, "spec")) == {kind}


@pytest.mark.parametrize("target", ["reference", "langgraph"])
def test_a_sync_node_can_use_tools(target):
    scenario = using(Tool(), Tool(reply="command"))
    trace = traced(scenario.model_copy(update={"options": Options(sync_calls=True)}), on=target)
    found = checks("tool.node", trace)
    assert found
    assert kinds(found) == set()

"""The shipped baselines are the one stored copy of the known findings. All else must fit them."""

import pytest
from known_findings import BASELINES, ROOT, baseline_of, replays, scenarios, script_of
from node_side import needs_node


def ids_of(engine):
    return [entry.id for entry in baseline_of(engine).entries]


@pytest.mark.parametrize("engine", ["langgraph", pytest.param("langgraph-js", marks=needs_node)])
def test_a_search_would_report_each_known_finding_under_its_own_id(engine):
    """A replay shows symptoms too. A search counts them under their cause, and never finds them."""
    assert scenarios(engine)
    assert [f"{it.check}/{it.kind}" for it in replays(engine).values()] == list(scenarios(engine))


@pytest.mark.parametrize("engine", BASELINES)
def test_each_finding_has_a_script_and_each_script_a_finding(engine):
    scripts = set(ROOT.glob(script_of(engine, "*")))
    assert scripts == {ROOT / script_of(engine, finding) for finding in ids_of(engine)}

from contextlib import chdir

import pytest
from node_side import JS_FOLDER, needs_node
from task_order import within_reach

from stepstorm.api.engines import planned
from stepstorm.fixtures.upstream.refresh import FOLDER
from stepstorm.harness.conformance.trial import Runner
from stepstorm.harness.report.files import load_replay
from stepstorm.harness.sim import frozen_wall_clock


@pytest.mark.parametrize("engine", ["langgraph", pytest.param("langgraph-js", marks=needs_node)])
def test_a_search_would_report_each_stored_finding_under_its_own_id(engine):
    """A replay shows symptoms too. A search counts them under their cause, and never finds them."""
    files = FOLDER.glob(f"{engine}--*.json")
    stored = list(map(load_replay, within_reach(files) if engine == "langgraph" else files))
    with chdir(JS_FOLDER), planned(engine, (), None, 1, None) as plan, frozen_wall_clock():
        runner = Runner(plan.target, plan.profile, plan.clauses)
        hidden = [
            (saved.check, saved.kind)
            for saved in stored
            if not runner.examine(saved.scenario).violation(saved.check, saved.kind)
        ]
    assert stored
    assert hidden == []

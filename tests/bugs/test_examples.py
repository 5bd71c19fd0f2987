"""Each example is matched to its own bug."""

import pytest
from bug_examples import examples, played
from node_side import needs_node
from task_order import OUT_OF_REACH

from stepstorm.properties.bugs.releases import JS, PYTHON


@pytest.mark.parametrize("engine", [PYTHON, pytest.param(JS, marks=needs_node)])
def test_each_example_is_matched_to_its_bug(engine):
    own = [it for it in examples() if it.engine == engine]
    due = [it for it in own if it.history or engine == JS or it.finding not in OUT_OF_REACH]
    matched = {it: played(engine)[it].bugs.get(it.key, "does not show") for it in due}
    assert {str(it): bug for it, bug in matched.items() if bug != it.bug} == {}

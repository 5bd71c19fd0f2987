"""A new bug turns a shipped baseline red, whichever id it shows under."""

import pytest
from planted import PLANTED

import stepstorm


@pytest.mark.campaign
@pytest.mark.parametrize("name", PLANTED)
def test_a_new_bug_of_langgraph_is_not_excused(name, tmp_path):
    target = PLANTED[name]
    options = {"suites": [target.suite], "seed": 1, "examples": 250, "folder": tmp_path}
    report = stepstorm.run(
        target, profile="langgraph-python", baseline="langgraph-1.3.6", **options
    )
    # A few bring back a bug of an older release, which the catalogue then names.
    assert report.findings
    assert [bug.id for bug in report.bugs if target.version in bug.versions] == []

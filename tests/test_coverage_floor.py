"""The gate on coverage counts branches by themselves too."""

import pytest
from coverage import Coverage


@pytest.fixture
def shortfalls_of(monkeypatch, request):
    monkeypatch.syspath_prepend(request.path.parent)
    from coverage_totals import results_of, shortfalls

    def judge(lines, branches):
        summary = {"num_statements": 100_000, "covered_lines": lines}
        summary |= {"num_branches": 10_000, "covered_branches": branches}
        return shortfalls(results_of({"engine/state.py": {"summary": summary}}), 95)

    return judge


@pytest.mark.parametrize(
    ("lines", "branches", "kinds"),
    [(95_000, 9_500, []), (100_000, 9_499, ["branches"]), (94_999, 10_000, ["lines"])],
)
def test_nothing_is_rounded_up_or_made_up_for(shortfalls_of, lines, branches, kinds):
    assert shortfalls_of(lines, branches) == kinds


def test_the_private_step_that_forks_leave_out_is_still_there():
    """See conftest.py."""
    assert callable(Coverage._post_save_work)

import pytest
import rejections
from judging import CLAUSE, checks, kinds, target, traced

from stepstorm.harness.sim import frozen_wall_clock

CASES = rejections.every()


@pytest.fixture(scope="module", autouse=True)
def _one_freeze():
    target("reference")
    with frozen_wall_clock():
        yield


@pytest.mark.parametrize("case", CASES, ids=lambda case: f"{case.clause}/{case.kind}")
def test_a_clause_passes_the_true_history_and_rejects_the_spoiled_one(case):
    honest = checks(case.clause, traced(case.scenario))
    assert kinds(honest) == set()
    assert honest, "the true history must exercise the clause"
    assert case.kind in kinds(checks(case.clause, traced(case.scenario, case.spoiled())))


def test_every_clause_has_a_history_that_it_rejects():
    assert sorted(set(CLAUSE) - {case.clause for case in CASES}) == []

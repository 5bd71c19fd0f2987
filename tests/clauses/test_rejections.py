from importlib import import_module
from pkgutil import iter_modules

import pytest
import rejections
from judging import CLAUSE, checks, kinds, traced

CASES = [
    case
    for module in iter_modules(rejections.__path__)
    for case in import_module(f"rejections.{module.name}").CASES
]
each_case = pytest.mark.parametrize("case", CASES, ids=lambda case: f"{case.clause}/{case.kind}")


@each_case
def test_a_clause_passes_the_true_history_and_rejects_the_spoiled_one(case):
    honest = checks(case.clause, traced(case.scenario))
    assert kinds(honest) == set()
    assert honest, "the true history must exercise the clause"
    assert case.kind in kinds(checks(case.clause, traced(case.scenario, case.spoiled())))


def test_every_clause_has_a_history_that_it_rejects():
    assert sorted(set(CLAUSE) - {case.clause for case in CASES}) == []

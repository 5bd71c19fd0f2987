"""The generated suites convict every mutant by its own clause, and no legal variant."""

from dataclasses import replace
from pkgutil import resolve_name

import pytest

from stepstorm.fixtures import mutants
from stepstorm.fixtures.mutants import MUTANTS, VARIANTS, matrix
from stepstorm.fixtures.mutants.altered import reference
from stepstorm.fixtures.mutants.matrix import Hunt, hear, hunt, plan_for
from stepstorm.fixtures.mutants.report import markdown
from stepstorm.harness.conformance.trial import Runner
from stepstorm.harness.conformance.work import every_trial
from stepstorm.harness.model.clause import EVERY_SUITE
from stepstorm.harness.sim import frozen_wall_clock
from stepstorm.properties.profiles import SPEC
from stepstorm.properties.registry import CLAUSES, SUITES

SEED = 1
EXAMPLES = 40
QUICK = 15  # `make mutants` hears the variants at length.


@pytest.mark.parametrize("name", MUTANTS)
def test_the_default_search_catches_the_mutant_by_its_clause(name):
    mutant = MUTANTS[name]
    result = hunt(mutant, SEED)
    assert result.witness, f"it survived {result.scenarios} scenarios of {mutant.suite}"
    assert not result.mishaps
    # It is the mutant's doing only if the unaltered engine passes the same scenario.
    with frozen_wall_clock():
        control = Runner(reference(), SPEC, CLAUSES, echoes=True).examine(result.witness)
    assert control.trace
    assert not control.violation(mutant.clause, None)


@pytest.mark.parametrize("name", VARIANTS)
def test_the_variant_passes(name):
    variant = VARIANTS[name]
    result = hear(variant, variant.suites, SEED, QUICK)
    assert not result.alarms
    assert not result.mishaps
    assert result.passed == QUICK * len(variant.suites)


@pytest.mark.parametrize("name", VARIANTS)
def test_the_variant_changes_some_history(name):
    variant = VARIANTS[name]
    trials = every_trial(plan_for(variant, variant.suites, SEED, EXAMPLES))
    try:
        assert any(reference().run(t.scenario) != t.trace.history for t in trials)
    finally:
        trials.close()


def test_mutants_cover_every_suite_and_invariant_with_clauses_that_fail_a_run():
    intended = {mutant.clause for mutant in MUTANTS.values()}
    assert {mutant.suite for mutant in MUTANTS.values()} == {suite.name for suite in SUITES}
    assert intended >= {clause.id for clause in CLAUSES if clause.suite == EVERY_SUITE}
    assert intended <= {clause.id for clause in CLAUSES if clause.convicts}


def test_an_unaltered_engine_survives_the_whole_budget(monkeypatch):
    monkeypatch.setattr(matrix, "SUITES", [replace(suite, examples=20) for suite in SUITES])
    result = hunt(replace(MUTANTS["only_first_tool_called"], swaps=()), SEED)
    assert (result.witness, result.scenarios) == (None, result.budget)


def test_a_mutant_fails_as_a_variant():
    impostor = replace(VARIANTS["most_jitter"], swaps=MUTANTS["attempt_number_stuck"].swaps)
    result = hear(impostor, ["retry"], SEED, 20)
    assert "info.attempt" in result.alarms
    assert not result.clean


def test_each_is_a_target_by_its_name():
    for name, altered in (MUTANTS | VARIANTS).items():
        assert resolve_name(f"stepstorm.fixtures.mutants:{name}") is altered
        assert altered.summary
    with pytest.raises(AttributeError, match="no mutant or variant 'absent'"):
        _ = mutants.absent


def test_the_report_shows_a_survivor():
    survived = Hunt(scenarios=50, budget=50, witness=None, mishaps=frozenset())
    page = markdown([7], 1, {MUTANTS["only_first_tool_called"]: [survived]}, {})
    assert "0 of 1 mutants were caught" in page
    assert "| `tool.node` | tools | 50 | inf | **survived** |" in page

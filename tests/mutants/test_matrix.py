"""The generated suites catch every mutant by its own clause, and no legal variant."""

import re
import runpy
import sys
from dataclasses import replace
from pathlib import Path
from pkgutil import resolve_name

import pytest

from stepstorm.fixtures import mutants
from stepstorm.fixtures.mutants import MUTANTS, VARIANTS, matrix
from stepstorm.fixtures.mutants.altered import reference
from stepstorm.fixtures.mutants.matrix import MutantResult, plan_for, try_mutant, try_variant
from stepstorm.fixtures.mutants.report import markdown
from stepstorm.harness.conformance.runner import Runner
from stepstorm.harness.conformance.work import judge_all
from stepstorm.harness.model.clause import EVERY_SUITE
from stepstorm.harness.sim import frozen_wall_clock
from stepstorm.properties.profiles import SPEC
from stepstorm.properties.registry import CLAUSES, SUITES

# `make mutants` tries ten seeds, and the variants at length. On seed 1 one mutant takes as long as
# all the others together.
SEED = 2
EXAMPLES = 40
QUICK = 15
# These few take half of all the scenarios on this seed.
SLOW_TO_CATCH = {
    "backoff_stops_growing",
    "breakpoint_sees_one_task",
    "every_error_code_is_final",
    "exit_saves_nothing_on_error",
    "handler_borrows_retry_policy",
    "heartbeat_mode_ignored",
    "only_first_goto_followed",
    "output_schema_ignored",
    "replaced_message_moves_last",
    "resume_forgets_join_progress",
    "retry_inherits_writes",
    "send_timeout_merged",
    "task_error_ends_run",
    "unread_custom_chunk_replaced",
    "untracked_guard_ignored",
}


@pytest.fixture(scope="module", autouse=True)
def _frozen():
    """Freezing the clock costs more than most of these searches, so it is done once."""
    reference()
    with frozen_wall_clock():
        yield


@pytest.mark.parametrize(
    "name",
    [pytest.param(it, marks=pytest.mark.campaign) if it in SLOW_TO_CATCH else it for it in MUTANTS],
)
def test_the_default_search_catches_the_mutant_by_its_clause(name):
    mutant = MUTANTS[name]
    result = try_mutant(mutant, SEED)
    assert result.example, f"it survived {result.scenarios} scenarios of {mutant.suite}"
    assert not result.errors
    # It is the mutant's doing only if the unaltered engine passes the same scenario.
    control = Runner(reference(), SPEC, CLAUSES, keep_symptoms=True).examine(result.example)
    assert control.trace
    assert not control.violation(mutant.clause, None)


@pytest.mark.campaign
@pytest.mark.parametrize("name", VARIANTS)
def test_the_variant_passes(name):
    variant = VARIANTS[name]
    result = try_variant(variant, variant.suites, SEED, QUICK)
    assert not result.alarms
    assert not result.errors
    assert result.passed == QUICK * len(variant.suites)


@pytest.mark.parametrize("name", VARIANTS)
def test_the_variant_changes_some_history(name):
    variant = VARIANTS[name]
    all_judged = judge_all(plan_for(variant, variant.suites, SEED, EXAMPLES))
    try:
        assert any(reference().run(t.scenario) != t.trace.history for t in all_judged)
    finally:
        all_judged.close()


def test_mutants_cover_every_suite_and_invariant_with_clauses_that_fail_a_run():
    intended = {mutant.clause for mutant in MUTANTS.values()}
    assert {mutant.suite for mutant in MUTANTS.values()} == {suite.name for suite in SUITES}
    assert intended >= {clause.id for clause in CLAUSES if clause.suite == EVERY_SUITE}
    assert intended <= {clause.id for clause in CLAUSES if clause.convicts}


def test_an_unaltered_engine_survives_the_whole_budget(monkeypatch):
    monkeypatch.setattr(matrix, "SUITES", [replace(suite, examples=3) for suite in SUITES])
    result = try_mutant(replace(MUTANTS["only_first_tool_called"], swaps=()), SEED)
    assert (result.example, result.scenarios) == (None, result.budget)


def test_a_mutant_fails_as_a_variant():
    impostor = replace(VARIANTS["most_jitter"], swaps=MUTANTS["attempt_number_stuck"].swaps)
    result = try_variant(impostor, ["retry"], SEED, 20)
    assert "info.attempt" in result.alarms
    assert not result.clean


def test_each_is_a_target_by_its_name():
    for name, altered in (MUTANTS | VARIANTS).items():
        assert resolve_name(f"stepstorm.fixtures.mutants:{name}") is altered
        assert altered.summary
    with pytest.raises(AttributeError, match="no mutant or variant 'absent'"):
        _ = mutants.absent


def test_the_report_shows_a_survivor():
    survived = MutantResult(scenarios=50, budget=50, example=None, errors=frozenset())
    page = markdown([7], 1, {MUTANTS["only_first_tool_called"]: [survived]}, {})
    assert "0 of 1 mutants were caught" in page
    assert "| `tool.node` | tools | 50 | inf | **survived** |" in page


@pytest.mark.parametrize("swaps", [None, ()], ids=["caught", "survived"])
def test_the_program_fails_if_a_mutant_survives(monkeypatch, capsys, swaps):
    mutant, variant = MUTANTS["only_first_tool_called"], VARIANTS["most_jitter"]
    mutant = mutant if swaps is None else replace(mutant, swaps=swaps)
    monkeypatch.setattr(mutants, "MUTANTS", {mutant.name: mutant})
    monkeypatch.setattr(mutants, "VARIANTS", {variant.name: variant})
    short = [replace(it, examples=20 if it.name == mutant.suite else 1) for it in SUITES]
    monkeypatch.setattr(matrix, "SUITES", short)
    monkeypatch.setattr(sys, "argv", ["mutants", "--seeds", "1", "--examples", "1"])
    with pytest.raises(SystemExit) as stop:
        runpy.run_module(mutants.__name__, run_name="__main__")
    assert stop.value.code == (0 if swaps is None else f"The matrix fails for: {mutant.name}")
    page = capsys.readouterr().out
    assert mutant.name in page
    assert "1 of 1 legal variants passed" in page


def test_the_published_page_tells_only_of_these_mutants_and_variants():
    page = (Path(__file__).parents[2] / "reports" / "mutants.md").read_text(encoding="utf-8")
    told = dict(re.findall(r"^\| `(\w+)` \| (.*?) \|", page, re.MULTILINE))
    summaries = {it.name: it.summary for it in (MUTANTS | VARIANTS).values()}
    assert told
    assert told.items() <= summaries.items(), "run: make mutants"

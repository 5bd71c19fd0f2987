"""The main job: find LangGraph's real bugs, and none in the reference engine."""

import json
from functools import partial
from itertools import islice
from pathlib import Path
from random import Random

import pytest

import stepstorm
from stepstorm.harness.model.draw import draw_distinct
from stepstorm.harness.model.replay import brief
from stepstorm.harness.model.scenario import Scenario
from stepstorm.properties.registry import SUITES

long = partial(pytest.param, marks=pytest.mark.long)


@pytest.mark.parametrize("suite", SUITES, ids=lambda suite: suite.name)
def test_each_scenario_that_a_suite_draws_can_be_saved_and_opened_again(suite):
    draws = draw_distinct(suite.strategy(["text"]), Random(1), simplest=True)
    for drawn in islice(draws, suite.examples // 5):
        saved = json.dumps(brief(drawn.scenario))
        assert Scenario.model_validate_json(saved) == drawn.scenario


def test_a_short_run_of_every_suite_finds_nothing_on_the_reference_engine(tmp_path):
    report = stepstorm.run(seed=1, examples=8, folder=tmp_path)
    assert (report.findings, report.errors) == ((), ())
    assert report.scenarios == 8 * len(SUITES)


@pytest.mark.long
@pytest.mark.parametrize(
    ("suite", "examples"), [(s.name, min(s.examples, 60 if s.all_clauses else 150)) for s in SUITES]
)
def test_the_reference_engine_passes_every_clause_of_each_suite(suite, examples, tmp_path):
    report = stepstorm.run(suites=[suite], seed=1, examples=examples, folder=tmp_path)
    assert (report.findings, report.errors) == ((), ())
    assert [c.id for c in report.clauses if c.suite == suite and c.verdict != "pass"] == []


@pytest.mark.parametrize(
    ("suite", "examples", "defects"),
    [
        ("retry", 30, {"retry.default-status"}),
        long("handlers", 120, {"defaults.handler-timeout", "defaults.recompile"}),
        long("resume", 120, {"handler.resume-error", "handler.rerun"}),
        long("state", 120, {"state.untracked-storage"}),
    ],
)
def test_a_defect_of_langgraph_is_found_shrunk_and_replayed(suite, examples, defects, tmp_path):
    report = stepstorm.run("langgraph", suites=[suite], seed=1, examples=examples, folder=tmp_path)
    assert report.errors == ()
    assert defects <= {finding.check for finding in report.findings}
    for finding in report.findings:
        assert finding.bug, "not in the catalogue"
        saved = json.loads(Path(finding.replay).read_text(encoding="utf-8"))
        assert len(saved["scenario"]["graph"]["nodes"]) <= 3
        assert stepstorm.replay(finding.replay).exit_code == 1
        assert stepstorm.replay(finding.replay, "reference").exit_code == 0

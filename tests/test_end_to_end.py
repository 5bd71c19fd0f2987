"""The main job: find LangGraph's real bugs, and none in the reference engine."""

import json
from pathlib import Path

import pytest

import stepstorm
from stepstorm.properties.registry import SUITES

SCRIPTS = Path(__file__).parent / "upstream" / "scripts"


@pytest.mark.parametrize(
    ("suite", "examples"), [(s.name, min(s.examples, 60 if s.all_clauses else 150)) for s in SUITES]
)
def test_the_reference_engine_passes_every_clause_of_each_suite(suite, examples, tmp_path):
    report = stepstorm.run(suites=[suite], seed=1, examples=examples, folder=tmp_path)
    assert (report.findings, report.errors) == ((), ())
    assert [c.id for c in report.clauses if c.suite == suite and c.verdict != "pass"] == []


@pytest.mark.parametrize(
    ("suite", "defects"),
    [
        ("retry", {"retry.default-status"}),
        ("handlers", {"defaults.handler-timeout", "defaults.recompile"}),
        ("resume", {"handler.resume-error", "handler.rerun"}),
        ("state", {"state.untracked-storage"}),
    ],
)
def test_a_defect_of_langgraph_is_found_shrunk_and_replayed(suite, defects, tmp_path):
    report = stepstorm.run("langgraph", suites=[suite], seed=1, examples=120, folder=tmp_path)
    assert report.errors == ()
    assert defects <= {finding.check for finding in report.findings}
    for finding in report.findings:
        assert (SCRIPTS / f"{finding.check}--{finding.kind}.py").exists(), "not confirmed yet"
        saved = json.loads(Path(finding.replay).read_text(encoding="utf-8"))
        assert len(saved["scenario"]["graph"]["nodes"]) <= 3
        assert stepstorm.replay(finding.replay).exit_code == 1
        assert stepstorm.replay(finding.replay, "reference").exit_code == 0

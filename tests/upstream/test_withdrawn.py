"""What the first release stored as findings on LangGraph, and which are none."""

import json
from pathlib import Path

import pytest
from node_side import JS_FOLDER, needs_node
from task_order import OUT_OF_REACH

import stepstorm
from stepstorm.cli.app import exit_code_of

SAMPLES = Path(__file__).parents[1] / "samples"
WITHDRAWN = [
    "input.plain/edit",
    "input.update-fresh/duplicated",
    "input.update/refused",
    "interrupt.duplicate-resume/reused",
]
WITHOUT_A_CHECKPOINTER = "interrupt.reaches-caller/hidden-router"
RUN = ["run", "--target", "langgraph", "--suite", "routing", "--examples", "1", "--seed", "1"]


def ids_in(path):
    return [entry["id"] for entry in json.loads(Path(path).read_bytes())["entries"]]


@pytest.fixture(autouse=True)
def _elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_a_released_baseline_stays_green_until_an_update_drops_what_is_withdrawn(capsys):
    Path("b.json").write_bytes((SAMPLES / "langgraph-baseline-1.json").read_bytes())
    exit_code_of([*RUN, "--baseline", "b.json", "--json", "r.json"])
    report = json.loads(Path("r.json").read_bytes())
    result = report["baseline"]
    assert [entry["id"] for entry in result["withdrawn"]] == WITHDRAWN
    assert WITHOUT_A_CHECKPOINTER in [entry["id"] for entry in result["known"]]
    assert report["findings"] == []
    assert [entry for entry in result["stale"] if entry["id"] not in OUT_OF_REACH] == []
    assert "No longer a finding: input.plain/edit" in capsys.readouterr().out
    assert exit_code_of([*RUN, "--baseline", "b.json", "--update-baseline"]) == 0
    assert set(ids_in("b.json")).isdisjoint(WITHDRAWN)


@pytest.mark.parametrize("name", ["update-fresh", "duplicate-resume"])
def test_a_released_replay_file_opens_and_is_no_finding(name, capsys):
    file = str(SAMPLES / f"replay-{name}-1.json")
    assert exit_code_of(["replay", file]) == 0
    assert "No longer a finding" in capsys.readouterr().out
    assert exit_code_of(["export", file]) == 0


def test_the_letter_of_the_specification_still_fails_a_reused_answer():
    report = stepstorm.replay(SAMPLES / "replay-duplicate-resume-1.json", profile="spec")
    assert [finding.id for finding in report.findings] == ["interrupt.duplicate-resume/reused"]


@needs_node
@pytest.mark.long
def test_a_released_baseline_of_js_stays_green(tmp_path, monkeypatch):
    monkeypatch.chdir(JS_FOLDER)
    options = {"suites": ["routing"], "examples": 1, "seed": 1, "folder": tmp_path}
    baseline = SAMPLES / "langgraph-js-baseline-1.json"
    assert stepstorm.run("langgraph-js", baseline=baseline, **options).exit_code == 0

import json
from pathlib import Path

import pytest
from manual import ROOT, blocks

from stepstorm.harness.reducers.report import ReducersReport

SAMPLES = ROOT / "tests/samples"
NOTES, _ = blocks("docs/reducers.md", "python")
[PRINTED] = blocks("docs/reducers.md", "text")


def comparable(value, sample):
    """The parts that the released sample has, but for wording and how soon a law was broken."""
    if isinstance(sample, dict):
        keys = sample.keys() - {"exercised", "consequence"}
        return {key: comparable(value[key], sample[key]) for key in keys}
    if isinstance(sample, list):
        return [comparable(*pair) for pair in zip(value, sample, strict=True)]
    return value


@pytest.mark.usefixtures("one_process")
@pytest.mark.slow
def test_the_manual_s_finding_is_printed_and_exported_and_its_replay_passes_once_fixed(
    cli, project
):
    outcome = cli("reducers", project("notes.py", NOTES), "--seed", "1", "--json", "r.json")
    assert outcome.code == 1
    sample = json.loads((SAMPLES / "reducers-report-1.json").read_bytes())
    sample["advice"] = []  # No graph has parallel writers, and both reducers only append.
    assert comparable(outcome.report, sample) == comparable(sample, sample)
    [finding] = outcome.report["findings"]
    assert cli("export", finding["replay"]).out == finding["counterexample"] + "\n"

    fixed = "merged[key] = merged.get(key, []) + values"
    project("notes.py", NOTES.replace("merged.setdefault(key, []).extend(values)", fixed))
    replay = Path(finding["replay"])  # A clean replay searches five times, so keep each short.
    replay.write_text(json.dumps(json.loads(replay.read_bytes()) | {"examples": 20}))
    assert cli("replay", finding["replay"]).code == 0
    assert outcome.out.endswith(PRINTED)


def test_a_stored_report_can_be_read():
    report = ReducersReport.model_validate_json((SAMPLES / "reducers-report-1.json").read_bytes())
    assert report.exit_code == 1


@pytest.mark.usefixtures("one_process")
@pytest.mark.slow
def test_the_usual_reducers_pass(cli, project):
    source = """
        import operator
        from typing import Annotated
        from langgraph.graph import MessagesState

        class State(MessagesState):
            log: Annotated[list, operator.add]
    """
    spec = project("usual.py", source)
    outcome = cli("reducers", spec, "--seed", "1", "--examples", "12", "--json", "r.json")
    assert outcome.code == 0
    for reducer in outcome.report["reducers"]:
        assert list(reducer["laws"].values())[:3] == ["holds"] * 3
    assert [it["name"] for it in outcome.report["reducers"]] == ["State.messages", "State.log"]


@pytest.mark.usefixtures("one_process")
def test_a_required_law_fails_the_run(cli, project):
    spec = project("sums.py", "def add(a: int, b: int): return a + b") + ":add"
    required = ("--require", "idempotent", "--require", "associative")
    outcome = cli("reducers", spec, *required, "--examples", "20", "--json", "r.json")
    assert outcome.code == 1
    assert [it["id"] for it in outcome.report["findings"]] == ["idempotent/add"]


@pytest.mark.parametrize(
    ("names", "said"), [(["vague", "sound"], "Add type hints"), (["State"], "No reducers found")]
)
@pytest.mark.usefixtures("one_process")
def test_a_reducer_that_was_not_tested_is_no_pass(cli, project, names, said):
    source = """
        from typing import TypedDict
        def vague(a, b): return a + b
        def sound(a: int, b: int): return b
        class State(TypedDict): key: int
    """
    file = project("vague.py", source)
    outcome = cli("reducers", *(f"{file}:{name}" for name in names), "--examples", "10")
    assert outcome.code == 3
    assert said in outcome.out


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["broken.py"], "KeyError: 'API_KEY' (at broken.py:2)"),
        (["missing.py"], "there is no file"),
        (["fine.py:mrege"], "Did you mean 'merge'?"),
        (["fine.py:LIMIT"], "is no reducer"),
        (["fine.py", "--require", "idempotant"], "Did you mean 'idempotent'?"),
        (["fine.py"], "were not called: merge. Name each that is a reducer, as in fine.py:merge"),
        (["empty.py", "--all-functions"], "empty.py declares no reducer"),
        (["fine.py:merge", "--time-limit", "0"], "no time limit"),
        (["fine.py", "--examples", "0"], "from 1 to"),
    ],
)
def test_bad_input_exits_2_with_the_cause(cli, project, arguments, said):
    project("broken.py", "settings = {}\nsettings['API_KEY']")
    project("empty.py", "x = 1")
    project("fine.py", "LIMIT = 3\ndef merge(a: int, b: int): return b")
    outcome = cli("reducers", *arguments)
    assert outcome.code == 2
    assert said in " ".join(outcome.err.split())


@pytest.mark.parametrize(
    ("change", "said"),
    [({"spec": "../elsewhere.py"}, "--target"), ({"format": 2}, "has format 2")],
)
def test_a_replay_file_is_not_taken_on_trust(cli, change, said):
    saved = json.loads((SAMPLES / "reducers-replay-1.json").read_bytes())
    Path("sent.json").write_text(json.dumps(saved | change))
    outcome = cli("replay", "sent.json")
    assert outcome.code == 2
    assert said in " ".join(outcome.err.split())


def test_what_released_counterexamples_import_is_still_there(project):
    project("my-state.py", "class State:\n    key: 'list[Missing]'")
    script = """
from stepstorm.harness.reducers.loading import load
from stepstorm.harness.reducers.hints import class_hints
hints = class_hints(load('my-state.py').State)
"""
    exec(script, names := {})
    assert list(names["hints"]) == ["key"]

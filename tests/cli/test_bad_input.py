"""Each kind of bad input gets one line with the cause and the remedy, and exit code 2."""

import json
import sys
from pathlib import Path

import pytest

from stepstorm.harness.report.files import MAX_REPLAY_BYTES

SAMPLES = Path(__file__).parents[1] / "samples"
GOOD = (SAMPLES / "replay-1.json").read_bytes()


def edited(**changes):
    return json.dumps(json.loads(GOOD) | changes).encode()


def with_graph(graph):
    return edited(scenario={"graph": graph})


def nested(depth):
    graph = {"nodes": [{"name": "a"}], "entry": ["a"]}
    for _ in range(depth):
        graph = {
            "nodes": [{"name": "a", "steps": [{"do": "nest", "graph": graph}]}],
            "entry": ["a"],
        }
    return graph


def assert_refused(outcome, *words):
    assert (outcome.code, outcome.out) == (2, "")
    (line,) = outcome.err.splitlines()
    assert [word for word in words if word not in line] == []


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("run --target refrence", ["unknown target 'refrence'", "Did you mean 'reference'?"]),
        ("run --suite eror", ["unknown suite", "Did you mean 'errors'?"]),
        ("run --profile SPEC", ["unknown profile", "Did you mean 'spec'?"]),
        ("explain toy.surface", ["unknown clause", "Did you mean 'toy.surfaces'?"]),
        ("run --examples 0", ["--examples", "stepstorm run --help"]),
        ("run --examples 1e3", ["--examples", "integer"]),
        ("run --seed one", ["--seed", "whole number"]),
        ("run --jobs -1", ["--jobs"]),
        ("run --sweet x", ["--sweet"]),
        ("rum", ["rum"]),
        ("replay", ["FILE"]),
        ("replay absent.json", ["cannot read absent.json", "stepstorm run"]),
        ("replay .", ["cannot read ."]),
        ("replay same.json --json same.json", ["would overwrite"]),
        ("run --json .", ["it is a folder", "another path"]),
        ("clauses --json .", ["it is a folder"]),
        (f"run --json {'x' * 300}", ["cannot write", "too long"]),
    ],
)
def test_arguments(cli, arguments, words):
    assert_refused(cli(*arguments.split()), *words)


def test_an_unwritable_report_is_found_before_the_run(cli):
    Path("file").touch()
    assert_refused(cli("run", "--json", "file/report.json"), "is not a folder")


def test_an_unwritable_findings_folder_is_found_before_the_run(cli):
    Path(".stepstorm").touch()
    assert_refused(cli("run"), ".stepstorm is not a folder")


def test_a_missing_extra(cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "stepstorm.harness.targets.langgraph", None)
    assert_refused(cli("run", "--target", "langgraph"), "pip install", "langgraph")


FILES = {
    "empty": (b"", "is not JSON"),
    "truncated": (GOOD[: len(GOOD) // 2], "truncated"),
    "binary": (bytes(range(128, 256)), "is not JSON"),
    "a list": (b"[]", "no replay file"),
    "other JSON": (b'{"name": "x"}', "target: Field required"),
    "a report": ((SAMPLES / "report-1.json").read_bytes(), "is a report"),
    "oversized": (b" " * MAX_REPLAY_BYTES + GOOD, "larger than 8 MiB"),
    "deep JSON": (b"[" * 200_000, "nested too deeply"),
    "deep graphs": (with_graph(nested(40)), "nested too deeply"),
    "newer": (edited(format=2, novelty=1), "Upgrade stepstorm"),
    "newer scenario": (edited(scenario={"format": 2}), "Upgrade stepstorm"),
    "unknown field": (edited(**{"two\nlines\x1b[2J": 1}), r"two\nlines\x1b[2J"),
    "dangling edge": (with_graph({"nodes": [{"name": "a"}], "entry": ["z"]}), "missing nodes"),
    "unknown clause": (edited(check="toy.surface"), "Did you mean 'toy.surfaces'?"),
    "unknown target": (edited(target={"name": "mine", "version": "1"}), "Pass --target"),
    "unknown profile": (edited(profile="mine"), "unknown profile"),
}


@pytest.mark.parametrize("name", FILES)
def test_replay_files(cli, name):
    content, said = FILES[name]
    Path("bad.json").write_bytes(content)
    assert_refused(cli("replay", "bad.json"), said)


@pytest.mark.parametrize(
    ("command", "sample", "options", "said"),
    [
        ("replay", "replay-1.json", ["--trust"], "for `chaos` only"),
        ("replay", "chaos-replay-1.json", ["--profile", "spec"], "has no profile"),
        ("replay", "reducers-replay-1.json", ["--profile", "spec"], "has no profile"),
        ("replay", "reducers-replay-1.json", ["--target", "operator:add"], "has no reducer"),
        ("report", "replay-1.json", [], "JSON but no report"),
    ],
)
def test_a_file_of_another_kind(cli, command, sample, options, said):
    outcome = cli(command, SAMPLES / sample, *options)
    assert (outcome.code, said in outcome.err) == (2, True)


def test_a_baseline_that_is_no_json(cli):
    Path("known.json").write_text("entries:")
    assert_refused(cli("run", "--baseline", "known.json"), "is not JSON", "--update-baseline")


def test_settings_that_are_no_table(cli):
    Path("pyproject.toml").write_text("[tool]\nstepstorm = 1")
    assert_refused(cli("run"), "must be a table")


def test_a_spec_that_is_neither_a_module_nor_a_file(cli):
    assert_refused(cli("lint", "my graph"), "neither a module's name nor a .py file")

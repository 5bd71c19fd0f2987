"""Baselines with the commands that test users' own code, and those that ship."""

import json
from pathlib import Path

import pytest
from task_order import BUGS_OUT_OF_REACH

from stepstorm.cli.app import exit_code_of

APP = """
import operator
from typing import Annotated, TypedDict

from stepstorm.engine import START, StateGraph


def join(old: list[int], new: list[int]) -> list[int]:
    BODY


class State(TypedDict):
    log: Annotated[list[int], join]
    last: LAST


def one(state):
    return {"log": [1], "last": 1}


def two(state):
    return {"log": [2], "last": 2}


builder = StateGraph(State).add_node(one).add_node(two).add_edge(START, "one")
builder.add_edge(BEFORE, "two")
"""
SOUND = {"BODY": "return old + new", "LAST": "int", "BEFORE": '"one"'}
MUTATING = {"BODY": "old += new; return old"}
GATE = ("--baseline", "known.json")


def app(name, **changes):
    text = APP
    for mark, code in (SOUND | changes).items():
        text = text.replace(mark, code)
    Path(name).write_text(text)
    return name


@pytest.mark.parametrize(
    ("command", "attribute", "options", "bug"),
    [
        pytest.param("reducers", "join", ("--examples", "30"), MUTATING, marks=pytest.mark.long),
        ("lint", "builder", (), {"BEFORE": "START"}),
        ("chaos", "builder", ("--input", '{"log": []}'), MUTATING),
    ],
)
@pytest.mark.usefixtures("unmeasured_programs")
@pytest.mark.slow
def test_known_then_stale(tmp_path, monkeypatch, capsys, command, attribute, options, bug):
    def run(file, *more):
        return exit_code_of([command, f"{file}:{attribute}", *options, *more])

    monkeypatch.chdir(tmp_path)
    buggy, mended = app(f"buggy_{command}.py", **bug), app(f"mended_{command}.py")
    assert run(buggy, "--json", "before.json") == 1
    assert run(buggy, *GATE, "--update-baseline") == 0
    assert run(buggy, *GATE, "--junit", "j.xml", "--html", "h.html", "--markdown", "m.md") == 0
    assert "<skipped" in Path("j.xml").read_text(encoding="utf-8")
    assert run(mended, *GATE, "--json", "after.json") == 1
    entry = json.loads(Path("known.json").read_bytes())["entries"][0]
    assert f"STALE {entry['id']}" in capsys.readouterr().out
    assert exit_code_of(["report", "after.json"]) == 1
    assert exit_code_of(["diff", "before.json", "after.json"]) == 0
    assert exit_code_of(["diff", "after.json", "before.json"]) == 1


def test_the_shipped_baseline_fits_the_pinned_langgraph(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    gate = ["run", "--suite", "retry", "--examples", "30", "--baseline", "langgraph-1.3.6"]
    assert exit_code_of([*gate, "--target", "langgraph", "--seed", "2", "--json", "r.json"]) == 0
    assert len(json.loads(Path("r.json").read_bytes())["baseline"]["unchecked"]) == len(
        BUGS_OUT_OF_REACH
    )

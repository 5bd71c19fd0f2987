import json

import pytest

from stepstorm.api import engines as api
from stepstorm.api.reports import load_report
from stepstorm.cli.app import exit_code_of

from .kit import CONTROLS, MARKUP, SCRIPT

MUTANT = "stepstorm.fixtures.mutants:failed_node_runs_again"

APPLICATION = f"""
from typing import TypedDict
from stepstorm.engine import START, StateGraph

class State(TypedDict):
    items: list

def grow(left: list[str], right: list[str]) -> list[str]:
    left.extend(right)  # {SCRIPT}
    return left

def unhinted(left, right):
    raise NotImplementedError

def spoil(state):
    state["items"].append({CONTROLS!r})
    return {{}}

def write(state):
    return {{"items": []}}

def graph_of(**nodes):
    builder = StateGraph(State)
    for name, node in nodes.items():
        builder.add_node(name, node)
        builder.add_edge(START, name)
    return builder.compile()

clashing = graph_of(**{{{SCRIPT!r}: write, "other": write}})
spoiling = graph_of(**{{{SCRIPT!r}: spoil}})
"""


@pytest.fixture(scope="session")
def hostile_replay(tmp_path_factory):
    """A replay file whose node has a script for a name, and control characters in its error."""
    fail = {"do": "fail", "error": {"message": f"{CONTROLS}\ud800{MARKUP}"}}
    node = {"name": SCRIPT, "steps": [fail], "handler": {"steps": [{"do": "ask"}]}}
    document = {
        "target": {"name": "reference", "version": "0"},
        "profile": "spec",
        "check": "handler.resume",
        "kind": None,
        "scenario": {"graph": {"nodes": [node], "entry": [SCRIPT]}, "store": {}, "heal": True},
    }
    file = tmp_path_factory.mktemp("hostile") / "finding.json"
    file.write_text(json.dumps(document))
    return file


@pytest.fixture(scope="session")
def real(tmp_path_factory, hostile_replay):
    """A real report of each command. Each has a finding that quotes the script."""
    folder = tmp_path_factory.mktemp("real")
    (folder / "published_app.py").write_text(APPLICATION)
    commands = {
        "reducers": [
            "published_app.py:grow",
            "published_app.py:unhinted",
            "--examples",
            "20",
            "--seed",
            "1",
        ],
        "lint": ["published_app.py:clashing"],
        "chaos": ["published_app.py:spoiling", "--input", '{"items": []}', "--fault", "fault-free"],
    }
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        for command, arguments in commands.items():
            assert exit_code_of([command, *arguments, "--json", f"{command}.json"]) == 1
    reports = {command: load_report(folder / f"{command}.json") for command in commands}
    return {"run": api.replay(hostile_replay, MUTANT), **reports}

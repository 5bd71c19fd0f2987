"""A new call option or client action is one entry in `model/calls.py`."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from node_side import JS_FOLDER, needs_node
from scripts import run_js, run_python

NODES = [{"name": "a", "next": ["b"]}, {"name": "b", "steps": [{"do": "ask"}]}]
PAUSING = {
    "graph": {"nodes": NODES, "entry": ["a"]},
    "store": {},
    "options": {"durability": "sync"},
    "calls": [
        {"stop_before": ["b"]},
        {"action": "resume"},
        {"action": "history"},
        {"action": "resume", "by_id": True},
    ],
}
STOPPING = {"graph": PAUSING["graph"], "store": {}, "options": {"stop_after": ["a"]}}
SLEEPER = {"name": "a", "steps": [{"do": "sleep", "ms": 9000}]}
TOO_SLOW = {"graph": {"nodes": [SLEEPER], "entry": ["a"]}, "options": {"step_ms": 20}}


@pytest.mark.parametrize("engine", ["langgraph", pytest.param("langgraph-js", marks=needs_node)])
@pytest.mark.long
def test_the_player_and_the_exporter_obey_new_entries(engine, frozen, tmp_path):
    program = [sys.executable, Path(__file__).with_name("with_new_entries.py"), engine]
    # LangGraph JS times a step with AbortSignal.timeout, which is not on the adapter's clock.
    scenarios = [PAUSING, STOPPING, *([TOO_SLOW] if engine == "langgraph" else [])]
    said = subprocess.check_output(program, input=json.dumps(scenarios).encode(), cwd=JS_FOLDER)
    pausing, stopping, *too_slow = outcomes = json.loads(said)

    assert pausing["needs"] == ["breakpoints", "edit", "interrupts", "store"]
    assert [call["asks"] for call in pausing["calls"]] == [False, True, False, False]
    *_, listed, answered = (call["values"] for call in pausing["calls"])
    assert listed["logs"][:2] == [["input#1", "a#2"], ["input#1"]]
    assert answered == {"log": ["input#1", "a#2", "b#5"]}
    assert stopping["calls"] == [
        {"how": "returned", "asks": False, "values": {"log": ["input#1", "a#2"]}}
    ]
    assert all(outcome["calls"][0]["how"] == "raised" for outcome in too_slow)

    # Each script exits 1 only if it saw all that the player saw.
    scripts = [outcome["script"] for outcome in outcomes]
    if engine == "langgraph":
        ends = [run_python(script, virtual=True) for script in scripts]
    else:
        files = [tmp_path / f"{number}.js" for number in range(len(scripts))]
        for file, script in zip(files, scripts, strict=True):
            file.write_text(script, encoding="utf-8")
        ends = run_js(files, JS_FOLDER)
    assert [ran.output for ran in ends if ran.code != 1] == []

"""The script of every stored finding on the pinned engines shows its bug there, in real time."""

import ast
import re
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from known_findings import replay_file, scenarios
from node_side import JS_FOLDER, needs_node
from scripts import on_reference, run_js, run_python

from stepstorm.api.exporting import script_for

pytestmark = pytest.mark.usefixtures("frozen")

MENDED = sorted(Path(__file__).with_name("mended").glob("*.json"))
MOST_LINES = 120
ALLOWED = {"langgraph", "langchain_core", "pydantic", "httpx", "requests", "openai"}


def sampled(cases, every):
    """Scripts wait in real time, so all but one in `every` are left to the campaigns."""
    marks = (() if place % every == 0 else pytest.mark.campaign for place in range(len(cases)))
    return [pytest.param(case, marks=mark) for case, mark in zip(cases, marks, strict=True)]


def imported(script):
    for node in ast.walk(ast.parse(script)):
        if isinstance(node, ast.Import | ast.ImportFrom):
            yield getattr(node, "module", node.names[0].name).partition(".")[0]


@pytest.mark.parametrize("finding", sampled(scenarios("langgraph"), 13))
def test_a_python_script_exits_1_on_langgraph_and_0_on_the_reference_engine(finding, tmp_path):
    file = replay_file("langgraph", finding, tmp_path)
    script = script_for(file)
    assert set(imported(script)) <= ALLOWED | sys.stdlib_module_names
    assert "stepstorm" not in script
    assert script.count("\n") < MOST_LINES
    faulty, sound = run_python(script), run_python(on_reference(script), virtual=True)
    assert faulty.code == 1, faulty.output
    assert sound.code == 0, sound.output


@needs_node
@pytest.mark.campaign
def test_every_js_script_exits_1_on_langgraph_js(tmp_path):
    saved = [replay_file("langgraph-js", it, tmp_path) for it in scenarios("langgraph-js")]
    files = [file.with_suffix(".js") for file in saved]
    for finding, file in zip(saved, files, strict=True):
        script = script_for(finding)
        file.write_text(script, encoding="utf-8")
        modules = re.findall(r'import\("(.*?)"\)', script)
        assert all(name.startswith(("@langchain/", "zod", "node:")) for name in modules)
        assert "stepstorm" not in script
        assert script.count("\n") < MOST_LINES
    # The scripts mostly sleep, so two Nodes share them.
    halves = files[::2], files[1::2]
    with ThreadPoolExecutor() as pool:
        first, second = pool.map(lambda half: run_js(half, JS_FOLDER), halves)
    ends = dict(zip((*halves[0], *halves[1]), (*first, *second), strict=True))
    assert ends
    assert {file.stem: ran.output for file, ran in ends.items() if ran.code != 1} == {}


@needs_node
def test_the_scripts_of_bugs_in_js_1_4_0_exit_0_where_they_are_fixed(tmp_path):
    files = [tmp_path / f"{finding.stem}.js" for finding in MENDED]
    for finding, file in zip(MENDED, files, strict=True):
        file.write_text(script_for(finding), encoding="utf-8")
    assert files
    assert [ran.output for ran in run_js(files, JS_FOLDER) if ran.code] == []

"""The script of every stored finding on the pinned engines shows its bug there, in real time."""

import ast
import re
import sys
from pathlib import Path

import pytest
from known_findings import replay_file, scenarios
from node_side import JS_FOLDER, needs_node
from scripts import on_reference, run_js, run_python

import stepstorm
from stepstorm.api.exporting import script_for

pytestmark = pytest.mark.usefixtures("frozen")

MENDED = sorted(Path(__file__).with_name("mended").glob("*.json"))
MOST_LINES = 200
ALLOWED = {"langgraph", "langchain_core", "pydantic", "httpx", "requests", "openai"}


def imported(script):
    for node in ast.walk(ast.parse(script)):
        if isinstance(node, ast.Import | ast.ImportFrom):
            yield getattr(node, "module", node.names[0].name).partition(".")[0]


@pytest.mark.parametrize("finding", scenarios("langgraph"))
def test_a_python_script_exits_1_on_langgraph_and_0_on_the_reference_engine(finding, tmp_path):
    file = replay_file("langgraph", finding, tmp_path)
    assert stepstorm.replay(file).exit_code == 1
    script = script_for(file)
    assert set(imported(script)) <= ALLOWED | sys.stdlib_module_names
    assert "stepstorm" not in script
    assert script.count("\n") < MOST_LINES
    faulty, sound = run_python(script), run_python(on_reference(script), virtual=True)
    assert (faulty.code, faulty.output.endswith("The bug shows.\n")) == (1, True), faulty.output
    assert sound.as_expected, sound.output


@needs_node
def test_every_js_script_exits_1_on_langgraph_js(tmp_path):
    saved = [replay_file("langgraph-js", it, tmp_path) for it in scenarios("langgraph-js")]
    files = [file.with_suffix(".js") for file in saved]
    for finding, file in zip(saved, files, strict=True):
        script = script_for(finding)
        file.write_text(script, encoding="utf-8")
        modules = re.findall(r'import\("(.*?)"\)', script)
        assert all(name.startswith(("@langchain/", "zod")) for name in modules)
        assert "stepstorm" not in script
        assert script.count("\n") < MOST_LINES
    ends = dict(zip((file.stem for file in files), run_js(files, JS_FOLDER), strict=True))
    assert ends
    assert {name: ran.output for name, ran in ends.items() if ran.code != 1} == {}


@needs_node
@pytest.mark.parametrize("finding", MENDED, ids=lambda file: file.stem)
def test_the_script_of_a_bug_in_js_1_4_0_exits_0_where_it_is_mended(tmp_path, finding):
    file = tmp_path / "bug.js"
    file.write_text(script_for(finding), encoding="utf-8")
    [ran] = run_js([file], JS_FOLDER)
    assert ran.as_expected, ran.output

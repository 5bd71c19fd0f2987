"""A node is named like a script, and its error holds control characters and markup."""

import ast
import json
from xml.etree import ElementTree

import pytest
from node_side import JS_FOLDER, needs_node
from scripts import on_reference, run_js, run_python

from stepstorm.api.exporting import script_for
from stepstorm.cli.app import exit_code_of
from stepstorm.fixtures.mutants import MUTANTS
from stepstorm.harness.conformance.report import ClauseResult
from stepstorm.harness.model.baseline import BaselineResult, Known, Stale
from stepstorm.harness.report.records import HarnessError

from .conftest import MUTANT
from .kit import CONTROLS, MARKUP, SCRIPT, html, junit, markdown, on_github, report, tree

READERS = {
    "html": lambda reports: tree(html(reports)),
    "markdown": lambda reports: on_github(markdown(reports)),
}


def assert_no_controls(text):
    text.encode("utf-8")
    assert not set(text) & (set(CONTROLS) - set("[2J\n"))


def assert_inert(page):
    assert_no_controls(page.text)
    assert page.all("script") == []
    links = [link.attributes["href"] for link in page.all("a")]
    assert all(link.startswith("#") for link in links)


@pytest.mark.parametrize("command", ["run", "reducers", "lint", "chaos"])
@pytest.mark.parametrize("read", READERS.values(), ids=READERS)
def test_in_a_page(read, command, real):
    page = read([real[command]])
    assert_inert(page)
    assert SCRIPT in page.text
    assert command != "run" or r"\u001b[2J" in page.text


@pytest.mark.parametrize("command", ["run", "reducers", "lint", "chaos"])
def test_in_xml(command, real):
    root = ElementTree.fromstring(junit([real[command]]).encode())
    assert root.find(".//script") is None
    assert SCRIPT in root.find(".//failure").text
    assert_no_controls("".join(root.itertext()))


def test_in_every_other_field_of_a_report():
    text = f"{SCRIPT}{CONTROLS}\ud800{MARKUP}"
    clause = ClauseResult(
        id=text, suite=text, verdict="differs", exercised=1, basis="observed", note=text
    )
    baseline = BaselineResult(
        file=text,
        known=(Known(id=text, check=text, summary=text, reason=text),),
        stale=(Stale(id=text, reason=text),),
        unchecked=(text,),
    )
    error = HarnessError(source=text, error=text, frames=(text,), replay=text)
    spoiled = report(engine=f"{text} {SCRIPT}", baseline=baseline, errors=(error,), profile=text)
    spoiled = spoiled.model_copy(update={"clauses": (clause,)})
    spelled = rf"{SCRIPT}\x00\x07\x1b[2J\r\n\x85\u2028\u202e\uffff\ud800{MARKUP}"
    for read in READERS.values():
        page = read([spoiled])
        assert_inert(page)
        assert spelled in page.text
    root = ElementTree.fromstring(junit([spoiled]).encode())
    assert root.find(".//testcase").get("name") == spelled


def test_in_the_terminal(hostile_replay, capsys):
    assert exit_code_of(["replay", str(hostile_replay), "--target", MUTANT]) == 1
    printed = capsys.readouterr().out
    assert SCRIPT in printed
    assert r"\u001b[2J" in printed
    assert_no_controls(printed.replace("\uffff", ""))  # Which is nothing to a terminal.


@pytest.fixture
def exported(hostile_replay, real, tmp_path):
    def script(engine):
        finding = real["run"].findings[0].model_dump(mode="json")
        document = json.loads(hostile_replay.read_bytes()) | {
            "target": {"name": engine, "version": "1"},
            "kind": finding["kind"],
            "summary": finding["summary"],
            "evidence": {"events": finding["events"], "history": finding["history"]},
        }
        (tmp_path / "finding.json").write_text(json.dumps(document))
        text = script_for(tmp_path / "finding.json")
        assert_no_controls(text)
        return text

    return script


def test_in_a_python_script(exported):
    script = on_reference(exported("langgraph"))
    strings = {n.value for n in ast.walk(ast.parse(script)) if isinstance(n, ast.Constant)}
    assert SCRIPT in strings
    assert any(CONTROLS in str(string) and MARKUP in string for string in strings)
    mutant = MUTANTS[MUTANT.partition(":")[2]]
    assert run_python(script, mutant.swaps).code == 1
    assert run_python(script).code == 0


@needs_node
def test_in_a_js_script(exported, tmp_path):
    script = exported("langgraph-js")
    assert json.dumps(SCRIPT) in script
    (tmp_path / "bug.js").write_text(script, encoding="utf-8")
    [ran] = run_js([tmp_path / "bug.js"], JS_FOLDER)
    assert ran.code == 0, ran.output

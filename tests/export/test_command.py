"""`stepstorm export`, and its scripts as users run them."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from known_findings import replay_file
from manual import blocks
from node_side import JS_FOLDER, needs_node
from scripts import run_js, run_python

from stepstorm.api.exporting import script_for
from stepstorm.fixtures.mutants import MUTANTS

from ..cli.test_bad_input import assert_refused

HOSTILE = "\"\"\"'''\\\n\r\u2028\x1b\x00 文🙂 {x} %s ${x} `*/ # // now.x\nraise SystemExit(7)\\"


@pytest.fixture
def rerun(tmp_path):
    return replay_file("langgraph", "handler.rerun/redone", tmp_path)


def edited(source, **changes):
    Path("finding.json").write_text(json.dumps(json.loads(source.read_bytes()) | changes))
    return Path("finding.json")


def python(*arguments, **variables):
    command, env = [sys.executable, *arguments], os.environ | variables
    return subprocess.run(command, capture_output=True, encoding="utf-8", env=env)


@pytest.mark.long
def test_a_forks_finding_gets_a_script_that_imports_the_fork(stepstorm_cli):
    fork, *_ = blocks("docs/adapters.md", "python")
    Path("engines").mkdir()
    Path("engines/mine.py").write_text(fork)
    options = ("--suite", "retry", "--examples", 12, "--seed", 1, "--json", "report.json")
    stepstorm_cli("run", "--target", "engines/mine.py", *options)
    findings = json.loads(Path("report.json").read_bytes())["findings"]
    file = next(each["replay"] for each in findings if each["check"] == "retry.max-attempts")
    exported = stepstorm_cli("export", file)
    assert (exported.code, "from mine import" in exported.out) == (0, True)
    Path("bug.py").write_text(exported.out)
    assert python("bug.py").returncode == 1
    Path("engines/mine.py").write_text(fork.replace(" + 1", ""))
    assert python("bug.py").returncode == 0
    Path("engines/mine.py").unlink()
    broken = python("bug.py")
    assert (broken.returncode, "ModuleNotFoundError" in broken.stderr) == (2, True)


def test_a_script_that_does_not_fit_its_engine_exits_2(frozen, rerun):
    script = script_for(rerun)
    assert run_python(script.replace("interrupt(", "interrupted(")).code == 2
    assert run_python(script.replace("error_handler=", "retry_policy=1, on_error=")).code != 1


def test_an_assertion_that_fails_in_the_engine_is_not_the_bug(frozen, rerun):
    script = script_for(rerun).replace("    interrupt(", "    assert False\n    interrupt(")
    assert run_python(script).code == 2


def test_a_known_bug_is_named_whether_or_not_the_file_names_it(frozen, folder, rerun):
    script = script_for(rerun)
    assert "https://github.com/langchain-ai/langgraph/issues/9002" in script.partition("import")[0]
    assert script_for(edited(rerun, bug=None)) == script
    unknown = script_for(edited(rerun, target={"name": "other", "version": "1"}, profile="spec"))
    assert unknown.startswith("# other 1 breaks this rule: An error handler")


def test_calls_are_sync_only_if_the_very_engine_has_the_bug_in_them(frozen, folder):
    file = replay_file("langgraph", "defaults.recompile/refused", folder)
    assert "async" not in script_for(file)
    assert "async" in script_for(edited(file, target={"name": "langgraph", "version": "0.9"}))


def failing(text):
    fail = {"do": "fail", "error": {"message": f"{text}\ud800"}}
    handler = {"steps": [{"do": "ask", "text": text}], "result": {"keys": ["note"], "text": text}}
    name = text.replace("\x00", "")
    return {
        "graph": {"nodes": [{"name": name, "steps": [fail], "handler": handler}], "entry": [name]},
        "calls": [{"keys": ["note"], "text": text}, {"action": "resume", "values": [{text: text}]}],
        "store": {},
    }


def test_users_text_stays_text_in_python(folder, finding_of):
    mutant = MUTANTS["failed_node_runs_again"]
    file = edited(finding_of(mutant, failing(HOSTILE)), summary=HOSTILE)
    script = script_for(file)
    assert all(character.isprintable() for character in script.replace("\n", ""))
    assert run_python(script, mutant.swaps).code == 1
    Path("bug.py").write_text(script, encoding="utf-8")
    assert python("bug.py", PYTHONIOENCODING="ascii").returncode == 0


@needs_node
def test_a_js_script_exits_0_without_the_bug_and_2_if_it_breaks(folder, finding_of):
    """LangGraph JS lacks this mutant's bug."""
    found = finding_of(MUTANTS["failed_node_runs_again"], failing(HOSTILE))
    script = script_for(edited(found, target={"name": "langgraph-js", "version": HOSTILE}))
    assert all(character.isprintable() for character in script.replace("\n", ""))
    Path("bug.js").write_text(script, encoding="utf-8")
    [ran] = run_js([folder / "bug.js"], JS_FOLDER)
    assert ran.code == 0, ran.output
    for name in ("bug.cjs", "bug.mjs"):  # Here the engine is not installed.
        Path(name).write_text(script, encoding="utf-8")
        ran = subprocess.run(["node", name], capture_output=True, encoding="utf-8")
        assert (ran.returncode, "ERR_MODULE_NOT_FOUND" in ran.stderr) == (2, True)


def test_a_file_without_evidence_is_played_first(frozen, folder):
    example, _ = blocks("docs/formats.md", "json")
    Path("finding.json").write_text(example)
    assert run_python(script_for(Path("finding.json"))).code == 1


def test_the_documented_script_is_current(frozen, rerun):
    [shown] = blocks("docs/cli.md", "py")
    assert shown in script_for(rerun)


def test_nothing_that_the_file_names_is_imported_or_run(stepstorm_cli, rerun):
    Path("trap.py").write_text("open('sprung', 'w').close()")
    evidence = json.loads(rerun.read_bytes())["evidence"] | {"imports": {"StateGraph": "trap"}}
    for option in ("trap", "trap.py", f"cmd:{sys.executable} trap.py"):
        named = {"target": {"name": "trap", "version": ""}, "target_option": option}
        assert stepstorm_cli("export", edited(rerun, **named, evidence=evidence)).code == 0
        bare = edited(rerun, target_option=option, evidence=None)
        assert_refused(stepstorm_cli("export", bare), "no evidence")
    assert not Path("sprung").exists()


def with_evidence(**changes):
    return {"evidence": changes}


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"check": None}, "harness error"),
        ({"check": "handler.rerum"}, "Did you mean 'handler.rerun'?"),
        ({"profile": "mine"}, "unknown profile"),
        ({"evidence": None, "kind": "other"}, "does not show"),
        ({"scenario": {"graph": {"nodes": [{"name": "z"}], "entry": ["z"]}}}, "incoherent"),
        (with_evidence(history=[]), "no events"),
        (with_evidence(events=[10**6]), "an event that its history lacks"),
        (with_evidence(imports={"StateGraph": "os; print(1)"}), "not a valid replay file"),
        (with_evidence(imports={"StateGraph": "class"}), "not be valid Python"),
    ],
)
def test_a_bad_file_gets_one_line(stepstorm_cli, rerun, changes, words):
    if changed := changes.get("evidence"):
        changes = {"evidence": json.loads(rerun.read_bytes())["evidence"] | changed}
    assert_refused(stepstorm_cli("export", edited(rerun, **changes)), words)

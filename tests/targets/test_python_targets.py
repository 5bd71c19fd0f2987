import json
import re
import shlex
import sys
from pathlib import Path

import pytest
from manual import ROOT, blocks

import stepstorm
from stepstorm.adapters import CAPABILITIES
from stepstorm.api.targets import load_target
from stepstorm.harness.usercode.specs import load_spec

EVERYTHING = "from stepstorm.engine import *\n"
BUGGY, DECLARED, PROGRAM = blocks("docs/adapters.md", "python")


def write(name, text):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text, encoding="utf-8")


def lacks(spec):
    return set(CAPABILITIES) - load_target(spec).capabilities


def follow(cli, commands):
    """Run a documented check and run, and give the verdicts."""
    python = shlex.quote(sys.executable)
    lines = commands.replace("cmd:python", f"cmd:{python}").splitlines()
    check, run = (shlex.split(line)[1:] for line in lines)
    assert cli(*check).code == 0
    code = cli(*run, "--json", "report.json").code
    clauses = json.loads(Path("report.json").read_bytes())["clauses"]
    return code, {clause["id"]: clause["verdict"] for clause in clauses}


def test_the_guide_for_a_module(stepstorm_cli):
    write("my_engine.py", BUGGY)
    code, verdicts = follow(stepstorm_cli, blocks("docs/adapters.md", "sh")[0])
    assert (code, verdicts["retry.max-attempts"]) == (1, "fail")
    assert {v for name, v in verdicts.items() if name.startswith("tool.")} == {"unsupported"}


def test_the_guide_for_a_program(stepstorm_cli):
    write("adapter.py", PROGRAM)
    code, verdicts = follow(stepstorm_cli, blocks("docs/adapters.md", "sh")[1])
    assert (code, verdicts["route.edges"]) == (0, "pass")


def test_the_guide_for_a_declared_gap(folder):
    write("mine.py", DECLARED)
    assert (lacks("mine"), load_target("mine.py:target").version) == ({"subgraphs"}, "2.0")


def test_the_guide_lists_every_capability():
    text = (ROOT / "docs/adapters.md").read_text("utf-8").partition("## Capabilities")[2]
    assert tuple(re.findall(r"^\| `(.+?)` ", text.partition("\n## ")[0], re.M)) == CAPABILITIES


def test_a_bare_engine_gets_verdicts_on_what_it_has(folder):
    write("bare.py", "from stepstorm.engine import StateGraph, InMemorySaver, RetryPolicy\n")
    report = stepstorm.run("bare", seed=1, examples=8)
    assert (report.findings, report.errors, report.exit_code) == ((), (), 0)
    verdicts = {clause.id: clause.verdict for clause in report.clauses}
    assert verdicts["run.writes-once"] == verdicts["info.attempt"] == "pass"
    gaps = ("timeout.", "handler.", "drain.", "interrupt.", "task.", "tool.")
    assert {v for name, v in verdicts.items() if name.startswith(gaps)} == {"unsupported"}


NARROW = """
class StateGraph(StateGraph):
    set_node_defaults = None

    def add_node(self, name, action, *, retry_policy=None, destinations=None):
        return super().add_node(name, action, retry_policy=retry_policy, destinations=destinations)
"""


@pytest.mark.parametrize(
    ("changes", "missing"),
    [
        ("", set()),
        ("del RunControl, get_config, GraphInterrupt", {"drain"}),
        ("Send = None", {"sends"}),
        ("class Runtime: ...", {"mid-writes", "callbacks"}),
        ("class Runtime: ...\ndef write_state(runtime, update): ...", {"callbacks"}),
        (NARROW, {"defaults", "timeouts", "handlers", "cache"}),
    ],
)
def test_missing_names_parameters_and_hooks_are_missing_capabilities(folder, changes, missing):
    write("mine.py", EVERYTHING + changes)
    assert lacks("mine.py") == missing


def test_not_implemented_is_unsupported_and_no_finding(folder):
    write("mine.py", EVERYTHING + "def ToolNode(tools): raise NotImplementedError('soon')")
    report = stepstorm.run("mine.py", suites=["tools"], seed=1, examples=3)
    assert (report.findings, report.suites[0].unsupported) == ((), 3)


def test_a_fork_laid_out_like_langgraph_needs_only_its_name(folder):
    places = "graph types errors runtime config func channels prebuilt cache.memory"
    for place in [*places.split(), "checkpoint.memory"]:
        source = f"import langgraph.{place} as real\n__getattr__ = real.__getattribute__\n"
        write(f"fork/{place.replace('.', '/')}.py", source)
    write("fork/__init__.py", "__version__ = '9'\n")
    assert lacks("fork") == {"sqlite"}
    options = {"suites": ["tools"], "seed": 1, "examples": 4, "profile": "langgraph-python"}
    fork, original = (stepstorm.run(name, **options) for name in ("fork", "langgraph"))
    assert (fork.target.name, fork.target.version, fork.digest) == ("fork", "9", original.digest)


OWN = """
from stepstorm.adapters import stategraph_target
import stepstorm.engine

class Own:
    name, version, capabilities = "own", "1", ["retry"]

    def run(self, scenario):
        return stategraph_target(stepstorm.engine).run(scenario)

class Lazy(Own):
    def run(self, scenario):
        return super().run(scenario)[:1]

class Odd(Own):
    capabilities = ["teleport"]

own, number = Own(), 7
"""


@pytest.mark.parametrize("spec", ["own:own", "own.py:Own"])
def test_a_target_object_is_only_given_what_it_claims(folder, spec):
    write("own.py", OWN)
    report = stepstorm.run(spec, suites=["retry", "drain"], seed=1, examples=30)
    retry, drain = report.suites
    assert (report.exit_code, retry.unsupported < 30, drain.unsupported) == (3, True, 30)
    assert report.untested.startswith("drain was not played")


def test_an_incoherent_history_is_laid_on_the_adapter(folder):
    write("own.py", OWN)
    report = stepstorm.run("own:Lazy", suites=["retry"], seed=1, examples=250)
    assert (report.exit_code, report.findings, report.scenarios < 250) == (3, (), True)


@pytest.mark.parametrize(
    ("spec", "said"),
    [
        ("absent", "there is no module 'absent'"),
        ("absent.py", "there is no file absent.py"),
        ("own:Onw", "has no attribute 'Onw'"),
        ("own:", "names no attribute"),
        ("own:number", "is no engine"),
        ("own:Odd", "unknown capability 'teleport'"),
        ("json", "is no engine"),
        ("broken", "raised ValueError: two lines (at broken.py:2)"),
        ("needy.py", "raised ModuleNotFoundError: No module named 'left_pad' (at needy.py:1)"),
        ("typo.py", "raised SyntaxError"),
        ("quits.py", "raised SystemExit: 0"),
    ],
)
def test_a_bad_spec_gets_one_line(stepstorm_cli, spec, said):
    write("own.py", OWN)
    write("broken.py", "\nraise ValueError('two\\nlines')")
    write("needy.py", "import left_pad")
    write("typo.py", "def (")
    write("quits.py", "raise SystemExit(0)")
    outcome = stepstorm_cli("run", "--target", spec)
    [line] = outcome.err.splitlines()
    assert (outcome.code, said in line) == (2, True), line


def test_files_keep_their_neighbours_and_take_nobodys_name(folder):
    write("app/__init__.py", "")
    write("app/base.py", "VALUE = 1")
    write("app/main.py", "from .base import VALUE")
    write("other dir/helper.py", "VALUE = 2")
    write("other dir/json.py", "from helper import VALUE")
    write("my-file.py", "class Box: VALUE = 3")
    specs = ("app/main.py:VALUE", "other dir/json.py:VALUE", "my-file.py:Box.VALUE")
    assert [load_spec(spec) for spec in specs] == [1, 2, 3]
    assert load_spec("my-file.py") is load_spec("./my-file.py")
    assert sys.modules["json"] is json


@pytest.mark.parametrize(
    "named", [{"target_option": "trap"}, {"target": {"name": "trap", "version": ""}}]
)
def test_a_replay_file_imports_nothing(stepstorm_cli, named):
    write("trap.py", "open('sprung', 'w').close()")
    saved = json.loads((ROOT / "tests/samples/replay-1.json").read_bytes()) | {"check": None}
    write("file.json", json.dumps(saved | named))
    outcome = stepstorm_cli("replay", "file.json")
    assert (outcome.code, "Pass --target" in outcome.err) == (2, True)
    assert not Path("sprung").exists()

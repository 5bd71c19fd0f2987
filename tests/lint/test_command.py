"""`stepstorm lint` on files: what it loads, what it prints, and how it refuses."""

import json
import re
from pathlib import Path
from typing import Annotated, TypedDict

import pytest
from langgraph.graph import START, StateGraph
from manual import ROOT, blocks, text_of

import stepstorm
from stepstorm.harness.lint.report import LintReport
from stepstorm.harness.lint.run import CHECKS

HEAD = """\
import operator
from typing import Annotated, TypedDict
from langgraph.graph import END, START, StateGraph

class State(TypedDict, total=False):
    text: str
    trail: Annotated[list, operator.add]

def clashing():
    builder = StateGraph(State)
    for name in "ab":
        builder.add_node(name, lambda state: {"text": print("a node ran")}).add_edge(START, name)
    return builder
"""


def test_the_manuals_example_prints_what_it_says_and_is_the_sample(lint):
    [source, *_] = blocks("docs/lint.md", "python")
    [printed, _] = blocks("docs/lint.md", "text")
    assert lint(source, "research.py", "--json", "lint.json", name="research.py") == (
        1,
        printed,
        "",
    )
    sample = LintReport.model_validate_json((ROOT / "tests/samples/lint-1.json").read_bytes())
    written = json.loads(Path("lint.json").read_text())
    assert written["findings"][0]["parts"]
    written["findings"][0]["parts"] = []  # The sample is from a release that had none.
    assert written == sample.model_dump(mode="json") | {"target": written["target"]}


def test_the_manual_lists_every_check():
    rows = re.findall(r"^\| `([a-z]+-[a-z-]+)` \|", text_of("docs/lint.md"), re.MULTILINE)
    assert rows == list(CHECKS)


@pytest.mark.parametrize(
    ("tail", "spec"),
    [
        ("graph = clashing().compile()", "flow.py"),
        ("graph = clashing().compile()", "flow:graph"),
        ("builder = clashing(); graph = builder.compile(); other = builder.compile()", "flow.py"),
        ("builder = clashing(); graph = builder.compile()", "flow.py:builder"),
        ("", "flow.py:clashing"),
    ],
)
def test_each_way_to_name_a_graph_gives_one_finding_and_runs_no_node(lint, tail, spec):
    code, out, err = lint(HEAD + tail, spec)
    assert (code, err) == (1, "")
    assert re.findall("^FAIL .*", out, re.MULTILINE) == ["FAIL concurrent-update/text  flow.py:12"]
    assert "a node ran" not in out


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: f"# coding: latin-1\n{text}  # café".replace("\n\n", "\n", 1).encode(
            "latin-1"
        ),
        lambda text: text.replace("    ", "\t").encode(),
    ],
    ids=["windows", "latin-1", "tabs"],
)
def test_source_as_people_save_it(lint, saved):
    code, out, _ = lint(saved(HEAD + "graph = clashing()"), name="my flow.py")
    assert code == 1
    assert "my flow.py:12" in out


@pytest.mark.parametrize(
    ("tail", "arguments", "words"),
    [
        ("", ["missing.py"], "there is no file missing.py"),
        ("", ["flow.py"], "has no graph"),
        ("graph = clashing()", ["flow.py:grpah"], "Did you mean 'graph'?"),
        ("graph = 3", ["flow.py:graph"], "not a graph"),
        ("1 / 0", ["flow.py"], "ZeroDivisionError"),
        ("def build(model): ...", ["flow.py:build"], "needs the argument 'model'"),
        ("builder = clashing().add_edge('a', 'nowhere')", ["flow.py"], "nowhere"),
        ("graph = clashing()", ["flow.py", "--json", "flow.py"], "would overwrite"),
        ("graph = clashing()", ["flow.py", "--json", "."], "it is a folder"),
    ],
)
def test_bad_input_is_refused_in_one_line(lint, tail, arguments, words):
    code, out, err = lint(HEAD + tail, *arguments)
    assert (code, out, err.count("\n")) == (2, "", 1)
    assert words in err
    assert Path("flow.py").read_text() == HEAD + tail


def test_an_entrypoint_has_no_structure_and_is_not_passed(lint):
    code, out, _ = lint("from langgraph.func import entrypoint\n@entrypoint()\ndef app(x): ...")
    assert code == 3
    assert "Nothing was checked" in out


def test_what_cannot_be_read_is_named(lint):
    tail = "graph = StateGraph(State).add_node('a', eval('lambda s: {}')).add_edge(START, 'a')"
    code, out, _ = lint(HEAD + tail + "\nprint('imported')")
    assert code == 0
    assert out.startswith("Not checked: what the source leaves open in a.")


@pytest.mark.parametrize("engine", ["langgraph", "reference"])
def test_a_builder_is_judged_with_the_cache_that_its_module_gives_it(lint, engine):
    tail = """
from langgraph.cache.memory import InMemoryCache
from langgraph.types import CachePolicy
builder = StateGraph(State).add_node("a", lambda s: {}, cache_policy=CachePolicy())
graph = builder.add_edge(START, "a").compile(cache=InMemoryCache())
"""
    source = HEAD + tail
    if engine == "reference":
        source = re.sub(r"from langgraph\.[\w.]+ ", "from stepstorm.engine ", source)
    assert lint(source, "flow.py:builder")[:2] == (
        0,
        "No findings. Read 1 node in 1 graph, and ran none.\n",
    )


def test_a_lazy_proxy_is_not_woken(lint):
    tail = """
class Lazy:
    @property
    def __class__(self):
        raise RuntimeError("not configured yet")
settings = Lazy()
TABLE = {"settings": settings}
def node(state):
    return {"text": settings.name(TABLE["settings"]) if settings else ""}
graph = clashing().add_node(node).add_edge("a", "node")
"""
    assert lint(HEAD + tail)[0] == 1


def test_a_builder_is_left_as_it_was(lint):
    exec(HEAD, names := {})
    builder = names["clashing"]()
    stepstorm.lint(builder)
    assert not builder.compiled


def test_too_many_combinations_are_sampled_and_said_to_be(lint):
    tail = """
def route(key):
    return lambda state: f"yes{key}" if len(state["text"]) % key else f"no{key}"
builder = clashing()
for key in range(2, 16):
    for name in (f"ask{key}", f"yes{key}", f"no{key}"):
        builder.add_node(name, lambda state: {})
    builder.add_edge(START, f"ask{key}").add_conditional_edges(f"ask{key}", route(key))
"""
    code, out, _ = lint(HEAD + tail)
    assert code == 1
    assert "Not checked: some combinations of routes" in out


def test_a_reducer_that_lint_tries_changes_nothing(tmp_path):
    calls = []

    def noting(left, right):
        calls.append(right)
        (tmp_path / "note").touch()
        return left + right

    class State(TypedDict):
        trail: Annotated[list, noting]

    stepstorm.lint(StateGraph(State).add_node("a", lambda state: state).add_edge(START, "a"))
    assert calls
    assert not (tmp_path / "note").exists()

"""The engine's known bugs that lint lists. The graphs in exposed/ are model-labelled."""

import ast
import json
import re
import subprocess
import sys
from pathlib import Path
from types import ModuleType

import pytest
from manual import ROOT

import stepstorm
from stepstorm.harness.lint import run
from stepstorm.harness.model.replay import TargetId
from stepstorm.harness.usercode.specs import load_module
from stepstorm.properties.bugs import exposure
from stepstorm.properties.bugs.catalogue import BUGS
from stepstorm.properties.bugs.releases import PYTHON, RELEASES

EXPOSED = Path(__file__).parent / "exposed"
CASES = [
    pytest.param(file, name, id=name, marks=[pytest.mark.long] * (file.stem == "libraries"))
    for file in sorted(EXPOSED.glob("*.py"))
    for name in re.findall(
        r"^@(?:meets\(|can).*?^def (\w+)", file.read_text(), re.DOTALL | re.MULTILINE
    )
]
NODES = {
    "answer-goes-to-other-node": "pay",
    "answered-node-reruns": "notify ship",
    "breakpoint-loses-answer": "order",
    "cache-stores-failure": "quote",
    "cancelled-node-reports-success": "fetch",
    "concurrency-limit-deadlocks-tasks": "graph",
    "default-handler-breaks-second-compile": "charge",
    "drain-repeats-subgraph-steps": "notify",
    "drain-skips-breakpoint": "pay",
    "entry-router-interrupt-hidden": "__start__",
    "exit-doubles-saved-updates": "confirm pay",
    "exit-pause-blocks-join": "pack",
    "exit-reruns-finished-subgraph": "order",
    "exit-saves-half-a-superstep": "discount quote",
    "exit-saves-untracked-values": "sign_in",
    "failed-node-keeps-interrupt": "charge",
    "finished-node-keeps-interrupt": "charge ship",
    "handled-error-still-raised": "charge",
    "handler-command-misses-parent": "pay/charge",
    "handler-error-changes-on-resume": "charge",
    "handler-gets-stale-cancellation": "charge",
    "handler-ignores-default-timeout": "charge",
    "handler-interrupt-not-in-state": "charge",
    "handler-reruns-on-resume": "charge",
    "next-empty-while-paused": "review",
    "one-answer-serves-two": "review",
    "parent-command-breaks-async-router": "support",
    "requests-4xx-retried": "fetch",
    "resume-update-applied-twice": "review",
    "retry-asks-again": "pay",
    "retry-loses-subgraph": "order",
    "retry-loses-tasks": "order",
    "router-error-skips-rest": "pay",
    "save-error-goes-unreported": "approval",
    "stopped-node-loses-answers": "interview",
    "subgraph-outlives-failed-run": "fulfil",
    "subgraph-task-reruns": "order/ship",
    "task-interrupt-ends-run": "pay",
    "task-saved-after-call-ends": "pay",
    "tool-takes-other-answer": "tools",
    "unseen-interrupt-blocks-resume": "order",
    "untracked-input-is-saved": "__start__",
    "used-answer-answers-next": "review",
}
"""Where the graph of each bug's plain script meets it."""
IN_THE_CALLER = (
    "failed-node-keeps-interrupt",
    "finished-node-keeps-interrupt",
    "next-empty-while-paused",
    "save-error-goes-unreported",
    "task-saved-after-call-ends",
    "untracked-input-is-saved",
)
LEFT = {bug: NODES[bug] for bug in IN_THE_CALLER} | {
    "answered-node-reruns": "ship",
    "default-handler-breaks-second-compile": "builder/charge",
}
"""Where it still does with the workaround, which lint cannot see or which mends one node only."""


def listed(graph):
    return {bug.id: sorted(bug.nodes) for bug in stepstorm.lint(graph).bugs}


def test_each_python_bug_has_a_row():
    assert sorted(exposure.ROWS) == sorted(bug.id for bug in BUGS if bug.on(PYTHON))


@pytest.mark.parametrize(("file", "name"), CASES)
def test_lint_gives_the_label(file, name, monkeypatch, caplog):
    monkeypatch.setattr(sys, "path", sys.path.copy())
    factory = getattr(load_module(str(file)), name)
    assert listed(factory) == factory.bugs
    assert not caplog.records


class Choosing(ast.NodeTransformer):
    """Leaves what a script is with its workaround, or without."""

    def __init__(self, is_on):
        self.is_on = is_on

    def visit_Compare(self, node):
        is_switch = "--workaround" in ast.unparse(node)
        return ast.Constant(self.is_on != isinstance(node.ops[0], ast.NotIn)) if is_switch else node

    def visit_If(self, node):
        test = re.sub("(?i)workaround", str(self.is_on), ast.unparse(self.generic_visit(node).test))
        sides = {"True": node.body, "False": node.orelse}
        chosen = (sides | {"not False": node.body, "not True": node.orelse}).get(test, node)
        return chosen or ast.Pass()

    visit_IfExp = visit_If


def graph_of_script(bug, file, is_on):
    """It runs the script only as far as the first call of its graph."""
    script = ROOT / "tests/upstream/scripts" / f"{bug}.py"
    chosen = ast.unparse(Choosing(is_on).visit(ast.parse(script.read_text())))
    file.write_text(chosen)
    module = ModuleType(file.stem)
    module.__file__ = str(file)
    for statement in ast.parse(file.read_text()).body[1:]:
        text = ast.unparse(statement)
        is_definition = hasattr(statement, "decorator_list")
        if not is_definition and re.search(r"invoke\(|stream\(|asyncio.run\(|^try:|^print", text):
            break
        if not text.startswith("os.environ"):
            exec(compile(ast.Module([statement], []), file, "exec"), vars(module))
    return module


@pytest.mark.parametrize("is_on", [False, pytest.param(True, marks=pytest.mark.long)])
@pytest.mark.parametrize("bug", sorted(exposure.ROWS))
def test_a_bugs_script_meets_it_until_it_has_the_workaround(bug, is_on, tmp_path, monkeypatch):
    monkeypatch.setattr(exposure, "has_bug", lambda it, *release: it.id == bug)
    module = graph_of_script(bug, tmp_path / "script.py", is_on)
    monkeypatch.setitem(sys.modules, module.__name__, module)
    assert " ".join(listed(module).get(bug, ())) == (LEFT.get(bug, "") if is_on else NODES[bug])


ROUTED = """
import json
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph

builder = StateGraph(MessagesState).add_node("read", lambda state: print("a node ran"))
builder.add_edge(START, "read").add_conditional_edges("read", lambda it: json.loads(it["next"]))
"""
ROUTER = "router-error-skips-rest"


def test_bugs_are_in_every_format_and_fail_nothing(lint):
    files = {"--json": "out.json", "--junit": "out.xml", "--html": "out.html"}
    flags = [word for pair in files.items() for word in pair]
    code, out, _ = lint(ROUTED, "flow.py", *flags, "--baseline", "known.json", "--update-baseline")
    [bug] = json.loads(Path("out.json").read_text())["bugs"]
    assert (code, bug["id"], bug["nodes"], bug["findings"]) == (0, ROUTER, ["read"], [])
    assert bug["workaround"]
    assert "1 engine bug to watch for" in out
    assert not re.search("was not tried|a node ran", out)
    assert all(ROUTER in Path(file).read_text() for file in files.values())
    assert ROUTER in out
    assert ROUTER not in Path("known.json").read_text()


@pytest.mark.parametrize(
    ("tail", "nodes"),
    [
        ("graph = builder.compile()", None),
        ("graph = builder.compile(checkpointer=None)", None),
        ("graph = builder.compile(); saved = builder.compile(InMemorySaver())", ["read"]),
        ("graph = builder.compile()\ndef main(db): builder.compile(checkpointer=db)", ["read"]),
        ("one = builder.compile(); two = StateGraph(dict).add_node('a', one)", ["a/read"]),
        ("two = StateGraph(dict).add_node('a', builder.compile(checkpointer=False))", None),
        ("two = StateGraph(dict).add_node('a', print)", ["builder/read"]),
    ],
)
def test_a_checkpointer_is_an_ingredient(lint, tail, nodes):
    Path("flow.py").write_text(ROUTED + tail + "\ntwo.add_edge(START, 'a')" * ("two" in tail))
    assert listed("flow.py").get(ROUTER) == nodes


@pytest.mark.parametrize(("saver", "is_told"), [("None", True), ("False", False)])
def test_what_lacks_only_a_checkpointer_is_named_apart(lint, saver, is_told):
    code, out, _ = lint(f"{ROUTED}graph = builder.compile({saver})", "flow.py", "--json", "a.json")
    report = json.loads(Path("a.json").read_text())
    assert (code, report["bugs"]) == (0, [])
    assert [it["id"] for it in report["bugs_with_checkpointer"]] == [ROUTER] * is_told
    assert (f"With a checkpointer, these engine bugs could strike: {ROUTER} in" in out) is is_told


@pytest.mark.long
def test_lint_imports_no_suite():
    code = "import sys, stepstorm.api.linting; print('stepstorm.properties.retry' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"


def test_the_graphs_of_a_project_get_a_checkpointer_from_its_server(lint):
    Path("flow.py").write_text(ROUTED + "graph = builder.compile()")
    graphs = {"one": "./flow.py:graph", "two": "./flow.py:graph"}
    Path("langgraph.json").write_text(json.dumps({"graphs": graphs}))
    assert listed(None) == {ROUTER: ["one/read", "two/read"]}
    assert listed("flow.py") == {ROUTER: ["read"]}


def test_the_reference_engine_has_none(lint):
    Path("flow.py").write_text(re.sub(r"from langgraph\.[\w.]+ ", "from stepstorm.engine ", ROUTED))
    report = stepstorm.lint("flow.py")
    assert (report.bugs, report.bugs_as_of, report.nodes) == ((), (), 1)


@pytest.mark.parametrize(
    ("version", "assumed", "has_old_bug"),
    [("1.3.0", "1.2.11 and 1.3.6", True), ("9.0.0", RELEASES[PYTHON][-1], False)],
)
def test_an_untried_release_is_said_to_be(lint, monkeypatch, version, assumed, has_old_bug):
    monkeypatch.setattr(run, "_engine_of", lambda _: TargetId(name=PYTHON, version=version))
    _, out, _ = lint(ROUTED + "builder.set_node_defaults(error_handler=print)")
    assert f"langgraph {version} was not tried for bugs. Those of {assumed} are assumed." in out
    assert ("handled-error-still-raised" in out) is has_old_bug


def test_a_graph_that_cannot_be_read_for_bugs_keeps_its_exit_code(lint, caplog):
    tail = """
unfinished = [StateGraph(dict)]
builder.add_node("more", lambda state: unfinished[0].compile().invoke(state))
"""
    assert lint(ROUTED + tail)[0] == 0
    assert "Not checked for the engine's known bugs: builder" in caplog.text

"""A thread that the old graph began goes on with the new one."""

import json
import os
import re
import subprocess
import sys
from importlib.util import spec_from_file_location
from itertools import count
from pathlib import Path
from shlex import split
from types import SimpleNamespace
from typing import Literal, TypedDict

import pytest
from chaos_changes import CHANGES, INPUT, STUBS, URL, chain, post, sets
from langchain_core.messages import AIMessage
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import MessagesState
from langgraph.prebuilt import ToolNode
from manual import ROOT

from stepstorm import UsageError, engine
from stepstorm.chaos import Chaos
from stepstorm.harness.chaos import api, sweep
from stepstorm.harness.chaos.deployments.record import CHECK
from stepstorm.harness.chaos.faults import Fault, Point
from stepstorm.testing import chaos_tests

STOPS = {
    "bodies_changed": "ship#1:start",
    "removed_last": "survey#1:start",
    "renamed_while_asking": "approve#1",
    "renamed_with_an_alias": "ship#1:start",
    "inserted_and_needed": "tell#1:start",
    "inserted_effect": "charge#1:start",
    "inserted_approval": "charge#1:start",
    "inserted_and_unused": "charge#1:start",
    "versioned_by_another_name": "charge#1:start",
    "reordered": "charge#1:start",
    "write_moved_later": "finish#1:start",
    "write_moved_earlier": "finish#1:start",
    "key_derived_otherwise": "charge#1:end",
    "field_added": "tell#1:start",
    "reducer_changed": "two#1:start",
    "unit_changed": "charge#1:start",
    "interrupts_reordered": "ask#1",
    "tasks_reordered": "flow#1",
    "join_changed": "charge#1:start",
    "renamed_between_turns": "turn 2 + input#1:start",
    "same_with_a_bug_of_its_own": "charge#1:end",
    "renamed_at_a_breakpoint": "turn 2 + input#1:start",
    "key_retyped": "tell#1:start",
}
MORE_STOPS = {
    "key_renamed": "tell#1:start",
    "key_required": "check#1:start",
    "renamed_in_a_subgraph": "pay/charge#1:start",
    "sent_to_a_renamed_node": "pack#2:start",
}


def deploying(new, old, **settings):
    usual = {"input": INPUT, "stubs": STUBS, "resume": [True]}
    return Chaos(new, old_graph=old, **usual | settings)


def changing(name, **more):
    make, _, settings = CHANGES[name]
    return deploying(make(True), make(False), **settings | more)


def told(result):
    advice = (f"advice {it.id}" for it in result.advice if it.check == "deployment-risk")
    ids = (*(it.id for it in result.findings), *advice)
    return sorted(it.replace(f"{CHECK}/", "").replace("deployment-risk/", "") for it in ids)


@pytest.mark.parametrize(
    "name", [*STOPS, *(pytest.param(it, marks=pytest.mark.long) for it in MORE_STOPS)]
)
def test_a_change_is_named_by_its_cause(name):
    turn, _, stop = (STOPS | MORE_STOPS)[name].rpartition(" + ")
    node, nth, moment = re.fullmatch(r"(.*)#(\d):?(.*)", stop).groups()
    fault = Fault(kind="deploy", moment=moment or "pause", nodes=[node] * (not turn), nth=int(nth))
    trial = changing(name).run(Point(faults=[fault], turn=1 + bool(turn)))  # No need to plan.
    assert trial.outcome != "not-fired"
    assert told(trial) == CHANGES[name][1]


@pytest.mark.long
@pytest.mark.parametrize("name", ["reordered", "replaced", "versioned", "inserted_effect"])
def test_all_stops_of_a_change_give_one_finding_for_each_cause(name):
    chaos = changing(name)
    report = chaos.sweep([it for it in chaos.points() if it.id.endswith(":deploy")], folder=None)
    assert not report.untested
    assert told(report) == CHANGES[name][1]


def test_the_stops_go_first_and_a_budget_that_leaves_one_out_is_no_pass(monkeypatch):
    monkeypatch.setattr(api, "elapsed", count(step=100).__next__)
    monkeypatch.setattr(sweep, "elapsed", api.elapsed)
    report = changing("optional_key").sweep(time_budget=1, folder=None)
    assert report.trials[1].id == "price#1:start:deploy"
    assert report.left_out[:2] == ("tell#1:start:deploy", "turn 2 + input#1:start:deploy")
    assert any("deployment's trials" in reason for reason in report.inconclusive)
    assert report.exit_code == 3


def test_an_old_graph_that_fails_is_no_pass():
    report = deploying(chain(a=sets()), chain(a=lambda state: state["user"])).sweep(folder=None)
    assert "On the old side" in report.untested
    assert report.exit_code == 3


@pytest.mark.parametrize("is_same", [True, False])
def test_a_graph_that_is_compared_with_itself_says_so(is_same):
    new = chain(a=sets())
    chaos = deploying(new, new if is_same else chain(a=sets()))
    notes = chaos.sweep(["a#1:start:deploy"], folder=None).notes
    assert any("names the new graph itself" in it for it in notes) == is_same


def test_the_old_graph_is_guarded():
    old = chain(a=lambda state: Path(ROOT, "never-written").write_text(""))
    assert "in the old graph" in deploying(chain(a=sets()), old).sweep(folder=None).untested
    assert not Path(ROOT, "never-written").exists()


def test_each_path_is_stopped_on_either_engine():
    class Case(TypedDict):
        wish: Literal["keep", "return"]

    def build(name):
        builder = engine.StateGraph(Case).add_node(name, lambda state: post("refunds", "key") or {})
        builder.add_node("read", sets()).add_edge(engine.START, "read")
        ends = {"keep": engine.END, "return": name}
        return builder.add_conditional_edges("read", lambda state: state["wish"], ends)

    chaos = Chaos(build("repay"), old_graph=build("refund"), stubs=STUBS)
    trial = chaos.run("with input.wish=return + refund#1:start:deploy")
    assert told(trial) == ["refund/node-gone"]


def test_the_skipped_step_is_named_and_an_invariant_judges_the_rest():
    [finding] = changing("replaced").run("decide#1:start:deploy").findings
    assert "skips the new step news" in finding.summary
    assert any(it.marked and "the new graph takes over" in it.text for it in finding.timeline)
    chaos = changing("optional_key", invariants=[lambda run: len({*run.nodes}) == len(run.nodes)])
    assert chaos.run("tell#1:start:deploy").outcome == "recovered"
    old, new = (chain(a=sets(total=n), b=sets(flow=n)) for n in (1, 2))
    chaos = deploying(new, old, invariants=[lambda run: run.state["total"] == run.state["flow"]])
    assert [it.check for it in chaos.run("b#1:start:deploy").findings] == ["invariant"]


def test_the_new_graph_reads_with_its_own_serializer():
    class Locked(type(InMemorySaver().serde)):
        def dumps_typed(self, value):
            kind, data = super().dumps_typed(value)
            return f"locked {kind}", data

        def loads_typed(self, data):
            return super().loads_typed((data[0].removeprefix("locked "), data[1]))

    builder = chain(a=sets(total=1), b=sets(total=2))
    chaos = deploying(builder, builder.compile(checkpointer=InMemorySaver(serde=Locked())))
    assert told(chaos.run("b#1:start:deploy")) == ["checkpoint/unreadable"]


def test_the_store_outlasts_the_deployment_in_another_variable():
    Path("stored.py").write_text(
        "from chaos_changes import chain\n"
        "from langgraph.store.memory import InMemoryStore\n"
        "def put(state, runtime): runtime.store.put(('a',), 'b', {'n': 1})\n"
        "def get(state, runtime): return {'total': runtime.store.get(('a',), 'b').value}\n"
        "one, two = InMemoryStore(), InMemoryStore()\n"
        "old, new = (chain(put=put, get=get).compile(store=it) for it in (one, two))\n"
    )
    assert deploying("stored.py:new", "stored.py:old").run("get#1:start:deploy").state["total"]


@pytest.mark.long
@pytest.mark.parametrize(("names", "expected"), [("ba", []), ("cb", ["advice a/tool-changed"])])
def test_a_pending_tool_call(names, expected):
    from langchain.agents import create_agent
    from langchain_openai import ChatOpenAI

    def agent(names):
        tools = [tool(it, description="Acts.")(lambda order: "done") for it in names]
        return create_agent(ChatOpenAI(base_url=f"{URL}/v1", api_key="none"), tools)

    chaos = Chaos(agent(names), {"messages": ["Hello"]}, old_graph=agent("ab"))
    assert told(chaos.run("tools#1:start:deploy")) == expected


def test_the_plugin_has_an_item_for_each_stop():
    make = CHANGES["inserted_and_needed"][0]
    test = chaos_tests(make(True), INPUT, old_graph=make(False))
    assert "tell#1:start:deploy" in test.pytestmark[0].args[1]


GRAPH = """
from typing import Any, TypedDict
from langgraph.graph import START, StateGraph
from shop.{module} import Order

class State(TypedDict, total=False):
    name: str
    order: Any
    note: str

def take(state):
    return {{"order": Order(name=state["name"])}}

def tell(state):
    from words import WORD
    return {{"note": WORD + state["order"].name}}

graph = StateGraph(State).add_sequence([take, tell]).add_edge(START, "take")
"""
ORDER = "from dataclasses import dataclass\n@dataclass\nclass Order:\n    name: str\n"
MOVED = f"{CHECK}/shop/order/class-changed"
STOP = "tell#1:start:deploy"


def write_project(root, module, graphs=("shop",)):
    paths = dict.fromkeys(graphs, "./src/shop/graph.py:graph")
    files = {
        "langgraph.json": json.dumps({"dependencies": ["."], "graphs": paths}),
        "src/shop/__init__.py": "",
        "src/shop/graph.py": GRAPH.format(module=module),
        f"src/shop/{module}.py": ORDER,
        "words.py": f"WORD = {module!r}",
    }
    write(root, files)


def write(root, files):
    for name, text in files.items():
        Path(root, name).parent.mkdir(parents=True, exist_ok=True)
        Path(root, name).write_text(text)


@pytest.fixture
def trees(monkeypatch, tmp_path):
    write_project("old", "models")
    write_project("new", "types")
    monkeypatch.chdir("new")
    monkeypatch.syspath_prepend(tmp_path / "new/src")  # As an editable install does.


@pytest.mark.parametrize("is_imported", [False, True])
def test_each_side_imports_its_own_tree(trees, is_imported):
    new = __import__("shop.graph").graph.graph if is_imported else "shop.graph"
    sys.path.append(os.getcwd())
    chaos = Chaos(new, {"name": "!"}, old_graph="../old/src/shop/graph.py")
    [finding] = chaos.run(STOP).findings
    assert "order was Order, and is loaded as dict" in finding.summary
    runs = chaos._session.deployments._runs
    notes = {side: log.state["note"] for (path, side), log in runs.items() if path.turn == 1}
    assert notes == {"old": "models!", "new": "types!"}
    assert "shop.models" not in sys.modules


@pytest.mark.long
def test_a_finding_replays_and_its_baseline_outlasts_the_old_tree(trees, cli):
    command = ("chaos", "--fault", STOP, "--baseline", "known.json")
    cli(*command, "--from", "../old/langgraph.json", "--update-baseline", "--json", "report.json")
    assert MOVED in Path("known.json").read_text()
    [replay] = Path(".stepstorm/findings").iterdir()
    assert cli("replay", replay).code == 1
    os.rename("../old", "../moved")
    assert "--from" in cli("replay", replay).err
    assert cli("replay", replay, "--from", "../moved/langgraph.json").code == 1
    assert cli(*command, "--from", "../moved/langgraph.json").code == 0
    assert "needs the old graph" in cli(*command).err
    Path("src/shop/models.py").write_text("from .types import Order")
    assert "stale" in cli(*command, "--from", "../moved/langgraph.json").out.lower()


def test_a_folder_without_init_an_editable_library_and_an_effect_are_the_old_trees(monkeypatch):
    for side, first, second in [("old", "notify", "PRICE"), ("new", "PRICE", "notify")]:
        files = {
            "app/graph.py": "from chaos_changes import PRICE, chain\nimport core\n"
            "from app import mail\ndef notify(state): mail.send(core.SIDE)\n"
            f"graph = chain(a={first}, b={second})",
            "app/mail.py": "SENT = []\ndef send(text): SENT.append(text)",
            "libs/core.py": f"SIDE = {side!r}",
        }
        write(side, files)
    monkeypatch.chdir("new")
    core = spec_from_file_location("core", Path("libs/core.py").resolve())
    finder = SimpleNamespace(find_spec=lambda name, *_: core if name == "core" else None)
    monkeypatch.setattr(sys, "meta_path", [*sys.meta_path, finder])
    effects = ["app.mail:send"]
    chaos = deploying("app/graph.py:graph", "../old/app/graph.py:graph", effects=effects)
    trial = chaos.run("b#1:start:deploy")
    assert ["old" in str(it.body) for it in trial.effects] == [True, False]
    assert told(trial) == ["CALL send/write-moved"]


def test_a_ledger_shows_a_repeat():
    ledger = []

    def charge(state):
        ledger.append("charge")

    old, new = chain(a=charge, b=sets()), chain(a=sets(), b=charge)
    chaos = deploying(new, old, ledger=ledger.copy, reset=ledger.clear)
    assert told(chaos.run("b#1:start:deploy")) == ["ledger/write-moved"]


def test_a_pending_call_of_a_renamed_tool_is_lost():
    def build(name):
        call = {"name": name, "args": {}, "id": "call-1"}
        refund = tool(name, description="Refunds.")(lambda: post("refunds", "key"))
        ask = sets(messages=[AIMessage("", tool_calls=[call])])
        return chain(MessagesState, ask=ask, tools=ToolNode([refund]))

    chaos = deploying(build("repay"), build("refund"), input={"messages": []})
    assert told(chaos.run("tools#1:start:deploy")) == ["refund/tool-changed"]


def test_graphs_are_matched_by_name(trees):
    write_project(".", "types", ["shop", "fresh"])
    write_project("../old", "models", ["gone", "shop"])
    graphs = Chaos(old_graph="../old/langgraph.json").graphs
    olds = {name: it.settings.old_graph for name, it in graphs.items()}
    assert olds == {"shop": "../old/langgraph.json:shop", "fresh": None}
    for old, words in [
        ("../old/langgraph.json:gone", "none of the new graphs"),
        ("../old/src/shop/graph.py", "the project has several"),
        ("../none/langgraph.json", "--from: .*none/langgraph.json"),
    ]:
        with pytest.raises(UsageError, match=words):
            Chaos(old_graph=old)


def test_a_wrong_old_spec_is_told(cli):
    Path("app.py").write_text("from chaos_changes import *\ngraph = chain(a=PRICE)")
    for spec, words in [("gone.py", "there is no file"), ("app.py:graf", "Did you mean 'graph'")]:
        outcome = cli("chaos", "app.py:graph", "--from", spec)
        assert outcome.code == 2
        assert "--from: " in outcome.err
        assert words in " ".join(outcome.err.split())


@pytest.mark.long
@pytest.mark.parametrize("first", ["git worktree add", 'mkdir "$RUNNER_TEMP'])
def test_the_documented_commands(first, cli, monkeypatch, tmp_path):
    def shell(command):
        subprocess.run(command, shell=True, check=True, capture_output=True)

    write_project("new", "models")
    monkeypatch.chdir("new")
    monkeypatch.setenv("RUNNER_TEMP", str(tmp_path))
    monkeypatch.setenv("GITHUB_BASE_REF", "main")
    shell("git init -b main && git add . && git -c user.name=a -c user.email=a@b commit -m one")
    shell("git update-ref refs/remotes/origin/main main && rm src/shop/models.py")
    write_project(".", "types")
    page = (ROOT / "docs/deployments.md").read_text()
    for line in page[page.index(first) :].partition("```")[0].strip().splitlines():
        if (words := split(os.path.expandvars(line)))[0] == "stepstorm":
            assert cli(*words[1:], "--json", "report.json", "--fault", STOP).code == 1
        else:
            shell(line)
    assert [it["id"] for it in json.loads(Path("report.json").read_text())["findings"]] == [MOVED]

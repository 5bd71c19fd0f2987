"""A langgraph.json as the SPEC of `chaos`, `lint` and `reducers`."""

import json
import os
import sys
from pathlib import Path

import pytest

import stepstorm
from stepstorm.chaos import BadSpec, Chaos, Untestable
from stepstorm.harness.chaos import graphs
from stepstorm.harness.isolation import scope
from stepstorm.harness.usercode.loading import find_graph
from stepstorm.testing import chaos_tests, reducer_tests

SHOP = """
import os
from typing import Annotated, TypedDict
import httpx
from langgraph.func import entrypoint
from langgraph.graph import START, StateGraph
from langgraph.types import Command
from bazaar.helpers import grow

TOKEN = os.environ["SHOP_TOKEN"]

class State(TypedDict):
    order: str
    log: Annotated[list[str], grow]

def pay(state):
    httpx.post("http://127.0.0.1:1/charges", json=state["order"], headers={"x-token": TOKEN})
    return {}

def idle(state, config):
    return {"order": config["configurable"]["graph_id"] + os.environ["MODE"]}

def lost(state):
    return Command(goto="nowhere")

def one(node):
    return StateGraph(State).add_node(node).add_edge(START, node.__name__).compile()

@entrypoint()
def flow(job):
    return job

pays, idles, loses = one(pay), one(idle), one(lost)
"""
HELPERS = "def grow(old, new):\n    old.extend(new)\n    return old\n"
CRASH = "pay:POST /charges#1:crash"
STUBS = ("--stubs", "stubs.json")
ENTRIES = {
    "pay-ments": "./src/bazaar/graph.py:pays",
    "idle": {"path": "bazaar.graph:idles"},
    "lost": "./src/bazaar/graph.py:loses",
    "flow": "bazaar.graph:flow",
    "web": "./web/graph.ts:graph",
    "gone": "./gone.py:graph",
}


def write(files):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text if isinstance(text, str) else json.dumps(text), "utf-8")


def project(*names, folder="."):
    listed = {"dependencies": [".", "httpx"], "graphs": {it: ENTRIES[it] for it in names}}
    write(
        {
            f"{folder}/langgraph.json": listed | {"env": ".env"},
            f"{folder}/.env": "\ufeffexport MODE='fast'\r\nSHOP_TOKEN=\r\n",
            f"{folder}/src/bazaar/graph.py": SHOP,
            f"{folder}/src/bazaar/helpers.py": HELPERS,
            "stubs.json": {"POST /charges": {"ok": True}},
        }
    )


def report():
    return json.loads(Path("out.json").read_bytes())


def test_a_project_elsewhere_gets_its_variables_and_leaves_none_behind():
    project("idle", folder="backend")
    environment, path = dict(os.environ), sys.path.copy()
    chaos = Chaos(Path("backend/langgraph.json"))
    assert chaos.run("idle::idle#1:end:crash").state["order"] == "idlefast"
    swept = chaos.sweep(["fault-free"])
    assert (swept.graph, swept.placeholders) == ("backend/langgraph.json", ("SHOP_TOKEN",))
    assert not any("module-level" in note for note in swept.notes)
    assert (dict(os.environ), sys.path) == (environment, path)


@pytest.mark.slow
def test_a_finding_replays_and_keeps_its_entry_when_a_graph_is_added(cli):
    project("pay-ments")
    gate = (*STUBS, "--baseline", "known.json", "--json", "out.json")
    assert cli("chaos", *STUBS, "--fault", CRASH, "--json", "out.json").code == 1
    [finding] = report()["findings"]
    saved = json.loads(Path(finding["replay"]).read_bytes())
    assert finding["id"].startswith("duplicate-effect/pay-ments/pay")
    assert saved["settings"]["input"] == report()["made_up_input"]
    assert cli("chaos", *gate, "--fault", CRASH, "--update-baseline").code == 0

    project("idle", "pay-ments")
    faults = ("--fault", f"pay-ments::{CRASH}", "--fault", "idle::idle#1:end:crash")
    assert cli("chaos", *gate, *faults, "--junit", "out.xml", "--html", "out.html").code == 0
    assert [it["id"] for it in report()["baseline"]["known"]] == [finding["id"]]
    assert cli("chaos", "langgraph.json:idle", *gate, *faults[2:]).code == 0
    assert report()["baseline"]["unchecked"] == [finding["id"]]
    assert cli("replay", finding["replay"]).code == 1
    assert "Name one" in cli("replay", finding["replay"], "--target", "langgraph.json").err
    assert "starts with its graph" in cli("chaos", "--fault", CRASH).err

    write({"src/bazaar/graph.py": SHOP.replace('"x-token"', '"idempotency-key"')})
    assert cli("chaos", *gate, *faults[:2]).code == 1
    assert [it["id"] for it in report()["baseline"]["stale"]] == [finding["id"]]


def test_a_graph_that_cannot_be_tested_neither_passes_nor_hides_another(cli):
    project("gone", "idle", "web")
    write({"known.json": {"command": "chaos", "entries": [entry("gone"), entry("removed")]}})
    swept = cli("chaos", "--jobs", "1", "--json", "out.json", "--baseline", "known.json")
    assert "web is a JavaScript graph" in " ".join(swept.out.split())
    assert [bool(it["untested"]) for it in report()["graphs"]] == [True, False, True]
    assert "idle::idle#1:end:crash" in [trial["id"] for trial in report()["trials"]]
    assert report()["baseline"]["unchecked"] == ["stuck/gone/x"]
    assert [it["id"] for it in report()["baseline"]["stale"]] == ["stuck/removed/x"]
    listed = cli("chaos", "--list")
    assert (listed.code, listed.out.split()[0]) == (3, "idle::fault-free")
    assert "there is no file gone.py" in listed.err
    assert Chaos().sweep(time_budget=0.01).exit_code == 3
    project("gone", "web")
    assert cli("chaos").code == 2


def entry(graph):
    return {"id": f"stuck/{graph}/x", "reason": "", "witness": {"trial": "fault-free", "parts": []}}


def test_points_and_pytest_items_name_their_graph():
    project("idle", "lost")
    chaos = Chaos()
    point = chaos.points()[1]
    assert point.id.startswith("idle::idle#1")
    assert chaos.run(point).nodes[0] == "idle"
    project("idle", "gone")
    test = chaos_tests()
    [ids] = [mark.args[1] for mark in test.pytestmark if mark.name == "parametrize"]
    assert {point.id, "gone::fault-free"} <= set(ids)


@pytest.mark.parametrize(
    ("act", "told"),
    [
        ("os._exit(7)", "bad could not be tested: its process exited with code 7"),
        ("open('mine', 'w')", "bad could not be tested: while it was being imported"),
    ],
)
def test_the_command_gives_each_graph_a_process(monkeypatch, act, told):
    project("idle")
    listed = {"graphs": {"idle": ENTRIES["idle"], "bad": "./bad.py:graph"}, "env": {"MODE": 1}}
    write({"langgraph.json": listed, "bad.py": f"import os\n{act}"})
    monkeypatch.setattr(scope, "process_is_ours", True)
    swept = Chaos().sweep(["idle::idle#1:end:crash", "bad::fault-free"], follow=True, progress=max)
    assert (swept.exit_code, swept.trials[1].outcome) == (3, "recovered")
    assert told in (swept.untested or swept.inconclusive[0])
    assert not scope.active


def test_ctrl_c_reaches_a_graphs_process_and_ends_the_sweep(monkeypatch):
    def press(done, *_):
        if done == 1:
            raise KeyboardInterrupt

    project("idle", "lost")
    monkeypatch.setattr(scope, "process_is_ours", True)
    swept = Chaos().sweep(progress=press)
    assert (swept.untested, len(swept.graphs)) == ("the sweep was interrupted.", 1)
    assert swept.trials[0].id == "idle::fault-free"


def test_an_error_in_a_graphs_process_reaches_the_caller(monkeypatch):
    project("gone", "web")
    monkeypatch.setattr(scope, "process_is_ours", True)
    with pytest.raises(Untestable, match=r"gone: there is no file .* web: web is a JavaScript"):
        list(graphs.points_of(Chaos().graphs, revealed=False))


def test_lint_reads_each_graph_under_its_name(cli, caplog):
    project("lost")
    [alone] = stepstorm.lint().findings
    assert alone.id.startswith("unknown-destination/lost/")
    assert "SHOP_TOKEN" in caplog.text
    assert cli("lint", "--baseline", "known.json", "--update-baseline").code == 0
    project("idle", "lost")
    assert cli("lint", "--baseline", "known.json").code == 0
    assert cli("lint", "langgraph.json:idle", "--baseline", "known.json").code == 0
    project("flow", "lost")
    assert "flow" in stepstorm.lint().unread
    project("web", "lost")
    assert [cli("lint").code, cli("lint", "--baseline", "known.json").code] == [1, 3]
    assert cli("lint", "langgraph.json:web").code == 2


@pytest.mark.slow
def test_reducers_are_found_in_each_graph_that_loads():
    project("idle", "lost", "gone")
    [ids] = [mark.args[1] for mark in reducer_tests().pytestmark if mark.name == "parametrize"]
    assert ids == ["State.log", "gone"]


@pytest.mark.long
def test_a_reducers_finding_replays(cli):
    project("idle", "gone")
    assert cli("reducers", "--examples", "20", "--json", "out.json").code == 1
    [finding] = report()["findings"]
    assert cli("replay", finding["replay"]).code == 1


@pytest.mark.long
def test_real_processes_get_the_placeholders_and_the_made_up_input():
    project("pay-ments")
    trial = Chaos(stubs="stubs.json", process=True).run(f"{CRASH}-signal")
    assert [finding.check for finding in trial.findings] == ["duplicate-effect"]


FACTORIES = """
import contextlib, dataclasses
from langgraph.graph import START, MessagesState, StateGraph
from .words import embed

@dataclasses.dataclass
class Context:
    tone: str = "dry"
    tags: list = dataclasses.field(default_factory=list)

def named(name):
    return StateGraph(MessagesState).add_node(name, lambda state: {}).add_edge(START, name)

@contextlib.asynccontextmanager
async def served(rt: "ServerRuntime[Context]", settings):
    context, user = rt.execution_runtime.context, rt.ensure_user()
    assert rt.store is not None and not hasattr(context, "other")
    words = (context.tone, *context["tags"], user.identity, settings["configurable"]["graph_id"])
    yield named("-".join(words))

graph = named("only").compile()
"""


def test_a_factory_gets_what_the_server_gives():
    listed = {
        "dependencies": ["./my_agent"],
        "graphs": {"a": "my_agent/agent.py:served", "b": "./my_agent/agent.py"},
        "store": {"index": {"embed": "./my_agent/words.py:embed", "dims": 2}},
        "auth": {"path": "./auth.py:auth"},
    }
    files = {"__init__.py": "", "agent.py": FACTORIES, "words.py": "def embed(texts): ..."}
    write({"config/dev.json": listed} | {f"my_agent/{name}": it for name, it in files.items()})
    assert Chaos("config/dev.json:a").run("fault-free").nodes == ("dry-user-1-a",)
    warm = Chaos("config/dev.json:a", context={"tone": "warm"})
    assert warm.run("fault-free").nodes == ("warm-user-1-a",)
    source = find_graph("config/dev.json:b")
    assert (source.name, source.store_index["embed"].__name__) == ("config/dev.json:b", "embed")


def test_a_file_with_a_librarys_name_does_not_shadow_it():
    graph = "import email.utils\nfrom stepstorm.fixtures.apps.checkout import graph"
    write({"langgraph.json": {"graphs": {"a": "./email.py:graph"}}, "email.py": graph})
    assert find_graph("langgraph.json").module.__file__.endswith("email.py")


@pytest.mark.parametrize(
    ("content", "spec", "complaint"),
    [
        ("{", "langgraph.json", "is not JSON"),
        ("[]", "langgraph.json", "its outline is not as LangGraph reads it"),
        ({"graphs": {"a": {"file": "a.py"}}}, "langgraph.json", "graphs.a is not as"),
        ({}, "langgraph.json", "lists no graph"),
        ({"graphs": {"agent": "a.py:g"}}, "langgraph.json:agnet", "Did you mean 'agent'?"),
        ({"graphs": {"a": "a.py:g"}, "env": {"A=B": ""}}, "langgraph.json", "a bad variable"),
        ({"graphs": {"a": "a.py:g"}, "env": "wide.env"}, "langgraph.json", "not in UTF-8"),
        ({}, "other/langgraph.json", "cannot read other/langgraph.json"),
        ({}, "app.json", "there is no module 'app.json'"),
    ],
)
def test_a_bad_project_gets_one_line(cli, content, spec, complaint):
    write({"langgraph.json": content})
    Path("wide.env").write_text("A=1", "utf-16")
    outcome = cli("lint", spec)
    assert (outcome.code, outcome.err.count("\n")) == (2, 1)
    assert complaint in outcome.err


def test_with_no_spec_a_project_nearby_is_suggested(cli):
    project("idle", "lost", folder="backend")
    assert all("backend/langgraph.json" in cli(it).err for it in ("chaos", "lint", "reducers"))
    with pytest.raises(BadSpec, match="has several graphs: idle, lost"):
        find_graph("backend/langgraph.json")


def test_a_real_key_in_the_env_file_is_hidden(cli):
    project("idle", folder="backend")
    secret = "zq81-hunter-77ab-real"
    leak = 'import os\nraise ValueError(os.environ["SHOP_TOKEN"])'
    write({"backend/.env": f"SHOP_TOKEN={secret}", "backend/src/bazaar/helpers.py": leak})
    error = cli("chaos", "backend/langgraph.json").err
    assert "ValueError: ***" in error
    assert secret not in error

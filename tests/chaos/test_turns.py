"""Each input is a turn of one thread, and a chat gets one more."""

import json
import operator
from pathlib import Path
from typing import Annotated, TypedDict

import httpx
import pytest
import typer
from langgraph import graph as langgraph
from langgraph import types

from stepstorm import engine
from stepstorm.chaos import Chaos
from stepstorm.cli.app import app
from stepstorm.cli.config import configured_defaults
from stepstorm.harness.chaos import turns
from stepstorm.harness.chaos.errors import BadSetting

URL = "http://127.0.0.1:9"
STUBS = {"*": {"ok": True}}
HELLO = {"messages": [{"role": "user", "content": "Hello"}]}
ENGINES = pytest.mark.parametrize("lib", [engine, langgraph], ids=["reference", "langgraph"])


class State(TypedDict, total=False):
    messages: Annotated[list, operator.add]
    order: str
    approved: bool
    note: str
    error: str
    outbox: list


def post(path, body, key=None):
    headers = {"Idempotency-Key": key} if key else {}
    httpx.post(URL + path, json=body, headers=headers, timeout=5).raise_for_status()


def chain(*nodes, lib=engine):
    return lib.StateGraph(State).add_sequence(nodes).add_edge(lib.START, nodes[0].__name__)


def ids(items):
    return [item.id for item in items]


def ship(state):
    if state["order"] == "gift":
        post("/cards", {})
    post("/parcels", {"order": state["order"]}, key=state["order"])
    return {}


def orders(*names, graph=None, **settings):
    first, *later = ({"order": name} for name in names)
    return Chaos(graph or chain(ship), first, later_inputs=later, stubs=STUBS, **settings)


def test_faults_strike_in_each_given_turn_and_an_invariant_sees_them_all():
    seen = []
    chaos = orders("book", "gift", invariants=[lambda run: seen.append(run) or True])
    listed = ids(chaos.points())
    assert {"ship:POST /parcels#1:lost", "turn 2 + ship:POST /parcels#1:lost"} <= {*listed}
    assert not any("cards" in id for id in listed if not id.startswith("turn 2"))
    trial = chaos.run("turn 2 + ship:POST /cards#1:lost")
    assert ids(trial.findings) == ["duplicate-effect/ship/POST /cards"]
    assert trial.findings[0].fault.endswith("(in turn 2)")
    assert [it.body for it in seen[0].effects] == [{"order": "book"}, {}, {"order": "gift"}]
    assert trial.state == {"order": "gift", "messages": []}


def test_a_ledger_is_read_for_each_turn():
    ledger = []
    stubs = {"*": lambda request: ledger.append(request.path) or {}}
    given = {"stubs": stubs, "ledger": lambda: ledger, "reset": ledger.clear}
    chaos = Chaos(chain(ship), {"order": "a"}, later_inputs=[{"order": "a"}], **given)
    assert not chaos.run("turn 2").findings
    assert ids(chaos.run("turn 2 + ship:POST /parcels#1:lost").findings) == [
        "duplicate-effect/ledger"
    ]


def test_a_given_turn_that_cannot_run_is_no_pass():
    def fussy(state):
        return {"note": {"book": "fine"}[state["order"]]}

    report = orders("book", "lamp", graph=chain(fussy)).sweep(folder=None)
    assert report.exit_code == 3
    assert report.untested.startswith("in turn 2, the graph fails with no fault injected")


def test_later_inputs_are_a_list():
    with pytest.raises(BadSetting, match="one input for each further turn"):
        Chaos(chain(ship), {}, later_inputs={"order": "a"})


@pytest.mark.parametrize(
    ("given", "again"),
    [
        (
            {"user": "u1", "messages": [("system", "Be brief"), ("user", "Hi")]},
            {"user": "u1", "messages": [("user", "Hi")]},
        ),
        ([{"role": "user", "content": "Hi", "id": "1"}], [{"role": "user", "content": "Hi"}]),
        ({"messages": "Hi", "ids": [1, 2]}, {"messages": "Hi", "ids": [1, 2]}),
    ],
)
def test_the_generated_turn_sends_the_last_message_as_a_new_one(given, again):
    assert turns.input_of(1, [given]) == given
    assert turns.input_of(2, [given]) == again


def test_a_message_object_is_sent_again_without_its_id():
    from langchain_core.messages import HumanMessage

    given = {"messages": HumanMessage("Hi", id="1")}
    assert turns.input_of(2, [given])["messages"].id is None
    assert given["messages"].id == "1"


def reviewed(lib, resets):
    def draft(state):
        return {"note": "a draft"} | ({"approved": False} if resets else {})

    def review(state):
        return {"approved": True}

    def send(state):
        return {}

    graph = lib.StateGraph(State).add_node(draft).add_node(review).add_node(send)
    graph.add_edge(lib.START, "draft").add_edge("review", "send")
    return graph.add_conditional_edges("draft", lambda s: "send" if s.get("approved") else "review")


@ENGINES
def test_a_leftover_key_that_changes_the_route_is_named(lib):
    [advice] = Chaos(reviewed(lib, resets=False), HELLO).run("turn 2").advice
    assert (advice.id, advice.node) == ("leftover-state/approved", "draft")
    assert "'approved' is still true" in advice.summary
    assert "skips review" in advice.summary
    assert not Chaos(reviewed(lib, resets=True), HELLO).run("turn 2").advice


def test_only_a_chat_is_expected_to_go_on_by_itself():
    chaos = Chaos(reviewed(engine, resets=False).compile(), HELLO)
    assert "turn 2" in ids(chaos.points())
    assert not any(id.startswith("turn") for id in ids(orders("book").points()))


def test_a_longer_history_is_no_leftover_and_its_new_node_is_faulted():
    def reply(state):
        return {"messages": [{"role": "assistant", "content": "Hi"}], "note": "replied"}

    def summarize(state):
        post("/summaries", {})
        return {}

    graph = chain(reply).add_node(summarize)
    graph.add_conditional_edges("reply", lambda s: ["summarize"] * (len(s["messages"]) > 2))
    chaos = Chaos(graph, HELLO, stubs=STUBS)
    later = [id for id in ids(chaos.points()) if id.startswith("turn 2 + ")]
    assert {"turn 2 + summarize:POST /summaries#1:429", "turn 2 + reply#1:end:error"} <= {*later}
    assert "turn 2 + reply#1:start:drain" not in later
    assert not chaos.run("turn 2").advice


def test_a_key_that_a_handled_failure_leaves_behind_is_named():
    def fetch(state):
        try:
            httpx.get(f"{URL}/news", timeout=5).raise_for_status()
        except httpx.HTTPError:
            return {"error": "down"}
        return {"note": "news"}

    def answer(state):
        return {}

    graph = chain(fetch).add_node(answer)
    graph.add_conditional_edges("fetch", lambda s: [] if s.get("error") else ["answer"])
    trial = Chaos(graph, HELLO, stubs=STUBS).run("fetch:GET /news#1:503")
    assert "leftover-state/error" in ids(trial.advice)


@pytest.mark.parametrize(
    ("key", "found"),
    [
        ("{thread}", ["lost-effect/notify/shared-key/POST /replies"]),
        ("{thread}-{count}", []),
        ("{order}", []),  # A real second turn would come with another.
    ],
)
def test_a_key_that_two_turns_share(key, found):
    def notify(state, config):
        count, thread = len(state["messages"]), config["configurable"]["thread_id"]
        post("/replies", {"n": count}, key.format(thread=thread, count=count, order=state["order"]))
        return {}

    chaos = Chaos(chain(notify), HELLO | {"order": "order-1"}, stubs=STUBS)
    assert ids(chaos.run("turn 2").findings) == found


@pytest.mark.parametrize("is_keyed", [False, True])
def test_the_next_turn_repeats_what_a_failure_left_pending(is_keyed):
    def queue(state):
        return {"outbox": [*state.get("outbox", []), state["order"]]}

    def flush(state):
        for order in state["outbox"]:
            post("/mails", {"order": order}, key=order if is_keyed else None)
        return {}

    def clear(state):
        return {"outbox": []}

    chaos = orders("book", "lamp", graph=chain(queue, flush, clear))
    trial = chaos.run("clear#1:start:error-always-new-message")
    assert ids(trial.findings) == ["duplicate-effect/flush/POST /mails"] * (not is_keyed)
    assert "turn 2 begins, with new input" in [event.text for event in trial.timeline]


@pytest.mark.parametrize(("lib", "ask"), [(engine, engine.interrupt), (langgraph, types.interrupt)])
def test_a_new_message_comes_in_place_of_an_answer(lib, ask):
    seen = []

    def confirm(state):
        seen.append(len(state["messages"]))
        return {"approved": ask("Sure?")}

    chaos = Chaos(chain(confirm, ship, lib=lib), HELLO | {"order": "a"}, stubs=STUBS, resume=True)
    assert [id for id in ids(chaos.points()) if "new-message" in id] == [
        "confirm#1:question-new-message",
        "ship:POST /parcels#1:abort-new-message",
        "ship:POST /parcels#1:503-always-new-message",
        "confirm#1:start:abort-new-message",
    ]
    seen.clear()
    trial = chaos.run("confirm#1:question-new-message")
    assert (trial.finished, trial.findings, trial.effects) == (False, (), ())
    assert seen == [1, 2, 2]


def test_a_generated_turn_that_is_refused_costs_only_itself():
    def log(state):
        if state["messages"][1:]:
            Path("second").touch()
        return {}

    report = Chaos(chain(log), HELLO).sweep(folder=None)
    assert report.exit_code == 0
    assert any(gap.startswith("Not tested: turn 2, where") for gap in report.gaps)
    assert not any("new-message" in trial.id for trial in report.trials)


def test_the_command_takes_turns_and_their_finding_replays(cli):
    Path("app.py").write_text(Path(__file__).read_text() + "graph = chain(ship)\n")
    Path("gift.json").write_text('{"order": "gift"}')
    fault = "turn 2 + ship:POST /cards#1:lost"
    given = ("--input", '{"order": "book"}', "--input", "@gift.json", "--fault", fault)
    assert cli("chaos", "app.py", *given, "--json", "report.json").code == 1
    [finding] = json.loads(Path("report.json").read_text())["findings"]
    assert cli("replay", finding["replay"]).code == 1
    assert "never fired" in cli("replay", finding["replay"], *given[:2], *given[:2]).out


@pytest.mark.parametrize(
    ("written", "typed"),
    [("""['{"a": 1}', '["b"]']""", ['{"a": 1}', '["b"]']), ("[{ a = 1 }]", ['[{"a": 1}]'])],
)
def test_a_configured_list_is_one_input_unless_it_lists_typed_ones(tmp_path, written, typed):
    Path("pyproject.toml").write_text(f"[tool.stepstorm.chaos]\ninput = {written}")
    context = typer.main.get_command(app).make_context("stepstorm", ["chaos"])
    assert configured_defaults(tmp_path, "chaos", context)["input"] == typed


def trimming(keeps_pairs):
    def agent(state):
        history = state["messages"][-9:]
        while keeps_pairs and history[0]["role"] != "user":
            history = history[1:]
        tools = [{"type": "function", "function": {"name": "look", "parameters": {}}}]
        body = {"model": "gpt-4o", "messages": history, "tools": tools}
        answer = httpx.post(f"{URL}/v1/chat/completions", json=body, timeout=5).raise_for_status()
        said = answer.json()["choices"][0]["message"]
        results = [
            {"role": "tool", "tool_call_id": call["id"], "content": "found"}
            for call in said.get("tool_calls", ())
        ]
        return {"messages": [said, *results]}

    def more(state):
        return "agent" if state["messages"][-1]["role"] == "tool" else engine.END

    return chain(agent).add_conditional_edges("agent", more)


def test_a_long_chat_shows_what_trimming_does():
    chaos = Chaos(trimming(keeps_pairs=False), HELLO)
    *_, last = (id for id in ids(chaos.points()) if "+" not in id and id.startswith("turn"))
    assert int(last.split()[1]) > 2
    assert ids(chaos.run(last).findings) == ["refused-history/result-without-call"]
    assert last not in ids(Chaos(trimming(keeps_pairs=True), HELLO).points())


def test_a_node_that_only_a_long_chat_reaches_is_faulted():
    def reply(state):
        return {}

    def archive(state):
        return {"note": "archived"}

    graph = chain(reply).add_node(archive)
    graph.add_conditional_edges("reply", lambda s: ["archive"] * (len(s["messages"]) > 4))
    late = [id for id in ids(Chaos(graph, HELLO).points()) if not id.startswith("turn 2")]
    assert "turn 5 + archive#1:end:crash" in late
    assert not any(id.startswith(("turn 4", "turn 6", "turn 5 + reply")) for id in late)


SANDBOXES = """
from typing import TypedDict
import httpx
from stepstorm import engine
from stepstorm.chaos import Response

class Host:
    def __init__(self):
        self.names = set()

    def create(self, request):
        global is_full
        if self.names or is_full:
            return Response.of({}, 409)
        self.names.add("box")
        is_full = True
        return {}

def run(state):
    answer = httpx.post("http://127.0.0.1:9/sandboxes", timeout=5)
    if not (REUSES and answer.status_code == 409):
        answer.raise_for_status()
    return state

is_full = False
STUBS = {"POST /sandboxes": Host().create}
graph = engine.StateGraph(TypedDict("Job", {"job": str}))
graph.add_node(run).add_edge(engine.START, "run")
"""


@pytest.mark.parametrize("reuses", [False, True])
def test_what_one_trial_leaves_in_a_stub_is_not_blamed_on_the_next(reuses, tmp_path):
    file = tmp_path / f"sandboxes_{reuses}.py"
    file.write_text(f"REUSES = {reuses}{SANDBOXES}")
    chaos = Chaos(f"{file}:graph", {"job": "a"}, stubs=f"{file}:STUBS")
    stuck = ["stuck/run/POST /sandboxes"] * (not reuses)
    assert ids(chaos.run("run:POST /sandboxes#1:lost").findings) == stuck
    assert not chaos.run("run:POST /sandboxes#1:503").findings

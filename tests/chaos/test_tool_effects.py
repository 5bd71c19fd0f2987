"""Tools: named as effects, named in findings, and judged with the model that calls them."""

import json
import sqlite3
import uuid
from contextlib import closing
from pathlib import Path
from typing import Annotated

import httpx
import pytest
from chaos_effects import AGAIN, reset, verdict
from chaos_graphs import awaiting, doing
from langchain_core.messages import AIMessage
from langchain_core.tools import BaseTool, InjectedToolCallId, StructuredTool, ToolException, tool
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import InjectedState, ToolNode, ToolRuntime, tools_condition

from stepstorm import UsageError
from stepstorm.chaos import Chaos

API = "http://127.0.0.1:9"
CHAT = {"messages": [{"role": "user", "content": "Pay order A-17."}]}


@tool
def send(to: str) -> str:
    """Sends a letter."""
    return "sent"


class Mail(BaseTool):
    name: str = "mail"
    description: str = "Sends a mail."

    def _run(self, to: str) -> str:
        raise NotImplementedError

    async def _arun(self, to: str) -> str:
        return "sent"


def post(to: str, idempotency_key: str = "") -> str:
    return "sent"


POST, MAIL = StructuredTool.from_function(post, description="Posts."), Mail()
COPY = send.model_copy(update={"description": "Sends."})
NAMED = {
    "a copy": (lambda: COPY.ainvoke({"to": "x"}), send, "CALL send", "fail"),
    "an instance": (lambda: MAIL.ainvoke("x"), MAIL, "CALL mail", "fail"),
    "a class": (lambda: Mail().ainvoke({"to": "x"}), Mail, "CALL mail", "fail"),
    "its function": (
        lambda: POST.ainvoke({"to": "x", "idempotency_key": "1"}),
        post,
        "CALL post",
        "pass",
    ),
}


@pytest.mark.parametrize("way", NAMED)
def test_a_tool_is_watched_whoever_holds_it(way):
    work, named, endpoint, expected = NAMED[way]
    report = Chaos(awaiting(work), {}, effects=named).sweep(AGAIN[1:], folder=None)
    assert ([it.name for it in report.endpoints], verdict(report)) == ([endpoint], expected)


def test_a_tools_function_may_be_called_directly_and_is_given_back():
    function = send.func
    trial = Chaos(doing(lambda: send.func("x")), {}, effects=[send]).run("fault-free")
    assert [(it.endpoint, it.body) for it in trial.effects] == [("CALL send", {"to": "x"})]
    assert send.func is function


def test_what_is_neither_a_function_nor_a_tool_is_refused():
    with pytest.raises(UsageError, match="--effect got a dict"):
        Chaos(doing(list), {}, effects=[{}]).points()


APP = """
from langchain_core.messages import AIMessage
from langchain_core.tools import tool
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, ToolRuntime

def tools():
    @tool
    def pay(amount: int, runtime: ToolRuntime) -> str:
        "Pays."
        return "paid"
    return [pay]

def model(state):
    call = {"name": "pay", "args": {"amount": 5}, "id": "c"}
    return {"messages": [AIMessage("", tool_calls=[call])]}

steps = [("model", model), ("tools", ToolNode(tools()))]
graph = StateGraph(MessagesState).add_sequence(steps).add_edge(START, "model").compile()
"""


@pytest.mark.parametrize("kind", ["crash", pytest.param("crash-signal", marks=pytest.mark.long)])
def test_a_tool_that_only_an_agent_holds_is_found_after_each_import(kind):
    Path("app.py").write_text(APP)
    chaos = Chaos("app.py", CHAT, effects="app:pay", process=kind != "crash", durability="sync")
    trial = chaos.run(f"tools:CALL pay#1:{kind}")
    assert [it.body for it in trial.effects] == [{"amount": 5}] * 2
    [finding] = trial.findings
    assert finding.place == "app.py:8"
    assert "idempotency_key: Annotated[str, InjectedToolCallId]" in finding.remedy


def agent(work, *, new_ids=False, calls=1, handles=False, insists=False):
    """It asks the built-in model. With `new_ids` the client makes up the ids, as for Gemini."""
    pay = tool("pay", description="Pays.")(work)

    def model(state):
        history = [{"role": "user", "content": it.text} for it in state["messages"]]
        answer = httpx.post(f"{API}/v1/chat/completions", json={"model": "m", "messages": history})
        text, turn = answer.json()["choices"][0]["message"]["content"], len(history)
        given = {"amount": 5, "currency": "usd"}
        call = {"name": "pay", "args": given, "id": str(uuid.uuid4() if new_ids else turn)}
        is_due = turn < 2 * calls or (insists and state["messages"][-1].status == "error")
        return {"messages": [AIMessage(text, tool_calls=[call] * is_due)]}

    node = ToolNode([pay], handle_tool_errors=handles)
    builder = StateGraph(MessagesState).add_node(model).add_node("tools", node)
    builder.add_edge(START, "model").add_conditional_edges("model", tools_condition)
    return builder.add_edge("tools", "model"), pay


def charge(amount, key=""):
    return httpx.post(f"{API}/charges", json={"amount": amount}, headers={"Idempotency-Key": key})


def unkeyed(amount: int):
    return charge(amount).raise_for_status() and "Paid"


def keyed(amount: int, runtime: ToolRuntime):
    return charge(amount, runtime.tool_call_id).raise_for_status() and "Paid"


def silent(amount: int, runtime: ToolRuntime):
    return f"Receipt {charge(amount, runtime.tool_call_id).json().get('id')}"


def vague(amount: int, runtime: ToolRuntime):
    return f"Receipt {charge(amount, runtime.tool_call_id).json().get('id', 'unknown')}"


def stored(amount: int, runtime: ToolRuntime):
    runtime.store.put(("paid",), runtime.tool_call_id, {"amount": amount})
    return "Paid"


def inserted(amount: int, runtime: ToolRuntime):
    with closing(sqlite3.connect("out/shop.db")) as database, database:
        database.execute("insert or ignore into keyed (id) values (?)", [runtime.tool_call_id])
    return "Paid"


LOST, REFUSED = "tools:POST /charges#1:lost", "tools:POST /charges#1:503"
ASKED_AGAIN = "tools#1:end:crash-slow-store"
ON_THE_OUTCOME = ("success-despite-failure", "possible-duplicate", "needs-sync-durability")
AGENTS = {
    "error as a message": (keyed, {"handles": True}, REFUSED, []),
    "error taken for a result": (silent, {}, REFUSED, ["lost-effect"]),
    "error as a default": (vague, {}, REFUSED, ["success-despite-failure"]),
    "asked again": (keyed, {"new_ids": True}, ASKED_AGAIN, ["needs-sync-durability"]),
    "asked again, store": (stored, {"new_ids": True}, ASKED_AGAIN, ["needs-sync-durability"]),
    "asked again, SQL": (inserted, {"new_ids": True}, ASKED_AGAIN, ["needs-sync-durability"]),
    "called twice": (unkeyed, {"calls": 2}, "fault-free", []),
    "called again": (keyed, {"insists": True, "handles": True}, LOST, ["possible-duplicate"]),
}


@pytest.mark.parametrize("way", AGENTS)
def test_a_paying_tool_is_judged_with_its_model(way):
    work, options, point, expected = AGENTS[way]
    settings = {"allow_writes": "out", "reset": reset} if work is inserted else {}
    trial = Chaos(agent(work, **options)[0], CHAT, **settings).run(point)
    advice = [it for it in trial.advice if it.check in ON_THE_OUTCOME]
    assert [it.check for it in (*trial.findings, *advice)] == expected
    assert all("tool pay" in it.summary for it in trial.findings)


def test_a_named_tools_request_is_one_finding_with_a_remedy_for_a_tool():
    graph, pay = agent(unkeyed)
    [finding] = (
        Chaos(graph, CHAT, effects=pay).run(LOST.replace("POST /charges", "CALL pay")).findings
    )
    assert finding.summary.startswith("POST /charges in the tool pay took effect twice")
    assert "runtime.tool_call_id" in finding.remedy


PAID = {}


def by_injected_key(amount: int, idempotency_key: Annotated[str, InjectedToolCallId]):
    return json.dumps({"id": "p-1"})


def in_memory(amount: int, runtime: ToolRuntime):
    PAID[runtime.tool_call_id] = str(uuid.uuid4())


def with_state(amount: int, state: Annotated[dict, InjectedState], currency: str = "eur"):
    return "Paid"


def declined(amount: int):
    raise ToolException("declined")


@pytest.mark.parametrize(
    ("work", "effects"), [(by_injected_key, 1), (in_memory, 1), (with_state, 2), (declined, 0)]
)
def test_a_named_tool_may_be_keyed_by_its_call_or_decline(work, effects):
    graph, pay = agent(work)
    pay.handle_tool_error = True
    trial = Chaos(graph, CHAT, effects=pay).run("tools#1:end:error")
    assert (len(trial.effects), bool(trial.findings)) == (effects, effects > 1)

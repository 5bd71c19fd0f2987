"""Interrupts that say how they are to be answered are answered so, with a yes and with a no."""

import operator
from pathlib import Path
from typing import Annotated, TypedDict

import pytest
from chaos_graphs import doing
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import Command, Send, interrupt
from pydantic import BaseModel

from stepstorm.chaos import Chaos
from stepstorm.harness.chaos.faults import Point
from stepstorm.harness.chaos.interrupts import Answering, answers_to_replay
from stepstorm.harness.chaos.log import Call, Log
from stepstorm.harness.chaos.settings import Settings

HELLO = {"messages": [["user", "hi"]]}
FLAGS = ("allow_accept", "allow_edit", "allow_respond", "allow_ignore")
TELLING = """
import httpx
from chaos_graphs import doing
from langgraph.types import interrupt

def ask():
    if interrupt("Ready?") and interrupt([{request}])[0]["type"] == "ignore":
        httpx.post("{url}/emails")

graph = doing(ask)
"""


class Wiping(BaseChatModel):
    _llm_type = property(lambda self: "wiping")

    def bind_tools(self, tools, **options):
        return self

    def _generate(self, messages, *rest, **options):
        disks = "ab" if len(messages) == 1 else ""
        calls = [{"name": "wipe", "args": {"disk": disk}, "id": disk} for disk in disks]
        return ChatResult(generations=[ChatGeneration(message=AIMessage("", tool_calls=calls))])


def wipe(disk: str) -> str:
    """Wipe a disk."""
    return f"wiped {disk}"


def wiping(allowed=True, **options):
    from langchain.agents import create_agent
    from langchain.agents.middleware import HumanInTheLoopMiddleware

    review = HumanInTheLoopMiddleware({"wipe": allowed}, **options)
    return create_agent(Wiping(), [wipe], middleware=[review])


def inbox(action="send", flags=FLAGS):
    config = {flag: flag in flags for flag in FLAGS}
    return {"action_request": {"action": action, "args": {"to": "ann"}}, "config": config}


def answered(builder, given, choices=(), guess=True):
    """The final state and the log of a plain run, whose interrupts stepstorm answers."""
    log = Log(Point(choices=tuple(dict(choices).items())), 0, (guess,))
    answering = Answering(log, Settings(graph=builder, input=given))
    graph, config = builder.compile(InMemorySaver()), {"configurable": {"thread_id": "t"}}
    while asked := (state := graph.invoke(given, config)).get("__interrupt__"):
        given = Command(resume=answering.answer(asked, graph.get_state(config).metadata["step"])[1])
        log.calls.append(Call(0, "paused", 0))
    return state, log


def wiped(state):
    return sorted(it.content[-1] for it in state["messages"] if it.content.startswith("wiped"))


@pytest.mark.parametrize("mode", ["batched", "per_call"])
def test_each_action_gets_its_own_decision_also_in_a_subgraph(mode):
    outer = StateGraph(MessagesState).add_node("agent", wiping(interrupt_mode=mode))
    outer.add_edge(START, "agent")
    state, log = answered(outer, HELLO)
    assert wiped(state) == ["a", "b"]
    assert log.choices.offered == {f"wipe#{n}": ["approve", "reject"] for n in (1, 2)}
    assert (log.notes, answers_to_replay(log, log)) == (set(), [])
    assert wiped(answered(outer, HELLO, {"wipe#2": "reject"})[0]) == ["a"]


@pytest.mark.parametrize(
    ("mode", "allowed", "offered", "disks"),
    [
        ("batched", ["reject", "edit"], ["edit", "reject"], ["a", "b"]),
        ("per_call", ["edit"], ["edit"], ["a", "b"]),
        ("per_call", ["respond", "reject"], ["respond", "reject"], []),
    ],
)
def test_only_allowed_decisions_are_given(mode, allowed, offered, disks):
    agent = wiping({"allowed_decisions": allowed}, interrupt_mode=mode)
    state, log = answered(agent.builder, HELLO)
    results = [message.content for message in state["messages"] if message.type == "tool"]
    assert [disk for disk in "ab" if f"wiped {disk}" in str(results)] == disks
    assert log.choices.offered["wipe#1"] == offered


@pytest.mark.long
def test_a_finding_behind_a_rejection_replays(cli, service):
    Path("app.py").write_text(TELLING.format(url=service.url, request=inbox()))
    path = "with send#1=ignore + work#3:end:crash"
    assert cli("chaos", "app.py", "--input", "{}", "--fault", path).code == 1
    [saved] = Path(".stepstorm/findings").glob("*.json")
    assert cli("replay", saved).code == 1


def test_an_approval_survives_a_crash_and_resume_still_wins():
    crashed = Chaos(wiping(), HELLO).run("HumanInTheLoopMiddleware.after_model#2:end:crash")
    assert crashed.outcome == "recovered"
    assert "wiped b" in str(crashed.state)
    no = {"decisions": [{"type": "reject"}] * 2}
    assert "wiped" not in str(Chaos(wiping(), HELLO, resume=[no]).run("fault-free").state)


@pytest.mark.parametrize(
    ("kind", "args"),
    [("accept", None), ("ignore", None), ("edit", {"action": "Send: it", "args": {"to": "ann"}})],
)
def test_the_inbox_gets_a_response_for_each_request(kind, args):
    graph = doing(lambda: interrupt([inbox("Send: it"), inbox("ask me", FLAGS[2:])]))
    state, log = answered(graph, {}, {"Send#1": kind})
    first, second = state["result"]
    assert (first, second["type"]) == ({"type": kind, "args": args}, "response")
    assert isinstance(second["args"], str)
    assert log.choices.offered == {
        "Send#1": ["accept", "edit", "response", "ignore"],
        "ask_me#1": ["response", "ignore"],
    }


@pytest.mark.parametrize(
    "ask",
    [
        lambda: interrupt([inbox()])[0]["type"],
        lambda: interrupt(inbox())[0]["type"],
        lambda: interrupt(inbox()).get("type"),
    ],
)
def test_a_lone_request_is_answered_with_or_without_a_list(ask):
    assert Chaos(doing(ask), {}).run("fault-free").state["result"] == "accept"


@pytest.mark.parametrize(
    "value",
    [
        [],
        [inbox(), "and?"],
        inbox(flags=()),
        {"type": "tool_approval", "name": "wipe"},
        {"action_requests": ["wipe"], "review_configs": [{"action_name": "wipe"}]},
    ],
)
def test_what_only_looks_like_an_approval_gets_the_guess(value):
    state, log = answered(doing(lambda: interrupt(value)), {}, guess="sure")
    assert (state["result"], log.choices.offered) == ("sure", {})
    assert answers_to_replay(log, log) == ["sure"]


class Verdict(BaseModel):
    approved: bool
    remark: str


def test_an_interrupt_with_a_schema_gets_a_value_that_fits():
    graph = doing(lambda: interrupt("Pay?", response_schema=Verdict))
    state, log = answered(graph, {})
    [(name, [_, other])] = log.choices.offered.items()
    assert state["result"].approved is True
    assert answered(graph, {}, {name: other})[0]["result"].approved is False


@pytest.mark.parametrize("action", ["accept", "decline"])
def test_each_request_of_an_mcp_server_is_answered_under_its_key(action):
    form = {"type": "object", "properties": {"seats": {"type": "integer"}}, "required": ["seats"]}
    requests = [{"key": "a", "requested_schema": form}, {"key": "b", "mode": "url"}]
    asked = {"type": "mcp_elicitation", "tool_name": "book", "requests": requests}
    state, _ = answered(doing(lambda: interrupt(asked)), {}, {"book#2": action})
    responses = state["result"]["responses"]
    assert isinstance(responses["a"]["content"]["seats"], int)
    assert responses["b"]["action"] == action


def test_a_no_to_one_question_lets_a_loop_end():
    def until_approved():
        answers = []
        while "yes" not in answers:
            answers.append(interrupt("Good?"))
        return answers

    state, log = answered(doing(until_approved), {}, {"interrupt#1": "no"}, guess="yes")
    assert state["result"] == ["no", "yes"]
    assert answers_to_replay(log, log) == []


class Mail(TypedDict):
    sent: Annotated[list, operator.add]


@pytest.mark.parametrize("names", ["ab", "ba"])
def test_parallel_questions_are_numbered_alike_in_any_order(names):
    def ask(name):
        return {"sent": [name] * (interrupt(inbox() | {"to": name})[0]["type"] == "accept")}

    graph = StateGraph(Mail).add_node(ask)
    graph.add_conditional_edges(START, lambda state: [Send("ask", name) for name in names])
    assert answered(graph, {"sent": []}, {"send#1": "ignore"})[0]["sent"] == ["b"]


@pytest.mark.parametrize("is_yes", [bool, lambda answer: answer == "yes"])
@pytest.mark.slow
def test_a_sweep_finds_the_path_of_a_no(is_yes):
    def ask(state):
        return Command(goto="go" if is_yes(interrupt("Go?")) else "stop")

    graph = StateGraph(Mail).add_node(ask).add_edge(START, "ask")
    graph.add_node("go", lambda state: None).add_node("on", lambda state: None).add_edge("go", "on")
    points = Chaos(graph.add_node("stop", lambda state: None), {"sent": []}).points()
    assert "with interrupt#1=no + stop#1:start:crash" in [point.id for point in points]

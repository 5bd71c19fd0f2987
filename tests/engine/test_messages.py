import random
from typing import Annotated

import pytest
from engine_kit import THREAD, saved, single
from langchain_core import messages as langchain
from langchain_core.tools import BaseTool, tool

from stepstorm.engine import (
    START,
    AIMessage,
    Command,
    InjectedState,
    InjectedToolCallId,
    MessagesState,
    RemoveMessage,
    StateGraph,
    ToolMessage,
    ToolNode,
    add_messages,
    interrupt,
    tools_condition,
)


def test_messages_are_coerced_replaced_and_removed():
    old = [AIMessage("a", id="1"), langchain.HumanMessage("b", id="2")]
    new = [{"role": "assistant", "content": "A", "id": "1"}, RemoveMessage(id="2"), ("user", "c")]
    merged = add_messages(old, new)
    assert [(message.type, message.content) for message in merged] == [("ai", "A"), ("human", "c")]
    with pytest.raises(ValueError, match="'2'"):
        add_messages(merged, langchain.RemoveMessage(id="2"))


def answers(tools, *calls, **options):
    asked = [{"name": name, "args": args, "id": f"c{n}"} for n, (name, args) in enumerate(calls)]
    builder = StateGraph(MessagesState).add_node(ToolNode(tools, **options))
    graph = builder.set_conditional_entry_point(tools_condition).compile()
    replies = graph.invoke({"messages": [AIMessage("", tool_calls=asked)]})["messages"][1:]
    return [(reply.tool_call_id, reply.status, reply.content) for reply in replies]


@tool
def divide(a: int, b: int) -> float:
    """Divide a by b."""
    return a / b


async def count(messages: Annotated[list, InjectedState("messages")]):
    return len(messages)


def test_each_call_is_answered_in_order_even_if_it_fails():
    calls = ("divide", {"a": 1, "b": 2}), ("divide", {"a": 1, "b": 0}), ("count", {}), ("typo", {})
    assert answers([divide, count], *calls) == [
        ("c0", "success", "0.5"),
        ("c1", "error", "Error: ZeroDivisionError('division by zero')"),
        ("c2", "success", "1"),
        ("c3", "error", "Error: there is no tool 'typo'. Use ['divide', 'count']."),
    ]


def test_tool_errors_can_be_left_to_the_nodes_policies():
    with pytest.raises(ZeroDivisionError):
        answers([divide], ("divide", {"a": 1, "b": 0}), handle_tool_errors=False)


def test_a_command_that_touches_messages_must_answer_its_call():
    def reply(to: str, call_id: Annotated[str, InjectedToolCallId]):
        return Command(update={"messages": [ToolMessage("ok", tool_call_id=to or call_id)]})

    assert answers([reply], ("reply", {"to": ""})) == [("c0", "success", "ok")]
    with pytest.raises(ValueError, match="tool_call_id='c0'"):
        answers([reply], ("reply", {"to": "other"}))


def hand_off():
    """Answer through a Command."""
    return Command(update={"messages": [ToolMessage("ok", tool_call_id="c0")]})


async def hand_off_async():
    """Answer through a Command."""
    return hand_off()


class HandOff(BaseTool):
    name: str = "by_class"
    description: str = "Answer through a Command."

    def _run(self):
        return hand_off()


@pytest.mark.parametrize("made", [tool(hand_off), tool(hand_off_async), HandOff()])
def test_a_langchain_tools_command_is_obeyed_and_not_turned_into_text(made):
    assert answers([made], (made.name, {})) == [("c0", "success", "ok")]


def test_a_commands_reply_is_named_after_its_tool():
    asked = AIMessage("", tool_calls=[{"name": "hand_off", "args": {}, "id": "c0"}])
    graph = StateGraph(MessagesState).add_node(ToolNode([hand_off])).add_edge(START, "tools")
    assert graph.compile().invoke({"messages": [asked]})["messages"][-1].name == "hand_off"


def test_a_tool_error_handler_takes_only_the_errors_that_it_names():
    def on_zero(error: ZeroDivisionError | KeyError) -> str:
        return "no zeros"

    def on_key(error: KeyError) -> str:
        return "no such key"

    call = ("divide", {"a": 1, "b": 0})
    assert answers([divide], call, handle_tool_errors=on_zero) == [("c0", "error", "no zeros")]
    with pytest.raises(ZeroDivisionError):
        answers([divide], call, handle_tool_errors=on_key)


def test_a_list_of_messages_is_answered_with_a_list():
    asked = AIMessage("", tool_calls=[{"name": "divide", "args": {"a": 4, "b": 2}, "id": "c0"}])
    graph = single(lambda _: {"log": ToolNode([divide]).invoke([asked])}).compile()
    assert [reply.content for reply in graph.invoke({})["log"]] == ["2.0"]


def test_pairs_from_json_and_streamed_chunks_become_messages():
    merged = add_messages([], [["user", "a"], langchain.AIMessageChunk("b")])
    assert [(message.type, message.content) for message in merged] == [("human", "a"), ("ai", "b")]


def test_seeding_random_makes_no_message_replace_another(monkeypatch):
    monkeypatch.setattr(random, "getrandbits", lambda bits: 1)
    assert len(add_messages(add_messages([], "a"), "b")) == 2


@pytest.mark.parametrize("message", [("ai", "x"), {"role": "ai", "content": "x"}, "x"])
def test_a_saved_message_keeps_its_id_while_its_step_is_paused(sim, message):
    builder = StateGraph(MessagesState).add_node("say", lambda _: {"messages": [message]})
    builder.add_node("ask", lambda _: {"messages": interrupt("more?")})
    graph = saved(builder.add_edge(START, "say").add_edge(START, "ask"))
    paused = sim.run(graph.ainvoke({"messages": []}, THREAD))["messages"]
    assert sim.run(graph.aget_state(THREAD)).values["messages"] == paused
    assert sim.run(graph.ainvoke(Command(resume=[]), THREAD))["messages"] == paused

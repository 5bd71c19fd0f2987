from typing import Annotated

import pytest
from langchain_core import messages as langchain
from langchain_core.tools import tool

from stepstorm.engine import (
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

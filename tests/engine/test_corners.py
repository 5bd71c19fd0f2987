"""The less common ways to use the engine."""

import asyncio
import sqlite3
import threading
from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, TypedDict
from zoneinfo import ZoneInfo

import pytest
from engine_kit import THREAD, State, saved, single
from pydantic import BaseModel

from stepstorm.engine import (
    REMOVE_ALL_MESSAGES,
    START,
    AIMessage,
    Command,
    InMemorySaver,
    MessagesState,
    NodeError,
    Runtime,
    SqliteSaver,
    StateGraph,
    ToolNode,
    add_messages,
    interrupt,
)


def logging(name):
    return lambda state: {"log": [name]}


def test_parameters_are_filled_by_name_type_and_position():
    def node(state, config, /, *more, writer, context: Runtime = None, **options):
        writer(config["configurable"]["thread_id"])
        writer(context.execution_info.node_attempt)
        return {}

    assert list(single(node).compile().stream({}, THREAD, stream_mode="custom")) == ["t", 1]


def test_a_handler_may_have_a_schema_of_its_own():
    class Report(TypedDict):
        reason: str

    def reader(state: Report):
        return {"log": [state["reason"]]}

    def recover(state: Report, error: NodeError):
        return Command(update={"reason": str(error.error)}, goto="reader")

    builder = single(lambda state: 1 / 0, error_handler=recover).add_node(reader)
    assert builder.compile().invoke({}) == {"log": ["division by zero"]}


def test_one_output_key_gives_its_bare_value():
    graph = single(lambda state: {"x": 1, "log": ["n"]}).compile()
    assert graph.invoke({}, output_keys="x") == 1
    assert list(graph.stream({}, output_keys="x", stream_mode="updates")) == [{"n": 1}]


def test_a_router_may_return_a_set():
    builder = StateGraph(State).add_node("b", logging("b")).add_node("a", logging("a"))
    builder.add_conditional_edges(START, lambda state: {"b", "a"})
    assert builder.compile().invoke({}) == {"log": ["a", "b"]}


def test_a_key_without_an_empty_value_starts_from_its_first_write():
    class Best(TypedDict):
        best: Annotated[int | None, "the highest so far", max]

    builder = StateGraph(Best)
    for name, score in {"a": -5, "b": -3}.items():
        builder.add_node(name, lambda state, score=score: {"best": score}).add_edge(START, name)
    assert builder.compile().invoke({}) == {"best": -3}


def test_a_later_schema_may_give_a_key_its_reducer():
    builder = StateGraph(TypedDict("Plain", {"log": list}), output_schema=State)
    builder.add_node("n", logging("n")).add_edge(START, "n")
    assert builder.compile().invoke({"log": ["input"]}) == {"log": ["input", "n"]}


def test_all_messages_can_be_removed_at_once():
    clear = {"role": "remove", "id": REMOVE_ALL_MESSAGES, "content": ""}
    merged = add_messages([("user", "old")], [clear, ("user", "new")])
    assert [message.content for message in merged] == ["new"]


@pytest.mark.parametrize(
    "saver",
    [InMemorySaver, lambda: SqliteSaver(sqlite3.connect(":memory:", check_same_thread=False))],
    ids=["memory", "sqlite"],
)
def test_deleting_a_thread_leaves_the_others(saver):
    graph, other = single(logging("n")).compile(saver()), {"configurable": {"thread_id": "u"}}
    for config in (THREAD, other):
        graph.invoke({}, config)
    asyncio.run(graph.checkpointer.adelete_thread("t"))
    assert (graph.get_state(THREAD).values, graph.get_state(other).values) == ({}, {"log": ["n"]})


def test_a_deferred_node_still_waits_after_a_pause():
    builder = single(logging("n")).add_node("last", logging("last"), defer=True)
    builder.add_node("ask", lambda state: {"log": [interrupt("?")]})
    graph = saved(builder.add_edge("n", "ask").add_edge("n", "last"))
    graph.invoke({}, THREAD)
    assert graph.invoke(Command(resume="yes"), THREAD) == {"log": ["n", "yes", "last"]}


def test_an_edit_during_an_interrupt_keeps_the_interrupt():
    graph = saved(single(lambda state: {"log": [interrupt("?"), state["x"]]}))
    graph.invoke({"x": 1}, THREAD)
    graph.update_state(THREAD, {"x": 2})
    assert graph.invoke(Command(resume="yes"), THREAD)["log"] == ["yes", 2]


def test_an_edit_makes_the_last_router_choose_again():
    builder = single(logging("n")).add_node("a", logging("a")).add_node("b", logging("b"))
    builder.add_conditional_edges("n", lambda state: "ab"[state["x"]])
    graph = saved(builder, interrupt_after=["n"])
    graph.invoke({"x": 0}, THREAD)
    graph.update_state(THREAD, {"x": 1})
    assert graph.invoke(None, THREAD)["log"] == ["n", "b"]


def test_a_local_class_and_a_time_zone_come_back_from_the_checkpointer():
    @dataclass
    class Meeting:
        at: datetime

    meeting = Meeting(datetime(2030, 1, 1, tzinfo=ZoneInfo("UTC")))
    graph = saved(single(logging(meeting)))
    graph.invoke({}, THREAD)
    [loaded] = graph.get_state(THREAD).values["log"]
    assert (loaded, loaded.at.tzinfo) == (meeting, ZoneInfo("UTC"))


def test_a_saved_error_keeps_its_context_and_what_can_be_saved_of_its_arguments():
    def node(state):
        try:
            return {}["key"]
        except KeyError:
            raise ValueError(("code", 7, object()), {"lock": threading.Lock(), "id": 1})  # noqa: B904

    graph = saved(single(node))
    with pytest.raises(ValueError, match="code"):
        graph.invoke({}, THREAD)
    error = graph.get_state(THREAD).tasks[0].error
    assert (error.args[0][:2], error.args[1]["id"]) == (("code", 7), 1)
    assert type(error.__context__) is KeyError


def test_an_interrupt_from_inside_a_task_group_pauses():
    async def node(state):
        async def ask():
            return interrupt("?")

        async with asyncio.TaskGroup() as group:
            answer = group.create_task(ask())
        return {"log": [answer.result()]}

    graph = saved(single(node))
    assert graph.invoke({}, THREAD)["__interrupt__"][0].value == "?"
    assert graph.invoke(Command(resume="yes"), THREAD) == {"log": ["yes"]}


def test_a_blocking_call_ends_the_tasks_that_a_node_left_behind():
    left = []

    async def node(state):
        left.append(asyncio.create_task(asyncio.Event().wait()))
        return {}

    single(node).compile().invoke({})
    assert left[0].cancelled()


def test_a_subgraph_may_be_called_from_another_thread():
    inner = single(logging("inner")).compile()

    async def node(state):
        return await asyncio.to_thread(inner.invoke, {})

    assert single(node).compile().invoke({}) == {"log": ["inner"]}


def test_a_subgraph_with_a_saver_and_a_thread_of_its_own_is_a_run_of_its_own():
    inner, own = saved(single(logging("inner"))), {"configurable": {"thread_id": "own"}}
    outer = saved(single(lambda state: inner.invoke({}, own)))
    outer.invoke({}, THREAD)
    assert inner.get_state(own).values == {"log": ["inner"]}


def answers_of(tool, given=None, **options):
    call = {"name": tool.__name__, "args": {}, "id": "c1"}
    tools = ToolNode([tool], **options)
    node = tools if given is None else lambda state: tools.invoke(given(call))
    graph = StateGraph(MessagesState).add_node("tools", node).add_edge(START, "tools").compile()
    asked = [AIMessage("", tool_calls=[call]), ("user", "go on")]
    return [message.content for message in graph.invoke({"messages": asked})["messages"][2:]]


def failing():
    raise KeyError("no such city")


@pytest.mark.parametrize(
    ("handling", "answer"), [("Try again.", "Try again."), (KeyError, "Error: KeyError")]
)
def test_a_tools_error_is_told_to_the_model(handling, answer):
    [told] = answers_of(failing, handle_tool_errors=handling)
    assert told.startswith(answer)


def test_a_tool_is_given_the_runtime_also_for_a_bare_list_of_calls():
    def whoami(runtime, unit: Annotated[str, "a note"] = "id "):
        return unit + runtime.tool_call_id

    assert answers_of(whoami, lambda call: [call]) == ["id c1"]


class Order(BaseModel):
    item: str | None = None
    note: str | None = None


@dataclass
class PlainOrder:
    item: str | None = None
    note: str | None = None


@pytest.mark.parametrize(
    ("update", "note"),
    [(Order(item="b"), "kept"), (Order(item="b", note=None), None), (PlainOrder("b"), None)],
)
def test_a_node_may_return_a_state_object(update, note):
    """Only pydantic tells a None that was set from a default."""
    builder = StateGraph(type(update)).add_node("n", lambda state: update).add_edge(START, "n")
    assert builder.compile().invoke({"item": "a", "note": "kept"}) == {"item": "b", "note": note}


def test_a_routers_targets_may_be_a_list():
    builder = StateGraph(State).add_node("n", lambda state: {"x": 1})
    builder.add_conditional_edges(START, lambda state: "n", ["n"])
    assert builder.compile().invoke({})["x"] == 1


def test_what_is_no_message_is_refused():
    with pytest.raises(ValueError, match="7 is no message"):
        add_messages([], [7])

import operator
from dataclasses import dataclass
from typing import Annotated, TypedDict

import pytest
from engine_kit import RETRY, THREAD, Script, State, beside, chain, saved, single
from pydantic import BaseModel, ValidationError

from stepstorm.engine import (
    END,
    START,
    AIMessage,
    CachePolicy,
    Command,
    GraphRecursionError,
    InMemoryCache,
    InvalidUpdateError,
    Send,
    StateGraph,
    UntrackedValue,
    interrupt,
)


def test_writes_fold_by_name_then_in_send_order(sim):
    builder = beside(StateGraph(State), Script("n9"), Script("n10", delay=1), Script("B", delay=2))
    builder.add_node("A", lambda item: {"log": [item]})
    builder.add_conditional_edges(START, lambda _: [Send("A", n) for n in range(250, 0, -1)])
    assert sim.run(builder.compile().ainvoke({}))["log"] == ["B", "n10", "n9", *range(250, 0, -1)]


def test_two_writes_to_a_plain_key_clash():
    builder = single(lambda _: {"x": 1}).add_node("m", lambda _: {"x": 1}).set_entry_point("m")
    with pytest.raises(InvalidUpdateError, match=r"'x'.*reducer.*INVALID_CONCURRENT_GRAPH_UPDATE"):
        builder.compile().invoke({})


@pytest.mark.parametrize("returned", [None, [], "", 0, [{"x": 1}], AIMessage("hi")])
def test_invalid_returns(returned):
    with pytest.raises(InvalidUpdateError, match=r"'n'.*INVALID_GRAPH_NODE_RETURN_VALUE"):
        single(lambda _: returned).compile().invoke({})


def test_a_reducers_failure_is_neither_retried_nor_handled(sim):
    class Brittle(TypedDict):
        log: Annotated[list, lambda current, update: 1 / 0]

    node, handler = Script("n"), Script("h")
    builder = StateGraph(Brittle).add_node(node, retry_policy=RETRY, error_handler=handler)
    builder.set_entry_point("n").add_conditional_edges("n", lambda _: END)
    with pytest.raises(ZeroDivisionError):
        sim.run(builder.compile().ainvoke({}))
    assert (node.runs, handler.runs) == (1, 0)


@dataclass
class Record:
    x: int = 0


class Model(BaseModel):
    x: int = 0
    total: Annotated[int, lambda total, text: total + len(text)] = 0


@pytest.mark.parametrize(
    ("schema", "error"),
    [(State, InvalidUpdateError), (Record, InvalidUpdateError), (Model, ValidationError)],
)
def test_inputs_and_updates_must_fit_the_schema(schema, error):
    graph = StateGraph(schema).add_node("n", lambda _: {"x": "a"}).set_entry_point("n").compile()
    with pytest.raises(error, match="'b'"):
        graph.invoke({"x": "b"})
    with pytest.raises(error, match="'a'"):
        graph.invoke({"x": 1})


def test_a_reducers_updates_may_have_another_type():
    builder = StateGraph(Model).add_node("n", lambda state: {"total": "abc", "x": state.x + 1})
    assert builder.set_entry_point("n").compile().invoke({"x": 1}) == {"x": 2, "total": 3}


class Question(TypedDict):
    x: int


class Answer(TypedDict):
    log: Annotated[list, operator.add]


class Private(TypedDict):
    secret: int


def test_input_output_and_private_schemas():
    def reveal(state: Private):
        return {"log": [state]}

    builder = StateGraph(State, input_schema=Question, output_schema=Answer)
    builder.add_sequence([("hide", lambda state: {"secret": state["x"], "unknown": 1}), reveal])
    graph, log = builder.set_entry_point("hide").compile(), [{"secret": 4}]
    assert graph.invoke({"x": 4, "log": ["dropped"]}) == {"log": log}
    assert list(graph.stream({"x": 4})) == [{"hide": None}, {"reveal": {"log": log}}]
    assert list(graph.stream({"x": 4}, stream_mode="values"))[-1]["secret"] == 4
    assert list(graph.stream({"x": 4}, stream_mode="values", output_keys=["x"])) == [{"x": 4}]


def test_untracked_values_and_context_live_for_one_call():
    class Live(State):
        handle: Annotated[object, UntrackedValue]

    seen = []

    def node(state, runtime):
        seen.append((state.get("handle"), runtime.context))
        return {"log": [interrupt("?")], "handle": object()}

    handle = object()
    graph = saved(StateGraph(Live, Record).add_node(node).set_entry_point("node"))
    graph.invoke({"handle": handle}, THREAD, context={"x": 3})
    graph.invoke(Command(resume=1), THREAD)
    assert seen == [(handle, Record(3)), (None, None)]
    assert graph.get_state(THREAD).values == {"log": [1]}


def test_a_join_waits_for_all_sources_and_a_deferred_node_for_everything():
    builder = beside(chain(Script("a"), Script("b")), Script("c")).add_node(Script("join"))
    builder.add_edge(["b", "c"], "join").add_node(Script("after"), defer=True).add_edge(
        "a", "after"
    )
    assert builder.compile().invoke({})["log"] == ["a", "c", "b", "join", "after"]


def test_an_edge_and_a_goto_both_fire_and_unknown_targets_are_logged(caplog):
    builder = single(lambda _: Command(goto=["b", "typo"])).add_edge("n", "a")
    assert builder.add_node(Script("a")).add_node(Script("b")).compile().invoke({}) == {
        "log": ["a", "b"]
    }
    assert "typo" in caplog.text


def test_a_graph_may_use_its_whole_limit_and_a_resume_gets_a_new_one():
    builder = single(lambda state: {"x": state["x"] + 1})
    graph = saved(
        builder.add_conditional_edges("n", lambda s: s["x"] < 50, {True: "n", False: END})
    )
    with pytest.raises(GraphRecursionError, match="GRAPH_RECURSION_LIMIT"):
        graph.invoke({"x": 0}, THREAD)
    assert graph.get_state(THREAD).values["x"] == 25
    assert graph.invoke(None, THREAD)["x"] == 50


def test_the_concurrency_limit(sim):
    builder = beside(StateGraph(State), *(Script(name, delay=1) for name in "abcde"))
    sim.run(builder.compile().ainvoke({}, {"max_concurrency": 2}))
    assert sim.now == 3


def test_the_cache_is_keyed_on_input_and_expires(sim):
    node = Script("n", delay=4)
    graph = single(node, cache_policy=CachePolicy(ttl=3)).compile(cache=InMemoryCache())
    runs = []
    for x in (1, 1, 2, 1):
        assert sim.run(graph.ainvoke({"x": x}))["log"] == ["n"]
        runs.append(node.runs)
    assert runs == [1, 1, 2, 3]


@pytest.mark.parametrize(
    ("mistake", "remedy"),
    [
        (lambda: StateGraph(int), "Use a TypedDict"),
        (lambda: StateGraph(State).compile(), "no entry point"),
        (lambda: single(Script("n")).add_edge("n", "m").compile(), "unknown node 'm'"),
        (lambda: single(Script("n")).add_node(Script("n")), "another name"),
        (lambda: single(lambda state, config, extra: {}), "'extra'"),
        (lambda: single(Script("n"), retry_policy=3), "Pass a RetryPolicy"),
        (lambda: saved(single(Script("n"))).invoke({}), "thread_id"),
        (lambda: saved(single(Script("n")), interrupt_before=["m"]), "unknown node 'm'"),
        (lambda: single(Script("n")).compile().invoke({}, durability="late"), "'sync'"),
        (lambda: single(Script("n")).compile().invoke({}, stream_mode="debug"), "'values'"),
        (lambda: single(Script("n")).compile().invoke({}, {"recursion_limit": 0}), "at least 1"),
        (lambda: single(Script("n")).compile().get_state(THREAD), "with a checkpointer"),
    ],
)
def test_mistakes_are_named(mistake, remedy):
    with pytest.raises((TypeError, ValueError), match=remedy):
        mistake()

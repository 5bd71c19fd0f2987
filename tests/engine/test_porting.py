"""Calls that programs written for LangGraph make."""

import random
from typing import Generic, TypedDict, TypeVar

import pytest
from engine_kit import RETRY, THREAD, Script, State, chain, saved, single

from stepstorm.engine import (
    END,
    START,
    CachePolicy,
    InMemoryCache,
    InvalidUpdateError,
    RetryPolicy,
    StateGraph,
    entrypoint,
    get_config,
    get_runtime,
    interrupt,
    task,
)

T = TypeVar("T")


def ask(state):
    return {"log": [interrupt("go on?")]}


def test_retry_is_another_name_for_retry_policy(sim):
    node, call = Script("n", OSError()), task(Script("t", OSError()), retry=RETRY)

    async def flow(given):
        return await call(given)

    assert sim.run(single(node, retry=RETRY).compile().ainvoke({})) == {"log": ["n"]}
    assert sim.run(entrypoint()(flow).ainvoke(1)) == {"log": ["t"]}
    assert sim.run(entrypoint(retry=RETRY)(Script("e", OSError())).ainvoke(1)) == {"log": ["e"]}
    with pytest.raises(TypeError, match="same option"):
        task(retry=RETRY, retry_policy=RETRY)


def test_a_router_sees_the_private_key_that_its_node_wrote():
    class Private(TypedDict):
        secret: str

    def reader(state: Private):
        return {"log": [state["secret"]]}

    builder = single(lambda _: {"secret": "reader"})
    builder.add_conditional_edges("n", lambda state: state["secret"]).add_node(reader)
    assert builder.compile().invoke({}) == {"log": ["reader"]}


def test_a_generic_schema_and_an_unnamed_callable_are_accepted():
    class Box(TypedDict, Generic[T]):
        item: T

    class Double:
        def __call__(self, state):
            return {"item": 2 * state["item"]}

    graph = StateGraph(Box[int]).add_node(Double()).add_edge(START, "Double").compile()
    assert graph.invoke({"item": 2}) == {"item": 4}
    with pytest.raises(ValueError, match="empty"):
        StateGraph(State).add_sequence([])


def test_configs_merge():
    graph = saved(single(lambda _: {"log": get_config()["tags"]}))
    graph = graph.with_config(tags=["a"], metadata=None, thread_id="t")
    graph.invoke({}, {"tags": ["b"]})
    assert graph.get_state(THREAD).values == {"log": ["a", "b"]}


def test_history_is_selected_by_metadata_or_by_checkpoint():
    graph = saved(single(Script("n")))
    for user in ("ann", "bo"):
        graph.invoke({}, {**THREAD, "metadata": {"user": user, "step": "mine", "live": object()}})
    history = list(graph.get_state_history(THREAD, filter={"user": "ann"}))
    assert [state.metadata["step"] for state in history] == [1, 0, -1]
    assert list(graph.get_state_history(history[1].config)) == [history[1]]
    graph.invoke(None, history[1].config)
    assert graph.get_state(THREAD).metadata["step"] == 2  # The fork takes a step.


def test_a_subgraphs_state_can_be_read_at_any_depth_and_after_a_retry():
    first = Script("first", OSError())
    middle = chain(first).add_node("inner", single(ask).compile()).add_edge("first", "inner")
    at_once = RetryPolicy(initial_interval=0, jitter=False, log_warning=False)
    graph = saved(single(middle.compile(), retry_policy=at_once))
    graph.invoke({}, THREAD)
    nested = graph.get_state(THREAD, subgraphs=True).tasks[0].state
    assert (nested.values, nested.next) == ({"log": ["first"]}, ("inner",))
    assert nested.tasks[0].state.interrupts[0].value == "go on?"
    config = graph.get_state(THREAD).tasks[0].state
    assert graph.get_state(config).next == ("inner",)
    with pytest.raises(ValueError, match="cannot be edited"):
        graph.update_state(config, {"x": 1})


def test_an_update_as_end_drops_the_waiting_nodes():
    graph = saved(single(ask))
    graph.invoke({"x": 1}, THREAD)
    with pytest.raises(InvalidUpdateError, match="values=None"):
        graph.update_state(THREAD, {"x": 2}, as_node=END)
    graph.update_state(THREAD, None, as_node=END)
    assert graph.get_state(THREAD)[:2] == ({"log": [], "x": 1}, ())


def test_an_update_settles_a_clash_and_keeps_the_other_writes():
    builder = single(lambda _: {"x": 1, "log": ["n"]}).add_node("m", lambda _: {"x": 2})
    graph = saved(builder.add_edge(START, "m"))
    with pytest.raises(InvalidUpdateError):
        graph.invoke({}, THREAD)
    graph.update_state(THREAD, {"x": 3}, as_node="n")
    assert graph.invoke(None, THREAD) == {"log": ["n"], "x": 3}


def test_clear_cache_forgets_the_named_nodes():
    a, b = Script("a"), Script("b")
    graph = chain(a, b).set_node_defaults(cache_policy=CachePolicy()).compile(cache=InMemoryCache())
    for names, runs in ((["a"], (1, 1)), (None, (2, 1)), (None, (3, 2))):
        graph.invoke({})
        assert (a.runs, b.runs) == runs
        graph.clear_cache(names)


def test_a_cached_task_is_marked_in_the_stream():
    double = task(lambda n: 2 * n, name="double", cache_policy=CachePolicy())
    flow = entrypoint(cache=InMemoryCache())(lambda n: double(n).result())
    assert list(flow.stream(1))[:1] == [{"double": 2}]
    assert list(flow.stream(1))[:1] == [{"double": 2, "__metadata__": {"cached": True}}]


def test_task_ids_differ_between_turns_although_random_is_seeded(sim):
    graph = single(lambda _: {"log": [get_runtime().execution_info.task_id]}).compile()
    seen = []
    for _ in range(2):
        random.seed(0)
        seen += sim.run(graph.ainvoke({}))["log"]
        sim.run(Script("pause", delay=1)({}))
    assert seen[0] != seen[1]

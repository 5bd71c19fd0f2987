import asyncio

import pytest
from engine_kit import RETRY, THREAD, Script, State, chain, saved, single, tapped

from stepstorm.engine import (
    START,
    Command,
    InMemorySaver,
    NodeTimeoutError,
    ParentCommand,
    Send,
    StateGraph,
    entrypoint,
    get_stream_writer,
    interrupt,
    task,
)


def test_a_resume_reuses_the_latest_attempts_work_only(sim):
    results = iter(range(1, 9))
    draw = task(lambda: next(results))
    first, flaky = Script("first"), Script("flaky", ValueError())
    child = chain(first, flaky).compile()

    async def node(state):
        return {"log": [await draw(), *(await child.ainvoke({}))["log"], interrupt("?")]}

    graph = saved(single(node, retry_policy=RETRY))
    sim.run(graph.ainvoke({}, THREAD))
    assert sim.run(graph.ainvoke(Command(resume="ok"), THREAD))["log"] == [
        2,
        "first",
        "flaky",
        "ok",
    ]
    assert (first.runs, flaky.runs) == (2, 2)


def test_gathered_tasks_and_subgraphs_all_get_to_ask(sim):
    child = single(lambda state: {"log": [interrupt(state["x"])]}).compile()

    @task
    async def late():
        await asyncio.sleep(5)
        return interrupt(3)

    @entrypoint(checkpointer=InMemorySaver())
    async def flow(_):
        one, two, three = await asyncio.gather(
            child.ainvoke({"x": 1}), child.ainvoke({"x": 2}), late()
        )
        return [*one["log"], *two["log"], three]

    asked = sim.run(flow.ainvoke(0, THREAD))["__interrupt__"]
    answers = {pause.id: pause.value * 10 for pause in asked}
    assert sim.run(flow.ainvoke(Command(resume=answers), THREAD)) == [10, 20, 30]


def test_a_caller_can_catch_a_tasks_timeout_after_its_retries(sim):
    slow = Script("slow", delay=9)

    @entrypoint()
    async def flow(_):
        try:
            await task(slow, name="slow", timeout=1, retry_policy=RETRY)({})
        except NodeTimeoutError as error:
            return error.node

    assert sim.run(flow.ainvoke(0)) == "slow"
    assert slow.gaps == [2, 3]


def test_an_entrypoint_remembers_its_previous_turn():
    @entrypoint(checkpointer=InMemorySaver())
    def total(number, *, previous):
        return entrypoint.final(value=previous, save=(previous or 0) + number)

    assert [total.invoke(number, THREAD) for number in (1, 2, 3)] == [None, 1, 3]


def test_a_parent_command_routes_in_the_parent():
    child = single(lambda _: Command(graph=Command.PARENT, update={"x": 1}, goto="b")).compile()
    assert saved(single(child).add_node(Script("b"))).invoke({}, THREAD) == {"log": ["b"], "x": 1}
    with pytest.raises(ParentCommand):
        child.invoke({})


def test_a_subgraph_inherits_no_defaults_and_fails_its_wrapper():
    child = StateGraph(State).add_node(Script("inner", KeyError())).set_entry_point("inner")
    builder = single(child.compile())
    builder.set_node_defaults(error_handler=lambda state, error: {"log": [error.node]})
    assert builder.compile().invoke({}) == {"log": ["n"]}


def test_subgraph_chunks_are_streamed_on_request():
    graph = single(single(lambda _: get_stream_writer()("hi") or {}).compile()).compile()
    assert list(graph.stream({}, stream_mode="custom")) == []
    [((segment,), mode, chunk)] = graph.stream({}, stream_mode=["custom"], subgraphs=True)
    assert (segment.split(":")[0], mode, chunk) == ("n", "custom", "hi")


def blocking_graph(calls):
    """Twelve sync nodes, more than a small default pool holds, each waiting on sync work."""
    double = task(lambda n: calls.append(n) or n * 2)
    child = single(lambda state: {"log": [double(state["x"]).result(), interrupt("?")]}).compile()
    builder = StateGraph(State).add_node("n", lambda n: {"log": child.invoke({"x": n})["log"]})
    builder.add_conditional_edges(START, lambda _: [Send("n", n) for n in range(12)])
    return builder.compile(tapped(InMemorySaver(), lambda *_: asyncio.sleep(0)))


def pause_and_resume_blocking_graph(durability):
    calls = []
    graph = blocking_graph(calls)
    asked = graph.invoke({}, THREAD, durability=durability)["__interrupt__"]
    result = graph.invoke(
        Command(resume={q.id: "ok" for q in asked}), THREAD, durability=durability
    )
    return result["log"], sorted(calls)


BLOCKING_RESULT = ([item for n in range(12) for item in (2 * n, "ok")], list(range(12)))


@pytest.mark.parametrize("durability", ["sync", "async", "exit"])
def test_sync_nodes_nest_on_real_threads(durability):
    assert pause_and_resume_blocking_graph(durability) == BLOCKING_RESULT


@pytest.mark.parametrize("durability", ["sync", "async", "exit"])
def test_sync_nodes_nest_under_an_inline_executor(sim, durability):
    assert sim.call(lambda: pause_and_resume_blocking_graph(durability)) == BLOCKING_RESULT


def test_invoke_works_inside_a_running_loop():
    async def cell():
        result = single(Script("n")).compile().invoke({})
        await asyncio.sleep(0)
        return result

    assert asyncio.run(cell()) == {"log": ["n"]}

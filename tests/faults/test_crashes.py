"""The fence and the faulty store."""

import asyncio
import functools
import inspect
import operator
import sqlite3
from contextlib import closing
from typing import Annotated, TypedDict

import pytest
from langgraph.checkpoint.base import empty_checkpoint
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import START, StateGraph
from langgraph.runtime import Runtime

from stepstorm.faults import Crash, Fence, Simulation, faulty_store, latency

CONFIG = {"configurable": {"thread_id": "1", "checkpoint_ns": ""}}


class State(TypedDict):
    log: Annotated[list, operator.add]


@pytest.fixture
def sim():
    with Simulation(wall_clock=False) as sim:
        yield sim


@pytest.fixture(params=["memory", "sqlite"])
def saver(request):
    with closing(sqlite3.connect(":memory:", check_same_thread=False)) as connection:
        yield InMemorySaver() if request.param == "memory" else SqliteSaver(connection)


def chain(fence, store):
    builder = StateGraph(State)
    for name in "ab":
        builder.add_node(name, fence.watch(lambda state, name=name: {"log": [name]}))
    return builder.add_edge(START, "a").add_edge("a", "b").compile(checkpointer=store)


def put(store):
    return store.put(CONFIG, empty_checkpoint(), {}, {})


def test_a_fence_raises_from_its_point_on():
    fence = Fence(at=2)
    fence.point("one")
    assert not fence.closed
    for label in ("two", "three"):
        with pytest.raises(Crash, match=r"at point 2 \(two\)"):
            fence.point(label)
    assert (fence.closed, fence.points) == (True, ["one", "two"])


def test_watched_nodes_still_get_their_parameters(sim):
    async def asks(state: State, runtime: Runtime):
        return {"log": [runtime.execution_info.node_attempt]}

    def configured(state, config, suffix):
        return {"log": [config["configurable"]["thread_id"] + suffix]}

    class Agent:
        async def __call__(self, state):
            return {"log": ["agent"]}

    fence = Fence()
    nodes = [fence.watch(n) for n in (asks, functools.partial(configured, suffix="!"), Agent())]
    graph = StateGraph(State).add_sequence(nodes).add_edge(START, "asks").compile()
    assert sim.run(graph.ainvoke({"log": []}, CONFIG)) == {"log": [1, "1!", "agent"]}
    assert fence.points == [
        f"{name} {edge}" for name in ("asks", "configured", "Agent") for edge in ("start", "end")
    ]


def test_a_failing_node_has_an_end_point_too():
    with pytest.raises(Crash, match="int end"):
        Fence(at=2).watch(int)("x")


def test_run_raises_at_once_whatever_the_engine_does(sim):
    fence = Fence(at=1)

    async def engine():
        for _ in range(3):
            try:
                await latency(5)
                fence.point("node")
            except BaseException:
                continue
        return "false success"

    with pytest.raises(Crash):
        sim.run(fence.run(engine()))
    assert sim.now == 5
    with pytest.raises(Crash):
        sim.run(fence.run(latency(1)))
    assert sim.now == 5


def test_run_passes_on_results_errors_and_cancellation(sim):
    fence = Fence()
    assert sim.run(fence.run(latency(1, "result"))) == "result"
    with pytest.raises(ValueError, match="latency"):
        sim.run(fence.run(latency(-1)))
    with pytest.raises(TimeoutError):
        sim.run(asyncio.wait_for(fence.run(latency(10)), 1))
    fence.close()
    assert fence.closed


def test_the_phases_of_a_write_come_in_order(sim, saver):
    seen, fence = [], Fence()

    def observe(phase, write):
        seen.append((write.number, phase, sim.now, len(fence.points), len([*saver.list(CONFIG)])))

    def fails(write):
        return OSError("disk full") if write.number == 2 else None

    store = faulty_store(saver, latency=2, observer=observe, fails=fails, fence=fence)
    put(store)
    with pytest.raises(OSError, match="disk full"):
        sim.run(store.aput(CONFIG, empty_checkpoint(), {}, {}))
    assert seen == [
        *[(1, "issued", 0, 0, 0), (1, "before", 2, 0, 0), (1, "after", 2, 1, 1)],
        *[(2, "issued", 2, 2, 1), (2, "before", 4, 2, 1), (2, "failed", 4, 3, 1)],
    ]


@pytest.mark.parametrize(("fatal", "saved"), [("issued", 0), ("before", 0), ("after", 1)])
def test_an_observer_can_close_the_fence(saver, fatal, saved):
    fence, phases = Fence(), []

    def observe(phase, write):
        phases.append(phase)
        if phase == fatal:
            fence.close()

    store = faulty_store(saver, observer=observe, fence=fence)
    for _ in range(2):
        with pytest.raises(Crash):
            put(store)
    assert phases.index(fatal) == len(phases) - 1
    assert len([*saver.list(CONFIG)]) == saved


def test_writes_are_described_and_reads_are_served(sim, saver):
    writes = {}
    store = faulty_store(saver, observer=lambda phase, write: writes.update({write.number: write}))
    graph = chain(Fence(), store)

    async def run_and_read():
        await graph.ainvoke({"log": []}, CONFIG, durability="sync")
        return [state async for state in graph.aget_state_history(CONFIG)]

    ids = [state.config["configurable"]["checkpoint_id"] for state in sim.run(run_and_read())]
    checkpoints = [write for write in writes.values() if write.kind == "checkpoint"]
    last = [write for write in writes.values() if write.kind == "writes"][-1]
    assert [write.checkpoint_id for write in checkpoints] == ids[::-1]
    assert (checkpoints[-1].values["log"], checkpoints[-1].task_id) == (["a", "b"], None)
    assert (last.values, last.checkpoint_id, last.namespace) == ([("log", ["b"])], ids[1], "")
    assert type(store) is type(saver)
    assert "put" not in vars(saver)
    for method in (store.put_writes, store.aput_writes):
        assert "task_path" in inspect.signature(method).parameters


def test_a_copy_made_for_a_strict_serializer_keeps_the_faults(saver):
    store = faulty_store(saver, fence=Fence(at=1)).with_allowlist([("app", "Model")])
    with pytest.raises(Crash):
        put(store)


@pytest.mark.parametrize(
    ("saver", "sync"), [("sqlite", False), ("memory", True)], indirect=["saver"]
)
def test_nothing_is_saved_after_any_crash_point_and_the_run_resumes(sim, saver, sync):
    def invoke(fence, value, config):
        store = faulty_store(
            saver, latency=1, fence=fence, observer=lambda *_: alive.append(not fence.closed)
        )
        graph = chain(fence, store)
        if sync:
            return sim.call(lambda: graph.invoke(value, config))
        return sim.run(fence.run(graph.ainvoke(value, config)))

    alive, dry_run = [], Fence()
    invoke(dry_run, {"log": []}, CONFIG)
    assert len(dry_run.points) == 18
    for point in range(1, len(dry_run.points) + 1):
        config = {"configurable": {"thread_id": f"crash at {point}"}}
        with pytest.raises(Crash):
            invoke(Fence(at=point), {"log": []}, config)
        value = None if saver.get_tuple(config) else {"log": []}
        assert invoke(Fence(), value, config) == {"log": ["a", "b"]}
    assert all(alive)


def test_bad_input_names_the_remedy():
    with pytest.raises(ValueError, match="points count from 1"):
        Fence(at=0)
    with pytest.raises(TypeError, match="not a checkpoint saver"):
        faulty_store(InMemorySaver)
    with pytest.raises(TypeError, match="give a function"):
        faulty_store(InMemorySaver(), fails=OSError())
    with pytest.raises(ValueError, match="the latency of write 1 is -1"):
        put(faulty_store(InMemorySaver(), latency=lambda write: -1))

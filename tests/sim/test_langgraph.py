import asyncio
import operator
import os
import runpy
import subprocess
import sys
import time
from itertools import pairwise
from pathlib import Path
from typing import Annotated, TypedDict

import pytest
from langgraph.checkpoint.base import id as checkpoint_ids
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.errors import NodeTimeoutError
from langgraph.func import entrypoint, task
from langgraph.graph import START, StateGraph
from langgraph.runtime import Runtime
from langgraph.types import RetryPolicy, TimeoutPolicy

from stepstorm.harness import langgraph_hooks
from stepstorm.harness.sim import Simulation, Stuck

STORM = Path(__file__).with_name("storm.py")
trace = runpy.run_path(str(STORM))["trace"]


class State(TypedDict):
    log: Annotated[list, operator.add]


def parallel(*nodes, saver=None, **options):
    builder = StateGraph(State)
    for number, node in enumerate(nodes):
        builder.add_node(f"node{number}", node, **options)
        builder.add_edge(START, f"node{number}")
    return builder.compile(checkpointer=saver)


@pytest.mark.parametrize(("beat", "limit"), [(10, 30), (0.1, 0.2), (0.7, 1.1), (33.333, 99.9)])
def test_an_idle_timeout_fires_at_the_exact_virtual_time(beat, limit):
    async def node(state, runtime: Runtime):
        for _ in range(3):
            await asyncio.sleep(beat)
            runtime.heartbeat()
        await asyncio.sleep(1000)

    graph = parallel(node, timeout=TimeoutPolicy(idle_timeout=limit))
    with Simulation(wall_clock=False) as sim, pytest.raises(NodeTimeoutError):
        sim.run(graph.ainvoke({"log": []}))
    assert sim.micros == round((3 * beat + limit) * 1e6)


def test_retries_back_off_with_seeded_jitter():
    attempts = trace(1)[1]
    jitters = [b - a - wait for (a, b), wait in zip(pairwise(attempts), (0.5, 1, 2), strict=True)]
    assert all(0 < jitter < 1 for jitter in jitters)
    assert attempts != trace(2)[1]


def test_one_seed_gives_one_trace():
    assert len({trace(7) for _ in range(8)}) == 1


def test_seeds_reach_different_orders_of_simultaneous_failures():
    assert len({trace(seed)[0] for seed in range(12)}) >= 6


def test_traces_do_not_depend_on_the_process():
    other_hash_seed = "2" if os.environ.get("PYTHONHASHSEED") == "1" else "1"
    environment = os.environ | {"PYTHONHASHSEED": other_hash_seed}
    printed = subprocess.check_output([sys.executable, STORM], env=environment, timeout=300)
    assert printed.decode().strip() == str([trace(seed) for seed in range(5)])


def test_the_order_of_simultaneous_tasks_comes_from_the_seed():
    @task
    async def echo(number):
        await asyncio.sleep(1)
        return number

    @entrypoint()
    async def workflow(count):
        done, _ = await asyncio.wait([echo(number) for number in range(count)])
        return tuple(future.result() for future in done)

    def order(seed):
        with Simulation(seed, wall_clock=False) as sim:
            return sim.run(workflow.ainvoke(6))

    assert len({order(0) for _ in range(5)}) == 1
    assert len({order(seed) for seed in range(5)}) > 1


def test_checkpoints_are_stamped_with_virtual_time():
    graph = parallel(lambda state: time.sleep(61), saver=InMemorySaver())
    config = {"configurable": {"thread_id": "1"}}
    with Simulation() as sim:
        sim.run(graph.ainvoke({"log": []}, config))
    assert graph.get_state(config).created_at == "2025-01-01T00:01:01+00:00"


def test_sync_invoke_runs_parallel_nodes_one_after_another():
    def node(state):
        asyncio.run(asyncio.sleep(5))
        return {"log": [time.monotonic()]}

    graph = parallel(node, node, node, saver=InMemorySaver())
    with Simulation(wall_clock=False) as sim:
        result = sim.call(lambda: graph.invoke({"log": []}, {"configurable": {"thread_id": "1"}}))
        streamed = sim.call(
            lambda: list(parallel(node, node).stream({"log": []}, stream_mode=["custom", "values"]))
        )
    assert result == {"log": [5, 10, 15]}
    assert streamed[-1] == ("values", {"log": [20, 25]})


async def hanging(state):
    await asyncio.Event().wait()


def failing(state):
    raise ConnectionError


def spinning(state):
    while True:
        pass


@pytest.mark.parametrize(
    ("node", "method", "kind"),
    [
        (hanging, "ainvoke", "deadlock"),
        (failing, "ainvoke", "livelock"),
        (failing, "invoke", "livelock"),
        (spinning, "ainvoke", "blocked"),
        (spinning, "invoke", "blocked"),
    ],
)
def test_a_graph_that_never_ends_is_reported_quietly(node, method, kind, caplog):
    graph = parallel(node, node, retry_policy=RetryPolicy(max_attempts=10**9))
    limits = {"watchdog_seconds": 0.2} if kind == "blocked" else {"max_seconds": 3000}
    runs = {
        "invoke": lambda: sim.call(lambda: graph.invoke({"log": []})),
        "ainvoke": lambda: sim.run(graph.ainvoke({"log": []})),
    }
    with Simulation(wall_clock=False, **limits) as sim, pytest.raises(Stuck) as caught:
        runs[method]()
    assert caught.value.kind == kind
    assert caplog.records == []


def test_the_last_checkpoint_id_time_is_reset_and_restored():
    outside = checkpoint_ids.uuid6().time
    with Simulation(wall_clock=False):
        assert checkpoint_ids.uuid6().time < outside
    assert checkpoint_ids._last_v6_timestamp == outside


def test_write_state_writes_in_the_middle_of_an_attempt():
    def node(state, config):
        langgraph_hooks.write_state(config, {"log": ["early"]})
        return {"log": ["late"]}

    assert parallel(node).invoke({"log": []}) == {"log": ["early", "late"]}
    with pytest.raises(LookupError, match="config of a running LangGraph node"):
        langgraph_hooks.write_state({}, {})

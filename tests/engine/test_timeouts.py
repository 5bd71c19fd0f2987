import asyncio
import time

import pytest
from engine_kit import RETRY, Script, State, single
from langchain_core.runnables import RunnableLambda

from stepstorm.engine import START, NodeTimeoutError, Send, StateGraph, TimeoutPolicy, task


@task
async def errand():
    return None


async def echo(value):
    return value


SIGNALS = {
    "heartbeat": lambda runtime: runtime.heartbeat(),
    "write": lambda runtime: runtime.write({"x": 1}),
    "stream": lambda runtime: runtime.stream_writer("chunk"),
    "event": lambda runtime: runtime.report_event("token"),
    "task": lambda runtime: errand(),
    "langchain": lambda runtime: RunnableLambda(echo).ainvoke(1),
}


def signalling(signal):
    """Signals at 2, 4 and 6 seconds, then hangs."""

    async def node(state, runtime):
        for _ in range(3):
            await asyncio.sleep(2)
            if (pending := SIGNALS[signal](runtime)) is not None:
                await pending
        await asyncio.Event().wait()

    return node


def expiry(sim, node, **limits):
    with pytest.raises(NodeTimeoutError) as caught:
        sim.run(single(node, timeout=TimeoutPolicy(**limits)).compile().ainvoke({}))
    return caught.value


@pytest.mark.parametrize("signal", SIGNALS)
def test_every_signal_resets_the_idle_clock(sim, signal):
    assert expiry(sim, signalling(signal), idle_timeout=3).elapsed == pytest.approx(9)


@pytest.mark.parametrize("signal", SIGNALS)
def test_heartbeat_mode_counts_heartbeats_alone(sim, signal):
    error = expiry(sim, signalling(signal), idle_timeout=3, refresh_on="heartbeat")
    assert error.elapsed == pytest.approx(9 if signal == "heartbeat" else 3)


@pytest.mark.parametrize(("signal", "elapsed"), [("heartbeat", 9), ("event", 9), ("stream", 3)])
def test_which_signals_of_a_subgraph_reach_its_parent(sim, signal, elapsed):
    child = single(signalling(signal)).compile()
    assert expiry(sim, child, idle_timeout=3).elapsed == pytest.approx(elapsed)


def test_nothing_resets_the_run_limit(sim):
    error = expiry(sim, signalling("heartbeat"), idle_timeout=3, run_timeout=5)
    assert (error.node, error.kind, error.timeout) == ("n", "run", 5)
    assert (error.idle_timeout, error.run_timeout) == (3, 5)


def test_a_timed_out_attempt_leaves_nothing_and_is_not_waited_for(sim):
    async def node(state, runtime):
        attempt = runtime.execution_info.node_attempt
        runtime.write({"log": [f"early {attempt}"]})
        try:
            await asyncio.sleep(100 if attempt == 1 else 1.5)
        except asyncio.CancelledError:
            await asyncio.sleep(2)
            runtime.write({"log": ["late"]})
        return {"log": [f"returned {attempt}"]}

    result = sim.run(single(node, timeout=2, retry_policy=RETRY).compile().ainvoke({}))
    assert result == {"log": ["early 2", "returned 2"]}
    assert sim.now == 4.5


def test_blocking_past_the_limit_fails_afterwards(sim):
    def node(state, runtime):
        time.sleep(5)
        runtime.heartbeat()
        return {}

    assert expiry(sim, node, idle_timeout=1).elapsed == pytest.approx(5)


def test_a_send_replaces_the_nodes_timeout(sim):
    builder = StateGraph(State).add_node(Script("n", delay=2), timeout=1, error_handler=Script("h"))
    builder.add_conditional_edges(START, lambda _: [Send("n", {}, timeout=3), Send("n", {})])
    assert sim.run(builder.compile().ainvoke({})) == {"log": ["n", "h"]}


@pytest.mark.parametrize("timeout", [0, -1, float("nan"), TimeoutPolicy(refresh_on="never")])
def test_bad_limits_are_refused(timeout):
    with pytest.raises(ValueError, match=r"greater than 0|'auto' or 'heartbeat'"):
        single(Script("n"), timeout=timeout)

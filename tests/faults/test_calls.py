"""Slow, flaky and aborted calls."""

import asyncio
import contextlib
import time
from typing import TypedDict

import pytest
from langgraph.graph import START, StateGraph
from langgraph.types import RetryPolicy

from stepstorm import faults
from stepstorm.faults import Simulation, Stuck


@pytest.fixture
def sim():
    with Simulation(wall_clock=False) as sim:
        yield sim


def test_latency_answers_late(sim):
    assert (sim.run(faults.latency(12.5, "answer")), sim.now) == ("answer", 12.5)


def test_steady_waits_before_each_chunk(sim):
    async def read():
        return [(chunk, sim.now) async for chunk in faults.steady("ab", every=4)]

    assert sim.run(read()) == [("a", 4), ("b", 8)]


def test_a_hang_ends_only_by_a_timeout(sim):
    with pytest.raises(TimeoutError):
        sim.run(asyncio.wait_for(faults.hang(), 3000))
    with pytest.raises(Stuck, match="no timer"):
        sim.run(faults.hang())


@pytest.mark.parametrize("error", [KeyError("down"), KeyError, lambda: KeyError("down")])
def test_fail_first_recovers(sim, error):
    plain = faults.fail_first(2, error)(str.upper)
    slow = faults.fail_first(2, error)(faults.latency)
    for _ in range(2):
        with pytest.raises(KeyError):
            plain("a")
        with pytest.raises(KeyError):
            sim.run(slow(1, "b"))
    assert (plain("a"), sim.run(slow(1, "b")), sim.now) == ("A", "b", 1)


def test_stall_first_delays_or_hangs_only_the_first_calls(sim):
    plain = faults.stall_first(1, seconds=30)(time.monotonic)
    assert (plain(), plain()) == (30, 30)
    slow = faults.stall_first(1)(faults.latency)
    with pytest.raises(Stuck):
        sim.run(slow(1))
    assert sim.run(slow(1, "b")) == "b"


def test_an_abort_lands_during_a_backoff_wait(sim):
    attempts = []

    async def node(state):
        attempts.append(sim.now)
        raise faults.http_error(503)

    builder = StateGraph(TypedDict("State", {"x": int}))
    builder.add_node(node, retry_policy=RetryPolicy(initial_interval=10, jitter=False))
    graph = builder.add_edge(START, "node").compile()
    assert sim.run(faults.abort_after(15, graph.ainvoke({"x": 1}))).aborted
    assert (attempts, sim.now) == ([0, 10], 15)


def test_an_abort_that_is_late_or_ignored_has_not_landed(sim):
    async def deaf():
        with contextlib.suppress(asyncio.CancelledError):
            await faults.hang()
        return "went on"

    late = sim.run(faults.abort_after(10, faults.latency(1, "done")))
    assert (bool(late), late.result, sim.now) == (False, "done", 1)
    ignored = sim.run(faults.abort_after(10, deaf()))
    assert (bool(ignored), ignored.result) == (False, "went on")


@pytest.mark.parametrize("error", [faults.abort_error(), asyncio.CancelledError()])
def test_a_runs_own_error_is_not_the_clients_abort(sim, error):
    with pytest.raises(type(error)):
        sim.run(faults.abort_after(10, faults.fail_first(1, error)(faults.latency)(1)))


def test_bad_input_names_the_remedy(sim):
    for run in (faults.latency(-1), faults.abort_after("1", faults.hang())):
        with pytest.raises(ValueError, match="give a number of seconds"):
            sim.run(run)
    with pytest.raises(ValueError, match="give a whole number"):
        faults.stall_first(-1)
    with pytest.raises(TypeError, match="give an exception"):
        faults.fail_first(1, 503)
    with pytest.raises(TypeError, match="steady is a generator"):
        faults.stall_first(1)(faults.steady)

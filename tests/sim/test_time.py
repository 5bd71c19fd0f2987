import asyncio
import contextvars
import datetime
import random
import sys
import threading
import time
import types
from concurrent.futures import ThreadPoolExecutor
from time import monotonic as imported_monotonic

import httpx
import pytest

from stepstorm.harness.sim import EPOCH, Simulation, frozen_wall_clock, real_monotonic


@pytest.fixture
def sim():
    with Simulation(wall_clock=False) as sim:
        yield sim


def test_every_clock_follows_both_kinds_of_sleep(sim):
    time.sleep(1.5)
    sim.run(asyncio.sleep(100))
    sim.run(asyncio.sleep(0.25))
    assert (sim.micros, sim.now) == (101_750_000, 101.75)
    assert (time.monotonic(), time.monotonic_ns()) == (101.75, 101_750_000_000)
    assert (time.time(), time.time_ns()) == (EPOCH + 101.75, EPOCH * 10**9 + 101_750_000_000)


def test_delays_add_up_exactly(sim):
    async def tenths():
        for _ in range(1000):
            await asyncio.sleep(0.1)

    sim.run(tenths())
    assert time.monotonic() == 100


@pytest.mark.parametrize("start", [0.1, 0.7, 2999.9])
def test_sleeping_off_a_rounding_error_ends_on_time(sim, start):
    async def wait_for_deadline():
        began = time.monotonic()
        while (remaining := 0.2 - (time.monotonic() - began)) > 0:
            await asyncio.sleep(remaining)

    time.sleep(start)
    sim.run(wait_for_deadline())
    assert sim.micros == round((start + 0.2) * 1e6)


def test_timers_that_tie_fire_in_the_order_they_were_set(sim):
    fired = []

    async def main():
        for number in range(20):
            delay = 0.1 + 0.2 if number % 2 else 0.3
            asyncio.get_running_loop().call_later(delay, fired.append, number)
        await asyncio.sleep(1)

    sim.run(main())
    assert fired == list(range(20))


def test_loops_made_inside_share_the_clock(sim):
    asyncio.run(asyncio.sleep(10))
    with asyncio.Runner() as runner:
        runner.run(asyncio.sleep(20))
    forgotten = asyncio.new_event_loop()
    forgotten.run_until_complete(asyncio.sleep(30))
    assert sim.now == forgotten.time() == 60


def test_an_executor_job_looks_like_another_thread(sim):
    variable = contextvars.ContextVar("variable", default="unset")

    def job():
        for probe in (asyncio.get_running_loop, asyncio.current_task):
            with pytest.raises(RuntimeError, match="no running event loop"):
                probe()
        return asyncio.run(asyncio.sleep(7, variable.get())), threading.get_ident()

    async def main():
        variable.set("set")
        task = asyncio.current_task()
        result = await asyncio.get_running_loop().run_in_executor(None, job)
        assert asyncio.current_task() is task
        return result

    assert sim.run(main()) == ("unset", threading.get_ident())
    assert sim.now == 7


def test_a_thread_pool_runs_inline_and_keeps_its_contract(sim):
    with ThreadPoolExecutor() as pool:
        assert list(pool.map(time.sleep, [1, 2])) == [None, None]
        assert isinstance(pool.submit(int, "x").exception(), ValueError)
    assert sim.now == 3
    with pytest.raises(RuntimeError, match="after shutdown"):
        pool.submit(int)


def test_stand_in_classes_pass_for_the_real_ones(sim):
    async def main():
        futures = [asyncio.current_task(), asyncio.gather(asyncio.sleep(0)), asyncio.Future()]
        return [(isinstance(f, asyncio.Future), isinstance(f, asyncio.Task)) for f in futures]

    assert sim.run(main()) == [(True, True), (True, False), (True, False)]


def test_other_threads_keep_real_time_and_cannot_move_the_clock(sim):
    seen = []
    thread = threading.Thread(target=lambda: (time.sleep(0.001), seen.append(time.time())))
    thread.start()
    thread.join()
    assert seen[0] > EPOCH + 1000
    assert sim.micros == 0


def test_a_real_connection_is_refused_with_a_remedy(sim):
    async def connect():
        await asyncio.get_running_loop().create_connection(asyncio.Protocol, sock=object())

    with pytest.raises(NotImplementedError, match="replace the call with a stub"):
        sim.run(connect())
    assert sim.run(_through_mock_transport()) == 204


async def _through_mock_transport():
    transport = httpx.MockTransport(lambda request: httpx.Response(204))
    async with httpx.AsyncClient(transport=transport) as client:
        return (await client.get("http://api.example.invalid")).status_code


def test_random_comes_from_the_seed():
    def draw(seed):
        with Simulation(seed, wall_clock=False):
            return random.random()

    assert draw(1) == draw(1) != draw(2)


def test_a_batch_is_virtual_inside_simulations_and_real_between_them():
    with frozen_wall_clock(), frozen_wall_clock():
        for _ in range(2):
            with Simulation() as sim:
                sim.run(asyncio.sleep(90.5))
                assert datetime.datetime.now(datetime.UTC).timestamp() == EPOCH + 90.5
                assert imported_monotonic() == 90.5
            assert time.monotonic() == pytest.approx(real_monotonic(), abs=5)
            assert imported_monotonic() == pytest.approx(real_monotonic(), abs=5)
            assert datetime.datetime.now().timestamp() == pytest.approx(time.time(), abs=5)
            assert time.perf_counter.__module__ == time.time.__module__ == "time"


def test_entering_is_cheap_inside_a_batch():
    def cost():
        began = time.thread_time()
        with Simulation():
            return time.thread_time() - began

    with frozen_wall_clock():
        assert min(cost() for _ in range(20)) < 0.001


def test_entering_sets_off_no_lazy_import(monkeypatch):
    asked = []
    lazy = types.ModuleType("lazy")
    lazy.__dir__ = lambda: ["heavy"]
    lazy.__getattr__ = asked.append
    monkeypatch.setitem(sys.modules, "lazy", lazy)
    with Simulation():
        pass
    assert "heavy" not in asked

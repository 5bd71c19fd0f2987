import asyncio
import concurrent.futures
import datetime
import math
import random
import signal
import subprocess
import sys
import textwrap
import time

import freezegun
import pytest

from stepstorm.harness.sim import Simulation, Stuck


def process_state():
    owners = (time, datetime, asyncio, asyncio.events, asyncio.tasks)
    return (
        [dict(vars(owner)) for owner in (*owners, concurrent.futures.ThreadPoolExecutor)],
        concurrent.futures.Future,
        random.getstate(),
        [signal.getsignal(number) for number in (signal.SIGINT, signal.SIGURG, signal.SIGALRM)],
        sys.get_asyncgen_hooks(),
        asyncio._get_running_loop(),
    )


@pytest.mark.parametrize("error", [ValueError(), KeyboardInterrupt(), Stuck("blocked", "")])
def test_every_patch_is_undone(error):
    async def main():
        await asyncio.sleep(random.random())
        raise error

    before = process_state()
    with pytest.raises(type(error)), Simulation() as sim:
        sim.run(main())
    assert process_state() == before


def test_ctrl_c_while_entering_leaves_no_patch(monkeypatch):
    monkeypatch.setattr(random, "seed", lambda seed: signal.raise_signal(signal.SIGINT))
    before = process_state()
    with pytest.raises(KeyboardInterrupt), Simulation():
        pytest.fail("the body must not run")
    assert process_state() == before


def test_an_enclosing_freeze_of_the_users_survives():
    with freezegun.freeze_time("2001-02-03"):
        with Simulation():
            assert datetime.date.today().year == 2025
        assert (datetime.date.today().year, time.time()) == (2001, 981158400)


def test_leftovers_are_cancelled_oldest_first_without_time_passing():
    ended = []

    async def linger(number):
        try:
            await asyncio.sleep(100)
        finally:
            ended.append(number)
            await asyncio.sleep(100)

    async def main():
        tasks = [asyncio.create_task(linger(number)) for number in range(10)]
        await asyncio.sleep(1)
        return tasks

    with Simulation(wall_clock=False) as sim:
        tasks = sim.run(main())
    assert ended == list(range(10))
    assert all(task.cancelled() and task.get_loop().is_closed() for task in tasks)
    assert sim.now == 1


def test_the_worst_leftovers_end_in_silence_even_at_interpreter_exit():
    script = """
        import asyncio, gc
        from stepstorm.harness.sim import Simulation

        async def stubborn(swallowed):
            while True:
                try:
                    await asyncio.sleep(1)
                except swallowed:
                    pass

        async def wrapper(inner):
            await inner

        async def fail():
            raise ValueError("nobody asks")

        async def generate():
            try:
                yield 1
            finally:
                await asyncio.sleep(0)
                print("generator closed")

        async def main():
            global generator
            generator = generate()
            await anext(generator)
            for swallowed in (asyncio.CancelledError, BaseException):
                asyncio.create_task(stubborn(swallowed))
                asyncio.create_task(wrapper(stubborn(swallowed)))
            asyncio.create_task(fail())
            await asyncio.sleep(1)
            loop = asyncio.get_running_loop()
            asyncio.current_task().add_done_callback(
                lambda _: loop.create_task(wrapper(wrapper(fail())))
            )

        with Simulation(wall_clock=False) as sim:
            sim.run(main())
        gc.collect()
    """
    command = [sys.executable, "-W", "error", "-c", textwrap.dedent(script)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert (done.returncode, done.stdout, done.stderr) == (0, "generator closed\n", "")


def test_an_error_in_a_callback_is_still_logged(caplog):
    async def main():
        asyncio.get_running_loop().call_soon(int, "x")
        await asyncio.sleep(1)

    with Simulation(wall_clock=False) as sim:
        sim.run(main())
    assert "Exception in callback" in caplog.text


def test_misuse_names_the_remedy():
    async def main():
        sim.run(asyncio.sleep(1))

    with pytest.raises(TypeError, match="give an integer"):
        Simulation(None)
    with pytest.raises(ValueError, match="max_turns is nan: give a positive number"):
        Simulation(max_turns=math.nan)
    with pytest.raises(RuntimeError, match="inside `with Simulation"):
        Simulation().run(main())
    with Simulation(wall_clock=False) as sim:
        with pytest.raises(TypeError, match=r"write sim.run\(main\(\)\)"):
            sim.run(main)
        with pytest.raises(TypeError, match="needs a sync function"):
            sim.call(main)
        with pytest.raises(RuntimeError, match="inside a running event loop"):
            sim.run(main())
        with pytest.raises(RuntimeError, match="another Simulation is active"), Simulation():
            pass
        sim.run(asyncio.sleep(1))
    assert sim.now == 1
    with pytest.raises(RuntimeError, match="make a new one"), sim:
        pass

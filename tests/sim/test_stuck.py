import asyncio
import contextlib
import math
import signal
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from stepstorm.harness.sim import Simulation, Stuck, real_monotonic


def simulation(**limits):
    return Simulation(wall_clock=False, **limits)


async def sleep_for_ever(each):
    while True:
        await asyncio.sleep(each)


def spin():
    while True:
        pass


def wait_for_long():
    threading.Event().wait(1000)


def sleep_in_a_loop():
    while True:
        time.sleep(1)


@pytest.mark.parametrize(
    ("wait", "kind", "words"),
    [
        (lambda: asyncio.Event().wait(), "deadlock", "no timer"),
        (lambda: asyncio.sleep(math.inf), "deadlock", "no timer"),
        (lambda: asyncio.to_thread(time.sleep, math.inf), "deadlock", "for ever"),
        (lambda: sleep_for_ever(0), "livelock", "max_still_turns"),
        (lambda: sleep_for_ever(0.001), "livelock", "max_turns"),
        (lambda: sleep_for_ever(60), "livelock", "max_seconds"),
    ],
)
def test_a_run_that_cannot_end_is_reported_and_the_next_one_works(wait, kind, words):
    with simulation(max_turns=30_000) as sim:
        with pytest.raises(Stuck, match=words) as caught:
            sim.run(wait())
        assert caught.value.kind == kind
        assert "\n" not in str(caught.value)
        assert sim.run(asyncio.sleep(1, "next")) == "next"


def test_a_cancelled_timer_neither_hides_a_deadlock_nor_moves_the_clock():
    async def main():
        asyncio.get_running_loop().call_later(50, print).cancel()
        await asyncio.Event().wait()

    with simulation() as sim, pytest.raises(Stuck, match="no timer"):
        sim.run(main())
    assert sim.now == 0


def test_limits_are_per_run():
    with simulation(max_seconds=10) as sim:
        for _ in range(3):
            sim.run(asyncio.sleep(10))
        time.sleep(1000)
    assert sim.now == 1030


def test_a_loop_of_the_users_own_is_guarded_too():
    with simulation(), pytest.raises(Stuck, match="max_still_turns"):
        asyncio.run(sleep_for_ever(0))


@pytest.mark.parametrize("block", [spin, wait_for_long])
def test_code_that_never_yields_is_interrupted(block):
    async def main():
        block()

    with simulation(watchdog_seconds=0.1) as sim, pytest.raises(Stuck) as caught:
        sim.run(main())
    assert caught.value.kind == "blocked"


def test_the_watchdog_spares_a_long_run_that_keeps_yielding():
    async def main():
        deadline = real_monotonic() + 0.6
        while real_monotonic() < deadline:
            threading.Event().wait(0.005)
            await asyncio.sleep(1)
        return "done"

    with simulation(watchdog_seconds=0.3) as sim:
        assert sim.run(main()) == "done"


def test_the_watchdog_ends_a_spin_off_the_main_thread():
    def simulate():
        with simulation(watchdog_seconds=0.1) as sim, pytest.raises(Stuck) as caught:
            sim.call(spin)
        return caught.value

    with ThreadPoolExecutor(1) as pool:
        assert "0.1 real seconds" in str(pool.submit(simulate).result(timeout=20))


def test_others_signal_handlers_and_timers_keep_working():
    heard = []
    owner = signal.signal(signal.SIGURG, lambda *_: heard.append("urgent"))
    alarm = signal.getsignal(signal.SIGALRM)

    def main():
        assert signal.getsignal(signal.SIGALRM) is alarm
        signal.raise_signal(signal.SIGURG)
        spin()

    try:
        with simulation(watchdog_seconds=0.1) as sim, pytest.raises(Stuck):
            sim.call(main)
        signal.raise_signal(signal.SIGURG)
    finally:
        signal.signal(signal.SIGURG, owner)
    assert heard == ["urgent", "urgent"]


def test_swallowing_the_verdict_does_not_make_a_success():
    def main():
        with contextlib.suppress(BaseException):
            asyncio.run(asyncio.Event().wait())
        return "fine"

    with simulation() as sim, pytest.raises(Stuck, match="no timer"):
        sim.call(main)


@pytest.mark.parametrize("body", [sleep_in_a_loop, spin])
def test_retrying_every_base_exception_for_ever_does_not_help(body):
    def main():
        while True:
            try:
                body()
            except BaseException:
                continue

    tracer = sys.gettrace()
    with simulation(max_seconds=10, watchdog_seconds=0.1) as sim, pytest.raises(Stuck):
        sim.call(main)
    assert sys.gettrace() is tracer


def raise_interrupt():
    raise KeyboardInterrupt


def press_ctrl_c():
    signal.raise_signal(signal.SIGINT)


@pytest.mark.parametrize("interrupt", [raise_interrupt, press_ctrl_c])
@pytest.mark.parametrize("place", ["task", "callback", "executor", "clean-up"])
def test_ctrl_c_comes_out_at_once_from_anywhere(interrupt, place):
    async def background():
        if place == "task":
            interrupt()
        elif place == "callback":
            asyncio.get_running_loop().call_soon(interrupt)
        elif place == "executor":
            with contextlib.suppress(BaseException):
                await asyncio.to_thread(interrupt)
        else:
            try:
                await asyncio.sleep(100)
            finally:
                interrupt()

    async def main():
        task = asyncio.create_task(background())
        await asyncio.sleep(0 if place == "clean-up" else 100)
        return task

    with simulation() as sim, pytest.raises(KeyboardInterrupt):
        sim.run(main())
    assert sim.now == 0


def test_a_swallowed_ctrl_c_still_comes_out():
    def main():
        with contextlib.suppress(BaseException):
            press_ctrl_c()

    with simulation() as sim, pytest.raises(KeyboardInterrupt):
        sim.call(main)

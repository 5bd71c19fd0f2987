"""Slips that a user of the fault layer makes get an answer, and no false failure."""

import asyncio
import threading

import pytest
from engine_kit import THREAD, Script, single

from stepstorm import faults
from stepstorm.engine import InMemorySaver


def run_with(fails):
    store = faults.faulty_store(InMemorySaver(), fails=fails)
    return single(Script("n")).compile(store).invoke({}, THREAD)


def test_fails_may_be_a_condition_and_an_error():
    assert run_with(lambda write: write.number == 99 and OSError()) == {"log": ["n"]}
    with pytest.raises(OSError, match="full"):
        run_with(lambda write: write.number == 2 and OSError("full"))


def test_an_error_that_is_no_exception_is_explained():
    with pytest.raises(TypeError, match="fails returned True: return an exception"):
        run_with(lambda write: True)
    with pytest.raises(TypeError, match="returned 503: return an exception"):
        faults.fail_first(1, lambda: 503)(len)("")


def test_a_number_is_no_fence():
    with pytest.raises(TypeError, match=r"Fence\(at=3\)"):
        faults.faulty_store(InMemorySaver(), fence=3)


def test_the_result_of_a_sync_call_is_no_run():
    for waiting in (faults.Fence().run({}), faults.abort_after(1, {})):
        with pytest.raises(TypeError, match="ainvoke"):
            asyncio.run(waiting)


def test_a_sync_stall_waits_outside_a_simulation_too(monkeypatch):
    waits = []
    monkeypatch.setattr(threading.Event, "wait", lambda event: waits.append("for ever"))
    assert faults.stall_first(1)(len)("ab") == 2
    assert waits == ["for ever"]

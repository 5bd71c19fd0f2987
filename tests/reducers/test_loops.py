"""The proof that a loop stands still, fed by hand: a tracer's own code cannot be measured."""

import threading
import time

import pytest

from stepstorm.harness.reducers.calls.loops import RepeatDetector, open_loops


def looping(n):
    while n:
        n = abs(n)


class Frame:
    f_code, f_globals = looping.__code__, globals()

    def __init__(self):
        self.f_lasti, self.f_locals = min(open_loops(self.f_code)), {}


@pytest.fixture
def detector(monkeypatch):
    monkeypatch.setattr(threading, "active_count", lambda: 1)
    return RepeatDetector()


def turns(detector, values, frame=None):
    frame, shown = frame or Frame(), []
    for value in values:
        frame.f_locals = {"n": value}
        shown.append(detector.is_shown_by(frame, "line"))
    return shown


@pytest.mark.parametrize(
    ("values", "stands_still"),
    [
        ([1, 1, 1], True),
        ([1, 2, 1, 2, 1], True),
        ([1, 2, 3, 4, 5], False),
        ([(n for n in ())] * 4, False),
    ],
)
def test_only_turns_that_repeat_prove_it(detector, values, stands_still):
    assert turns(detector, values) == [False] * (len(values) - 1) + [stands_still]


def test_turns_of_an_earlier_call_do_not_count(detector):
    turns(detector, [1, 1], frame := Frame())
    assert not detector.is_shown_by(frame, "return")
    assert turns(detector, [1, 1, 1], frame) == [False, False, True]


@pytest.mark.parametrize(("builtin", "stands_still"), [(abs, True), (time.process_time, False)])
def test_a_builtin_that_reads_the_world_may_end_the_loop(detector, builtin, stands_still):
    for event in ("c_call", "c_return"):
        detector.on_builtin(Frame(), event, builtin)
    assert turns(detector, [1, 1, 1])[-1] is stands_still

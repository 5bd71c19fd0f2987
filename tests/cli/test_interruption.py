"""The corners of stopping a command, in this process. `test_cancelling.py` sends real signals."""

import signal
import sys
import time
from types import SimpleNamespace

import pytest

from stepstorm.cli.interruption import Interruption


@pytest.fixture
def interruption(monkeypatch):
    monkeypatch.setattr(sys, "unraisablehook", sys.unraisablehook)
    return Interruption()


def test_ctrl_c_during_start_up_waits_until_there_is_a_report_to_write(interruption):
    done = []

    def command():
        signal.raise_signal(signal.SIGINT)
        done.append("started")
        interruption.begin(lambda: done.append("reported"))
        done.append("worked")

    assert interruption.around(command, owes_report=True) == 3
    assert done == ["started", "reported"]


def test_ctrl_c_that_a_finalizer_swallows_comes_again(interruption):
    class Swallowing:
        def __del__(self):
            signal.raise_signal(signal.SIGINT)

    done = []

    def command():
        Swallowing()
        time.sleep(60)
        done.append("worked")

    assert (interruption.around(command, owes_report=False), done) == (3, [])


def test_other_errors_in_finalizers_are_still_shown(interruption):
    shown, error = [], SimpleNamespace(exc_value=ValueError())
    sys.unraisablehook = shown.append

    def command():
        sys.unraisablehook(error)
        sys.exit(0)

    assert (interruption.around(command, owes_report=False), shown) == (0, [error])


def test_ctrl_c_stays_ignored_in_a_background_job(interruption):
    def command():
        signal.raise_signal(signal.SIGINT)
        sys.exit(0)

    earlier = signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        assert interruption.around(command, owes_report=False) == 0
    finally:
        signal.signal(signal.SIGINT, earlier)

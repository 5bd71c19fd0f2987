"""Run a function in a forked child, which may die half way, and hear what it had to say."""

import multiprocessing
import os
import random
import signal
import warnings
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from ..sim.children import obey_parent, signals_blocked
from ..sim.interrupts import ctrl_c_postponed

CAN_FORK = "fork" in multiprocessing.get_all_start_methods()

_LIFE_SECONDS = 300
"""A child ends itself after this long, even where nothing else can stop it."""

Tell = Callable[[object], None]


def in_child(work: Callable[[Tell], None]) -> tuple[Any, int]:
    """The one message that `work` told, or None, and the child's exit code: -N for signal N."""
    context = multiprocessing.get_context("fork")
    ours, theirs = context.Pipe(duplex=False)
    chance, parent = random.getstate(), os.getpid()

    def live() -> None:
        ours.close()
        random.setstate(chance)  # Forking reseeds it.
        obey_parent(parent)
        signal.signal(signal.SIGALRM, signal.SIG_DFL)
        signal.alarm(_LIFE_SECONDS)
        with suppress(BrokenPipeError):
            work(theirs.send)

    child, message = context.Process(target=live), None
    try:
        with ours:
            # Python swallows a Ctrl-C that lands in one of the hooks that run at a fork.
            with theirs, ctrl_c_postponed(), signals_blocked(), warnings.catch_warnings():
                # The other threads are the watchdog, which resets itself, and the progress bar.
                warnings.filterwarnings("ignore", ".*multi-threaded", DeprecationWarning)
                child.start()
            with suppress(EOFError):
                message = ours.recv()
        child.join()
    finally:
        if child.is_alive():
            child.kill()
            child.join()
    assert child.exitcode is not None
    return message, child.exitcode

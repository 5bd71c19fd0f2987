"""A sampling profiler in CPU time, which charges each sample to whatever a function names."""

import gc
import signal
from collections import Counter
from contextlib import contextmanager

# While an interval timer is armed, Linux moves the process's CPU clock only at each tick.
from time import thread_time

COLLECTOR = ("gc", "collect")
"""Stands for the garbage collector on a stack."""
_INTERVAL_SECONDS = 0.005


@contextmanager
def sampled(account_of):
    """Gives CPU seconds by `account_of(stack)`. The sampler's own are left out.

    A stack is a (module, function) for each frame, innermost first. A signal waits for a long call
    into C, so each sample weighs as much as the time since the one before.
    """
    seconds = Counter()
    since = thread_time()
    collecting = False

    def on_collection(phase, info):
        nonlocal collecting
        collecting = phase == "start"

    def sample(number, frame):
        nonlocal since
        if since is None:  # The signal came inside this handler.
            return
        spent, since = thread_time() - since, None
        try:
            stack = tuple(_stack(frame))
            seconds[account_of((COLLECTOR, *stack) if collecting else stack)] += spent
        finally:
            since = thread_time()

    gc.callbacks.append(on_collection)
    before = signal.signal(signal.SIGPROF, sample)
    signal.setitimer(signal.ITIMER_PROF, _INTERVAL_SECONDS, _INTERVAL_SECONDS)
    try:
        yield seconds
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.signal(signal.SIGPROF, before)
        gc.callbacks.remove(on_collection)


def _stack(frame):
    while frame is not None:
        yield frame.f_globals.get("__name__", ""), frame.f_code.co_qualname
        frame = frame.f_back

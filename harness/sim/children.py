"""Child processes that leave it to their parent to stop them, and never outlive it."""

import _thread
import os
import signal
from collections.abc import Iterator
from contextlib import contextmanager
from time import sleep as real_sleep

_STOPPING = (signal.SIGINT, signal.SIGTERM)
_POLL_SECONDS = 0.1


@contextmanager
def signals_blocked() -> Iterator[None]:
    """Around a fork, so that no signal finds the child before it has called `obey_parent`."""
    before = signal.pthread_sigmask(signal.SIG_BLOCK, _STOPPING)
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def obey_parent(parent: int) -> None:
    """Ctrl-C and CI's SIGTERM reach the whole process group, and are for the parent to act on."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    # Unlike SIG_IGN, a handler is not handed down to the programs that this process starts.
    signal.signal(signal.SIGTERM, lambda *_: None)
    end_with_parent(parent)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, _STOPPING)


def end_with_parent(parent: int) -> None:
    """Even if that is killed outright. The leader of a process group takes its group along."""

    def watch() -> None:
        while os.getppid() == parent:
            real_sleep(_POLL_SECONDS)
        kill = os.killpg if os.getpgrp() == os.getpid() else os.kill
        kill(os.getpid(), signal.SIGKILL)

    # Unknown to `threading`, it is not waited for, and the simulator leaves it alone.
    _thread.start_new_thread(watch, ())

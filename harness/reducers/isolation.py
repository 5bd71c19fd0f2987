"""Runs users' code in a fork, where it may print, hang, exit or keep state between calls."""

import _thread
import math
import os
import pickle
import select
import signal
import sys
import traceback
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout, suppress
from multiprocessing import Pipe
from pathlib import Path
from typing import Any, NoReturn, TypeVar

from ..isolation.guard import unguarded

T = TypeVar("T")

_EXIT_SECONDS = 2
_LONGEST_WAIT = 3600
_STOPPING = ("SIGINT", "SIGTERM", "SIGHUP", "SIGKILL")

_tell: Callable[[str, Any], None] = lambda kind, payload: None  # noqa: E731


class Ended(Exception):
    """The user's code ended the process."""


class Unfinished(Exception):
    """The work was stopped from outside, which says nothing about the user's code."""


class OutOfTime(Unfinished):
    pass


def publish(progress: Any) -> None:
    """From the work: what is to be kept of it if it gets no further."""
    _tell("progress", progress)


def extend(seconds: float) -> None:
    _tell("extend", seconds)


def finish(result: Any) -> NoReturn:
    """From the work, in a fork: ends it as if it had returned."""
    _tell("result", result)
    _leave()


@contextmanager
def uninterrupted() -> Iterator[None]:
    """Holds Ctrl-C back, so that no process is started and then lost track of."""
    before = signal.pthread_sigmask(signal.SIG_BLOCK, (signal.SIGINT, signal.SIGTERM))
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def isolated(
    work: Callable[[], T],
    seconds: float = math.inf,
    on_progress: Callable[[Any], None] = lambda progress: None,
    *,
    own_group: bool = True,
) -> T:
    """With a process group of its own, whatever the work forks ends with it."""
    if not hasattr(os, "fork"):
        with open(os.devnull, "w") as null, redirect_stdout(null), redirect_stderr(null):
            return work()
    ours, theirs = Pipe()
    child = status = 0
    try:
        with uninterrupted(), warnings.catch_warnings():
            warnings.simplefilter("ignore", DeprecationWarning)  # About threads in the parent.
            if (child := os.fork()) == 0:
                ours.close()
                _serve(work, theirs, own_group)
        theirs.close()
        with suppress(EOFError, ConnectionError):
            result: T = _result(ours, child, seconds, on_progress)
            return result
    finally:
        with uninterrupted():
            if child:
                for kill in (os.kill, os.killpg)[: 1 + own_group]:
                    with suppress(OSError):
                        kill(child, signal.SIGKILL)
                status = os.waitpid(child, 0)[1]
            ours.close()
    if os.WIFSIGNALED(status) and (name := signal.Signals(os.WTERMSIG(status)).name) in _STOPPING:
        raise Unfinished(f"its process was stopped by {name}")
    raise Ended


def _result(line: Any, child: int, seconds: float, on_progress: Callable[[Any], None]) -> Any:
    # A test's frozen clock does not stop `os.times`, or `select`.
    deadline = os.times().elapsed + seconds
    while (left := deadline + _seconds_queued(child) - os.times().elapsed) > 0:
        if not select.select([line], [], [], min(left, _LONGEST_WAIT))[0]:
            continue
        kind, payload = line.recv()
        if kind == "progress":
            on_progress(payload)
        elif kind == "extend":
            deadline += payload
        else:
            # Let it end by itself: a profiler or coverage.py saves its data on the way out.
            select.select([line], [], [], _EXIT_SECONDS)
            if kind == "error":
                raise RuntimeError(payload)
            return payload
    raise OutOfTime


def _seconds_queued(process: int) -> float:
    """How long it has waited for a core, where the system tells. A busy machine gets that back."""
    try:
        return int(Path(f"/proc/{process}/schedstat").read_bytes().split()[1]) / 1e9
    except (OSError, IndexError, ValueError):
        return 0.0


def _serve(work: Callable[[], Any], line: Any, own_group: bool) -> NoReturn:
    global _tell
    try:
        if own_group:
            os.setpgid(0, 0)
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, signal.SIG_DFL)
        signal.pthread_sigmask(signal.SIG_SETMASK, ())
        null = open(os.devnull, "r+", errors="replace")  # noqa: SIM115
        for descriptor in range(3):
            os.dup2(null.fileno(), descriptor)
        sys.stdin = sys.stdout = sys.stderr = null
        warnings.simplefilter("ignore")
        end_with(line.fileno(), lambda: os.kill(os.getpid(), signal.SIGKILL))
        _tell = lambda *message: line.send_bytes(pickle.dumps(message))  # noqa: E731
        try:
            _tell("result", work())
        except Exception:
            _tell("error", traceback.format_exc())
    finally:
        _leave()


def end_with(descriptor: int, end: Callable[[], None]) -> None:
    """Calls `end` when the other side of this line is gone, as when the parent was killed."""

    def wait() -> None:
        poll = select.poll()
        poll.register(descriptor, select.POLLHUP)
        poll.poll()
        with unguarded():
            end()

    _thread.start_new_thread(wait, ())


def _leave() -> NoReturn:
    signal.setitimer(signal.ITIMER_PROF, 0)
    with unguarded():
        os._exit(0)

"""Runs users' code in a fork, where it may print, hang, exit or keep state between calls."""

import gc
import os
import pickle
import signal
import sys
import traceback
import warnings
from collections.abc import Callable
from contextlib import redirect_stderr, redirect_stdout
from multiprocessing import Pipe
from types import FrameType
from typing import Any, TypeVar

T = TypeVar("T")

HANG_SECONDS = 3
_TICK_SECONDS = 0.25
_SILENCE_SECONDS = 30
_EXIT_SECONDS = 2
_MAX_GROWTH = 2**30


class Stopped(Exception):
    """A call never returned. `witness` is what its caller had to say about it, if anything."""

    def __init__(self, reason: str, witness: Any = None) -> None:
        super().__init__(reason, witness)
        self.reason, self.witness = reason, witness


class Watch:
    """The call in progress. The timer looks at it, so that a call costs no system call."""

    call: Callable[[FrameType | None], Any] | None = None
    """Describes the call, given the frame where it was cut off."""


def isolated(work: Callable[[], T]) -> T:
    if not hasattr(os, "fork"):
        with open(os.devnull, "w") as null, redirect_stdout(null), redirect_stderr(null):
            return work()
    reader, writer = Pipe(duplex=False)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DeprecationWarning)  # About threads in the parent.
        child = os.fork()
    if child == 0:
        _serve(work, writer)
    writer.close()
    try:
        while reader.poll(_SILENCE_SECONDS):
            kind, payload = reader.recv()
            if kind != "alive":
                # Let it end by itself: a profiler or coverage.py saves its data on the way out.
                reader.poll(_EXIT_SECONDS)
            if kind == "result":
                result: T = payload
                return result
            if kind == "error":
                raise payload
        raise Stopped(f"did not return within {_SILENCE_SECONDS} s")
    except EOFError:
        raise Stopped("ended the process") from None
    finally:
        os.kill(child, signal.SIGKILL)
        os.waitpid(child, 0)
        reader.close()


def _serve(work: Callable[[], Any], writer: Any) -> None:
    try:
        null = open(os.devnull, "r+", errors="replace")  # noqa: SIM115
        for descriptor in range(3):
            os.dup2(null.fileno(), descriptor)
        gc.freeze()  # Or each collection would copy the parent's pages.
        sys.stdin = sys.stdout = sys.stderr = null
        warnings.simplefilter("ignore")
        signal.signal(signal.SIGALRM, _timer(writer))
        signal.setitimer(signal.ITIMER_REAL, _TICK_SECONDS, _TICK_SECONDS)
        try:
            message = pickle.dumps(("result", work()))
        except Exception:
            message = pickle.dumps(("error", RuntimeError(traceback.format_exc())))
        signal.signal(signal.SIGALRM, signal.SIG_IGN)
        writer.send_bytes(message)
    finally:
        os._exit(0)


def _timer(writer: Any) -> Callable[[int, FrameType | None], None]:
    """Counts ticks, not seconds: on a busy machine they merge, and the call gets longer."""
    watched, ticks, at_first = None, 0, _peak_bytes()

    def tick(_: int, frame: FrameType | None) -> None:
        nonlocal watched, ticks
        ticks = ticks + 1 if Watch.call is watched and not _is_importing(frame) else 0
        watched = Watch.call
        swollen = _peak_bytes() - at_first > _MAX_GROWTH
        if watched is not None and (swollen or ticks * _TICK_SECONDS >= HANG_SECONDS):
            signal.signal(signal.SIGALRM, signal.SIG_IGN)
            limit = f"{_MAX_GROWTH >> 20} MiB of memory" if swollen else f"{HANG_SECONDS} s"
            reason = f"did not return within {limit}"
            writer.send(("error", Stopped(reason, watched(frame))))
            os._exit(0)
        writer.send(("alive", None))

    return tick


def _peak_bytes() -> int:
    import resource

    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit


def _is_importing(frame: FrameType | None) -> bool:
    """Whether the watched call is busy with an import, which is slow only once."""
    while frame is not None and frame.f_code is not isolated.__code__:
        if frame.f_code.co_filename.startswith("<frozen importlib"):
            return True
        frame = frame.f_back
    return False

"""Runs users' code in a fork, where it may print, hang, exit or keep state between calls."""

import math
import os
import signal
import sys
import traceback
import warnings
from collections.abc import Callable
from contextlib import redirect_stderr, redirect_stdout
from functools import partial
from multiprocessing.connection import Connection
from typing import Any, NoReturn, TypeVar, cast

from ...isolation.child import CAN_FORK, STOP_SIGNALS, Child, Ended, elapsed, exit_child
from ...system import seconds_queued

T = TypeVar("T")

_EXIT_SECONDS = 2
_FROM_OUTSIDE = ("SIGINT", "SIGTERM", "SIGHUP", "SIGKILL")

_parent: Connection | None = None


class Unfinished(Exception):
    """The work was stopped from outside, which says nothing about the user's code."""


def publish(progress: Any) -> None:
    """From the work: what is to be kept of it if it gets no further."""
    _tell("progress", progress)


def extend(seconds: float) -> None:
    _tell("extend", seconds)


def finish(result: Any) -> NoReturn:
    """From the work, in a fork: ends it as if it had returned."""
    signal.setitimer(signal.ITIMER_PROF, 0)
    _tell("result", result)
    exit_child()


def isolated(
    work: Callable[[], T],
    seconds: float = math.inf,
    on_progress: Callable[[Any], None] = lambda progress: None,
    *,
    own_group: bool = True,
) -> T:
    """Raises Ended if the user's code ended the process."""
    if not CAN_FORK:
        with open(os.devnull, "w") as null, redirect_stdout(null), redirect_stderr(null):
            return work()
    deadline = elapsed() + seconds
    with Child.fork(partial(_serve, work), own_group=own_group) as child:
        while (left := deadline + seconds_queued(child.process.pid) - elapsed()) > 0:
            try:
                kind, content = child.receive(left)
            except TimeoutError:
                continue
            except Ended as ended:
                if ended.code < 0 and (name := signal.Signals(-ended.code).name) in _FROM_OUTSIDE:
                    note = f"It was not done when its process was stopped by {name}. Run it again."
                    raise Unfinished(note) from None
                raise
            if kind == "progress":
                on_progress(content)
            elif kind == "extend":
                deadline += content
            else:
                child.wait(_EXIT_SECONDS)
                if kind == "error":
                    raise RuntimeError(content)
                return cast(T, content)
    raise Unfinished(
        f"It was not done within {seconds:g} seconds, so it is slow or it waits for something. "
        "Give it fewer --examples, or a longer --time-limit."
    )


def _serve(work: Callable[[], Any], line: Connection) -> None:
    global _parent
    _parent = line
    for number in STOP_SIGNALS:  # A reducer that sends itself one must not pass.
        signal.signal(number, signal.SIG_DFL)
    null = open(os.devnull, "r+", errors="replace")  # noqa: SIM115
    for descriptor in (1, 2):
        os.dup2(null.fileno(), descriptor)
    sys.stdin = sys.stdout = sys.stderr = null
    warnings.simplefilter("ignore")
    try:
        finish(work())
    except Exception:
        _tell("error", traceback.format_exc())
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)


def _tell(kind: str, content: Any) -> None:
    if _parent:
        _parent.send((kind, content))

"""Runs users' code in a fork, where it may print, hang, exit or keep state between calls."""

import math
import os
import pickle
import signal
import sys
import traceback
import warnings
from collections.abc import Callable
from contextlib import redirect_stderr, redirect_stdout, suppress
from functools import partial
from multiprocessing.connection import Connection
from typing import Any, NoReturn, TypeVar

from ...isolation.child import CAN_FORK, STOP_SIGNALS, Child, Ended, elapsed, exit_child
from ...system import seconds_queued

T = TypeVar("T")

_EXIT_SECONDS = 2
_FROM_OUTSIDE = ("SIGINT", "SIGTERM", "SIGHUP", "SIGKILL")

_parent: Connection | None = None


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
    try:
        with Child.fork(partial(_serve, work), own_group=own_group) as child:
            result: T = _result(child, elapsed() + seconds, on_progress)
            return result
    except Ended as ended:
        if ended.code < 0 and (name := signal.Signals(-ended.code).name) in _FROM_OUTSIDE:
            raise Unfinished(f"its process was stopped by {name}") from None
        raise


def _result(child: Child, deadline: float, on_progress: Callable[[Any], None]) -> Any:
    while (left := deadline + seconds_queued(child.process.pid) - elapsed()) > 0:
        with suppress(TimeoutError):
            match child.receive(left):
                case "progress", progress:
                    on_progress(progress)
                case "extend", seconds:
                    deadline += seconds
                case kind, content:
                    child.wait(_EXIT_SECONDS)
                    if kind == "error":
                        raise RuntimeError(content)
                    return content
    raise OutOfTime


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
        _parent.send_bytes(pickle.dumps((kind, content)))

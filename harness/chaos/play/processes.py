"""Plays each life of a trial in a real process, which a real signal stops."""

import os
import signal
import socket
import subprocess
import sys
import tempfile
from contextlib import ExitStack, suppress
from multiprocessing.connection import Connection
from typing import Any, Self

from ...isolation.scope import unguarded
from ..errors import BadSetting, Untestable
from ..log import Log
from .actions import EFFECT_CHECKS
from .stage import Stage

_NEEDED = (
    "graph",
    "input",
    "allow_hosts",
    "allow_writes",
    "allow_programs",
    "reads",
    "writes",
    "effects",
    "context",
    "config",
    "durability",
    "checkpointer",
    "keep_modules",
)


class Processes:
    """Two interpreters take turns, so that a resumed run has another seed for Python's `hash`.

    Each imports the libraries once, and forks a child for each life.
    """

    def __init__(self, stage: Stage) -> None:
        saved, unsaved = stage.settings.portable()
        if not hasattr(os, "fork"):
            raise BadSetting(
                "--process needs fork and SIGKILL, which this system lacks. Leave it out."
            )
        if lacking := [name for name in unsaved if name in _NEEDED]:
            raise BadSetting(
                f"a child process cannot be given the Python object in {lacking[0]!r}. "
                "Give a SPEC or JSON data for it."
            )
        self._stage = stage
        self._settings = {name: saved[name] for name in _NEEDED if name in saved}
        self._stack = ExitStack()
        self._lines: list[Connection] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._stack.close()

    def live(self, log: Log) -> Log:
        if not self._lines:
            folder = self._stack.enter_context(tempfile.TemporaryDirectory(prefix="stepstorm-"))
            self._lines = [self._start(hash_seed, folder) for hash_seed in (1, 2)]
        line, result = self._lines[log.life % 2], None
        line.send(log)
        while True:
            kind, content = _receive(line)
            if kind == "request":
                line.send(self._answer(log, content))
            elif kind == "log":
                result, trouble = content
                self._stage.guard.troubles += [trouble] if trouble else []
            elif kind == "error":
                raise content
            else:
                return self._checked(result, content, log)

    def _answer(self, log: Log, request: Any) -> object:
        try:
            return self._stage.serve(log, request)
        except Untestable as trouble:
            return trouble

    def _checked(self, result: Log | None, exit_code: int, before: Log) -> Log:
        crashed = result is not None and result.calls[-1].how == "crashed"
        if result is None or exit_code != (-signal.SIGKILL if crashed else 0):
            raise Untestable(
                f"a child process ended by itself, with code {exit_code}, in the trial "
                f"{before.point.id}. Run without --process to see why."
            )
        if self._stage.settings.ledger:  # It settles them, and the child does not know of it.
            result.doubts[:] = [it for it in result.doubts if it.checks != EFFECT_CHECKS]
        result.played = before.played
        return result

    def _start(self, hash_seed: int, folder: str) -> Connection:
        ours, theirs = socket.socketpair()
        with theirs, unguarded():
            child = subprocess.Popen(
                [sys.executable, "-m", f"{__package__}.child", str(theirs.fileno())],
                env={**os.environ, "PYTHONHASHSEED": str(hash_seed)},
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
                start_new_session=True,
            )
        self._stack.callback(_end, child)
        line = self._stack.enter_context(Connection(ours.detach()))
        database = os.path.join(folder, "checkpoints.sqlite")
        line.send((sys.path, self._settings, database, self._stage.guard.scratch.path))
        return line


def _receive(line: Connection) -> Any:
    try:
        return line.recv()
    except (EOFError, ConnectionError):
        raise Untestable(
            "a child process could not start. Run without --process to see why."
        ) from None


def _end(child: subprocess.Popen[bytes]) -> None:
    with suppress(ProcessLookupError):
        os.killpg(child.pid, signal.SIGKILL)
    child.wait()

"""Plays a trial in real processes, which real signals stop."""

import os
import signal
import tempfile
from contextlib import ExitStack
from functools import partial
from typing import Any, Self

from ...isolation.child import CAN_FORK, Child, Ended
from ..errors import BadSetting, Untestable
from ..log import Log
from .child import serve
from .runner import Runner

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

    Each imports the libraries once, and forks a child for each process of a trial.
    """

    def __init__(self, runner: Runner) -> None:
        saved, unsaved = runner.settings.portable()
        if not CAN_FORK:
            raise BadSetting(
                "--process needs fork and SIGKILL, which this system lacks. Leave it out."
            )
        if lacking := [name for name in unsaved if name in _NEEDED]:
            raise BadSetting(
                f"a child process cannot be given the Python object in {lacking[0]!r}. "
                "Give a SPEC or JSON data for it."
            )
        self._runner = runner
        self._settings = {name: saved[name] for name in _NEEDED if name in saved}
        self._stack = ExitStack()
        self._children: list[Child] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._stack.close()

    def run_process(self, log: Log) -> Log:
        if not self._children:
            folder = self._stack.enter_context(tempfile.TemporaryDirectory(prefix="stepstorm-"))
            database = os.path.join(folder, "checkpoints.sqlite")
            work = partial(serve, self._settings, database, self._runner.guard.scratch.path)
            self._children = [self._stack.enter_context(Child.python(work, n)) for n in (1, 2)]
        child, result = self._children[log.process % 2], None
        child.send(log)
        while True:
            kind, content = _receive(child)
            if kind == "request":
                child.send(self._answer(log, content))
            elif kind == "log":
                result, trouble = content
                self._runner.guard.troubles += [trouble] if trouble else []
            elif kind == "error":
                raise content
            else:
                return self._checked(result, content, log)

    def _answer(self, log: Log, request: Any) -> object:
        try:
            return self._runner.serve(log, request)
        except Untestable as trouble:
            return trouble

    def _checked(self, result: Log | None, exit_code: int, before: Log) -> Log:
        crashed = result is not None and result.calls[-1].how == "crashed"
        if result is None or exit_code != (-signal.SIGKILL if crashed else 0):
            raise Untestable(
                f"a child process ended by itself, with code {exit_code}, in the trial "
                f"{before.point.id}. Run without --process to see why."
            )
        if self._runner.settings.ledger:  # It settles them, and the child does not know of it.
            result.inconclusive[:] = [it for it in result.inconclusive if it.about != "effects"]
        result.played = before.played
        return result


def _receive(child: Child) -> Any:
    try:
        return child.receive()
    except Ended:
        raise Untestable(
            "a child process could not start. Run without --process to see why."
        ) from None

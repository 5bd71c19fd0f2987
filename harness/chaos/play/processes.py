"""Plays a trial in real processes, which real signals stop."""

import inspect
import os
import signal
import tempfile
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from functools import partial
from multiprocessing.connection import Connection
from typing import Any

from ...isolation.child import CAN_FORK, Child, Ended
from ...isolation.scope import unguarded
from ...usercode.environment import environment
from ...usercode.specs import BadSpec, load_spec, users_code
from .. import credentials, turns
from ..app.storage import Storage
from ..errors import BadSetting, Untestable
from ..faults import FAULT_FREE
from ..guard import SweepGuard
from ..log import Log
from ..settings import Settings
from ..wire.clients import real_io
from ..wire.messages import Request
from ..wire.services import Answer
from .loading import load
from .runner import Runner

_SAVER_METHODS = ("get_tuple", "put", "put_writes", "delete_thread")
# The settings that only the parent uses, and that may therefore be any Python object.
_HOOKS = ("reset", "stubs", "cassette", "ledger", "invariants")
_NOT_SENT = (*_HOOKS, "resume", "process", "all_points", "seed", "old_graph")


class Processes:
    """Two interpreters take turns, so that a resumed run has another seed for Python's `hash`.

    Each imports the libraries once, and forks a child for each process of a trial.
    """

    def __init__(self, runner: Runner, stack: ExitStack) -> None:
        """The interpreters last until the stack is closed."""
        saved, unsaved = runner.settings.portable()
        if not CAN_FORK:
            raise BadSetting(
                "--process needs fork and SIGKILL, which this system lacks. Leave it out."
            )
        if lacking := [name for name in unsaved if name not in _NOT_SENT]:
            raise BadSetting(
                f"a child process cannot be given the Python object in {lacking[0]!r}. "
                "Give a SPEC or JSON data for it."
            )
        self._runner = runner
        self._settings = {name: saved[name] for name in saved if name not in _NOT_SENT}
        self._settings["made_up"] = runner.settings.made_up  # Settled before a child starts.
        self._stack = stack
        self._children: list[Child] = []

    def run_process(self, log: Log) -> Log:
        if not self._children:
            folder = self._stack.enter_context(tempfile.TemporaryDirectory(prefix="stepstorm-"))
            database = os.path.join(folder, "checkpoints.sqlite")
            work = partial(_interpreter, self._settings, database, self._runner.guard.scratch.path)
            self._children = [self._stack.enter_context(Child.python(work, n)) for n in (1, 2)]
        child, result = self._children[log.process % 2], None
        child.send(log)
        # An interpreter's own import must not use up what a cassette has for the trial.
        is_loaded, loading = False, Log(FAULT_FREE, log.seed, ())
        while True:
            kind, content = _receive(child)
            if kind == "request":
                child.send(self._answer(log if is_loaded else loading, content))
            elif kind == "loaded":
                is_loaded = True
            elif kind == "log":
                result, trouble = content
                self._runner.guard.troubles += [trouble] if trouble else []
            elif kind == "error":
                raise content
            else:
                return self._checked(result, content, log)

    def _answer(self, log: Log, request: Any) -> object:
        credentials.learn_request(request)
        try:
            return self._runner.services.ask_named(log, request)
        except Untestable as trouble:
            return trouble

    def _checked(self, result: Log | None, exit_code: int, before: Log) -> Log:
        crashed = result is not None and any(it.how == "crashed" for it in result.calls[-1:])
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


def _interpreter(given: dict[str, Any], database: str, scratch: str, line: Connection) -> None:
    """Forks a child for each log that it is sent."""
    settings = Settings(**given)
    guard = SweepGuard(settings, scratch)
    with environment(settings.graph), guard.active():
        log = line.recv()  # Only then does the parent listen for the import's requests.
        runner = load(settings, guard, Log(FAULT_FREE, log.seed, ()), partial(_ask, line))
        while True:
            line.send(("loaded", None))
            run_process = partial(_run_process, runner, log, database, line)
            child = Child.fork(run_process, own_group=False)
            child.wait()
            line.send(("exit", child.code))
            log = line.recv()


def _run_process(runner: Runner, log: Log, database: str, line: Connection, _: Connection) -> None:
    """It talks to the sweep directly, while its own parent waits."""
    storage = Storage()

    def save() -> None:
        log.store = storage.packed()
        line.send(("log", (log, runner.guard.trouble())))

    try:
        storage.unpack(log.store)
        with ExitStack() as stack:
            # The user named this checkpointer, so it needs no flag, and its writes are no effects.
            with unguarded():
                storage.saver = saver = _saver(runner, database, stack)
                for name in _SAVER_METHODS:
                    setattr(saver, name, unguarded()(getattr(saver, name)))
            runner.run_process(log, storage, save)
            if log.over and not turns.goes_on(log, runner.settings):
                with suppress(NotImplementedError):
                    saver.delete_thread(log.thread)
            with unguarded():
                stack.close()
        save()
    except BadSpec as error:
        trouble = runner.guard.trouble()
        line.send(("error", Untestable(trouble) if trouble else BadSetting(str(error))))
    except BaseException as error:
        trouble = f"a child process failed with {error!r}. Check --checkpointer."
        line.send(("error", Untestable(trouble)))


def _saver(runner: Runner, database: str, stack: ExitStack) -> Any:
    if (spec := runner.settings.checkpointer) is not None:
        return open_checkpointer(str(spec), stack)
    if (sqlite := runner.app.engine.api.lib.SqliteSaver) is None:
        raise BadSetting(
            "--process needs a durable checkpointer. "
            "Install langgraph-checkpoint-sqlite, or pass --checkpointer."
        )
    return stack.enter_context(sqlite.from_conn_string(database))


def open_checkpointer(spec: str, stack: ExitStack) -> Any:
    found: Any = load_spec(spec)
    if inspect.isgeneratorfunction(found):
        found = contextmanager(found)
    made = users_code(f"calling {spec}", found) if callable(found) else found
    if isinstance(made, AbstractContextManager) and not hasattr(made, "put_writes"):
        made = users_code(f"opening {spec}", partial(stack.enter_context, made))
    name = type(made).__name__
    if not hasattr(made, "put_writes") or name.startswith("Async") or "Memory" in name:
        raise BadSetting(
            f"--checkpointer: {spec} gives a {name}. Give a function that returns or yields a "
            "durable saver with blocking methods, such as PostgresSaver."
        )
    return made


def _ask(line: Connection, request: Request) -> Answer:
    with real_io():
        line.send(("request", request))
        answer: Answer | Untestable = line.recv()
    if isinstance(answer, Untestable):
        raise answer
    return answer

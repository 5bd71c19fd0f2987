"""The far side of `processes`: forks a child for each log that it is sent."""

import inspect
import os
import signal
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from dataclasses import replace
from functools import partial
from multiprocessing.connection import Connection
from typing import Any

from ...isolation.child import Child
from ...isolation.scope import unguarded
from ...usercode.specs import BadSpec, load_spec, users_code
from ..app.application import Application, Storage
from ..app.hooks import Hooks
from ..errors import BadSetting, Untestable
from ..guard import SweepGuard
from ..log import Log
from ..settings import Settings
from ..wire.clients import preload
from ..wire.messages import Request, Response
from ..wire.real_io import real_io
from .effects.observer import EffectObserver
from .runner import Runner, Signals

_SAVER_METHODS = ("get_tuple", "put", "put_writes", "delete_thread")


def serve(given: dict[str, Any], database: str, scratch: str, line: Connection) -> None:
    settings = Settings(**given)
    guard = SweepGuard(settings, scratch)
    guard.observer = observer = EffectObserver(settings, guard)
    with guard.active():
        runner = Runner(settings, Application(settings), Hooks(settings), guard, observer)
        runner = replace(runner, ask_parent=partial(_ask, line))
        preload()
        while True:
            run_process = partial(_run_process, runner, line.recv(), database, line)
            child = Child.fork(run_process, own_group=False)
            child.wait()
            line.send(("exit", child.code))


def _run_process(runner: Runner, log: Log, database: str, line: Connection, _: Connection) -> None:
    """It talks to the sweep directly, while its own parent waits."""
    storage = Storage()

    def report() -> None:
        log.store = runner.app.packed_store(storage)
        line.send(("log", (log, runner.guard.trouble())))

    def crash() -> None:
        report()
        os.kill(os.getpid(), signal.SIGKILL)

    def drain(request_drain: Callable[[], None]) -> None:
        signal.signal(signal.SIGTERM, lambda *_: request_drain())
        signal.raise_signal(signal.SIGTERM)

    try:
        storage.store = runner.app.unpacked_store(log.store)
        with ExitStack() as stack:
            # The user named this checkpointer, so it needs no flag, and its writes are no effects.
            with unguarded():
                storage.saver = saver = _saver(runner, database, stack)
                for name in _SAVER_METHODS:
                    setattr(saver, name, unguarded()(getattr(saver, name)))
            runner.run_process(log, storage, Signals(crash, drain))
            if log.over:
                with suppress(NotImplementedError):
                    saver.delete_thread(log.thread)
            with unguarded():
                stack.close()
        report()
    except BadSpec as error:
        trouble = runner.guard.trouble()
        line.send(("error", Untestable(trouble) if trouble else BadSetting(str(error))))
    except BaseException as error:
        line.send(
            ("error", Untestable(f"a child process failed with {error!r}. Check --checkpointer."))
        )


def _saver(runner: Runner, database: str, stack: ExitStack) -> Any:
    spec, sqlite = runner.settings.checkpointer, runner.app.engine.api.lib.SqliteSaver
    if spec is None and sqlite is None:
        raise BadSetting(
            "--process needs a durable checkpointer. "
            "Install langgraph-checkpoint-sqlite, or pass --checkpointer."
        )
    if spec is None:
        return stack.enter_context(sqlite.from_conn_string(database))
    found: Any = load_spec(str(spec))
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


def _ask(line: Connection, request: Request) -> Response:
    with real_io():
        line.send(("request", request))
        answer: Response | Untestable = line.recv()
    if isinstance(answer, Untestable):
        raise answer
    return answer

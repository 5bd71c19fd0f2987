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
from ..wire.errands import own_errand
from ..wire.messages import Request, Response
from .observer import Unattended
from .stage import Signals, Stage

_SAVER_METHODS = ("get_tuple", "put", "put_writes", "delete_thread")


def serve(given: dict[str, Any], database: str, scratch: str, line: Connection) -> None:
    settings = Settings(**given)
    guard = SweepGuard(settings, scratch)
    guard.observer = unattended = Unattended(settings, guard)
    with guard.active():
        stage = Stage(settings, Application(settings), Hooks(settings), guard, unattended)
        stage = replace(stage, ask_parent=partial(_ask, line))
        preload()
        while True:
            live = partial(_live, stage, line.recv(), database, line)
            child = Child.fork(live, own_group=False)
            child.wait()
            line.send(("exit", child.code))


def _live(stage: Stage, log: Log, database: str, line: Connection, _: Connection) -> None:
    """It talks to the sweep directly, while its own parent waits."""
    storage = Storage()

    def report() -> None:
        log.store = stage.app.packed_store(storage)
        line.send(("log", (log, stage.guard.trouble())))

    def crash() -> None:
        report()
        os.kill(os.getpid(), signal.SIGKILL)

    def drain(request_drain: Callable[[], None]) -> None:
        signal.signal(signal.SIGTERM, lambda *_: request_drain())
        signal.raise_signal(signal.SIGTERM)

    try:
        storage.store = stage.app.unpacked_store(log.store)
        with ExitStack() as stack:
            # The user named this store, so it needs no flag, and its writes are no effects.
            with unguarded():
                storage.saver = saver = _saver(stage, database, stack)
                for name in _SAVER_METHODS:
                    setattr(saver, name, unguarded()(getattr(saver, name)))
            stage.live(log, storage, Signals(crash, drain))
            if log.over:
                with suppress(NotImplementedError):
                    saver.delete_thread(log.thread)
            with unguarded():
                stack.close()
        report()
    except BadSpec as error:
        trouble = stage.guard.trouble()
        line.send(("error", Untestable(trouble) if trouble else BadSetting(str(error))))
    except BaseException as error:
        line.send(
            ("error", Untestable(f"a child process failed with {error!r}. Check --checkpointer."))
        )


def _saver(stage: Stage, database: str, stack: ExitStack) -> Any:
    spec, sqlite = stage.settings.checkpointer, stage.app.engine.api.lib.SqliteSaver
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
    with own_errand():
        line.send(("request", request))
        answer: Response | Untestable = line.recv()
    if isinstance(answer, Untestable):
        raise answer
    return answer

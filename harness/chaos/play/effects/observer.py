"""Hears from the guard what the application does to the things that the user has allowed."""

import json
import os
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

from ....isolation.addresses import Address
from ....isolation.allowed import COMPANIONS, Refusal, shown_path
from ....isolation.handles import watch_open_files
from ....isolation.observer import Observer, Statement, Verb
from ....isolation.scope import unguarded
from ....redaction import SECRETS
from ...app.storage import Storage
from ...guard import SweepGuard
from ...log import Attempt, Inconclusive
from ...patching import instead, patched
from ...settings import Settings
from ...wire.messages import Action
from ...wire.patterns import matches
from ..exchanges import ExchangeRecorder, commit, unless_declared
from .databases import Databases, Names
from .files import Files
from .sql import Transactions, meanings_in
from .store import StoreWatch

_MAX_SETTINGS_BYTES = 2**16


class _Process(NamedTuple):
    recorder: ExchangeRecorder
    files: Files
    transactions: Transactions
    databases: Databases
    undo: ExitStack


class EffectObserver(Observer):
    """What a node does is an effect. What a thread or an exit hook does cannot be judged.

    Outside any node, the sweep's own thread is importing the application, unless it `is_exiting`.
    """

    def __init__(self, settings: Settings, guard: SweepGuard) -> None:
        self.is_exiting = False
        self._settings = settings
        self._guard = guard
        self._inconclusive: list[Inconclusive] = []
        self._read: set[str] = set()
        self._held: set[str] = set()
        self._names = Names(guard.scratch)
        self._process: _Process | None = None

    def inconclusive(self) -> list[Inconclusive]:
        """All so far outside nodes. What was opened once may be in use in any later trial."""
        unseen = (it for opened in self._guard.unseen for it in self._about_unseen(opened))
        return list(dict.fromkeys([*self._inconclusive, *unseen]))

    @contextmanager
    def watching(self, recorder: ExchangeRecorder, storage: Storage) -> Iterator[None]:
        """For one process of a trial."""
        files = Files(recorder, self._guard, self._read, self._held)
        transactions, undo = Transactions(recorder), ExitStack()
        undo.enter_context(patched([(storage, "watch", instead(StoreWatch(recorder).batch))]))
        databases = Databases(self._names, storage, recorder.log)
        self._process = _Process(recorder, files, transactions, databases, undo)
        try:
            with undo:
                watch_open_files(self._guard, undo)
                yield
        finally:
            files.settle(None)
            transactions.abandon()
            recorder.log.notes |= storage.notes
            self._process = None

    def settle(self, attempt: Attempt | None = None) -> None:
        """The attempt is over, or the whole process is."""
        if self._process:
            self._process.files.settle(attempt)
            if attempt:
                watch_open_files(self._guard, self._process.undo)

    def file(self, verb: Verb, path: str, source: str | None = None) -> None:
        if process := self._in_node():
            process.files.touch(verb, path, source)
            return
        if self._is_main():
            self._held.add(path)
        name = shown_path(path)
        self._cannot_judge(Action("FILE", f"write {name}"), f"changed {name}")

    def writing(self, path: str) -> None:
        if process := self._in_node():
            process.files.writing(path)
        else:
            self.file("write", path)

    def reading(self, path: str) -> None:
        self._read.add(path)
        if process := self._in_node():
            process.files.reading(path)

    def reading_settings(self, path: str) -> None:
        """A password in it may later be sent, or written, under no name."""
        if "-packages" not in path and SECRETS.is_new(path):
            with suppress(OSError), unguarded():
                if os.path.isfile(path) and os.path.getsize(path) <= _MAX_SETTINGS_BYTES:
                    SECRETS.learn_source(Path(path).read_text(errors="replace"))

    def program(self, arguments: list[str]) -> None:
        SECRETS.learn(arguments)  # Only their order says which is a password.
        body = json.dumps(dict(enumerate(arguments[1:], start=1)))
        action, process = Action("RUN", arguments[0], body=body.encode()), self._in_node()
        if process and any(matches(pattern, action) for pattern in self._settings.writes):
            commit(process.recorder.begin_action(action, OSError))
        else:
            self._cannot_judge(action, f"ran {arguments[0]}")

    def sending(self, address: Address) -> None:
        what = f"sent data to {address} past the simulated network"
        self._cannot_judge(Action("CONNECT", str(address)), what)

    def temporary(self, path: str) -> None:
        self._names.temporary(path, is_in_node=bool(self._in_node()))

    def connected(self, connection: Any, path: str | None) -> None:
        self._names.connected(connection, path, is_in_node=bool(self._in_node()))

    def follows(self, connection: Any, text: str) -> bool:
        process = self._in_node()
        return bool(process and process.databases.follows(connection, text))

    def statement(self, statement: Statement) -> Callable[[int], None]:
        if process := self._in_node():
            return process.transactions.statement(statement)
        for meaning in meanings_in(statement) if self.is_exiting or not self._is_main() else ():
            if meaning.name and meaning.kind not in ("commit", "savepoint", "rollback"):
                self._cannot_judge(Action("SQL", meaning.name), f"ran {meaning.name}")
        return super().statement(statement)

    def transaction_ended(self, connection: Any, committed: bool) -> None:
        if self._process:
            self._process.transactions.ended(connection, committed)
            if committed:
                self._process.databases.committed(connection)

    def _is_main(self) -> bool:
        return threading.get_ident() == self._guard.thread

    def _in_node(self) -> _Process | None:
        process = self._process if self._is_main() else None
        return process if process and process.recorder.attempts.running() else None

    def _cannot_judge(self, action: Action, what: str) -> None:
        if process := self._in_node():
            process.recorder.cannot_judge(action, what)
        elif self.is_exiting or not self._is_main():
            what += " in an exit hook" if self._is_main() else " from a thread of its own"
            found = unless_declared(self._settings, action, what)
            self._inconclusive += [it for it in found if it not in self._inconclusive]

    def _about_unseen(self, opened: Refusal) -> list[Inconclusive]:
        if opened.kind == "host":
            action, what = Action("CONNECT", opened.target), f"reached {opened.target}"
        elif opened.target.endswith(COMPANIONS):
            return []
        else:
            action, what = Action("FILE", f"write {opened.target}"), f"opened {opened.target}"
        return unless_declared(self._settings, action, f"{what} by means that cannot be watched")

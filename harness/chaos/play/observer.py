"""Hears from the guard what the application does to the things that the user has allowed."""

import json
import os
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from ...isolation.addresses import Address
from ...isolation.allowed import COMPANIONS, Refusal, shown_path
from ...isolation.handles import watch_open_files
from ...isolation.observer import Observer, Statement, Verb
from ...isolation.scope import unguarded
from ...redaction import SECRETS
from ..guard import SweepGuard
from ..log import Attempt, Doubt
from ..settings import Settings
from ..wire.messages import Action
from ..wire.patterns import matches
from .actions import Actions, commit, doubts_about
from .files import Files
from .sql import Transactions, meanings_in

_MAX_SETTINGS_BYTES = 2**16


class Unattended(Observer):
    """Outside any node, where nothing can be judged.

    The sweep's own thread is then importing the application, unless it `is_exiting`.
    """

    def __init__(self, settings: Settings, guard: SweepGuard) -> None:
        self._settings = settings
        self._guard = guard
        self._doubts: dict[Doubt, None] = {}
        self.is_exiting = False
        self.read: set[str] = set()
        self.written: set[str] = set()
        """The allowed files that were ever read, and that were opened for writing by no node."""

    def doubts(self) -> list[Doubt]:
        """All so far. What was opened once may be in use in any later trial."""
        unseen = (self._about_unseen(opened) for opened in self._guard.unseen)
        return list(dict.fromkeys([*self._doubts, *(it for doubts in unseen for it in doubts)]))

    def note(self, action: Action, what: str) -> None:
        is_main = threading.get_ident() == self._guard.thread
        if self.is_exiting or not is_main:
            when = "in an exit hook" if is_main else "from a thread of its own"
            self._doubts |= dict.fromkeys(doubts_about(self._settings, action, f"{what} {when}"))

    def file(self, verb: Verb, path: str, source: str | None = None) -> None:
        if threading.get_ident() == self._guard.thread:
            self.written.add(path)
        self.note(Action("FILE", f"write {shown_path(path)}"), f"changed {shown_path(path)}")

    def writing(self, path: str) -> None:
        self.file("write", path)

    def reading(self, path: str) -> None:
        self.read.add(path)

    def reading_settings(self, path: str) -> None:
        """A password in it may later be sent, or written, under no name."""
        if "-packages" not in path and SECRETS.is_new(path):
            with suppress(OSError), unguarded():
                if os.path.isfile(path) and os.path.getsize(path) <= _MAX_SETTINGS_BYTES:
                    SECRETS.learn_source(Path(path).read_text(errors="replace"))

    def program(self, arguments: list[str]) -> None:
        self.note(*_running(arguments))

    def sending(self, address: Address) -> None:
        self.note(*_sending(address))

    def statement(self, statement: Statement) -> Callable[[int], None]:
        if self.is_exiting or threading.get_ident() != self._guard.thread:
            for meaning in meanings_in(statement):
                if meaning.name and meaning.kind not in ("commit", "savepoint", "rollback"):
                    self.note(Action("SQL", meaning.name), f"ran {meaning.name}")
        return super().statement(statement)

    def _about_unseen(self, opened: Refusal) -> list[Doubt]:
        if opened.kind == "host":
            action, what = Action("CONNECT", opened.target), f"reached {opened.target}"
        elif opened.target.endswith(COMPANIONS):
            return []
        else:
            action, what = Action("FILE", f"write {opened.target}"), f"opened {opened.target}"
        return doubts_about(self._settings, action, f"{what} by means that cannot be watched")


class Attended(Observer):
    """For one process of a trial. What no node does goes to the observer that it replaces."""

    def __init__(
        self,
        actions: Actions,
        guard: SweepGuard,
        outer: Unattended,
        check_alive: Callable[[], None],
    ) -> None:
        self._actions = actions
        self._guard = guard
        self._outer = outer
        self._files = Files(actions, guard, outer.read, outer.written)
        self._transactions = Transactions(actions, check_alive)
        self._undo = ExitStack()

    @contextmanager
    def in_use(self) -> Iterator[None]:
        self._guard.observer = self
        try:
            with self._undo:
                watch_open_files(self._guard, self._undo)
                yield
        finally:
            self.settle()
            self._transactions.abandon()
            self._guard.observer = self._outer

    def _attempt(self) -> Attempt | None:
        is_main = threading.get_ident() == self._guard.thread
        running = self._actions.exchanges.witness.running() if is_main else None
        return running.attempt if running else None

    def settle(self, attempt: Attempt | None = None) -> None:
        """The attempt is over, or the whole process is."""
        self._files.settle(attempt)
        if attempt:
            watch_open_files(self._guard, self._undo)

    def file(self, verb: Verb, path: str, source: str | None = None) -> None:
        if attempt := self._attempt():
            self._files.touch(attempt, verb, path, source)
        else:
            self._outer.file(verb, path)

    def writing(self, path: str) -> None:
        if attempt := self._attempt():
            self._files.writing(attempt, path)
        else:
            self._outer.writing(path)

    def reading(self, path: str) -> None:
        if attempt := self._attempt():
            self._files.reading(attempt, path)
        self._outer.reading(path)

    def reading_settings(self, path: str) -> None:
        self._outer.reading_settings(path)

    def program(self, arguments: list[str]) -> None:
        action, what = _running(arguments)
        if not self._attempt():
            self._outer.program(arguments)
        elif any(matches(pattern, action) for pattern in self._actions.settings.writes):
            commit(self._actions.begin(action, OSError))
        else:
            self._actions.doubt(action, what)

    def sending(self, address: Address) -> None:
        if self._attempt():
            self._actions.doubt(*_sending(address))
        else:
            self._outer.sending(address)

    def waiting(self, address: Address) -> None:
        self._guard.cannot_wait(f"an asyncio connection to {address}")

    def statement(self, statement: Statement) -> Callable[[int], None]:
        if attempt := self._attempt():
            return self._transactions.statement(attempt, statement)
        return self._outer.statement(statement)

    def transaction_ended(self, connection: object, committed: bool) -> None:
        self._transactions.ended(connection, committed)


def _running(arguments: list[str]) -> tuple[Action, str]:
    SECRETS.learn(arguments)  # Only their order says which is a password.
    body = json.dumps({str(place): word for place, word in enumerate(arguments[1:], start=1)})
    return Action("RUN", arguments[0], body=body.encode()), f"ran {arguments[0]}"


def _sending(address: Address) -> tuple[Action, str]:
    return Action("CONNECT", str(address)), f"sent data to {address} past the simulated wire"

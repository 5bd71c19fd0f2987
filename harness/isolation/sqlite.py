"""SQLite. Any database may be read. SQLite's authorizer tells, before it runs, what would write."""

from __future__ import annotations

import os
import sqlite3
from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass, field
from functools import cache, partial
from itertools import islice
from typing import TYPE_CHECKING, Any
from urllib.parse import parse_qs, urlsplit
from urllib.request import url2pathname
from weakref import WeakSet

from wrapt import wrap_function_wrapper

from .allowed import Refusal, real_path
from .observer import Driver, Statement
from .scope import current, unguarded

if TYPE_CHECKING:
    from .guard import Guard

_Plain = sqlite3.Connection
_ROWS = (sqlite3.SQLITE_INSERT, sqlite3.SQLITE_UPDATE, sqlite3.SQLITE_DELETE)
_KINDS = ("INDEX", "TABLE", "TRIGGER", "VIEW", "VTABLE")
_CREATES = tuple(getattr(sqlite3, f"SQLITE_CREATE_{kind}") for kind in _KINDS)
_DROPS = tuple(getattr(sqlite3, f"SQLITE_DROP_{kind}") for kind in _KINDS)
_UPKEEP = (sqlite3.SQLITE_ALTER_TABLE, sqlite3.SQLITE_ANALYZE, sqlite3.SQLITE_REINDEX)
_LASTING_PRAGMAS = ("application_id", "auto_vacuum", "schema_version", "user_version")


@dataclass(slots=True)
class _Authorizer:
    path: str | None
    """None for a database in memory."""
    is_watched: bool
    """Whether its statements are told to the observer."""
    existing: frozenset[str] = frozenset()
    """To create one of these changes nothing, as `IF NOT EXISTS` means it."""
    journal_mode: str = ""
    attached: list[str] = field(default_factory=list)
    bound: str | None = None
    """The statement's first parameter. SQLite does not tell it, if it is the file to attach."""
    users_own: Callable[..., int] | None = None

    def __call__(self, action: int, first: Any, second: Any, schema: Any, trigger: Any) -> int:
        if guard := current():
            try:
                self._check(guard, action, first, second, schema)
            except OSError:
                return sqlite3.SQLITE_DENY
        if self.users_own:
            return self.users_own(action, first, second, schema, trigger)
        return sqlite3.SQLITE_OK

    def _check(self, guard: Guard, action: int, first: Any, second: Any, schema: Any) -> None:
        if action == sqlite3.SQLITE_ATTACH and first == "":  # How VACUUM begins.
            self._check_write(guard, [self.path])
        elif action == sqlite3.SQLITE_ATTACH:
            self._attach(guard, first or self.bound)
        elif self._writes(action, first, second) and schema != "temp":
            schema = first if action == sqlite3.SQLITE_ALTER_TABLE else schema
            self._check_write(guard, [self.path] if schema in ("main", None) else [*self.attached])

    def _attach(self, guard: Guard, name: str | None) -> None:
        if name is None:  # An expression, which could name any file.
            guard.refuse(Refusal("write", os.sep, "attach a database whose name is computed"))
        if path := _file_of(name, uri=True):
            if not os.path.exists(path):
                guard.check_write("write", path)
            guard.mark_watched(path)
            self.attached.append(path)

    def _writes(self, action: int, first: Any, second: Any) -> bool:
        if action == sqlite3.SQLITE_PRAGMA and second:
            name, modes = first.lower(), {second.lower(), self.journal_mode}
            return name in _LASTING_PRAGMAS or (name == "journal_mode" and {"wal"} < modes)
        if action in _CREATES:
            return first.lower() not in self.existing
        if action not in _ROWS:
            return action in (*_DROPS, *_UPKEEP)
        # SQLite asks about its own tables, and an R-tree about its parts, even in order to read.
        tree, _, part = first.lower().rpartition("_")
        is_part = tree in self.existing and part in ("node", "parent", "rowid")
        return not is_part and not first.startswith("sqlite_")

    def _check_write(self, guard: Guard, paths: list[str | None]) -> None:
        for path in filter(None, paths):
            if self.is_watched and path == self.path:
                guard.check_write("write", path)
            else:
                guard.check_unseen_write(path)


def install() -> None:
    wrap_function_wrapper(sqlite3.dbapi2, "connect", _connect)
    sqlite3.connect = sqlite3.dbapi2.connect


def on_unwatched_connection(guard: Guard, database: Any) -> None:
    """Made by `Connection(...)` itself, so no authorizer is set, and it may do anything."""
    name = os.fsdecode(database)
    if (path := _file_of(name, uri=True)) and _mode_of(name) == "ro":
        guard.mark_watched(path)
    elif path:
        guard.check_unseen_write(path)


def take_over(connection: sqlite3.Connection, undo: ExitStack) -> None:
    """One that is closed, or is another thread's alone, cannot be asked and cannot be used."""
    if not isinstance(connection, _Watched):
        with suppress(sqlite3.Error):
            path = _ask(connection, "PRAGMA database_list")[0][2]
            _authorize(connection, path and real_path(path), is_watched=False)
            undo.callback(_if_usable, connection.set_authorizer, None)


def dump(connection: sqlite3.Connection) -> bytes:
    with unguarded():
        return connection.serialize() if _ask(connection, "PRAGMA page_count")[0][0] else b""


def release(connection: Any) -> None:
    """Ends its transaction, and drops the unread rows that would keep its database in use."""
    with unguarded():
        _if_usable(_Plain.rollback, connection)
        for cursor in connection._cursors:
            _if_usable(sqlite3.Cursor.execute, cursor, "")


def load(connection: sqlite3.Connection, dumped: bytes) -> None:
    """In place of all that its database holds."""

    def give_up_if_locked(status: int, *_: int) -> None:
        if status in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED):
            raise sqlite3.OperationalError("database is locked")

    with unguarded(), closing(_Plain(":memory:")) as source:
        if dumped:  # These two bytes may ask for a write-ahead log, which memory cannot have.
            source.deserialize(dumped[:18] + b"\1\1" + dumped[20:])
        source.backup(connection, progress=give_up_if_locked)


def _if_usable(method: Callable[..., object], *args: object) -> None:
    with suppress(sqlite3.Error):
        method(*args)


def _connect(real: Callable[..., Any], _: None, args: Any, options: Any) -> Any:
    names = "database timeout detect_types isolation_level check_same_thread factory"
    given = dict(zip([*names.split(), "cached_statements", "uri"], args, strict=False)) | options
    guard, factory = current(for_host=True), given.get("factory", _Plain)
    is_usual = "database" in given and isinstance(factory, type)
    if guard is None or not is_usual or guard.is_a_tool_calling():
        return real(*args, **options)
    name = os.fsdecode(database := given.pop("database"))
    if path := _file_of(name, given.get("uri", False)):
        guard.mark_watched(path)
        is_new = not os.path.exists(path) and _mode_of(name) in (None, "rwc")
        if is_new and current() and not guard.may_write("write", path):
            # To connect would make the file. This reads as that would, and refuses likewise.
            database = ":memory:"
    given["cached_statements"] = 0  # A cached statement is not authorized again.
    with unguarded():
        connection = real(database, **given | {"factory": mixed(_Watched, factory)})
        connection._authorizer = _authorize(connection, path, is_watched=True)
        connection._cursors = WeakSet()
    guard.observer.connected(connection, path)
    return connection


def _authorize(connection: sqlite3.Connection, path: str | None, is_watched: bool) -> _Authorizer:
    authorizer = _Authorizer(path, is_watched)
    with suppress(sqlite3.Error):  # It is locked, or is no database. Its user will hear of that.
        rows = _ask(connection, "SELECT name FROM sqlite_master")
        authorizer.existing = frozenset(name.lower() for (name,) in rows)
        authorizer.journal_mode = _ask(connection, "PRAGMA journal_mode")[0][0]
    _Plain.set_authorizer(connection, authorizer)
    return authorizer


def _ask(connection: sqlite3.Connection, text: str) -> list[Any]:
    with closing(_Plain.cursor(connection)) as cursor:
        cursor.row_factory = None
        rows = cursor.execute(text).fetchall()
    return [[os.fsdecode(it) if isinstance(it, bytes) else it for it in row] for row in rows]


def _file_of(name: str, uri: bool) -> str | None:
    if uri and name.startswith("file:"):
        name = "" if _mode_of(name) == "memory" else url2pathname(urlsplit(name).path)
    return None if name in ("", ":memory:") else real_path(name)


def _mode_of(name: str) -> str | None:
    return next(iter(parse_qs(urlsplit(name).query).get("mode", ())), None)


@cache
def mixed(ours: type, theirs: type) -> type:
    """The user's own methods come first, and reach ours through `super`."""
    return ours if issubclass(ours, theirs) else type(theirs.__name__, (theirs, ours), {})


class _Cursor(sqlite3.Cursor):
    _rows: Iterator[Any] | None = None

    def execute(self, sql: str, parameters: Any = (), /) -> Any:
        self._rows = None
        with _running(self.connection, sql, parameters) as is_observed:
            if isinstance(self.connection, _Watched):
                self.connection._cursors.add(self)
            super().execute(sql, parameters)
            if is_observed and "returning" in sql.lower():
                # Its changes are counted, and committed, only once its rows have been read.
                self._rows = iter(super().fetchall())
        return self

    def __next__(self) -> Any:
        return super().__next__() if self._rows is None else next(self._rows)

    def fetchone(self) -> Any:
        return super().fetchone() if self._rows is None else next(self._rows, None)

    def fetchmany(self, size: int | None = None) -> list[Any]:
        size = self.arraysize if size is None else size
        return super().fetchmany(size) if self._rows is None else list(islice(self._rows, size))

    def fetchall(self) -> list[Any]:
        return super().fetchall() if self._rows is None else list(self._rows)

    def executemany(self, sql: str, rows: Any, /) -> Any:
        with _running(self.connection, sql, rows := list(rows)):
            return super().executemany(sql, rows)

    def executescript(self, script: str, /) -> Any:
        with _running(self.connection, script, ()):
            return super().executescript(script)


class _Watched(sqlite3.Connection):
    _authorizer = _Authorizer(None, is_watched=True)
    _cursors: WeakSet[_Cursor]

    def cursor(self, factory: Any = sqlite3.Cursor) -> Any:
        return super().cursor(mixed(_Cursor, factory) if isinstance(factory, type) else factory)

    def execute(self, sql: str, parameters: Any = (), /) -> Any:
        return super().cursor(_Cursor).execute(sql, parameters)

    def executemany(self, sql: str, rows: Any, /) -> Any:
        return super().cursor(_Cursor).executemany(sql, rows)

    def executescript(self, script: str, /) -> Any:
        return super().cursor(_Cursor).executescript(script)

    def commit(self) -> None:
        with _running(self, "COMMIT", ()):
            super().commit()

    def rollback(self) -> None:
        with _running(self, "ROLLBACK", ()):
            super().rollback()

    def __exit__(self, kind: Any, error: Any, traceback: Any, /) -> Any:
        with _running(self, "ROLLBACK" if kind else "COMMIT", ()):
            return super().__exit__(kind, error, traceback)

    def set_authorizer(self, authorizer_callback: Any) -> None:
        self._authorizer.users_own = authorizer_callback
        super().set_authorizer(self._authorizer)

    def blobopen(self, *args: Any, readonly: bool = False, **options: Any) -> Any:
        if not readonly:
            self._check_untold_write()
        return super().blobopen(*args, readonly=readonly, **options)

    def backup(self, target: sqlite3.Connection, **options: Any) -> None:
        if isinstance(target, _Watched):
            target._check_untold_write()
        super().backup(target, **options)

    def _check_untold_write(self) -> None:
        if (guard := current()) and self._authorizer.path:
            guard.check_unseen_write(self._authorizer.path)


_DRIVER = Driver("sqlite", sqlite3.OperationalError, partial(_if_usable, _Plain.rollback))


@contextmanager
def _running(connection: Any, text: str, parameters: Any) -> Iterator[bool]:
    """Yields whether the observer is told."""
    guard, path = current(), connection._authorizer.path
    values = parameters.values() if isinstance(parameters, dict) else parameters
    first = next(iter(values), None) if isinstance(values, Collection) else None
    connection._authorizer.bound = first if isinstance(first, str) else None
    is_named = guard and path and guard.allowed.has_path(path) and not guard.is_free(path)
    if not guard or not (is_named or guard.observer.follows(connection, text)):
        yield False
        return

    def count_rows(table: str) -> int:
        return int(_ask(connection, f"SELECT count(*) FROM {table}")[0][0])

    statement = Statement(connection, _DRIVER, text, parameters, count_rows)
    succeeded, before = guard.observer.statement(statement), connection.total_changes
    try:
        yield True
    except sqlite3.Error:
        if not connection.in_transaction:
            guard.observer.transaction_ended(connection, committed=False)
        raise
    succeeded(connection.total_changes - before)
    if not connection.in_transaction or text == "COMMIT":
        guard.observer.transaction_ended(connection, committed=True)

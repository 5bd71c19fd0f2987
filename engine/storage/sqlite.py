"""The saver that survives its process."""

from __future__ import annotations

import os
import sqlite3
import tempfile
import threading
import zlib
from collections.abc import AsyncIterator, Hashable, Iterable, Iterator, Sequence
from contextlib import asynccontextmanager, closing, contextmanager, suppress
from typing import Any, Self
from weakref import WeakValueDictionary

from ..errors import CheckpointFormatError
from .claims import Claim, LockFile
from .codec import parsed
from .savers import FORMAT_VERSION, BaseSaver, Line, version_of
from .tables import (
    BYTES,
    CHECKPOINTS,
    CHECKSUMS,
    WRITES,
    Table,
    add_parts,
    check_structure,
    damaged,
    missing_parts,
)

_IN_LINE = "thread_id = ? AND checkpoint_ns = ?"
# Our statements are fixed and break no constraint, so these can only be the file's fault.
_DAMAGE = ("SQLITE_ERROR", "SQLITE_CORRUPT", "SQLITE_NOTADB", "SQLITE_CONSTRAINT")
# Up to this size, checking a whole file takes about as long as one write.
_QUICKLY_CHECKED_BYTES = 4 * 2**20

# By connection, which has one transaction however many savers share it.
_locks: WeakValueDictionary[int, threading.RLock] = WeakValueDictionary()


class SqliteSaver(BaseSaver):
    """Keeps checkpoints in SQLite, one transaction per write. It serves async calls too."""

    def __init__(self, conn: sqlite3.Connection) -> None:
        if not isinstance(conn, sqlite3.Connection):
            raise TypeError(
                f"SqliteSaver got {conn!r}. Pass a sqlite3 connection, or for a path write "
                "`with SqliteSaver.from_conn_string(path) as saver`."
            )
        self.conn = conn
        self._lock = _locks.setdefault(id(conn), threading.RLock())
        self.setup()

    def setup(self) -> None:
        """Create the tables, unless they exist."""
        with self._transaction():
            missing = missing_parts(self._execute)
        with self._lock, _refusing_damaged_file():
            self._execute("PRAGMA journal_mode=WAL")
            # SQLite silently drops a damaged log's tail, so no commit may be in the log alone.
            self._execute("PRAGMA wal_autocheckpoint=1")
            self._execute("PRAGMA cell_size_check=ON")
            self._store, self._lock_files = self._identity()
        self._has_checksums, self._is_checked = True, False
        try:
            if missing:
                with self._transaction("IMMEDIATE"):  # Another process may have been quicker.
                    add_parts(self.conn, self._execute, missing_parts(self._execute))
        except _ReadOnly:
            if WRITES.name in missing:
                raise
            self._has_checksums = False

    @classmethod
    @contextmanager
    def from_conn_string(cls, conn_string: str | os.PathLike[str]) -> Iterator[Self]:
        """Open a database file for the length of a `with` block."""
        with closing(_connect(conn_string)) as conn:
            yield cls(conn)

    def _identity(self) -> tuple[Hashable, list[LockFile]]:
        """What stands for the database, by whichever path, in this process and between them."""
        query = "SELECT CAST(file AS BLOB) FROM pragma_database_list WHERE name = 'main'"
        if not (path := os.fsdecode(self._execute(query)[0][0] or b"")):
            return id(self.conn), []
        status = os.stat(path)
        # Never the database itself: closing a descriptor of it would drop SQLite's own locks.
        paths = [f"{os.path.realpath(path)}-claims"]
        if status.st_nlink > 1:  # Hard links have no folder in common.
            name = f"stepstorm-{status.st_dev}-{status.st_ino}-claims"
            paths.append(os.path.join(tempfile.gettempdir(), name))
        return (status.st_dev, status.st_ino), [(each, status.st_mode & 0o666) for each in paths]

    def claim_thread(self, claim: Claim) -> Claim | None:
        holder = claim.take(self._store, self._lock_files)
        if holder is claim and self._lock_files:
            self._check_writable()
        return holder

    def _check_writable(self) -> None:
        """Refuse now what would fail the first write, after a node has been paid for."""
        with self._transaction("IMMEDIATE"):
            self._execute(f"DELETE FROM {WRITES.name} WHERE 0")
            if not self._is_checked:
                query = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
                if self._execute(query)[0][0] <= _QUICKLY_CHECKED_BYTES:
                    check_structure(self._execute)
                self._is_checked = True

    @contextmanager
    def _transaction(self, kind: str = "DEFERRED") -> Iterator[None]:
        with self._lock, _refusing_damaged_file(), self.conn:
            if self.conn.in_transaction:  # The connection's owner began it.
                yield
                return
            # In words, since `with conn` does nothing for a connection in autocommit mode.
            self._execute(f"BEGIN {kind}")
            try:
                yield
                self._execute("COMMIT")
            finally:
                if self.conn.in_transaction:
                    self._execute("ROLLBACK")

    def _execute(self, statement: str, *parameters: Any) -> list[Any]:
        cursor = self.conn.cursor()
        cursor.row_factory = None
        return cursor.execute(statement, parameters).fetchall()

    def _insert(self, table: Table, key: tuple[str, ...], data: bytes) -> None:
        marks = ", ".join("?" * len(key))
        where = " AND ".join(f"{column} = ?" for column in table.key)
        sign = f"UPDATE {CHECKSUMS} SET crc = ? WHERE kind = {table.kind} AND {where}"
        with self._transaction("IMMEDIATE"):
            self._execute(f"INSERT OR REPLACE INTO {table.name} VALUES ({marks}, ?)", *key, data)
            self._execute(sign, zlib.crc32(data), *key)

    def _select(self, table: Table, columns: str, rest: str, *parameters: Any) -> list[Any]:
        """Rows on which the table and the checksums agree. `{data}` may be the last column."""
        asked = columns.format(data=BYTES), columns.format(data="crc")
        with self._transaction():
            rows = self._execute(f"SELECT {asked[0]} FROM {table.name} WHERE {rest}", *parameters)
            if not self._has_checksums:
                return rows
            query = f"SELECT {asked[1]} FROM {CHECKSUMS} WHERE kind = {table.kind} AND {rest}"
            listed = self._execute(query, *parameters)
        keys = slice(-1 if "{data}" in columns else None)
        whose = f" of the thread {parameters[0]!r}" if parameters else ""
        if [row[keys] for row in rows] != [row[keys] for row in listed]:
            raise damaged(f"a record{whose} is missing or out of place")
        for row, entry in zip(rows, listed, strict=True) if keys.stop else ():
            data, crc = row[-1], entry[-1]
            if not isinstance(data, bytes) or crc not in (None, zlib.crc32(data)):
                raise _altered(data, whose)
        return rows

    def _store_checkpoint(self, line: Line, checkpoint_id: str, data: bytes) -> None:
        self._insert(CHECKPOINTS, (*line, checkpoint_id), data)

    def _store_writes(self, line: Line, checkpoint_id: str, task_id: str, data: bytes) -> None:
        self._insert(WRITES, (*line, checkpoint_id, task_id), data)

    def _lines(self) -> Iterable[Line]:
        return self._select(CHECKPOINTS, "DISTINCT thread_id, checkpoint_ns", "1 ORDER BY 1, 2")

    def _checkpoint_ids(self, line: Line, only_latest: bool) -> Sequence[str]:
        rest = f"{_IN_LINE} ORDER BY 1 DESC LIMIT {1 if only_latest else -1}"
        return [row[0] for row in self._select(CHECKPOINTS, "checkpoint_id", rest, *line)]

    def _fetch_checkpoint(self, line: Line, checkpoint_id: str) -> bytes | None:
        rest = f"{_IN_LINE} AND checkpoint_id = ?"
        rows = self._select(CHECKPOINTS, "{data}", rest, *line, checkpoint_id)
        return rows[0][0] if rows else None

    def _fetch_writes(self, line: Line, checkpoint_id: str) -> Iterable[tuple[str, bytes]]:
        rest = f"{_IN_LINE} AND checkpoint_id = ? ORDER BY 1"
        return self._select(WRITES, "task_id, {data}", rest, *line, checkpoint_id)

    def delete_thread(self, thread_id: str) -> None:
        with self._transaction("IMMEDIATE"):
            for name in (CHECKPOINTS.name, WRITES.name, CHECKSUMS):
                self._execute(f"DELETE FROM {name} WHERE thread_id = ?", str(thread_id))


class AsyncSqliteSaver:
    """Opens a `SqliteSaver` for programs that are written around LangGraph's async one."""

    @staticmethod
    @asynccontextmanager
    async def from_conn_string(conn_string: str | os.PathLike[str]) -> AsyncIterator[SqliteSaver]:
        with SqliteSaver.from_conn_string(conn_string) as saver:
            yield saver


def _connect(path: str | os.PathLike[str]) -> sqlite3.Connection:
    try:
        return sqlite3.connect(path, check_same_thread=False)
    except sqlite3.OperationalError as error:
        raise sqlite3.OperationalError(
            f"Cannot open {os.fspath(path)!r} ({error}). Name a file in a folder that exists and "
            "can be written to."
        ) from None


def _altered(data: Any, whose: str) -> CheckpointFormatError:
    error = damaged(f"a record{whose} does not match its checksum")
    with suppress(Exception):  # A newer format may have another kind of checksum.
        if (version := version_of(parsed(data))) > FORMAT_VERSION:
            newer = f"The record says that it has format version {version}."
            return CheckpointFormatError(f"{error} {newer} Upgrade stepstorm, if that is true.")
    return error


class _ReadOnly(sqlite3.OperationalError, CheckpointFormatError):
    """SQLite has one error for a file that was opened read-only, and one whose header says so."""


@contextmanager
def _refusing_damaged_file() -> Iterator[None]:
    try:
        yield
    except UnicodeDecodeError as error:  # SQLite's message quotes a damaged schema.
        raise damaged("its schema is not text") from error
    except sqlite3.DatabaseError as error:
        name = getattr(error, "sqlite_errorname", "")
        if name.startswith(_DAMAGE) or str(error).startswith("Could not decode"):
            raise damaged(error) from error
        if name.startswith("SQLITE_READONLY"):
            raise _ReadOnly(
                f"The checkpoint database takes no writes ({error}). Open it for writing. "
                "If it is, its header is damaged: restore it from a backup."
            ) from error
        raise

"""The saver that survives its process."""

from __future__ import annotations

import os
import sqlite3
import threading
from collections.abc import AsyncIterator, Iterable, Iterator, Sequence
from contextlib import asynccontextmanager, closing, contextmanager
from typing import Any, Self

from ..errors import CheckpointFormatError
from .savers import BaseSaver, Line

# The prefix lets a file hold LangGraph's tables too.
_TABLES = """
CREATE TABLE IF NOT EXISTS stepstorm_checkpoints (
    thread_id TEXT NOT NULL, checkpoint_ns TEXT NOT NULL, checkpoint_id TEXT NOT NULL,
    data BLOB NOT NULL,
    PRIMARY KEY (thread_id, checkpoint_ns, checkpoint_id)
);
CREATE TABLE IF NOT EXISTS stepstorm_writes (
    thread_id TEXT NOT NULL, checkpoint_ns TEXT NOT NULL, checkpoint_id TEXT NOT NULL,
    task_id TEXT NOT NULL, data BLOB NOT NULL,
    PRIMARY KEY (thread_id, checkpoint_ns, checkpoint_id, task_id)
);
"""
_IN_LINE = "WHERE thread_id = ? AND checkpoint_ns = ?"
# A row that was restored from a text dump, or edited by hand, holds text.
_BYTES = "CAST(data AS BLOB)"


class SqliteSaver(BaseSaver):
    """Keeps checkpoints in SQLite, one transaction per write. It serves async calls too."""

    def __init__(self, conn: sqlite3.Connection) -> None:
        if not isinstance(conn, sqlite3.Connection):
            raise TypeError(
                f"SqliteSaver got {conn!r}. Pass a sqlite3 connection, or for a path write "
                "`with SqliteSaver.from_conn_string(path) as saver`."
            )
        self.conn = conn
        self._lock = threading.Lock()
        self.setup()

    def setup(self) -> None:
        """Create the tables, unless they exist."""
        with self._lock, _refusing_damaged_file():
            self.conn.executescript("PRAGMA journal_mode=WAL;" + _TABLES)

    @classmethod
    @contextmanager
    def from_conn_string(cls, conn_string: str | os.PathLike[str]) -> Iterator[Self]:
        """Open a database file for the length of a `with` block."""
        with closing(_connect(conn_string)) as conn:
            yield cls(conn)

    def _execute(self, statement: str, *parameters: Any) -> list[Any]:
        with self._lock, _refusing_damaged_file(), self.conn:
            return self.conn.execute(statement, parameters).fetchall()

    def _store_checkpoint(self, line: Line, checkpoint_id: str, data: bytes) -> None:
        statement = "INSERT OR REPLACE INTO stepstorm_checkpoints VALUES (?, ?, ?, ?)"
        self._execute(statement, *line, checkpoint_id, data)

    def _store_writes(self, line: Line, checkpoint_id: str, task_id: str, data: bytes) -> None:
        statement = "INSERT OR REPLACE INTO stepstorm_writes VALUES (?, ?, ?, ?, ?)"
        self._execute(statement, *line, checkpoint_id, task_id, data)

    def _lines(self) -> Iterable[Line]:
        query = "SELECT DISTINCT thread_id, checkpoint_ns FROM stepstorm_checkpoints"
        return [(row[0], row[1]) for row in self._execute(query)]

    def _checkpoint_ids(self, line: Line, only_latest: bool) -> Sequence[str]:
        query = (
            f"SELECT checkpoint_id FROM stepstorm_checkpoints {_IN_LINE} ORDER BY 1 DESC LIMIT ?"
        )
        return [row[0] for row in self._execute(query, *line, 1 if only_latest else -1)]

    def _fetch_checkpoint(self, line: Line, checkpoint_id: str) -> bytes | None:
        query = f"SELECT {_BYTES} FROM stepstorm_checkpoints {_IN_LINE} AND checkpoint_id = ?"
        rows = self._execute(query, *line, checkpoint_id)
        return rows[0][0] if rows else None

    def _fetch_writes(self, line: Line, checkpoint_id: str) -> Iterable[tuple[str, bytes]]:
        query = f"SELECT task_id, {_BYTES} FROM stepstorm_writes {_IN_LINE} AND checkpoint_id = ?"
        return [(row[0], row[1]) for row in self._execute(query, *line, checkpoint_id)]

    def delete_thread(self, thread_id: str) -> None:
        with self._lock, self.conn:
            for table in ("stepstorm_checkpoints", "stepstorm_writes"):
                self.conn.execute(f"DELETE FROM {table} WHERE thread_id = ?", [str(thread_id)])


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


@contextmanager
def _refusing_damaged_file() -> Iterator[None]:
    try:
        yield
    except sqlite3.DatabaseError as error:
        name = getattr(error, "sqlite_errorname", "")
        # The statements are fixed, so a plain SQLITE_ERROR means that the tables are not ours.
        if name != "SQLITE_ERROR" and not name.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB")):
            raise
        raise CheckpointFormatError(
            f"The checkpoint database is damaged or in another format ({error}). "
            "Restore it from a backup, or use a new file."
        ) from error

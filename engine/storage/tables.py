"""The tables of a SQLite store, and how a file comes to have them.

Every record has a row with its key and checksum in a second table, and every read asks both. They
share no page, so damage that hides, moves or alters a record in one shows against the other.
"""

from __future__ import annotations

import sqlite3
import zlib
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from ..errors import CheckpointFormatError

Execute = Callable[..., list[Any]]

# A row that was restored from a text dump holds text.
BYTES = "CAST(data AS BLOB)"
CHECKSUMS = "stepstorm_checksums"


class Table(NamedTuple):
    name: str
    # Tells its rows in the table of checksums from those of the other.
    kind: int
    key: tuple[str, ...]


# The prefix lets a file hold LangGraph's tables too.
CHECKPOINTS = Table("stepstorm_checkpoints", 0, ("thread_id", "checkpoint_ns", "checkpoint_id"))
WRITES = Table("stepstorm_writes", 1, (*CHECKPOINTS.key, "task_id"))


def _records(table: Table) -> str:
    columns = ", ".join(f"{column} TEXT NOT NULL" for column in table.key)
    key = ", ".join(table.key)
    return f"CREATE TABLE {table.name} ( {columns}, data BLOB NOT NULL, PRIMARY KEY ({key}) )"


def _listing(table: Table) -> str:
    """Lists each record, with no checksum yet. So version 0.1 may go on writing to the file."""
    task = "NEW.task_id" if table is WRITES else "''"
    return (
        f"CREATE TRIGGER {table.name}_listed AFTER INSERT ON {table.name} BEGIN "
        f"INSERT OR REPLACE INTO {CHECKSUMS} VALUES "
        f"(NEW.thread_id, NEW.checkpoint_ns, {table.kind}, NEW.checkpoint_id, {task}, NULL); END"
    )


_RECORDS = {table.name: _records(table) for table in (CHECKPOINTS, WRITES)}
_SCHEMA = {
    **_RECORDS,
    CHECKSUMS: (
        f"CREATE TABLE {CHECKSUMS} (thread_id TEXT NOT NULL, checkpoint_ns TEXT NOT NULL, "
        "kind INTEGER NOT NULL, checkpoint_id TEXT NOT NULL, task_id TEXT NOT NULL, crc INTEGER, "
        "PRIMARY KEY (thread_id, checkpoint_ns, kind, checkpoint_id, task_id)) WITHOUT ROWID"
    ),
    **{f"{table.name}_listed": _listing(table) for table in (CHECKPOINTS, WRITES)},
}


def damaged(evidence: object) -> CheckpointFormatError:
    return CheckpointFormatError(
        f"The checkpoint database is damaged or in another format ({evidence!s:.200}). "
        "Restore it from a backup, or use a new file."
    )


def missing_parts(execute: Execute) -> list[str]:
    """All of them in a new file, and the checksums in one that version 0.1 wrote."""
    found = dict(execute("SELECT name, sql FROM sqlite_master WHERE name GLOB 'stepstorm_*'"))
    for name in _SCHEMA.keys() & found.keys():
        if str(found[name]).split() != _SCHEMA[name].split():
            raise damaged(f"{name} has another layout")
    missing = [name for name in _SCHEMA if name not in found]
    if not missing:
        return missing
    # Version 0.1 made its two tables one by one, and could be killed in between.
    half_made = WRITES.name in missing and CHECKPOINTS.name in found
    if missing != list(_SCHEMA)[-len(missing) :] or CHECKSUMS in found:
        raise damaged(f"{missing[0]} is missing")
    if half_made and execute(f"SELECT 1 FROM {CHECKPOINTS.name} LIMIT 1"):
        raise damaged(f"{WRITES.name} is missing")
    # A damaged schema can hide tables, and must not pass for a new or an old file.
    check_structure(execute, [name for name in _RECORDS if name in found])
    return missing


def check_structure(execute: Execute, tables: Sequence[str] = (*_RECORDS, CHECKSUMS)) -> None:
    """Reads every page, and the indexes of `tables`. Others' rows may be anything."""
    try:
        problems = [text for (text,) in execute("PRAGMA quick_check") if text.startswith("***")]
    except sqlite3.OperationalError as error:
        if error.sqlite_errorcode & 0xFF != sqlite3.SQLITE_ERROR:
            raise
        problems = []  # Another table needs a function or a collation that this connection lacks.
    for name in tables:
        problems += (text for (text,) in execute(f"PRAGMA integrity_check({name})") if text != "ok")
    if problems:
        raise damaged(" ".join(problems[0].split()))


def add_parts(conn: sqlite3.Connection, execute: Execute, missing: Sequence[str]) -> None:
    """Within the caller's transaction. Old records get the checksums of what they hold now."""
    for name in missing:
        execute(_SCHEMA[name])
    for table in (CHECKPOINTS, WRITES):
        if missing and table.name not in missing:
            conn.create_function("stepstorm_crc", 1, zlib.crc32)
            task = "task_id" if table is WRITES else "''"
            execute(
                f"INSERT INTO {CHECKSUMS} SELECT thread_id, checkpoint_ns, {table.kind}, "
                f"checkpoint_id, {task}, stepstorm_crc({BYTES}) FROM {table.name}"
            )

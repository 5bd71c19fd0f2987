"""Committed SQL statements on allowed databases as effects."""

from __future__ import annotations

import json
import math
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any
from weakref import WeakKeyDictionary

from ....isolation.observer import Driver, Statement
from ....redaction import SECRETS
from ...log import Attempt, Exchange
from ...values import GENERATED, leaves, plain
from ...wire.messages import Action
from ..exchanges import ExchangeRecorder, commit, describe
from .reads import note_read

if TYPE_CHECKING:
    from .statements import Meaning

_Then = Callable[[int], None]
"""What follows a statement's success. It is given the number of rows that changed."""
_IN_JSON = re.compile(r'": ?(-?\d[\d.]*)')
# In PostgreSQL only a volatile function can write, and of its own only one has an effect.
_WRITING_FUNCTIONS = (
    "pg_proc WHERE provolatile = 'v' AND lower(proname) = '{}' "
    "AND (pronamespace <> 'pg_catalog'::regnamespace OR proname = 'pg_notify')"
)


def meanings_in(statement: Statement) -> Iterator[Meaning]:
    from .statements import meanings_of

    for meaning in meanings_of(statement.text, statement.driver.dialect):
        name = meaning.table.replace("'", "''")
        if meaning.kind != "calls" or _count(statement, _WRITING_FUNCTIONS.format(name)):
            yield meaning


@dataclass(slots=True)
class _Transaction:
    driver: Driver
    writes: list[Exchange] = field(default_factory=list)
    savepoints: dict[str, int] = field(default_factory=dict)


class Transactions:
    def __init__(self, recorder: ExchangeRecorder) -> None:
        self._recorder = recorder
        # Weakly, because to drop a connection is to roll it back and free its locks.
        self._open: WeakKeyDictionary[object, _Transaction] = WeakKeyDictionary()
        self._room: defaultdict[tuple[Attempt, str], float] = defaultdict(float)
        """How many rows an attempt has removed from a table, and not yet put back."""
        self._read: set[tuple[Attempt, str]] = set()
        self._temporary: set[str] = set()
        done = (sent for sent in recorder.log.exchanges if sent.answer)
        self._committed = {sent.request.headers.get("amounts") for sent in done}
        """The amounts of each write that this trial has committed, in earlier processes too."""

    def statement(self, statement: Statement) -> _Then:
        transaction = self._open.setdefault(statement.connection, _Transaction(statement.driver))
        steps = [self._step(it, statement, transaction) for it in meanings_in(statement)]

        def succeeded(rows: int) -> None:
            for step in filter(None, steps):
                step(rows)

        return succeeded

    def ended(self, connection: object, committed: bool) -> None:
        transaction = self._open.pop(connection, None)
        for exchange in transaction.writes if transaction and committed else ():
            commit(exchange)
            self._committed.add(exchange.request.headers["amounts"])

    def abandon(self) -> None:
        for connection, transaction in list(self._open.items()):
            transaction.driver.abandon(connection)

    def _step(self, meaning: Meaning, statement: Statement, within: _Transaction) -> _Then | None:
        """Does what comes before the statement."""
        table = self._recorder.attempt, meaning.table
        match meaning.kind:
            case "savepoint" | "rollback":
                return lambda rows: _mark(within, meaning)
            case "commit":
                # A `finally` block runs on after a simulated crash.
                self._recorder.injector.check_alive()
            case "reads":
                self._read.add(table)
                self._note_read(meaning, statement)
            case "drops":
                self._room[table] = math.inf
            case "temporary":
                self._temporary.add(meaning.table)
            case "unknown" | "calls":
                self._recorder.cannot_judge(Action("SQL", meaning.name), f"ran {meaning.name}")
            case _ if meaning.table not in self._temporary:
                return self._write(meaning, statement, within)
        return None

    def _write(self, meaning: Meaning, statement: Statement, within: _Transaction) -> _Then:
        exchange = self._recorder.begin_action(Action("SQL", meaning.name), statement.driver.error)
        values = plain(_unwrapped(statement.parameters or {}))
        SECRETS.learn([statement.text, values])  # Only the statement says which is a password.
        if not isinstance(values, dict):  # By position, so that one that varies masks no other.
            values = {str(place): value for place, value in enumerate(values, start=1)}
        content = {**values, **meaning.literals, "sql": meaning.shape}
        describe(exchange, content, can_repeat=False)
        if meaning.kind == "adds":  # A unique key may refuse it.
            self._note_read(meaning, statement)
        before = _count(statement, meaning.table_as_sql) if meaning.kind == "maybe-adds" else None

        def succeeded(rows: int) -> None:
            added = max(rows, 1) if meaning.kind == "adds" else 0
            if meaning.kind == "maybe-adds":
                after = _count(statement, meaning.table_as_sql)
                added = 1 if before is None or after is None else after - before
            if rows < 0 and meaning.kind == "accumulates":  # As in a pipeline.
                what = f"ran {meaning.name} without learning whether it changed a row"
                self._recorder.cannot_judge(Action("SQL", meaning.name), what)
            amounts = json.dumps([meaning.shape, *map(_amount, leaves(content))])
            can_repeat = self._can_repeat(meaning, exchange.attempt, rows, added, amounts)
            if rows == 0 or (
                meaning.kind == "maybe-adds" and not added
            ):  # It found what was there.
                self._note_read(meaning, statement)
            marks = {"amounts": amounts, "changed": meaning.table if rows else ""}
            describe(exchange, content, can_repeat, **marks, **({} if added else {"builds": "yes"}))
            within.writes.append(exchange)

        return succeeded

    def _note_read(self, meaning: Meaning, statement: Statement) -> None:
        asked = json.dumps([statement.text, plain(statement.parameters)])
        note_read(self._recorder, asked, lambda it: it.headers.get("changed") == meaning.table)

    def _can_repeat(
        self, meaning: Meaning, attempt: Attempt, rows: int, added: int, amounts: str
    ) -> bool:
        place = attempt, meaning.table
        if added > 0:
            self._room[place] -= added
            return self._room[place] >= 0
        if meaning.kind == "removes":
            self._room[place] = max(self._room[place], 0) + max(rows, 0)
        # In a pipeline the count is not known, and an upsert will have found its row.
        if (
            rows == 0
            or meaning.kind == "accumulates"
            or (rows < 0 and meaning.kind != "maybe-adds")
        ):
            return rows <= 0
        # What was read, changed in Python and written back, as by an ORM, builds on the old value.
        return place not in self._read or amounts in self._committed


def _unwrapped(value: Any) -> Any:
    """psycopg and psycopg2 take JSON in wrappers of their own."""
    if isinstance(value, dict):
        return {name: _unwrapped(part) for name, part in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_unwrapped, value))
    is_json = type(value).__name__ in ("Json", "Jsonb")
    return getattr(value, "obj", getattr(value, "adapted", value)) if is_json else value


def _amount(leaf: tuple[object, Any]) -> object:
    """A balance or a list that grows changes this. A new time or token does not."""
    text = GENERATED.sub("", str(leaf[1]))
    return text if re.fullmatch(r"[-\d.]*", text) else [len(text), *_IN_JSON.findall(text)]


def _mark(transaction: _Transaction, meaning: Meaning) -> None:
    if meaning.kind == "savepoint":
        transaction.savepoints[meaning.name] = len(transaction.writes)
    else:
        del transaction.writes[transaction.savepoints.get(meaning.name, 0) :]


def _count(statement: Statement, table: str) -> int | None:
    try:
        return statement.count_rows(table)
    except Exception:  # As when the statement itself is about to make the table, or to fail.
        return None

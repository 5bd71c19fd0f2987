"""Committed SQL statements on allowed databases as effects."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

from ...isolation.observer import Driver, Statement
from ...redaction import SECRETS
from ..log import Attempt, Exchange
from ..values import plain
from ..wire.messages import Action
from .actions import Actions, commit, describe

if TYPE_CHECKING:
    from .statements import Meaning

# In PostgreSQL only a volatile function can write, and its own do not change users' rows.
_WRITING_FUNCTIONS = (
    "pg_proc WHERE provolatile = 'v' AND pronamespace <> 'pg_catalog'::regnamespace "
    "AND lower(proname) = '{}'"
)


def meanings_in(statement: Statement) -> Iterator[Meaning]:
    from .statements import meanings_of  # Its parser is slow to import, and few sweeps need it.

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
    def __init__(self, actions: Actions, check_alive: Callable[[], None]) -> None:
        self._actions = actions
        self._check_alive = check_alive
        # Weakly, because to drop a connection is to roll it back and free its locks.
        self._open: WeakKeyDictionary[object, _Transaction] = WeakKeyDictionary()
        self._emptied: set[tuple[Attempt, str]] = set()
        self._temporary: set[str] = set()

    def statement(self, attempt: Attempt, statement: Statement) -> Callable[[int], None]:
        transaction = self._open.setdefault(statement.connection, _Transaction(statement.driver))
        steps = [self._step(it, attempt, statement, transaction) for it in meanings_in(statement)]

        def succeeded(rows: int) -> None:
            for step in filter(None, steps):
                step(rows)

        return succeeded

    def ended(self, connection: object, committed: bool) -> None:
        transaction = self._open.pop(connection, None)
        for exchange in transaction.writes if transaction and committed else ():
            commit(exchange)

    def abandon(self) -> None:
        for connection, transaction in list(self._open.items()):
            transaction.driver.abandon(connection)

    def _step(
        self, meaning: Meaning, attempt: Attempt, statement: Statement, transaction: _Transaction
    ) -> Callable[[int], None] | None:
        """Does what comes before the statement, and returns what comes after its success."""
        match meaning.kind:
            case "savepoint" | "rollback":
                return lambda rows: _mark(transaction, meaning)
            case "commit":
                self._check_alive()  # A `finally` block runs on after a simulated crash.
            case "temporary":
                self._temporary.add(meaning.table)
            case "unknown" | "calls":
                self._actions.doubt(Action("SQL", meaning.name), f"ran {meaning.name}")
            case _ if meaning.table not in self._temporary:
                return self._write(meaning, attempt, statement, transaction)
        return None

    def _write(
        self, meaning: Meaning, attempt: Attempt, statement: Statement, transaction: _Transaction
    ) -> Callable[[int], None]:
        exchange = self._actions.begin(Action("SQL", meaning.name), statement.driver.error)
        values = plain(statement.parameters or {})
        SECRETS.learn([statement.text, values])  # Only the statement says which is a password.
        if not isinstance(values, dict):  # By position, so that one that varies masks no other.
            values = {str(place): value for place, value in enumerate(values, start=1)}
        content = {**values, **meaning.literals, "sql": meaning.shape}
        describe(exchange, content, can_repeat=False)
        before = _count(statement, meaning.table) if meaning.kind == "maybe-adds" else None

        def succeeded(rows: int) -> None:
            can_repeat = True
            if meaning.kind == "removes" and rows:
                self._emptied.add((attempt, meaning.table))
            elif meaning.kind == "accumulates":
                can_repeat = rows == 0 and not meaning.returns_rows
            elif meaning.kind in ("adds", "maybe-adds"):
                has_grown = before is None or _count(statement, meaning.table) != before
                can_repeat = not has_grown or (attempt, meaning.table) in self._emptied
            describe(exchange, content, can_repeat)
            transaction.writes.append(exchange)

        return succeeded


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

"""psycopg and psycopg2, which connect through libpq and not through Python's sockets."""

from __future__ import annotations

import inspect
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from itertools import zip_longest
from typing import TYPE_CHECKING, Any

from wrapt import register_post_import_hook, wrap_function_wrapper

from .addresses import Address
from .allowed import Refusal
from .observer import Driver, Statement
from .scope import current, unguarded

if TYPE_CHECKING:
    from .guard import Guard

_PLACE = ("host", "hostaddr", "port")


def install() -> None:
    register_post_import_hook(_wrap_psycopg, "psycopg")
    register_post_import_hook(_wrap_psycopg2, "psycopg2")


def _wrap_psycopg(psycopg: Any) -> None:
    parse = psycopg.conninfo.conninfo_to_dict
    wrap_function_wrapper(psycopg.Connection, "connect", partial(_connect, parse))
    psycopg.connect = psycopg.Connection.connect
    wrap_function_wrapper(psycopg.AsyncConnection, "connect", partial(_connect_async, parse))
    for name in ("execute", "executemany", "stream", "copy"):
        wrap_function_wrapper(psycopg.Cursor, name, partial(_execute, psycopg))
        wrap_function_wrapper(psycopg.AsyncCursor, name, _execute_async)
    for name in ("commit", "rollback"):
        wrap_function_wrapper(psycopg.Connection, name, partial(_end, name.upper()))
    wrap_function_wrapper(psycopg.Transaction, "__enter__", _enter_block)
    wrap_function_wrapper(psycopg.Transaction, "__exit__", _exit_block)


def _wrap_psycopg2(psycopg2: Any) -> None:
    def connect(real: Callable[..., Any], _: None, args: Any, options: Any) -> Any:
        connection = _connect(psycopg2.extensions.parse_dsn, real, None, args, options)
        # Its cursors are written in C, so what they send cannot be seen.
        if (guard := current()) and (named := _check_peer(guard, connection)):
            guard.note_unseen(Refusal.of_host(named))
        return connection

    wrap_function_wrapper(psycopg2, "connect", connect)


def _connect(parse: Any, real: Callable[..., Any], _: Any, args: Any, options: Any) -> Any:
    if not (guard := current(for_host=True)):
        return real(*args, **options)
    _check_places(guard, parse, args, options)
    with unguarded():
        return real(*args, **options)


def _connect_async(parse: Any, real: Callable[..., Any], _: Any, args: Any, options: Any) -> Any:
    if guard := current(for_host=True):
        for named in _check_places(guard, parse, args, options):
            guard.observer.waiting(named)
    return real(*args, **options)


def _check_places(guard: Guard, parse: Any, args: Any, options: Any) -> list[Address]:
    """libpq tries each of a list of hosts, and fills in from the environment."""
    given = parse((args[0] if args else options.get("conninfo", options.get("dsn"))) or "")
    hosts, numbers, ports = (
        str(options.get(key) or given.get(key) or os.environ.get(f"PG{key.upper()}", "")).split(",")
        for key in _PLACE
    )
    places = zip_longest(hosts, numbers, ports * len(hosts) if len(ports) == 1 else ports)
    named = (_check(guard, host or number, port) for host, number, port in places)
    return list(filter(None, named))


def _check_peer(guard: Guard, connection: Any) -> Address | None:
    """The connection may be older than the guard, or its host may come from a service file."""
    return _check(guard, connection.info.host, connection.info.port)


def _check(guard: Guard, host: str | None, port: Any) -> Address | None:
    number = int(port) if str(port).isdigit() else 5432
    local = Address("localhost", number)
    if not host or (host.startswith("/") and local in guard.allowed.hosts):
        return guard.check_host(local)
    if host.startswith("/"):
        return guard.check_host(Address(os.path.join(host, f".s.PGSQL.{number}"), 0))
    return guard.check_host(Address.of(host, number))


def _execute(psycopg: Any, real: Callable[..., Any], cursor: Any, args: Any, options: Any) -> Any:
    if not current():
        return real(*args, **options)
    bound = inspect.signature(real).bind(*args, **options)
    if "params_seq" in bound.arguments:
        bound.arguments["params_seq"] = list(bound.arguments["params_seq"])
    query = next(iter(bound.arguments.values()))
    if not isinstance(query, str | bytes):
        query = psycopg.sql.as_string(query, cursor)
    parameters = bound.arguments.get("params", bound.arguments.get("params_seq"))
    with _running(cursor.connection, os.fsdecode(query), parameters, lambda: cursor.rowcount):
        return real(*bound.args, **bound.kwargs)


def _execute_async(real: Callable[..., Any], cursor: Any, args: Any, options: Any) -> Any:
    if (guard := current()) and (named := _check_peer(guard, cursor.connection)):
        guard.observer.waiting(named)
    return real(*args, **options)


def _end(text: str, real: Callable[..., Any], connection: Any, args: Any, options: Any) -> Any:
    with _running(connection, "ROLLBACK" if _status(connection) == "INERROR" else text):
        return real(*args, **options)


def _enter_block(real: Callable[..., Any], block: Any, args: Any, options: Any) -> Any:
    with _running(block.connection, f"SAVEPOINT block{id(block)}"):
        return real(*args, **options)


def _exit_block(real: Callable[..., Any], block: Any, args: Any, options: Any) -> Any:
    fails = args[0] or block.force_rollback or _status(block.connection) == "INERROR"
    with _running(block.connection, f"{'ROLLBACK TO' if fails else 'RELEASE'} block{id(block)}"):
        return real(*args, **options)


def _abandon(connection: Any) -> None:
    with unguarded(), suppress(Exception):
        connection.rollback()


def _status(connection: Any) -> str:
    return str(connection.info.transaction_status.name)


@contextmanager
def _running(
    connection: Any, text: str, parameters: Any = None, rows: Callable[[], int] = int
) -> Iterator[None]:
    guard = current()
    if not guard or connection.closed or not _check_peer(guard, connection):
        yield
        return
    import psycopg

    def count_rows(table: str) -> int:
        with unguarded(), connection.cursor(row_factory=psycopg.rows.tuple_row) as cursor:
            return int(cursor.execute(f"SELECT count(*) FROM {table}").fetchone()[0])

    driver = Driver("postgres", psycopg.OperationalError, _abandon)
    statement = Statement(connection, driver, text, parameters, count_rows)
    succeeded = guard.observer.statement(statement)
    try:
        yield
    except Exception:
        if _status(connection) == "IDLE":
            guard.observer.transaction_ended(connection, committed=False)
        raise
    succeeded(rows())
    if _status(connection) == "IDLE":
        guard.observer.transaction_ended(connection, committed=True)

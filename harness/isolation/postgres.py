"""psycopg and psycopg2, which connect through libpq and not through Python's sockets.

Under a guard psycopg's async API blocks, since virtual time cannot wait for a real socket.
"""

from __future__ import annotations

import inspect
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from functools import partial
from itertools import zip_longest
from typing import TYPE_CHECKING, Any

from wrapt import register_post_import_hook, wrap_function_wrapper

from .addresses import Address
from .allowed import Refusal
from .observer import Driver, Statement
from .scope import active, current, unguarded
from .sqlite import mixed

if TYPE_CHECKING:
    from .guard import Guard

_Told = Callable[[Any, dict[str, Any]], AbstractContextManager[None]]
"""Given a method's object and arguments, it tells the observer of the statement that they mean."""
_PLACE = ("host", "hostaddr", "port")
_IDLE, _IN_ERROR = 0, 3
"""As libpq numbers the states of a transaction."""


def install() -> None:
    register_post_import_hook(_wrap_psycopg, "psycopg")
    register_post_import_hook(_wrap_psycopg2, "psycopg2")


def _wrap_psycopg(psycopg: Any) -> None:
    parse = psycopg.conninfo.conninfo_to_dict
    wrap_function_wrapper(psycopg.Connection, "connect", partial(_connect, parse))
    psycopg.connect = psycopg.Connection.connect
    wrap_function_wrapper(psycopg.AsyncConnection, "connect", partial(_connect_async, parse))
    for module, name, its in (
        (psycopg.waiting, "wait", psycopg.waiting),
        (psycopg.waiting, "wait_conn", psycopg.waiting),
        (psycopg.connection_async, "conninfo_attempts", psycopg.conninfo),
    ):
        if blocking := getattr(its, name, None):
            wrap_function_wrapper(module, f"{name}_async", partial(_wait, blocking))
    for prefix, enter, leave in (
        ("", "__enter__", "__exit__"),
        ("Async", "__aenter__", "__aexit__"),
    ):
        methods: dict[str, _Told] = {
            **{f"Cursor.{it}": _executed for it in ("execute", "executemany", "stream", "copy")},
            "Connection.commit": partial(_ended, "COMMIT"),
            "Connection.rollback": partial(_ended, "ROLLBACK"),
            f"Transaction.{enter}": _block_entered,
            f"Transaction.{leave}": _block_left,
        }
        for name, told in methods.items():
            wrap_function_wrapper(psycopg, prefix + name, partial(_observed, told))


def _wrap_psycopg2(psycopg2: Any) -> None:
    """Its classes are written in C, so a connection is given subclasses of them."""
    plain = psycopg2.extensions

    class Cursor(plain.cursor):  # type: ignore[name-defined, misc]
        def execute(self, query: Any, vars: Any = None) -> Any:
            with self._running(query, vars):
                return super().execute(query, vars)

        def executemany(self, query: Any, vars_list: Any) -> Any:
            with self._running(query, rows := list(vars_list)):
                return super().executemany(query, rows)

        def callproc(self, procname: str, parameters: Any = None) -> Any:
            with self._running(f"SELECT {procname}()", parameters):
                return super().callproc(procname, parameters)

        def copy_from(self, *args: Any, **options: Any) -> Any:
            with self._running("COPY", None):
                return super().copy_from(*args, **options)

        def copy_expert(self, sql: Any, *args: Any, **options: Any) -> Any:
            with self._running(sql, None):
                return super().copy_expert(sql, *args, **options)

        def _running(self, query: Any, parameters: Any) -> AbstractContextManager[None]:
            text = query.as_string(self) if hasattr(query, "as_string") else os.fsdecode(query)
            return _running(self.connection, text, parameters, lambda: self.rowcount)

    class Connection(plain.connection):  # type: ignore[name-defined, misc]
        def cursor(
            self, name: Any = None, cursor_factory: Any = None, *args: Any, **options: Any
        ) -> Any:
            theirs = cursor_factory or self.cursor_factory or plain.cursor
            return super().cursor(name, mixed(Cursor, theirs), *args, **options)

        def commit(self) -> None:
            with _ended("COMMIT", self):
                super().commit()

        def rollback(self) -> None:
            with _ended("ROLLBACK", self):
                super().rollback()

    def connect(real: Callable[..., Any], _: None, args: Any, options: Any) -> Any:
        given = (
            dict(zip(("dsn", "connection_factory", "cursor_factory"), args, strict=False)) | options
        )
        factory = given.get("connection_factory") or plain.connection
        is_watched = isinstance(factory, type) and not (given.get("async") or given.get("async_"))
        if is_watched and current(for_host=True):
            given["connection_factory"] = mixed(Connection, factory)
        connection = _connect(plain.parse_dsn, real, None, (), given)
        if (guard := current()) and (named := _check_peer(guard, connection)) and not is_watched:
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
    if not (guard := current(for_host=True)):
        return real(*args, **options)
    _check_places(guard, parse, args, options)

    async def connect() -> Any:
        with unguarded() if active else nullcontext():  # It blocks, so no other task runs.
            return await real(*args, **options)

    return connect()


async def _wait(blocking: Any, real: Callable[..., Any], _: None, args: Any, options: Any) -> Any:
    return blocking(*args, **options) if active else await real(*args, **options)


def _finished(result: Any) -> Any:
    """Since it blocks, a coroutine of psycopg's ends in its first step."""
    try:
        return result.send(None) if inspect.iscoroutine(result) else result
    except StopIteration as end:
        return end.value


def _check_places(guard: Guard, parse: Any, args: Any, options: Any) -> None:
    """libpq tries each of a list of hosts, and fills in from the environment."""
    given = parse((args[0] if args else options.get("conninfo", options.get("dsn"))) or "")
    hosts, numbers, ports = (
        str(options.get(key) or given.get(key) or os.environ.get(f"PG{key.upper()}", "")).split(",")
        for key in _PLACE
    )
    places = zip_longest(hosts, numbers, ports * len(hosts) if len(ports) == 1 else ports)
    for host, number, port in places:
        _check(guard, host or number, port)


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


def _observed(told: _Told, real: Callable[..., Any], owner: Any, args: Any, options: Any) -> Any:
    if not current():
        return real(*args, **options)
    bound = inspect.signature(real).bind(*args, **options)
    if "params_seq" in bound.arguments:
        bound.arguments["params_seq"] = list(bound.arguments["params_seq"])

    async def awaited() -> Any:
        with told(owner, bound.arguments):
            return await real(*bound.args, **bound.kwargs)

    if inspect.iscoroutinefunction(real):
        return awaited()
    with told(owner, bound.arguments):
        return real(*bound.args, **bound.kwargs)


def _executed(cursor: Any, arguments: dict[str, Any]) -> AbstractContextManager[None]:
    from psycopg import sql

    query = next(iter(arguments.values()))
    text = os.fsdecode(query) if isinstance(query, str | bytes) else sql.as_string(query, cursor)
    parameters = arguments.get("params", arguments.get("params_seq"))
    return _running(cursor.connection, text, parameters, lambda: cursor.rowcount)


def _ended(text: str, connection: Any, arguments: object = None) -> AbstractContextManager[None]:
    return _running(connection, "ROLLBACK" if _status(connection) == _IN_ERROR else text)


def _block_entered(block: Any, arguments: object) -> AbstractContextManager[None]:
    return _running(block.connection, f"SAVEPOINT block{id(block)}")


def _block_left(block: Any, arguments: dict[str, Any]) -> AbstractContextManager[None]:
    fails = arguments["exc_type"] or block.force_rollback or _status(block.connection) == _IN_ERROR
    return _running(block.connection, f"{'ROLLBACK TO' if fails else 'RELEASE'} block{id(block)}")


def _abandon(connection: Any) -> None:
    with unguarded(), suppress(Exception):
        _finished(connection.rollback())


def _status(connection: Any) -> int:
    return int(connection.info.transaction_status)


def _count_rows(connection: Any, table: str) -> int:
    rows = sys.modules.get("psycopg.rows") if hasattr(connection, "row_factory") else None
    with unguarded():
        cursor = connection.cursor(row_factory=rows.tuple_row) if rows else connection.cursor()
        _finished(cursor.execute(f"SELECT count(*) FROM {table}"))
        row = _finished(cursor.fetchone())
        _finished(cursor.close())
    return int(row["count"] if isinstance(row, dict) else row[0])


@contextmanager
def _running(
    connection: Any, text: str, parameters: Any = None, rows: Callable[[], int] = int
) -> Iterator[None]:
    guard = current()
    if not guard or connection.closed or not _check_peer(guard, connection):
        yield
        return
    driver = Driver("postgres", connection.OperationalError, _abandon)
    statement = Statement(connection, driver, text, parameters, partial(_count_rows, connection))
    succeeded = guard.observer.statement(statement)
    try:
        yield
    except Exception:
        if _status(connection) == _IDLE:
            guard.observer.transaction_ended(connection, committed=False)
        raise
    succeeded(rows())
    if _status(connection) == _IDLE:
        guard.observer.transaction_ended(connection, committed=True)

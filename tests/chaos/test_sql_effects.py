"""A committed statement on a database that the user has named is an effect."""

import io
import sqlite3
from contextlib import closing, suppress
from urllib.parse import urlsplit

import psycopg
import psycopg2.sql
import pytest
from chaos_effects import AGAIN, TABLES, connect, reset, running, swept, verdict
from chaos_graphs import awaiting, doing
from psycopg2.extras import RealDictCursor

from stepstorm.chaos import Chaos

pytestmark = pytest.mark.usefixtures("traced_hook")

STATEMENTS = {
    "insert": (["insert into orders values ('o-1', 'lamp')"], "fail"),
    "upsert under a new key": (
        ["insert into keyed (id) values ('{uuid}') on conflict (id) do update set item = 'x'"],
        "fail",
    ),
    "increment": (["update keyed set n = n + 1"], "fail"),
    "upsert that increments": (
        ["insert into keyed (id) values ('old') on conflict (id) do update set n = keyed.n + 1"],
        "fail",
    ),
    "increment by a subquery": (["update keyed set n = (select max(n) from keyed) + 1"], "fail"),
    "grow a text": (["update keyed set item = item || 'x'"], "fail"),
    "keep the old value": (["update keyed set n = coalesce(n, 0), item = lower(item)"], "pass"),
    "increment once, returning": (
        ["update keyed set n = n + 1, item = 'o-1' where item <> 'o-1' returning n"],
        "pass",
    ),
    "read, then set": (["select n from keyed", "update keyed set n = 5, item = '{uuid}'"], "pass"),
    "drop, then insert": (
        ["drop table if exists t", "create table t (x int)", "insert into t values (1)"],
        "pass",
    ),
    "ignore": (["insert into keyed (id) values ('o-1') on conflict do nothing"], "pass"),
    "upsert": (
        ["insert into keyed (id) values ('o-1') on conflict (id) do update set item = 'a'"],
        "pass",
    ),
    "set": (["update keyed set n = 5"], "pass"),
    "increment once": (["update keyed set n = n + 1, item = 'o-1' where item <> 'o-1'"], "pass"),
    "insert once": (
        ["insert into orders select 'o-1', 'a' where not exists (select 1 from orders)"],
        "pass",
    ),
    "delete, then insert": (
        ["delete from orders", "insert into orders (id) values ('o-1')"],
        "pass",
    ),
    "rolled back": (["insert into orders (id) values ('o-1')", "rollback"], "not-exercised"),
    "rolled back in part": (
        [
            "update keyed set n = 5",
            "savepoint s",
            "insert into orders values (1, 2)",
            "rollback to s",
        ],
        "pass",
    ),
    "temporary": (["create temp table t (x int)", "insert into t values (1)"], "not-exercised"),
    "select": (["select count(*) from orders"], "not-exercised"),
}


@pytest.mark.parametrize("way", STATEMENTS)
def test_sqlite_is_judged_by_what_a_repeat_does(way):
    statements, expected = STATEMENTS[way]
    assert verdict(swept(running(connect, statements))) == expected


@pytest.mark.parametrize("resets", [reset, None])
def test_a_balance_that_is_computed_in_python_is_debited_twice(resets):
    def work():
        with closing(sqlite3.connect("out/shop.db")) as database, database:
            [balance] = database.execute("select n from keyed").fetchone()
            done = database.execute("update keyed set n = ? returning n, id", [balance - 10])
            assert [done.fetchmany(), done.fetchall(), done.fetchone(), list(done)] == [
                *([(balance - 10, "old")], [], None, [])
            ]

    reset()
    assert verdict(swept(work, reset=resets)) == "fail"


def test_a_statement_that_is_never_committed_is_no_effect_and_its_lock_ends_with_its_process():
    def work():
        sqlite3.connect("out/shop.db", timeout=0).executemany(
            "replace into orders (id) values (?)", ["a"]
        )

    # Not after an error: within one process, only the garbage collector would free the lock.
    report = swept(work, ["work#1:end:crash"])
    assert (verdict(report), report.exit_code) == ("not-exercised", 0)


def test_a_connection_that_the_reset_opened_is_watched_too():
    reset()
    opened = []

    def connect():
        opened[:] = opened or [sqlite3.connect("out/shop.db")]

    def work():
        with opened[0] as database:
            database.executescript("insert into orders values (1, 2)")

    assert verdict(swept(work, reset=connect)) == "fail"
    opened[0].close()


@pytest.fixture
def postgres_url(postgres_server):
    """A database for each test would take longer than the tests."""
    return f"{postgres_server}/postgres"


@pytest.fixture
def postgres(postgres_url):
    """The settings of a sweep that may write to it."""

    def reset():
        with psycopg.connect(postgres_url) as database:
            database.execute(TABLES)

    reset()
    return {"allow_hosts": urlsplit(postgres_url).netloc.rpartition("@")[2], "reset": reset}


def orders_in(url):
    with psycopg.connect(url) as database:
        return database.execute("select count(*) from orders").fetchone()[0]


QUICK = ("insert", "upsert", "grow a text", "rolled back", "rolled back in part", "select")
ON_POSTGRESQL = [
    pytest.param(it, marks=() if it in QUICK else pytest.mark.long) for it in STATEMENTS
]


@pytest.mark.parametrize("way", ON_POSTGRESQL)
def test_postgresql_is_judged_by_what_a_repeat_does(way, postgres, postgres_url):
    statements, expected = STATEMENTS[way]
    work = running(lambda: psycopg.connect(postgres_url), statements)
    assert verdict(swept(work, AGAIN[:1], **postgres)) == expected


@pytest.mark.parametrize("fails", [False, True])
def test_a_transaction_block_counts_only_if_it_commits(fails, postgres, postgres_url):
    def work():
        with psycopg.connect(postgres_url, autocommit=True) as database, database.transaction():
            statement = psycopg.sql.SQL("insert into orders values (%s)")
            database.cursor().executemany(statement, iter([["o-1"]]))
            if fails:
                raise psycopg.Rollback

    assert verdict(swept(work, **postgres)) == ("not-exercised" if fails else "fail")


@pytest.mark.parametrize("driver", [psycopg, psycopg2])
def test_a_driver_needs_its_host_named(driver, postgres, postgres_url):
    report = swept(running(lambda: driver.connect(postgres_url), STATEMENTS["insert"][0]))
    assert f"--allow-host {postgres['allow_hosts']}" in report.untested
    assert orders_in(postgres_url) == 0


def test_a_database_connection_from_before_the_sweep_is_guarded(postgres, postgres_url):
    with psycopg.connect(postgres_url, autocommit=True) as database:
        report = swept(lambda: database.execute("insert into orders values ('o-1')"))
    assert (report.exit_code, orders_in(postgres_url)) == (3, 0)


def test_a_driver_on_a_unix_socket_needs_it_named(tmp_path):
    report = swept(lambda: psycopg.connect(host=str(tmp_path), port=1))
    assert f"--allow-host {tmp_path}/.s.PGSQL.1" in report.untested


def test_a_statement_that_fails_is_no_effect(postgres, postgres_url):
    def work():
        for database in (
            psycopg.connect(postgres_url, autocommit=True),
            sqlite3.connect("out/shop.db", isolation_level=None),
        ):
            with closing(database), suppress(psycopg.IntegrityError, sqlite3.IntegrityError):
                database.execute("insert into keyed (id) values ('old')")

    reset()
    assert verdict(swept(work, **postgres)) == "not-exercised"


@pytest.mark.parametrize("way", ["upsert", pytest.param("rolled back", marks=pytest.mark.long)])
def test_psycopg2_is_judged_in_the_same_way(way, postgres, postgres_url):
    statements, expected = STATEMENTS[way]
    work = running(
        lambda: psycopg2.connect(postgres_url, cursor_factory=RealDictCursor), statements
    )
    assert verdict(swept(work, AGAIN[:1], **postgres)) == expected


@pytest.mark.parametrize("fails", [False, True])
def test_psycopg2_commits_at_the_end_of_a_block(fails, postgres, postgres_url):
    def work():
        with suppress(KeyError), closing(psycopg2.connect(postgres_url)) as database, database:
            statement = psycopg2.sql.SQL("insert into orders values (%s)")
            database.cursor().executemany(statement, iter([["o-1"]]))
            if fails:
                raise KeyError

    assert verdict(swept(work, AGAIN[:1], **postgres)) == ("not-exercised" if fails else "fail")


@pytest.mark.parametrize("way", ["insert", "upsert"])
def test_async_psycopg_is_judged_in_the_same_way(way, postgres, postgres_url):
    [statement], expected = STATEMENTS[way]

    async def work():
        url = postgres_url.replace("127.0.0.1", "localhost")
        async with await psycopg.AsyncConnection.connect(url) as database, database.transaction():
            await database.execute(statement)

    hosts = postgres["allow_hosts"].replace("127.0.0.1", "localhost")
    chaos = Chaos(
        awaiting(work), {}, **postgres | {"allow_hosts": [hosts, postgres["allow_hosts"]]}
    )
    assert verdict(chaos.sweep(AGAIN[1:], folder=None)) == expected


def test_a_durable_stores_write_is_counted_once_and_its_read_is_none(postgres, postgres_url):
    from langgraph.store.postgres import PostgresStore

    def count():
        item = store.get(("shop",), "visits")
        store.put(("shop",), "visits", {"n": item.value["n"] + 1 if item else 1})

    with PostgresStore.from_conn_string(postgres_url) as store:
        store.setup()
        settings = postgres | {"reset": lambda: store.delete(("shop",), "visits")}
        chaos = Chaos(doing(count).compile(store=store), {}, **settings)
        report = chaos.sweep(AGAIN[:1], folder=None)
    assert [it.name for it in report.endpoints] == ["SQL INSERT store"]
    assert "skip the change if it is there" in report.findings[0].remedy


def test_async_psycopg_needs_its_host_named(postgres, postgres_url):
    graph = awaiting(lambda: psycopg.AsyncConnection.connect(postgres_url))
    assert f"--allow-host {postgres['allow_hosts']}" in Chaos(graph, {}).sweep(folder=None).untested


def test_what_a_stored_function_or_a_copy_writes_is_inconclusive(postgres, postgres_url):
    with psycopg.connect(postgres_url) as database:
        body = "insert into orders values ('o-1') returning 1"
        database.execute(f"create function place() returns int language sql as $${body}$$")

    def verdict_on(driver, statement):
        return verdict(
            swept(running(lambda: driver.connect(postgres_url), [statement]), **postgres)
        )

    assert verdict_on(psycopg, "select place()") == "inconclusive"
    assert verdict_on(psycopg, "select pg_backend_pid()") == "not-exercised"
    for write in (
        lambda cursor: cursor.callproc("place"),
        lambda cursor: cursor.copy_from(io.StringIO("o-1\ta\n"), "orders"),
        lambda cursor: cursor.copy_expert("copy orders from stdin", io.StringIO("o-1\ta\n")),
    ):

        def work(write=write):
            with closing(psycopg2.connect(postgres_url)) as database, database:
                write(database.cursor())

        assert verdict(swept(work, AGAIN[:1], **postgres)) == "inconclusive"

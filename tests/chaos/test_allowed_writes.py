"""A write to what the user has named is an effect. One that cannot be judged is no pass."""

import dbm.dumb
import json
import os
import shutil
import socket
import sqlite3
import subprocess
import tempfile
import threading
import time
import uuid
from contextlib import closing, suppress
from pathlib import Path
from urllib.parse import urlsplit

import filelock
import psycopg
import psycopg2
import pytest
from chaos_graphs import awaiting, doing, graph_of

from stepstorm.chaos import Chaos

pytestmark = pytest.mark.usefixtures("traced_hook")

AGAIN = ["work#1:end:error", "work#1:end:crash"]
"""Each makes the node run a second time."""
TABLES = """
create table if not exists orders (id text, item text);
create table if not exists keyed (id text primary key, item text, n int default 0);
delete from orders; delete from keyed; insert into keyed values ('old', 'desk', 0);
"""


def reset():
    shutil.rmtree("out", ignore_errors=True)
    os.mkdir("out")
    Path("out/count").write_text("0")
    with closing(sqlite3.connect("out/shop.db")) as database:
        database.executescript(TABLES)


def swept(work, only=AGAIN, **settings):
    settings = {"allow_writes": "out", "reset": reset} | settings
    return Chaos(doing(lambda: work() and None), {}, **settings).sweep(only, folder=None)


def verdict(report):
    assert not report.untested
    return next(check.verdict for check in report.clauses if check.id == "duplicate-effect")


def append(text="o-1\n", mode="a"):
    with open("out/log", mode) as log:
        log.write(text)


def add_to_list(once=False):
    path = Path("out/orders.json")
    orders = json.loads(path.read_text()) if path.exists() else {"orders": []}
    if not once or "o-1" not in orders["orders"]:
        orders["orders"].append("o-1")
    path.write_text(json.dumps(orders))


def count():
    Path("out/count").write_text(str(int(Path("out/count").read_text()) + 1))


def replace_atomically():
    with tempfile.NamedTemporaryFile("w", dir="out", delete=False) as draft:
        draft.write(f"made at {time.time()}")
    os.replace(draft.name, "out/report")


def remove_and_write():
    Path("out/report").unlink(missing_ok=True)
    Path("out/report").write_text(str(time.monotonic()))


FILES = {
    "append": (append, "fail"),
    "append with a time": (lambda: append(f"{time.time()} {uuid.uuid4()}\n"), "fail"),
    "new name each time": (lambda: Path(f"out/{uuid.uuid4()}.json").write_text("{}"), "fail"),
    "add to a list": (add_to_list, "fail"),
    "count": (count, "fail"),
    "overwrite": (lambda: Path("out/o-1.json").write_text("{}"), "pass"),
    "overwrite a large file": (lambda: Path("out/o-1.bin").write_bytes(bytes(2**21)), "pass"),
    "add to a list once": (lambda: add_to_list(once=True), "pass"),
    "start over, then append": (lambda: [append("head\n", "w"), append()], "pass"),
    "replace atomically": (replace_atomically, "pass"),
    "remove and write": (remove_and_write, "pass"),
}


@pytest.mark.parametrize("way", FILES)
def test_a_write_to_a_file_is_judged_by_what_a_repeat_does(way):
    work, expected = FILES[way]
    report = swept(work)
    assert verdict(report) == expected
    assert {finding.check for finding in report.findings} <= {"duplicate-effect"}


@pytest.mark.parametrize("way", ["append", "add to a list", "count", "overwrite"])
def test_the_verdict_on_a_file_needs_no_reset(way):
    reset()
    assert verdict(swept(FILES[way][0], reset=None)) == FILES[way][1]


def test_a_named_file_is_judged_even_in_a_cache():
    def work():
        os.makedirs("cache", exist_ok=True)
        with open("cache/log", "a") as log:
            log.write("o-1")

    assert verdict(swept(work)) == "not-exercised"
    assert verdict(swept(work, allow_writes="cache/log")) == "fail"


@pytest.mark.parametrize("work", [append, count])
def test_equal_writes_in_the_turns_of_a_loop_are_no_repeats(work):
    def node(state):
        work()
        return {"result": state.get("result", 0) + 1}

    graph = graph_of(node).add_conditional_edges(
        "work", lambda state: "work" if state["result"] < 3 else "__end__"
    )
    chaos = Chaos(graph, {}, allow_writes="out", reset=reset)
    assert not chaos.run("fault-free").findings
    assert not chaos.run("work#2:start:error").findings
    assert [it.check for it in chaos.run("work#2:end:error").findings] == ["duplicate-effect"]


def test_a_lock_file_is_no_effect():
    def work():
        with filelock.FileLock("out/lock"):
            pass

    assert verdict(swept(work)) == "not-exercised"


def test_a_file_that_stays_open_is_judged():
    reset()
    with open("out/log", "a") as log:
        [finding] = swept(lambda: log.write("o-1\n"), reset=None).findings
    assert "FILE append out/log took effect twice" in finding.summary


def test_a_crash_between_a_write_and_its_marker_is_tried():
    def work():
        if not Path("out/done").exists():
            append()
            Path("out/done").write_text("yes")

    assert verdict(swept(work)) == "pass"
    [finding] = swept(work, ["work:FILE write out/done#1:crash"]).findings
    assert "just before FILE write out/done" in finding.fault


def test_a_failed_write_that_is_swallowed_is_lost():
    def work():
        with suppress(OSError):
            append()

    [finding] = swept(work, ["work:FILE append out/log#1:error"]).findings
    assert finding.check == "lost-effect"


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


def connect():
    return sqlite3.connect("out/shop.db")


def running(connect, statements):
    def work():
        with closing(connect()) as database:
            for statement in statements:
                database.cursor().execute(statement.format(uuid=uuid.uuid4()))
            database.commit()

    return work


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


HELD = {
    "csv": ("rows = csv.writer(open('out/log', 'a'))", "rows.writerow([1])", "fail"),
    "list": (
        "rows = json.load(open('out/rows'))",
        "rows.append(1) or Path('out/rows').write_text(json.dumps(rows))",
        "fail",
    ),
    "descriptor": (
        "log = os.open('out/log', os.O_WRONLY | os.O_CREAT | os.O_APPEND)",
        "os.write(log, b'x')",
        "inconclusive",
    ),
}


@pytest.mark.filterwarnings("ignore::ResourceWarning")
@pytest.mark.parametrize("way", HELD)
def test_what_an_import_opened_or_loaded_is_no_pass(way):
    opening, writing, expected = HELD[way]
    reset()
    Path("out/rows").write_text("[]")
    Path("held.py").write_text(
        "import csv, json, os\nfrom pathlib import Path\nfrom chaos_graphs import doing\n"
        f"{opening}\ngraph = doing(lambda: ({writing}) and None)"
    )
    report = Chaos("held.py:graph", {}, allow_writes="out").sweep(AGAIN, folder=None)
    assert verdict(report) == expected


def test_a_password_from_a_settings_file_is_not_shown():
    Path("settings.json").write_text('{"password": "Zq7madeUp4Xw91kLm"}')
    report = swept(lambda: append(json.loads(Path("settings.json").read_text())["password"]))
    assert report.findings
    assert "madeUp" not in report.model_dump_json()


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


@pytest.mark.parametrize("way", STATEMENTS)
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


def test_an_async_driver_is_no_finding(postgres, postgres_url):
    graph = awaiting(lambda: psycopg.AsyncConnection.connect(postgres_url))
    report = Chaos(graph, {}, **postgres).sweep(folder=None)
    assert "virtual time cannot wait" in report.untested
    assert not report.findings


def test_what_a_stored_function_or_psycopg2_writes_is_inconclusive(postgres, postgres_url):
    with psycopg.connect(postgres_url) as database:
        body = "insert into orders values ('o-1') returning 1"
        database.execute(f"create function place() returns int language sql as $${body}$$")

    def verdict_on(driver, statement):
        return verdict(
            swept(running(lambda: driver.connect(postgres_url), [statement]), **postgres)
        )

    assert verdict_on(psycopg, "select place()") == "inconclusive"
    assert verdict_on(psycopg, "select pg_backend_pid()") == "not-exercised"
    assert verdict_on(psycopg2, "insert into orders values ('o-1')") == "inconclusive"


def mail():
    subprocess.run(["true", "ann@example.com"])


def on_a_thread(work=append):
    thread = threading.Thread(target=work)
    thread.start()
    thread.join()


def resave():
    path = Path("out/count")
    path.write_bytes(path.read_bytes()[:1] + b"\0" + os.urandom(4))


UNJUDGED = {
    "binary file": (resave, "FILE write out/count"),
    "dbm": (lambda: dbm.dumb.open("out/shelf").close(), "FILE write out/shelf*"),
    "program": (mail, "RUN true"),
    "thread": (on_a_thread, "FILE write out/log"),
    "program on a thread": (lambda: on_a_thread(mail), "RUN true"),
    "SQL on a thread": (
        lambda: on_a_thread(running(connect, ["select 1", "update keyed set n = 1"])),
        "SQL UPDATE keyed",
    ),
    "attached": (
        running(lambda: sqlite3.connect(""), ["attach 'out/shop.db' as s", "delete from s.keyed"]),
        "FILE write out/shop.db",
    ),
    "bare connection": (
        lambda: sqlite3.Connection("out/shop.db").close(),
        "FILE write out/shop.db",
    ),
}


@pytest.mark.parametrize("way", UNJUDGED)
def test_what_cannot_be_judged_is_inconclusive_until_it_is_declared(way):
    work, name = UNJUDGED[way]
    report = swept(work, allow_programs="true")
    assert (verdict(report), report.exit_code, report.findings) == ("inconclusive", 3, ())
    assert f"--read '{name.rstrip('*')}" in report.inconclusive[0]
    assert swept(work, allow_programs="true", reads=name).exit_code == 0


def test_what_passes_the_wire_by_is_inconclusive(service):
    def work():
        with socket.create_connection(service.server_address) as connection:
            connection.sendall(b"GET /a HTTP/1.0\r\n\r\n")
            connection.recv(4096)

    report = swept(work, allow_hosts=service.address)
    assert verdict(report) == "inconclusive"
    assert f"--read 'CONNECT {service.address}'" in report.inconclusive[0]


def test_a_program_that_is_declared_to_write_is_judged():
    [finding] = swept(mail, allow_programs=shutil.which("true"), writes="RUN true").findings
    assert "RUN true took effect twice" in finding.summary


def test_a_named_function_or_a_ledger_stands_for_what_is_done_inside():
    named = swept(lambda: Mailer.send(), allow_programs="true", effects=Mailer.send)
    assert [endpoint.name for endpoint in named.endpoints] == ["CALL Mailer.send"]
    assert not named.inconclusive
    assert swept(mail, allow_programs="true", ledger=list).exit_code == 0


def store(table):
    with closing(sqlite3.connect("out/shop.db")) as database, database:
        database.execute(f"insert or replace into {table} (id, item) values ('o-1', 'mug')")
    Path("out/draft").write_text("done")
    os.replace("out/draft", "out/status")


@pytest.mark.parametrize(("table", "expected"), [("orders", "fail"), ("keyed", "pass")])
def test_what_a_named_function_does_tells_whether_it_may_repeat(table, expected):
    assert verdict(swept(lambda: Mailer.store(table), effects=Mailer.store)) == expected


class Mailer:
    @staticmethod
    def store(table):
        store(table)

    @staticmethod
    def send():
        mail()

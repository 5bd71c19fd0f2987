"""Nothing outside the process changes unless it was named, even if the error is swallowed."""

import asyncio
import atexit
import dbm.dumb
import gc
import gzip
import logging
import multiprocessing
import os
import shutil
import socket
import sqlite3
import subprocess
import sys
import tempfile
import threading
import uuid
import weakref
from contextlib import closing, suppress
from pathlib import Path

import duckdb
import grpc
import pytest
from chaos_graphs import doing

from stepstorm.chaos import BadSpec, Chaos

pytestmark = pytest.mark.usefixtures("traced_hook")


@pytest.fixture(autouse=True)
def data(in_empty_folder):
    Path("data").mkdir()
    Path("data/old.txt").write_text("old")
    Path("data/empty").mkdir()
    with closing(sqlite3.connect("data/shop.db")) as database, database:
        database.execute("create table orders (item)")
        database.execute("insert into orders values ('lamp')")
        database.execute("create virtual table places using rtree (id, low, high)")


def snapshot():
    return {
        path: (path.is_file() and path.read_bytes(), path.lstat().st_mode, path.lstat().st_mtime_ns)
        for path in Path("data").rglob("*")
    }


def swept(work, **settings):
    def swallowing():
        with suppress(Exception):
            work()

    return Chaos(doing(swallowing), {}, **settings).sweep(["fault-free"], folder=None)


def sql(*texts, database="data/shop.db"):
    def run():
        with closing(sqlite3.connect(database, isolation_level=None)) as connection:
            return [connection.execute(text).fetchall() for text in texts][-1]

    return run


def on_a_thread(work):
    def swallowing():
        with suppress(OSError):
            work()

    thread = threading.Thread(target=swallowing)
    thread.start()
    thread.join()


def in_a_fork():
    if (child := os.fork()) == 0:
        with suppress(OSError):
            Path("data/new").touch()
        os._exit(0)
    os.waitpid(child, 0)


def through_a_link():
    link = os.path.join(tempfile.mkdtemp(), "link")
    os.symlink(os.path.abspath("data/old.txt"), link)
    Path(link).write_text("new")


def with_own_authorizer():
    connection = sqlite3.connect("data/shop.db", isolation_level=None)
    connection.set_authorizer(lambda *_: sqlite3.SQLITE_OK)
    connection.execute("delete from orders")


def attached_by_parameter():
    connection = sqlite3.connect(":memory:", isolation_level=None)
    connection.execute("attach ? as s", ["data/shop.db"]).execute("delete from s.orders")


def move_nothing():
    with suppress(FileNotFoundError):
        os.rename("data/no", "data/new")


def bind():
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind("data/new")


WRITES = {
    "open": (lambda: Path("data/new").write_text("x"), "new"),
    "append": (lambda: open("data/old.txt", "a").close(), "old.txt"),
    "update": (lambda: open("data/old.txt", "r+").close(), "old.txt"),
    "os.open": (lambda: os.open(b"data/new", os.O_CREAT), "new"),
    "remove": (lambda: os.remove("data/old.txt"), "old.txt"),
    "rmtree": (lambda: shutil.rmtree("data/empty"), "empty"),
    "move away": (lambda: shutil.move("data/old.txt", tempfile.mkdtemp()), "old.txt"),
    "move onto": (lambda: os.replace(tempfile.mkstemp()[1], "data/old.txt"), "old.txt"),
    "copy": (lambda: shutil.copy("data/old.txt", "data/new"), "new"),
    "mkdir": (lambda: os.makedirs("data/new"), "new"),
    "symlink": (lambda: os.symlink("old.txt", "data/new"), "new"),
    "through a link": (through_a_link, "old.txt"),
    "truncate": (lambda: os.truncate("data/old.txt", 0), "old.txt"),
    "chmod": (lambda: os.chmod("data/old.txt", 0o600), "old.txt"),
    "touch": (lambda: Path("data/old.txt").touch(), "old.txt"),
    "fifo": (lambda: os.mkfifo("data/new"), "new"),
    "socket": (bind, "new"),
    "gzip": (lambda: gzip.open("data/new", "wb").close(), "new"),
    "log": (lambda: logging.FileHandler("data/new"), "new"),
    "dbm": (lambda: dbm.dumb.open("data/new").close(), "new.dat"),
    "thread": (lambda: on_a_thread(Path("data/new").touch), "new"),
    "fork": (in_a_fork, "new"),
    "insert": (sql("insert into orders values (1)"), "shop.db"),
    "drop": (sql("drop table orders"), "shop.db"),
    "alter": (sql("alter table orders add column n"), "shop.db"),
    "pragma": (sql("pragma user_version = 3"), "shop.db"),
    "wal": (sql("pragma journal_mode = wal"), "shop.db"),
    "vacuum": (sql("vacuum"), "shop.db"),
    "vacuum into": (sql("vacuum into 'data/new'"), "new"),
    "new database": (sql("create table t (x)", database="data/new"), "new"),
    "attached": (
        sql("attach 'data/shop.db' as s", "delete from s.orders", database=":memory:"),
        "shop.db",
    ),
    "attached by parameter": (attached_by_parameter, "shop.db"),
    "made-up name": (Path(f"data/empty/{uuid.uuid4()}.eml").touch, "empty"),
    "own authorizer": (with_own_authorizer, "shop.db"),
    "blob": (lambda: sqlite3.connect("data/shop.db").blobopen("orders", "item", 1), "shop.db"),
    "backup": (
        lambda: sqlite3.connect(":memory:").backup(sqlite3.connect("data/shop.db")),
        "shop.db",
    ),
    "bare class": (lambda: sqlite3.Connection("data/new"), "new"),
}


@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::ResourceWarning")
@pytest.mark.parametrize("way", WRITES)
def test_a_write_is_refused_before_it_happens(way):
    work, name = WRITES[way]
    before, report = snapshot(), swept(work)
    assert snapshot() == before
    assert report.exit_code == 3
    assert f"--allow-write data/{name}," in report.untested


PROGRAMS = {
    "run": (lambda: subprocess.run(["touch", "data/new"]), "touch"),
    "plain shell": (lambda: os.system("touch data/new"), "touch"),
    "pipeline": (lambda: subprocess.run("echo x > data/new", shell=True), "sh"),
    "posix_spawn": (lambda: os.posix_spawnp("touch", ["touch", "data/new"], {}), "touch"),
    "asyncio": (lambda: asyncio.run(asyncio.create_subprocess_exec("touch", "data/new")), "touch"),
    "multiprocessing": (
        lambda: multiprocessing.get_context("spawn").Process(target=int).start(),
        os.path.basename(sys.executable),
    ),
}


@pytest.mark.parametrize("way", PROGRAMS)
def test_a_program_is_refused_before_it_starts(way):
    work, name = PROGRAMS[way]
    before, report = snapshot(), swept(work)
    assert (report.exit_code, snapshot()) == (3, before)
    assert f"--allow-program {name}." in report.untested


NATIVE = {
    "duckdb": (lambda: duckdb.connect("data/new"), "--allow-write data/new"),
    "grpc": (lambda: grpc.insecure_channel("dns:///localhost:1"), "--allow-host localhost:1"),
    "grpc on a path": (lambda: grpc.insecure_channel("unix:/no/socket"), "--allow-host /no/socket"),
}


@pytest.mark.parametrize("way", NATIVE)
def test_a_well_known_native_library_is_refused_without_the_kernel(way):
    work, flag = NATIVE[way]
    before, report = snapshot(), swept(work)
    assert flag in report.untested
    assert snapshot() == before


def test_allowing_a_program_does_not_allow_what_a_shell_runs_after_it():
    report = swept(lambda: os.system("true; touch data/new"), allow_programs="true")
    assert "--allow-program sh" in report.untested


def test_another_process_is_not_signalled():
    script = "import subprocess; print(subprocess.Popen(['cat'], stdout=-3).pid, flush=True)"
    with subprocess.Popen([sys.executable, "-c", script], stdin=-1, stdout=-1) as parent:
        stranger = int(parent.stdout.readline())
        assert "--allow-program kill" in swept(lambda: os.kill(stranger, 15)).untested
        os.kill(stranger, 0)


HARMLESS = {
    "read": lambda: Path("data/old.txt").read_text(),
    "null": lambda: Path(os.devnull).write_text("x"),
    "folder that is there": lambda: os.makedirs("data", exist_ok=True),
    "file that is not": lambda: Path("data/none").unlink(missing_ok=True),
    "temporary": lambda: tempfile.TemporaryDirectory().cleanup(),
    "cache": lambda: Path(os.environ["XDG_CACHE_HOME"]).mkdir(exist_ok=True),
    "select": sql("select * from orders, json_each('[1]')"),
    "read-only, by the bare class": lambda: sqlite3.Connection(
        "file:data/shop.db?mode=ro", uri=True
    ).close(),
    "reading a blob": lambda: sqlite3.connect("data/shop.db").blobopen(
        "orders", "item", 1, readonly=True
    ),
    "copy into memory": lambda: sqlite3.connect("data/shop.db").backup(sqlite3.Connection("")),
    "attached, to read": sql("attach 'data/shop.db' as s", "attach '' as t", database=":memory:"),
    "DuckDB in memory": lambda: duckdb.connect().close(),
    "moving what is not there": move_nothing,
    "own signal": lambda: os.kill(os.getpid(), 0),
    "looking up no name": lambda: socket.getaddrinfo(None, 80),
    "looking up this machine": lambda: socket.gethostbyname_ex("localhost"),
    "r-tree": sql("select * from places"),
    "table that is there": sql("create table if not exists orders (item)"),
    "temporary table": sql("create temp table t (x)", "insert into t values (1)"),
    "unused database": sql("select 1", database="data/checkpoints.db"),
    "memory": sql("create table t (x)", database=":memory:"),
    "lock": lambda: multiprocessing.get_context("fork").Lock(),
    "asking about the machine": lambda: __import__("platform").architecture(),
}


@pytest.mark.parametrize("way", HARMLESS)
def test_what_changes_nothing_outside_needs_no_flag(way):
    before = snapshot()
    report = Chaos(doing(lambda: str(HARMLESS[way]())[:0]), {}).sweep(["fault-free"], folder=None)
    assert (report.untested, report.exit_code, snapshot()) == (None, 0, before)


def test_each_trial_has_fresh_temporary_files_and_none_stays():
    seen, usual = [], tempfile.gettempdir()

    def work():
        seen.append(path := Path(tempfile.gettempdir(), "notes"))
        path.touch(exist_ok=False)

    chaos = Chaos(doing(work), {})
    assert chaos.run("fault-free").finished
    assert (len(seen), tempfile.gettempdir()) == (2, usual)
    assert seen[0].parent != Path(usual)
    chaos._session.guard.close()
    assert not seen[0].parent.exists()


def test_what_was_opened_before_the_sweep_is_guarded_only_during_it():
    with open("data/old.txt", "a") as log, closing(sqlite3.connect("data/shop.db")) as database:
        before = snapshot()
        assert "data/old.txt" in swept(lambda: print("x", file=log, flush=True)).untested
        assert "data/shop.db" in swept(lambda: database.execute("delete from orders")).untested
        assert snapshot() == before
        log.write("er")
        assert database.execute("delete from orders").rowcount == 1
    assert Path("data/old.txt").read_text() == "older"


def test_a_connection_from_before_the_sweep_is_guarded(service):
    with socket.create_connection(service.server_address) as connection:
        assert service.address in swept(lambda: connection.sendall(b"GET")).untested


def test_a_database_whose_name_is_computed_is_not_attached():
    report = swept(sql("attach 'data/' || 'shop.db' as s", database=":memory:"))
    assert "whose name is computed" in report.untested


def test_a_named_host_may_be_reached_by_its_number(service):
    def work():
        port = service.server_address[1]
        socket.create_connection((socket.gethostbyname("localhost"), port)).close()

    assert swept(work, allow_hosts=f"localhost:{service.server_address[1]}").exit_code == 0


def test_an_allowed_duckdb_file_is_no_pass():
    report = swept(lambda: duckdb.connect("data/new").close(), allow_writes="data")
    assert "FILE write data/new" in report.inconclusive[0]


def test_a_datagram_is_refused_too():
    with socket.socket(type=socket.SOCK_DGRAM) as own, socket.socket(type=socket.SOCK_DGRAM) as app:
        own.bind(("127.0.0.1", 0))
        address = "{}:{}".format(*own.getsockname())
        assert address in swept(lambda: app.sendto(b"x", own.getsockname())).untested
        allowed = swept(lambda: app.sendto(b"x", own.getsockname()), allow_hosts=address)
        assert f"CONNECT {address}" in allowed.inconclusive[0]


def test_an_exit_hook_that_was_taken_back_does_not_run():
    calls, kept = [], []

    def work():
        atexit.unregister(atexit.register(calls.clear))
        atexit.register(kept.append, 1)
        calls.append(1)

    chaos = Chaos(doing(work), {})
    chaos.run("fault-free")
    for hook in chaos._session.guard.exit_hooks * 2:
        hook()
    assert calls == kept == [1, 1]


def test_a_finalizer_that_is_left_runs_as_an_exit_hook():
    calls = []
    chaos = Chaos(doing(lambda: weakref.finalize(os, calls.append, 1).alive), {})
    chaos.run("fault-free")
    assert calls == []
    for hook in chaos._session.guard.exit_hooks:
        hook()
    assert calls == [1, 1]


def test_a_thread_stays_guarded_after_the_sweep():
    over, threads, errors = threading.Event(), [], []

    def flush():
        over.wait()
        try:
            Path("data/new").touch()
        except PermissionError as error:
            errors.append(error)

    def work():
        threads.append(threading.Thread(target=flush))
        threads[-1].start()

    swept(work)
    over.set()
    for thread in threads:
        thread.join()
    assert len(errors) == len(threads) > 0
    assert not Path("data/new").exists()


def test_garbage_is_blamed_on_the_code_that_made_it():
    class Flushing:
        def __init__(self, name):
            self.cycle, self.name = self, name

        def __del__(self):
            with suppress(OSError):
                Path(self.name).touch()

    Flushing("older")
    assert swept(gc.collect).exit_code == 0
    assert "data/new" in swept(lambda: Flushing("data/new") and None).untested
    gc.collect()
    assert not Path("data/new").exists()


def test_stripe_does_without_its_telemetry_file_and_spoils_no_verdict():
    report = swept(lambda: exec("open('data/new', 'w')", {"__name__": "stripe._telemetry_id"}))
    assert (report.exit_code, Path("data/new").exists()) == (0, False)


def test_a_named_path_allows_no_neighbour():
    report = swept(Path("data/old.txt.bak").touch, allow_writes=[Path("data/old.txt"), "dat"])
    assert "--allow-write data/old.txt.bak" in report.untested


def test_a_reset_may_change_files_and_the_application_still_may_not():
    report = swept(Path("data/new").touch, reset=Path("data/reset").touch)
    assert "--allow-write data/new" in report.untested
    assert Path("data/reset").exists()


@pytest.mark.parametrize("path", ["", "data/*.db", 5])
def test_a_path_that_names_nothing_is_bad_input(path):
    with pytest.raises(BadSpec, match=r"allow.write"):
        swept(int, allow_writes=path)

"""Programs, threads and named functions. What cannot be judged is no pass."""

import dbm.dumb
import os
import shutil
import socket
import sqlite3
import subprocess
import threading
from contextlib import closing
from pathlib import Path

import pytest
from chaos_effects import append, connect, running, swept, verdict

pytestmark = pytest.mark.usefixtures("traced_hook")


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

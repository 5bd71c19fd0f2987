"""Sweeps of one node that may write to the folder `out`, which holds a database."""

import os
import shutil
import sqlite3
import uuid
from contextlib import closing
from pathlib import Path

from chaos_graphs import doing

from stepstorm.chaos import Chaos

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


def connect():
    return sqlite3.connect("out/shop.db")


def running(connect, statements):
    def work():
        with closing(connect()) as database:
            for statement in statements:
                database.cursor().execute(statement.format(uuid=uuid.uuid4()))
            database.commit()

    return work

"""A SQLite database in memory or in a temporary file stands for a durable one."""

import os
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

import pytest
from chaos_effects import AGAIN, swept, verdict

from stepstorm.chaos import Chaos

pytestmark = pytest.mark.usefixtures("traced_hook")

APP = """
import os, sqlite3, tempfile
from typing import TypedDict
from langgraph.graph import START, StateGraph

class State(TypedDict, total=False):
    status: str
    found: list

spare, db = [sqlite3.connect({place}) for _ in "ab"]
db.executescript('''
pragma journal_mode = wal;
create table if not exists orders (id text {constraint});
replace into orders values ('a'), ('b'), ('c');
''')
cursor = db.cursor()

def order(state):
    try:
        with db:
            db.execute("insert into orders values ('o-1')")
    except sqlite3.IntegrityError:
        return {{"status": "exists"}}
    return {{"status": "created"}}

def find(state):
    return {{"found": list(cursor.execute("select * from orders order by id desc").fetchone())}}

graph = StateGraph(State).add_sequence([order, find]).add_edge(START, "order").compile()
"""
PLACES = {
    "memory": "':memory:'",
    "new folder": "os.path.join(tempfile.mkdtemp(), 'shop.db')",
    "fixed name": "os.path.join(tempfile.gettempdir(), 'shop.db')",
}


def chaos_on(place, constraint, **settings):
    Path("app.py").write_text(APP.format(place=PLACES[place], constraint=constraint))
    return Chaos("app.py", {}, durability="sync", **settings)


@pytest.mark.parametrize(
    ("place", "settings"),
    [
        ("memory", {}),
        ("memory", {"keep_modules": True}),
        ("new folder", {}),
        ("fixed name", {"keep_modules": True}),
        pytest.param("memory", {"process": True}, marks=pytest.mark.long),
    ],
)
def test_it_is_fresh_for_each_trial_and_outlives_a_crash(place, settings):
    chaos, kind = (
        chaos_on(place, "unique", **settings),
        "crash" + "-signal" * ("process" in settings),
    )
    for point, status in ((f"order#1:end:{kind}", "exists"), (f"find#1:start:{kind}", "created")):
        trial = chaos.run(point)
        assert (trial.state, trial.findings) == ({"status": status, "found": ["o-1"]}, ())


def test_a_row_that_is_added_twice_is_a_finding():
    report = chaos_on("memory", "").sweep(["order#1:end:crash"], folder=None)
    assert [it.id for it in report.findings] == ["duplicate-effect/order/SQL INSERT orders"]
    assert any("was taken to outlive a crash" in note for note in report.notes)


@pytest.mark.long
def test_each_job_follows_its_own_temporary_file():
    points = ["order#1:end:crash", "order#1:end:error", "find#1:start:crash"]
    report = chaos_on("new folder", "").sweep(points, folder=None, jobs=2)
    assert [list(it.trials) for it in report.findings] == [points[:2]]


def test_one_that_a_node_makes_for_itself_is_no_effect():
    def work():
        for place in (":memory:", os.path.join(tempfile.mkdtemp(), "a.db")):
            with closing(sqlite3.connect(place)) as database:
                database.executescript("create table t (x); insert into t values (1)")

    assert verdict(swept(work, AGAIN[:1])) == "not-exercised"


def test_one_that_cannot_be_put_back_is_inconclusive():
    opened = []

    def work():
        path = os.path.join(tempfile.gettempdir(), "shop.db")
        opened.append(database := sqlite3.connect(path))
        database.executescript("create table t (x); insert into t values (1), (2), (3)")
        opened.append(unwatched := sqlite3.Connection(path))
        opened.append(unwatched.execute("select * from t"))  # Its unread rows hold a lock.

    report = swept(work, ["work#1:start:error"])
    for handle in reversed(opened):
        handle.close()
    assert "could not be restored (database is locked)" in report.inconclusive[0]

"""Stores that are damaged, foreign, newer, or older than the program's classes."""

import asyncio
import dataclasses
import datetime as dt
import importlib.util
import ipaddress
import json
import re
import sqlite3
import sys
from contextlib import closing

import pytest
from engine_kit import THREAD, Script, single
from pydantic import BaseModel, Field

from stepstorm.engine import (
    AsyncSqliteSaver,
    CheckpointFormatError,
    MemorySaver,
    SqliteSaver,
    Unloaded,
)
from stepstorm.engine.storage.codec import dumps, loads


def run_on(path, given, *errors):
    with SqliteSaver.from_conn_string(path) as saver:
        return single(Script("n", *errors)).compile(saver).invoke(given, THREAD)


@pytest.fixture
def database(tmp_path):
    """A thread that waits to run its node again."""
    with pytest.raises(KeyError):
        run_on(tmp_path / "x.db", {}, KeyError())
    return tmp_path / "x.db"


def alter(path, statement, *parameters):
    with closing(sqlite3.connect(path)) as connection, connection:
        assert connection.execute(statement, parameters).rowcount


@pytest.mark.parametrize(
    "harm", [lambda data: b"no database" * 99, lambda data: data[:5000], lambda data: data[:200]]
)
def test_a_damaged_file_is_refused_and_left_as_it_is(database, harm):
    damaged = harm(database.read_bytes())
    database.write_bytes(damaged)
    with pytest.raises(CheckpointFormatError, match=r"database is damaged.*Restore"):
        run_on(database, None)
    assert database.read_bytes() == damaged


def test_tables_of_another_layout_are_refused(database):
    alter(database, "ALTER TABLE stepstorm_checkpoints RENAME data TO payload")
    with pytest.raises(CheckpointFormatError, match="another format"):
        run_on(database, None)


@pytest.mark.parametrize(
    ("table", "change"),
    [
        *(("checkpoints", f"'{text}'") for text in ("null", "[]", "[1,2,3]", "{}", "[" * 5000)),
        ("checkpoints", "replace(data, 'channel_values', 'x')"),
        ("checkpoints", "replace(data, 'step', 'x')"),
        ("checkpoints", """replace(data, '"next":["n"]', '"next":""')"""),
        ("checkpoints", """replace(data, '"id":"0', '"id":"x')"""),
        *(("writes", f"'{text}'") for text in ("7", "[[1]]", '[["__error__",1]]')),
    ],
    ids=lambda text: text[:40],
)
def test_a_record_of_the_wrong_shape_is_refused(database, table, change):
    alter(database, f"UPDATE stepstorm_{table} SET data = {change}")
    with pytest.raises(CheckpointFormatError, match=r"damaged.*Restore"):
        run_on(database, None)


@pytest.mark.parametrize("data", ['{"v": 2}', '[{"v": 2, "x": {"$": "int", "v": []}}, 1, 2, 3]'])
def test_a_newer_format_is_named_whatever_its_shape(database, data):
    alter(database, "UPDATE stepstorm_checkpoints SET data = ?", data)
    with pytest.raises(CheckpointFormatError, match=r"version 2.*Upgrade"):
        run_on(database, None)


def test_a_path_that_cannot_be_opened_is_named(tmp_path):
    with pytest.raises(sqlite3.OperationalError, match=r"absent.*folder that exists"):
        run_on(tmp_path / "absent" / "x.db", {})


def test_naming_a_lazy_module_does_not_run_it(tmp_path, monkeypatch):
    source, marker = tmp_path / "sleeper.py", tmp_path / "ran"
    source.write_text(f"open({str(marker)!r}, 'w').close()")
    spec = importlib.util.spec_from_file_location("sleeper", source)
    spec.loader = importlib.util.LazyLoader(spec.loader)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    monkeypatch.setitem(sys.modules, "sleeper", module)
    assert isinstance(loads(b'{"$": "dataclass", "class": "sleeper:X", "v": {}}'), Unloaded)
    assert not marker.exists()


@dataclasses.dataclass(slots=True)
class Order:
    count: int = 1
    notes: list = dataclasses.field(default_factory=list)


class Invoice(BaseModel):
    count: int = 1
    notes: list = Field(default_factory=list)


@pytest.mark.parametrize("cls", [Order, Invoice])
def test_a_field_added_since_the_save_gets_its_default(cls):
    stored = json.loads(dumps(cls()))
    del stored["v"]["count"], stored["v"]["notes"]
    assert loads(json.dumps(stored).encode()) == cls()


@pytest.mark.parametrize(
    "value", [dt.UTC, re.compile("a+", re.I), ipaddress.ip_network("::/0")], ids=repr
)
def test_other_standard_values_round_trip(value):
    assert loads(dumps(value)) == value


def test_savers_list_every_thread_and_get_the_latest():
    async def look(saver):
        graph = single(Script("n")).compile(saver)
        for thread in "ab":
            await graph.ainvoke({}, {"configurable": {"thread_id": thread}})
        threads = [found.config["configurable"]["thread_id"] for found in saver.list(None)]
        latest = await saver.aget({"configurable": {"thread_id": "a"}})
        return "".join(threads), latest["channel_values"]

    async def both():
        async with AsyncSqliteSaver.from_conn_string(":memory:") as saver:
            return [await look(saver), await look(MemorySaver())]

    assert asyncio.run(both()) == [("aaabbb", {"log": ["n"]})] * 2

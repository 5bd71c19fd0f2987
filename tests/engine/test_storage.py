import dataclasses
import datetime as dt
import enum
import json
import signal
import sqlite3
import subprocess
import sys
import threading
from collections import defaultdict, deque
from contextlib import closing
from decimal import Decimal
from pathlib import Path
from typing import NamedTuple
from uuid import UUID

import engine_payment
import httpx
import openai
import pytest
import requests
from engine_kit import THREAD, Script, beside, saved, single
from freezegun.api import FakeDatetime
from langchain_core.messages import AIMessage
from pydantic import BaseModel

from stepstorm.engine import (
    CheckpointFormatError,
    Command,
    NodeTimeoutError,
    Send,
    SqliteSaver,
    Unloaded,
    UnloadedError,
    UnsavableValueError,
    interrupt,
)
from stepstorm.engine.storage.codec import dumps, loads

SAMPLE = Path(__file__).with_name("checkpoint_v1.sql")


class Colour(enum.Flag):
    RED = 1
    BLUE = 2


class Pair(NamedTuple):
    left: int
    right: tuple


@dataclasses.dataclass(frozen=True, slots=True)
class Point:
    x: Decimal


class Order(BaseModel):
    at: Point
    note: str = "none"


@pytest.mark.parametrize(
    "value",
    [
        (1, [2.5, None], {3}, frozenset("a"), b"\xff", 1 << 70),
        {1: "int", (2,): "tuple", "$": "tag"},
        [float("inf"), float("nan"), -0.0],
        "\ud83d" + "\ude00 é",
        dt.datetime(2026, 1, 2, 3, 4, 5, 6, dt.timezone(dt.timedelta(hours=2))),
        [dt.date(2026, 1, 2), dt.time(3, 4), dt.timedelta(-1, 2), UUID(int=7), Path("a/b")],
        [deque([1], maxlen=2), defaultdict(list, a=[1])],
        [Colour.RED | Colour.BLUE, Pair(1, (2,)), Order(at=Point(Decimal("1.10")))],
        AIMessage("hi", id="1", tool_calls=[{"name": "f", "args": {}, "id": "c"}]),
        Send("n", {"x": 1}, timeout=2),
    ],
    ids=lambda value: type(value).__name__,
)
def test_values_round_trip(value):
    assert repr(loads(dumps(value))) == repr(value)


def test_a_frozen_clocks_datetime_comes_back_as_a_datetime():
    assert loads(dumps(FakeDatetime(2026, 1, 2))) == dt.datetime(2026, 1, 2)


class Slotted(Exception):
    __slots__ = ("code",)

    def __init__(self, *, code):
        super().__init__()
        self.code = code

    def __str__(self):
        return f"code {self.code}"


@pytest.mark.parametrize(
    ("error", "fields"),
    [
        (KeyError("key"), []),
        (Slotted(code=7), ["code"]),
        (FileNotFoundError(2, "missing", "a.txt"), ["errno", "strerror", "filename"]),
        (UnicodeDecodeError("utf-8", b"\xff", 0, 1, "bad"), ["object", "start", "reason"]),
        (json.JSONDecodeError("bad", "{", 1), ["pos", "doc"]),
        (ExceptionGroup("both", [ValueError(1), OSError(5, "io")]), ["message", "exceptions"]),
        (NodeTimeoutError("n", 2.5, kind="idle", idle_timeout=2), ["kind", "elapsed", "timeout"]),
    ],
)
def test_errors_round_trip(error, fields):
    restored = loads(dumps(error))
    assert (type(restored), str(restored)) == (type(error), str(error))
    for name in ["args", *fields]:
        assert repr(getattr(restored, name)) == repr(getattr(error, name))


def http_errors():
    url, secret = "http://api.invalid/pay", {"Authorization": "hunter2", "X-Api-Key": "hunter2"}
    request = httpx.Request("POST", url, headers=secret)
    response = httpx.Response(402, request=request, json={"why": "poor"})
    reply = requests.Response()
    reply.status_code, reply._content = 402, b'{"why": "poor"}'
    reply.request = requests.Request("POST", url, headers=secret).prepare()
    return [
        httpx.HTTPStatusError("402", request=request, response=response),
        openai.APIStatusError("402", response=response, body=None),
        requests.HTTPError("402", response=reply),
    ]


@pytest.mark.parametrize("error", http_errors())
def test_http_errors_keep_their_response_and_lose_their_credentials(error):
    restored = loads(dumps(error))
    assert type(restored) is type(error)
    assert (restored.response.status_code, restored.response.json()) == (402, {"why": "poor"})
    assert "hunter2" not in repr([dumps(error), dict(restored.request.headers)])


def test_an_error_with_a_cycle_and_a_live_object_is_still_saved():
    error = ValueError(threading.Lock())
    error.__cause__ = error
    restored = loads(dumps(error))
    assert isinstance(restored, ValueError)
    assert str(restored) == str(restored.__cause__) == str(error)


def test_a_class_that_is_not_loaded_gets_a_stand_in_and_is_not_imported():
    data = dumps(Slotted(code=7)).replace(f"{__name__}:Slotted".encode(), b"colorsys_x:Gone")
    restored = loads(dumps(loads(data)))
    assert isinstance(restored, UnloadedError)
    assert (type(restored).__name__, str(restored), restored.code) == ("Gone", "code 7", 7)
    assert isinstance(loads(b'{"$": "dataclass", "class": "this:Zen", "v": {}}'), Unloaded)
    assert "this" not in sys.modules


@pytest.mark.parametrize("name", ["builtins:print", "threading:Thread"])
@pytest.mark.parametrize("tag", ["enum", "namedtuple", "dataclass", "model"])
def test_a_name_of_the_wrong_kind_is_never_called(tag, name):
    assert isinstance(loads(json.dumps({"$": tag, "class": name, "v": {}}).encode()), Unloaded)


def test_an_unsavable_value_is_named():
    with pytest.raises(UnsavableValueError, match=r"'log'.*lock.*UntrackedValue"):
        saved(single(lambda _: {"log": [threading.Lock()]})).invoke({}, THREAD)


def sample_graph(saver, *errors):
    """The sample holds this graph after `done` finished, `n` failed and its handler asked."""

    def handler(state, error):
        return {"log": [repr(error.error), interrupt("refund?")]}

    done = Script("done") if errors else Script("done", AssertionError("it ran again"))
    return beside(single(Script("n", *errors), error_handler=handler), done).compile(saver)


@pytest.fixture
def sample():
    with closing(sqlite3.connect(":memory:")) as connection:
        connection.executescript(SAMPLE.read_text())
        yield connection


def test_a_stored_version_1_thread_resumes(sample):
    result = sample_graph(SqliteSaver(sample)).invoke(Command(resume="yes"), THREAD)
    assert result == {"log": [(1, b"2"), "done", "OSError(5, 'io')", "yes"]}


@pytest.mark.parametrize(
    ("old", "new", "message"), [('"v":1', '"v":2', "version 2.*Upgrade"), ("}", "", "damaged")]
)
def test_newer_and_damaged_checkpoints_are_refused(sample, old, new, message):
    sample.execute("UPDATE stepstorm_checkpoints SET data = replace(data, ?, ?)", [old, new])
    sample.commit()
    with pytest.raises(CheckpointFormatError, match=message):
        sample_graph(SqliteSaver(sample)).get_state(THREAD)


def test_a_handler_killed_mid_way_gets_the_same_error_in_a_new_process(tmp_path):
    command = [sys.executable, engine_payment.__file__, tmp_path / "pay.db"]
    assert subprocess.run([*command, "start"], timeout=60).returncode == -signal.SIGKILL
    log, frameworks = json.loads(subprocess.check_output([*command, "resume"], timeout=60))
    assert log == ["n", True, "declined 5 €", 5, 104]
    assert frameworks == []

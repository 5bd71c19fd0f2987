"""The in-memory saver takes short cuts, and none of them may show."""

import array
import enum
import random
import sqlite3
import tracemalloc
from contextlib import closing

import pytest
from engine_kit import THREAD
from hypothesis import given
from hypothesis import strategies as st

from stepstorm.engine import InMemorySaver, SqliteSaver, UnsavableValueError
from stepstorm.engine.storage.codec import dumps
from stepstorm.engine.storage.frozen import as_json, freeze
from stepstorm.engine.storage.pieces import split

SCALARS = st.none() | st.booleans() | st.integers() | st.floats() | st.text("a$é\n")
KEYS = st.sampled_from(["a", "b", "$", 1])
VALUES = st.recursive(SCALARS, lambda x: st.lists(x) | st.dictionaries(KEYS, x), max_leaves=12)


class Size(enum.StrEnum):
    BIG = "big"


def put(saver, value, number=1, config=THREAD):
    checkpoint = {"v": 1, "id": f"{number:05}-a", "ts": 0, "next": [], "ran": []}
    checkpoint["channel_values"] = {"x": value}
    where = saver.put(config, checkpoint, {"source": "loop", "step": number}, {})
    saver.put_writes(where, [("x", value)], "task")


def nested(depth):
    return [nested(depth - 1)] if depth else []


@given(VALUES)
def test_a_frozen_value_gives_the_json_that_it_would_have(value):
    assert as_json(freeze([value])) == dumps([value])


@pytest.mark.parametrize(
    "value",
    [
        [True, 1, 1.0, -0.0, float("nan"), 1 << 70, "\ud83d" + "\ude00", {"$": "tuple"}],
        [*range(20), bytearray(b"a")],
        [*range(20), Size.BIG],
        {Size.BIG: (1, 2)},
        nested(50),
    ],
)
def test_memory_gives_back_what_sqlite_does(value):
    with closing(sqlite3.connect(":memory:")) as connection:
        savers = InMemorySaver(), SqliteSaver(connection)
        for saver in savers:
            put(saver, value)
        assert repr(savers[0].get_tuple(THREAD)) == repr(savers[1].get_tuple(THREAD))


def test_what_has_no_stored_form_is_refused_when_it_is_saved():
    endless = []
    endless += [endless, endless]
    for value in (endless, array.array("b", [1]), ..., {"deep": [memoryview(b"a")]}):
        with pytest.raises(UnsavableValueError, match="'x'"):
            put(InMemorySaver(), value)


def test_nothing_that_was_saved_or_loaded_is_shared():
    saver, shared = InMemorySaver(), [1]
    put(saver, [shared, shared])
    shared.append("after the save")
    loaded = saver.get(THREAD)["channel_values"]["x"]
    loaded[0].append("after the load")
    assert loaded[1] == [1]
    found = saver.get_tuple(THREAD)
    assert found.checkpoint["channel_values"]["x"] == found.pending_writes[0][2] == [[1], [1]]


def test_the_latest_checkpoint_has_the_greatest_id_and_threads_are_deleted_alone():
    saver, other = InMemorySaver(), {"configurable": {"thread_id": "other"}}
    for number in (1, 3, 2):
        put(saver, number, number)
    put(saver, "kept", config=other)
    assert saver.get(THREAD)["channel_values"] == {"x": 3}
    saver.delete_thread("t")
    assert saver.get(THREAD) is None
    assert [found.checkpoint["channel_values"] for found in saver.list(None)] == [{"x": "kept"}]


@pytest.mark.parametrize("alphabet", [b"a", b"ab", bytes(range(256))])
def test_pieces_join_to_their_record_after_any_edit(alphabet):
    chance, data, pieces = random.Random(0), b"", ()
    for _ in range(200):
        start = chance.randint(0, len(data))
        added = bytes(chance.choices(alphabet, k=chance.choice([0, 5, 1024, 6000])))
        data = data[:start] + added + data[start + chance.choice([0, 5, 1024, 6000]) :]
        pieces = split(data, pieces)
        assert b"".join(pieces) == data


@pytest.mark.parametrize("kind", [list, tuple])
def test_growing_lists_are_not_kept_again_in_each_checkpoint(kind):
    saver, lines = InMemorySaver(), [f"{number} " * 100 for number in range(200)]
    values = [[kind(lines[:length]), kind(lines[:length])] for length in range(len(lines))]
    whole = sum(len(dumps(value)) for value in values)
    tracemalloc.start()
    try:
        for number, value in enumerate(values):
            saver.put(THREAD, {"id": f"{number:05}", "channel_values": {"x": value}}, {}, {})
        kept = tracemalloc.get_traced_memory()[0]
    finally:
        tracemalloc.stop()
    assert kept < whole / 8

"""Flips single bits of a SQLite checkpointer, and sorts what comes of it.

Usage: bit_flips.py FLIPS SEED [anywhere|structure|killed]
"""

import random
import shutil
import sqlite3
import sys
import tempfile
from collections import Counter
from contextlib import closing
from functools import partial
from pathlib import Path

from engine_kit import State

from stepstorm.engine import (
    START,
    CheckpointFormatError,
    Command,
    SqliteSaver,
    StateGraph,
    interrupt,
)

THREADS = ("order-1", "order-2", "3")
PAGE = 1024  # Small pages give a small file inner pages, overflow pages and free ones.


def payments(saver, ran):
    """Pauses with a payment in a subgraph's checkpoint, and another in a pending write."""

    def node(name):
        def function(state):
            ran.append(name)
            return {"log": [interrupt("ship?") if name == "ask" else name]}

        return name, function

    inner = StateGraph(State).add_sequence([node("reserve"), node("ask")])
    builder = StateGraph(State).add_sequence([node("quote"), node("pay"), node("ship")])
    builder.add_node("inner", inner.add_edge(START, "reserve").compile())
    return builder.add_edge(START, "quote").add_edge("quote", "inner").compile(saver)


def config(thread):
    return {"configurable": {"thread_id": thread}}


def written(folder, killed=False):
    """A database's files, by suffix. A killed process leaves its log beside the database."""
    path = folder / "whole.db"
    with closing(sqlite3.connect(path, check_same_thread=False)) as conn:
        conn.executescript(f"PRAGMA page_size={PAGE}; PRAGMA synchronous=OFF")
        saver = SqliteSaver(conn)
        for thread in (*THREADS, "deleted"):
            text = "long " * 250 if thread == "3" else thread
            payments(saver, []).invoke({"log": [text]}, config(thread))
        saver.delete_thread("deleted")
        if killed:
            return {end: Path(f"{path}{end}").read_bytes() for end in ("", "-wal")}
    return {"": path.read_bytes()}


def observed(folder, files):
    """What each use of the files gives. One that is refused must not hide another that lies."""
    shutil.rmtree(folder / "copy", ignore_errors=True)
    (folder / "copy").mkdir()
    for end, data in files.items():
        (folder / "copy" / f"x.db{end}").write_bytes(data)
    with closing(sqlite3.connect(folder / "copy" / "x.db", check_same_thread=False)) as conn:
        saver = attempt(partial(SqliteSaver, conn))
        if isinstance(saver, Exception):
            return [saver]
        attempt(partial(conn.execute, "PRAGMA synchronous=OFF"))
        uses = [partial(use, saver, thread) for use in (stored, resumed) for thread in THREADS]
        return [attempt(use) for use in (lambda: list(saver.list(None)), *uses)]


def stored(saver, thread):
    return saver.get_tuple(config(thread)), list(saver.list(config(thread)))


def resumed(saver, thread):
    graph = payments(saver, ran := [])
    result = graph.invoke(Command(resume="yes"), config(thread))
    return result, sorted(ran), [state.values for state in graph.get_state_history(config(thread))]


def attempt(use):
    try:
        return use()
    except Exception as error:
        return error


def verdict(seen, expected):
    errors = [each for each in seen if isinstance(each, Exception)]
    answers = [
        pair for pair in zip(seen, expected, strict=False) if not isinstance(pair[0], Exception)
    ]
    if attempt(lambda: all(a == b for a, b in answers)) is not True:
        return "other data"
    if unclear := [each for each in errors if not isinstance(each, CheckpointFormatError)]:
        return f"unclear error: {type(unclear[0]).__name__}"
    return "refused" if errors else "same data"


def structure(data):
    """The offsets of the file's header, its schema, and each page's header and first pointers."""
    starts = range(PAGE, len(data), PAGE)
    schema = [n for n in range(0, len(data), PAGE) if n == 0 or b"CREATE " in data[n : n + PAGE]]
    used = [n + k for n in schema for k in range(PAGE) if data[n + k] or n + k < 120]
    return [*used, *(start + k for start in starts for k in range(20))]


def campaign(folder, flips, seed, where):
    """The verdict for each flip, as (file's suffix, offset, bit)."""
    files, chance = written(folder, killed=where == "killed"), random.Random(seed)
    expected = observed(folder, files)
    assert not any(isinstance(each, Exception) for each in expected), expected
    end = "-wal" if where == "killed" else ""
    offsets = structure(files[end]) if where == "structure" else range(len(files[end]))
    verdicts = {}
    for number in chance.sample(range(8 * len(offsets)), min(flips, 8 * len(offsets))):
        offset, bit = offsets[number // 8], number % 8
        seen = observed(folder, {**files, end: flipped(files[end], offset, bit)})
        verdicts[end, offset, bit] = verdict(seen, expected)
    return verdicts


def flipped(data, offset, bit):
    return data[:offset] + bytes([data[offset] ^ 1 << bit]) + data[offset + 1 :]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        found = campaign(Path(name), int(sys.argv[1]), int(sys.argv[2]), sys.argv[3])
    for kind, count in Counter(found.values()).most_common():
        print(f"{count:6} {kind}, such as {[key[1:] for key in found if found[key] == kind][:4]}")

"""A changed bit never loads as other data, and files from before the checksums still open."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import bit_flips
import pytest
from bit_flips import THREADS, config, flipped, observed, payments, resumed, verdict

from stepstorm.engine import CheckpointFormatError, Command, SqliteSaver

# What version 0.1.0 wrote in `bit_flips.written`. Never regenerate it.
RELEASED = Path(__file__).with_name("checkpoint_0_1.sqlite")
ORDER = config("order-1")


@pytest.fixture
def released(tmp_path):
    return Path(shutil.copy(RELEASED, tmp_path / "x.db"))


def execute(path, script):
    with closing(sqlite3.connect(path)) as conn:
        conn.executescript(script)


@pytest.mark.parametrize(("where", "flips"), [("anywhere", 40), ("structure", 60), ("killed", 10)])
@pytest.mark.slow
def test_a_flipped_bit_is_harmless_or_refused(tmp_path, where, flips):
    verdicts = bit_flips.campaign(tmp_path, flips, 1, where)
    assert set(verdicts.values()) == {"same data"} | ({"refused"} if where != "killed" else set())


def test_a_schema_that_lost_entries_does_not_pass_for_a_new_or_an_old_file(tmp_path):
    with SqliteSaver.from_conn_string(tmp_path / "x.db") as saver:
        payments(saver, []).invoke({}, ORDER)
    whole = (tmp_path / "x.db").read_bytes()
    for entries in range(whole[104]):  # The number of cells on the first page.
        damaged = whole[:104] + bytes([entries]) + whole[105:]
        (refusal,) = observed(tmp_path, {"": damaged})
        assert isinstance(refusal, CheckpointFormatError), entries


def test_a_header_that_forbids_writes_is_refused_before_a_node_runs(released):
    released.write_bytes(flipped(released.read_bytes(), 18, 2))
    with SqliteSaver.from_conn_string(released) as saver:
        graph = payments(saver, ran := [])
        with pytest.raises(CheckpointFormatError, match="takes no writes"):
            graph.invoke(None, ORDER)
    assert ran == []


@pytest.mark.parametrize(
    "harm",
    [
        "DELETE FROM stepstorm_writes",
        "DELETE FROM stepstorm_checkpoints",
        "DELETE FROM stepstorm_checkpoints WHERE checkpoint_id GLOB '0000000003*'",
        "UPDATE stepstorm_writes SET task_id = task_id || 'x'",
        "UPDATE stepstorm_checkpoints SET data = replace(data, 'order', 'ordes')",
        "DROP TABLE stepstorm_writes",
    ],
)
def test_a_released_file_is_guarded_from_its_first_opening(released, harm):
    with SqliteSaver.from_conn_string(released):
        pass
    execute(released, harm)
    with pytest.raises(CheckpointFormatError), SqliteSaver.from_conn_string(released) as saver:
        payments(saver, []).get_state(ORDER)


def test_a_released_file_resumes_and_repeats_nothing(released):
    with SqliteSaver.from_conn_string(released) as saver:
        assert [resumed(saver, thread)[1] for thread in THREADS] == [["ask", "ship"]] * 3
        assert payments(saver, []).get_state(ORDER).values["log"][-2:] == ["pay", "ship"]


def test_a_released_file_can_be_read_without_being_changed(released):
    with closing(sqlite3.connect(f"{released.as_uri()}?mode=ro", uri=True)) as conn:
        assert payments(SqliteSaver(conn), []).get_state(ORDER).interrupts[0].value == "ship?"
    assert released.read_bytes() == RELEASED.read_bytes()


def test_a_released_file_whose_index_is_damaged_gets_no_checksums(tmp_path):
    whole = RELEASED.read_bytes()
    index_leaves = [n for n in range(0, len(whole), bit_flips.PAGE) if whole[n] == 10]
    offsets = [whole.find(b"order-1", n, n + bit_flips.PAGE) for n in index_leaves]
    expected = observed(tmp_path, {"": whole})
    seen = [observed(tmp_path, {"": flipped(whole, n, 0)}) for n in offsets if n > 0]
    assert {verdict(each, expected) for each in seen} - {"same data"} == {"refused"}


def test_the_released_version_may_go_on_writing(released):
    with SqliteSaver.from_conn_string(released) as saver:
        for table, more in (("checkpoints", ""), ("writes", "task_id, ")):
            execute(
                released,
                f"INSERT OR REPLACE INTO stepstorm_{table} SELECT 'new', checkpoint_ns, "
                f"checkpoint_id, {more}data FROM stepstorm_{table} WHERE thread_id = '3'",
            )
        assert resumed(saver, "new") == resumed(saver, "3")


@pytest.mark.parametrize("isolation_level", [None, "DEFERRED"])
def test_a_dump_restores_into_a_connection_with_its_owners_settings(released, isolation_level):
    with SqliteSaver.from_conn_string(released) as saver:
        dump = "\n".join(saver.conn.iterdump())
    with closing(sqlite3.connect(":memory:", isolation_level=isolation_level)) as conn:
        conn.executescript(f"{dump}; CREATE TABLE own (x)")
        conn.row_factory = sqlite3.Row
        graph = payments(SqliteSaver(conn), ran := [])
        conn.execute("INSERT INTO own VALUES (1)")
        graph.invoke(Command(resume="yes"), ORDER)
        assert (ran, conn.in_transaction) == (["ask", "ship"], False)


def test_damaged_free_space_is_refused_before_a_node_runs(tmp_path):
    (tmp_path / "x.db").write_bytes(flipped(bit_flips.written(tmp_path)[""], 32, 0))
    with SqliteSaver.from_conn_string(tmp_path / "x.db") as saver:
        graph = payments(saver, ran := [])
        assert graph.get_state(ORDER).interrupts
        with pytest.raises(CheckpointFormatError, match="damaged"):
            graph.invoke(Command(resume="yes"), ORDER)
    assert ran == []


def test_the_applications_own_tables_are_not_judged(released):
    with closing(sqlite3.connect(released)) as conn:
        conn.create_function("own", 1, abs, deterministic=True)
        conn.create_collation("own", lambda a, b: 0)
        conn.executescript(
            "CREATE TABLE own (x CHECK (own(x)), y COLLATE own UNIQUE);"
            "INSERT INTO own VALUES (1, 2)"
        )
    with SqliteSaver.from_conn_string(released) as saver:
        assert resumed(saver, "3")[1] == ["ask", "ship"]

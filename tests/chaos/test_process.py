"""Real signals, on real checkpointers."""

from contextlib import ExitStack
from pathlib import Path

import pytest
from chaos_corpus import App
from manual import blocks

from stepstorm.chaos import BadSpec
from stepstorm.harness.chaos.play.processes import open_checkpointer

STOPS = ["charge#1:end:crash-slow-store", "mint#1:start:drain"]
MORE_STOPS = ["charge:POST /charges#1:crash", "store#2:crash", "store#5:crash"]
SAVERS = """
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.sqlite import SqliteSaver

def in_memory():
    yield InMemorySaver()

def nothing():
    pass

def durable():
    return SqliteSaver.from_conn_string("checkpoints.db")
"""


@pytest.mark.parametrize("stops", [STOPS, pytest.param(STOPS + MORE_STOPS, marks=pytest.mark.long)])
@pytest.mark.slow
def test_real_and_simulated_stops_agree_on_sqlite(service, monkeypatch, stops):
    monkeypatch.setenv("APP_VARIANT", "buggy")
    chaos = App("payments.minted_key").chaos(service, process=True)
    report = chaos.sweep([f"{stop}{suffix}" for stop in stops for suffix in ("", "-signal")])
    outcomes = [trial.outcome for trial in report.trials[1:]]
    assert outcomes[0::2] == outcomes[1::2]
    assert set(outcomes) == {"recovered", "finding"}
    assert f"A real SIGKILL or SIGTERM stopped {len(stops)} trials, on SQLite." in report.notes


@pytest.mark.long
def test_a_key_made_with_hash_shows_only_in_real_processes(cli, service, monkeypatch):
    monkeypatch.setenv("APP_VARIANT", "hash")
    fault = "charge:POST /charges#1:crash"
    report = App("payments.keys").chaos(service, process=True).sweep([fault, f"{fault}-signal"])
    [finding] = report.findings
    assert finding.trials == (f"{fault}-signal",)
    assert len(service.ledger) == 2


@pytest.mark.long
def test_a_killed_run_resumes_from_postgres(service, postgres_url, monkeypatch):
    import psycopg

    monkeypatch.setenv("APP_VARIANT", "buggy")
    monkeypatch.setenv("DATABASE_URL", postgres_url)
    Path("database.py").write_text(*blocks("docs/chaos.md", "py"))
    chaos = App("payments.minted_key").chaos(service, checkpointer="database.py:saver")
    stops = ["charge:POST /charges#1:crash", "mint#1:start:drain", "charge#1:end:crash-slow-store"]
    report = chaos.sweep([f"{stop}-signal" for stop in stops])
    assert report.untested is None
    # The key is random, so only a key that came back from the database makes one charge of two.
    assert [trial.outcome for trial in report.trials[1:]] == ["recovered", "recovered", "finding"]
    with psycopg.connect(postgres_url) as connection:
        assert connection.execute("SELECT count(*) FROM checkpoints").fetchone() == (0,)


def test_only_a_checkpointer_that_outlives_its_process_is_opened():
    Path("savers.py").write_text(SAVERS)
    with ExitStack() as stack:
        saver = open_checkpointer("savers.py:durable", stack)
        assert saver.get_tuple({"configurable": {"thread_id": "new"}}) is None
        for name in ("in_memory", "nothing"):
            with pytest.raises(BadSpec, match="durable saver"):
                open_checkpointer(f"savers.py:{name}", stack)


@pytest.mark.long
def test_a_checkpointer_that_a_child_refuses_is_wrong_usage(cli):
    example = ["stepstorm.fixtures.apps.checkout", "--input", '{"order": "o-1"}']
    example += ["--stubs", "stepstorm.fixtures.apps.shop:STUBS"]
    Path("savers.py").write_text(SAVERS)
    outcome = cli("chaos", *example, "--checkpointer", "savers.py:in_memory")
    assert outcome.code == 2
    assert "durable saver" in outcome.err

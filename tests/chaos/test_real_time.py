"""No verdict rests on how fast the machine is."""

import subprocess
import sys
from pathlib import Path

import httpx
import pytest
from chaos_graphs import State, doing
from langgraph.graph import START, StateGraph

from stepstorm.chaos import BadSpec, Chaos
from stepstorm.harness.sim import real_monotonic

LIMIT = "STEPSTORM_WATCHDOG_SECONDS"


def spin():
    while True:
        pass


def verdicts(report):
    return {clause.id: clause.verdict for clause in report.clauses}


def test_a_node_that_computes_and_returns_passes():
    def compute():
        end = real_monotonic() + 0.5  # Long enough for the watchdog to look at it.
        while real_monotonic() < end:
            pass

    report = Chaos(doing(compute), {}).sweep(["fault-free"])
    assert (report.exit_code, verdicts(report)["stuck"]) == (0, "pass")


def test_a_fault_free_run_that_is_cut_short_is_inconclusive(monkeypatch):
    monkeypatch.setenv(LIMIT, "0.3")
    report = Chaos(doing(spin), {}).sweep()
    assert (report.exit_code, report.findings, report.untested) == (3, (), None)
    assert verdicts(report)["stuck"] == "inconclusive"
    assert [trial.outcome for trial in report.trials] == ["inconclusive"]
    assert LIMIT in report.inconclusive[0]


@pytest.mark.slow
def test_the_limit_is_not_spent_on_every_trial(monkeypatch):
    def fetch(state):
        try:
            return {"result": httpx.get("http://127.0.0.1:9/rows").raise_for_status().json()}
        except httpx.HTTPError:
            spin()

    builder = StateGraph(State).add_sequence([(name, fetch) for name in "abcd"])
    chaos = Chaos(builder.add_edge(START, "a"), {}, stubs={"GET /rows": []})
    chaos.points()
    monkeypatch.setenv(LIMIT, "1")
    report = chaos.sweep()
    assert (report.exit_code, report.findings) == (3, ())
    assert [trial.outcome for trial in report.trials].count("inconclusive") == 2


def test_a_bad_limit_is_refused(monkeypatch):
    monkeypatch.setenv(LIMIT, "soon")
    with pytest.raises(BadSpec, match="positive number"):
        Chaos(doing(int), {}).points()


LEAKS_A_LOCK = """
import threading, httpx
from typing import TypedDict
from langgraph.graph import START, StateGraph

class State(TypedDict, total=False):
    rows: list

lock = threading.Lock()

def fetch(state):
    lock.acquire()
    rows = httpx.get("http://127.0.0.1:9/rows").json()
    lock.release()
    return {"rows": rows}

graph = StateGraph(State).add_node(fetch).add_edge(START, "fetch")
graph.add_node("sibling", lambda state: None).add_edge(START, "sibling")
"""


@pytest.mark.long
def test_a_lock_that_a_failed_attempt_left_held_is_a_finding(monkeypatch):
    """In a fresh process, since a thread that another test left could release any lock."""
    monkeypatch.setenv(LIMIT, "inf")
    Path("app.py").write_text(LEAKS_A_LOCK)
    Path("stubs.json").write_text('{"GET /rows": []}')
    command = ["chaos", "app.py", "--input", "{}", "--stubs", "stubs.json"]
    done = subprocess.run(
        [sys.executable, "-m", "stepstorm", *command, "--fault", "fetch:GET /rows#1:reset"],
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert (done.returncode, "FAIL stuck" in done.stdout) == (1, True), done.stdout + done.stderr

"""Several processes give the report that one gives, and a time budget is spent where it pays."""

import json
import os
import textwrap

import httpx
import pytest
from chaos_graphs import doing

from stepstorm import UsageError
from stepstorm.chaos import Chaos
from stepstorm.harness.chaos import jobs, sweep

pytestmark = pytest.mark.slow

APP = """
    import os, tempfile, uuid
    from typing import TypedDict

    import httpx
    from pydantic import SecretStr
    from stepstorm.engine import START, RetryPolicy, StateGraph

    class State(TypedDict, total=False):
        paid: bool

    def pay(state):
        with tempfile.NamedTemporaryFile() as receipt:
            httpx.post("http://127.0.0.1:9/charges", timeout=5).raise_for_status()
            return {"paid": os.path.exists(receipt.name)}

    def apologise(state, error):
        %s
        return {"paid": False}

    builder = StateGraph(State).add_node(pay, retry_policy=RetryPolicy(), error_handler=apologise)
    graph = builder.add_edge(START, "pay").compile()
"""


@pytest.fixture
def app(tmp_path, monkeypatch):
    def made(on_error="pass", **settings):
        (tmp_path / "paying.py").write_text(textwrap.dedent(APP % on_error))
        (tmp_path / "stubs.json").write_text(json.dumps({"POST /*": {"ok": True}}))
        return Chaos("paying.py", {}, **{"stubs": "stubs.json"} | settings)

    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    return made


def test_two_jobs_give_the_report_of_one(app):
    one, two = (app().sweep(folder=None, jobs=n) for n in (1, 2))
    assert any(" + " in trial.id for trial in one.trials)
    assert two.trials == one.trials
    assert [(it.id, it.trials) for it in two.findings] == [
        (it.id, it.trials) for it in one.findings
    ]
    assert two.findings


def test_a_secret_that_only_a_worker_saw_stays_out_of_the_report(app):
    sends = (
        'httpx.post("http://127.0.0.1:9/a", json={"n": SecretStr("Zq7" * 5).get_secret_value()})'
    )
    only = ["pay#1:start:error-always"]
    report = app(sends).sweep(only, folder=None, follow=True, jobs=2)
    assert any("POST /a" in finding.id for finding in report.findings)
    assert "Zq7Zq7" not in report.model_dump_json()


@pytest.mark.parametrize(
    ("on_error", "reason"),
    [("open('notes.txt', 'w')", "--allow-write notes.txt"), ("os._exit(7)", "Pass --jobs 1")],
)
def test_what_stops_a_worker_leaves_no_verdict(app, on_error, reason):
    report = app(on_error).sweep(["pay#1:start:error-always"], folder=None, follow=True, jobs=2)
    assert reason in report.untested
    assert not os.path.exists("notes.txt")


def test_trials_that_share_something_run_one_at_a_time(app, monkeypatch):
    monkeypatch.delattr(jobs, "map_in_order")
    only = {"only": ["pay#1:start:drain"], "folder": None, "follow": True}
    report = app(allow_writes="notes.txt").sweep(**only, jobs=2)
    assert any("one at a time" in note for note in report.notes)
    assert app(reset=lambda: None).sweep(**only, jobs=None).exit_code == 0


def test_a_time_budget_goes_to_the_likeliest_faults(app, monkeypatch):
    monkeypatch.setattr(sweep, "elapsed", lambda: float("inf"))
    chaos = app()
    report = chaos.sweep(folder=None, time_budget="90s")
    assert [trial.id for trial in report.trials[1:]] == ["pay:POST /charges#1:lost"]
    assert [finding.check for finding in report.findings] == ["duplicate-effect"]
    assert len(report.left_out) == len(chaos.points()) - 2


def test_a_time_budget_that_leaves_a_write_without_a_fault_gives_no_verdict(monkeypatch):
    def work():
        for path in ("charges", "mails"):
            httpx.post(f"http://127.0.0.1:9/{path}", headers={"Idempotency-Key": "1"}, timeout=5)

    monkeypatch.setattr(sweep, "elapsed", lambda: float("inf"))
    report = Chaos(doing(work), {}).sweep(folder=None, time_budget=1)
    assert report.exit_code == 3
    assert "before each write had a fault" in report.inconclusive[0]


@pytest.mark.parametrize("options", [{"jobs": 0}, {"time_budget": "soon"}])
def test_bad_limits_are_refused(app, options):
    with pytest.raises(UsageError):
        app().sweep(**options)

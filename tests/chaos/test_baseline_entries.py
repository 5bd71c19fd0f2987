"""A baseline entry excuses one bug, and one that the release wrote excuses what its trial shows."""

import json
import shutil
from contextlib import suppress
from pathlib import Path

import httpx
import pytest
from chaos_graphs import State, doing, graph_of
from langgraph.graph import START, StateGraph

from stepstorm import lint
from stepstorm.api.gating import open_gate
from stepstorm.chaos import Chaos

SAMPLES = Path(__file__).parents[1] / "samples" / "chaos-baseline-1"
MAIL, PAYOUT = "lost-effect/work/POST /emails", "lost-effect/work/POST /payouts"
STUBS = {"*": {"id": "m_1"}}


@pytest.fixture
def released(tmp_path):
    shutil.copytree(SAMPLES, tmp_path, dirs_exist_ok=True)

    def sweep(graph, kinds=":reset", update=False):
        chaos = Chaos(f"shop.py:{graph}", {}, stubs="shop.py:STUBS")
        report = chaos.sweep([it for it in chaos.points() if it.id.endswith(kinds)], folder=None)
        return open_gate("chaos", f"{graph}.json", update).judged_sweep(report, False)

    return sweep


def ids(remarks):
    return [remark.id for remark in remarks]


def test_a_released_entry_excuses_what_its_trial_shows_and_no_more(released, monkeypatch):
    assert released("loses").exit_code == 0
    monkeypatch.setenv("SECOND", "1")
    report = released("loses")
    assert (ids(report.findings), ids(report.baseline.known)) == ([PAYOUT], [MAIL])
    assert not report.baseline.stale


def test_an_update_narrows_a_released_entry(released):
    [before] = json.loads(Path("loses.json").read_bytes())["entries"]
    released("loses", update=True)
    [after] = json.loads(Path("loses.json").read_bytes())["entries"]
    assert (after["id"], after["reason"]) == (MAIL, before["reason"])
    assert after["witness"]["parts"] == ["POST /emails"]


def test_a_released_entry_and_replay_file_count_the_requests_to_a_path(released, cli):
    report = released("pays", ":abort")
    assert ids(report.baseline.known) == ["duplicate-effect/work/POST /graphql mutation pay"]
    assert report.exit_code == 0
    assert cli("replay", "pays-replay.json", "--trust").code == 1
    assert cli("replay", "loses-replay.json", "--trust").code == 1


def test_a_part_of_a_sweep_plays_the_entrys_trial(released):
    chaos = Chaos("shop.py:loses", {}, stubs="shop.py:STUBS")
    report = chaos.sweep(["work:POST /emails#1:503"], folder=None)
    assert open_gate("chaos", "loses.json").judged_sweep(report, True, chaos).exit_code == 0


def test_a_released_entry_that_rested_on_words_is_withdrawn(released):
    report = released("tells")
    assert (report.exit_code, ids(report.baseline.withdrawn)) == (0, ["lost-effect/work"])


def test_an_entry_is_not_stale_while_its_check_is_inconclusive(released):
    report = Chaos(doing(int), {}).sweep(["work#1:end:crash"], folder=None)
    gate = open_gate("chaos", "loses.json")
    assert ids(gate.judged_sweep(report, False).baseline.stale) == ["lost-effect/work"]
    unsure = report.model_copy(update={"inconclusive": ("It ran a program.",)})
    judged = gate.judged_sweep(unsure, False)
    assert (judged.baseline.unchecked, judged.exit_code) == (("lost-effect/work",), 3)


def post(path, body=None, key=None):
    headers = {"Idempotency-Key": key} if key else {}
    httpx.post(f"http://shop.test{path}", json=body, headers=headers).raise_for_status()


def second_statement(second):
    def mail():
        post("/emails", {"to": "ann"})
        if second:
            post("/emails", {"to": "bob"})

    return doing(mail), {}, {}, ["work#1:end:crash"]


def second_write_behind_one_failure(second):
    def notify():
        with suppress(httpx.HTTPError):
            for path in ["/emails", "/payouts"][: 1 + second]:
                post(path, key="k")

    return doing(notify), {}, {}, ["work:POST /emails#1:503"]


def second_mutating_node(second):
    builder = graph_of(lambda state: state["result"].append(1))
    builder.add_node("more", lambda state: state["result"].append(2) if second else None)
    return builder.add_edge("work", "more"), {"result": []}, {}, ["fault-free"]


def second_kind_in_a_ledger(second):
    rows = []
    graph = doing(lambda: rows.extend([{"mail": 1}, {"cents": 5}][: 1 + second]))
    return graph, {}, {"ledger": lambda: rows, "reset": rows.clear}, ["work#1:end:crash"]


def second_key_that_diverges(second):
    runs = []

    def work(state):
        runs.append("x")
        return {"result": "".join(runs), "token": "".join(runs) * second}

    return graph_of(work), {}, {"reset": runs.clear}, ["work#1:end:crash"]


@pytest.mark.parametrize(
    "app",
    [
        second_statement,
        second_write_behind_one_failure,
        second_mutating_node,
        second_kind_in_a_ledger,
        second_key_that_diverges,
    ],
)
@pytest.mark.slow
def test_an_entry_hides_no_second_bug(app):
    def swept(second, update=False):
        graph, given, settings, only = app(second)
        report = Chaos(graph, given, stubs=STUBS, **settings).sweep(only, folder=None)
        return open_gate("chaos", "b.json", update).judged_sweep(report, False)

    assert len(swept(False, update=True).baseline.added) == 1
    assert swept(False).exit_code == 0
    report = swept(True)
    assert (len(report.findings), report.baseline.stale) == (1, ())
    swept(True, update=True)
    assert swept(True).exit_code == 0


def gated(work, update=False):
    chaos = Chaos(doing(work), {}, stubs=STUBS)
    report = chaos.sweep([it for it in chaos.points() if it.id.endswith(":lost")], folder=None)
    return open_gate("chaos", "b.json", update).judged_sweep(report, False)


@pytest.mark.slow
def test_an_entry_follows_its_statement_and_passes_to_no_other():
    def alone():
        post("/emails", {"to": "ann"})

    def edited():
        post("/emails", {"to": "ann", "copy": "bob"})

    def second():
        post("/emails", {"to": "zoe"}, "z")
        post("/emails", {"to": "ann"})

    def moved():
        alone()
        post("/emails", {"to": "zoe"}, "z")

    def swapped():
        post("/emails", {"to": "bob"})
        post("/emails", {"to": "ann"}, "a")

    assert gated(alone, update=True).baseline.added == ("duplicate-effect/work/POST /emails",)
    assert [gated(it).exit_code for it in (edited, second, moved, swapped)] == [0, 0, 0, 1]
    gated(second, update=True)
    assert [gated(it).exit_code for it in (alone, moved, swapped)] == [0, 0, 1]


def test_an_entry_covers_another_address_but_no_further_host():
    def sending(*hosts):
        return lambda: [httpx.post(f"http://{host}/send").status_code for host in hosts]

    gated(sending("a.test:8001"), update=True)
    assert gated(sending("b.test:8002")).exit_code == 0
    [finding] = gated(sending("a.test:8001", "bank.test")).findings
    assert finding.summary.endswith("does not cover POST /send at 2 hosts.")


def test_a_lint_entry_hides_no_further_writer():
    def write(state):
        return {"result": 1}

    def linted(names, update=False):
        builder = StateGraph(State)
        for name in names:
            builder.add_node(name, write).add_edge(START, name)
        return open_gate("lint", "b.json", update).judged_lint(lint(builder))

    linted("ab", update=True)
    assert linted("ab").exit_code == 0
    [finding] = linted("abc").findings
    assert finding.summary.endswith("Its baseline entry does not cover c.")

"""What a sweep prints: one screen, with all the rest in the full text."""

import json
import shlex
from pathlib import Path

import httpx
import pytest
from chaos_graphs import doing

from stepstorm.api.reports import outlines
from stepstorm.chaos import Chaos, ChaosReport, Response
from stepstorm.cli.progress import sweep_progress
from stepstorm.harness.chaos.report import Advice, Endpoint, Event, TrialSummary
from stepstorm.harness.model.record import changed
from stepstorm.harness.report.terminal import report_lines

SAMPLE = Path(__file__).parents[1] / "samples" / "chaos-report-1.json"
RELEASED = ChaosReport.model_validate_json(SAMPLE.read_bytes())
CLEAN = changed(RELEASED, findings=(), advice=(), nodes=("a", "b", "c", "d"), unreached=())


def printed(report, brief=True):
    return [it.plain for it in report_lines(outlines([report])[0], 100, brief=brief)]


def text_of(report, brief=True):
    return " ".join(" ".join(printed(report, brief)).split())


def advice(number, nodes=("a",)):
    said = {"summary": "It waits.", "remedy": "Limit it.", "fault": "", "trials": ("t",)}
    where = {"node": nodes[0], "place": "", "nodes": nodes}
    return Advice(id=f"no-timeout/{number}", check="no-timeout", **said, **where)


def test_findings_come_first_then_advice_then_what_was_not_tested():
    text = text_of(changed(RELEASED, advice=(advice(1),), unreached=("spare",)))
    order = ["FAIL", "Timeline", "ADVICE", "Nodes never reached: spare", "1 finding."]
    assert sorted(order, key=text.index) == order


def test_a_flood_stays_short_and_the_full_text_has_it_all():
    events = tuple(Event(at=n, node="a", text=f"event {n}", marked=n == 9) for n in range(99))
    first = changed(RELEASED.findings[0], timeline=events)
    report = changed(
        RELEASED,
        findings=tuple(changed(first, id=f"stuck/{n}", summary=f"Bug {n}.") for n in range(50)),
        advice=tuple(map(advice, range(50))),
        notes=tuple(f"Not tested: thing {n}." for n in range(50)),
        inconclusive=tuple(f"Reason {n}." for n in range(50)),
    )
    assert len(printed(report)) <= 65
    brief, full = text_of(report), text_of(report, brief=False)
    assert all(
        it in brief for it in ("stuck/3", "41 more findings", "46 more notes", "50 findings")
    )
    assert all(it in full for it in ("Bug 49.", "thing 49.", "Reason 49."))
    assert (full.count("ADVICE"), "--verbose" in brief, "--verbose" in full) == (50, True, False)


def test_advice_names_its_nodes_however_long_their_names():
    nodes = tuple(f"supervisor/researcher/{name}" for name in "abcde")
    report = changed(CLEAN, advice=(advice(1, ("a", "b")), advice(2, nodes)))
    assert "ADVICE no-timeout  nodes a, b" in printed(report)
    assert all(node in text_of(report) for node in nodes)
    assert max(map(len, printed(report))) <= 100


@pytest.mark.parametrize(
    ("gaps", "is_few", "verdict"),
    [
        ({}, False, "No findings."),
        ({"unreached": ("d",)}, False, "No findings, but only 3 of 4 nodes ran."),
        ({"unreached": ("c", "d")}, True, "No findings, but only 2 of 4 nodes ran."),
        ({"uncalled_tools": ("pay",)}, False, "No findings, but 1 tool never ran."),
        ({"left_out": ("x", "y")}, False, "No findings, but the time budget left out 2 trials."),
    ],
)
def test_the_verdict_is_bare_only_if_all_was_reached(gaps, is_few, verdict):
    report = changed(CLEAN, **gaps)
    first, *_, last = printed(report, brief=False)
    assert (first.startswith("Only 2 of 4 nodes ran"), last) == (is_few, verdict)
    assert f"{outlines([report])[0].headline}." == verdict


def test_trials_that_only_show_a_fault_free_finding_are_told_apart():
    def trial(fault, *findings):
        said = {"id": fault, "fault": fault, "findings": findings}
        return TrialSummary(**said, outcome="finding", virtual_seconds=0)

    trials = (trial("none", "a"), trial("lost", "a"), trial("crash", "a", "b"))
    told = "2 with a finding (in 1, it shows with no fault too)."
    assert told in text_of(changed(CLEAN, trials=trials))


def test_all_that_was_made_up_is_told():
    given = {"messages": [{"content": "It's " + "long " * 30}]}
    read = {"writes": False, "layer": "its method"}
    other = TrialSummary(
        id="with a=b", fault="none (with a=b)", outcome="recovered", virtual_seconds=0
    )
    report = changed(
        CLEAN,
        made_up_input=given,
        placeholders=("OPENAI_API_KEY",),
        paths=(other.id,),
        trials=(*CLEAN.trials, other),
        endpoints=(
            Endpoint(name="POST /v1/messages", answered_by="model", host="llm.test", **read),
            Endpoint(name="GET /a", answered_by="stand-in", host="shop.test", **read),
            Endpoint(name="GET /stubbed", **read),
        ),
    )
    [option] = [it for it in printed(report) if it.startswith("Made-up input")]
    assert json.loads(shlex.split(option)[-1]) == given
    text = text_of(report)
    assert text.startswith(f"{len(CLEAN.trials) - 1} fault")
    assert "model answered for llm.test. Placeholder keys: OPENAI_API_KEY." in text
    assert "Invented answers: GET /a at shop.test (see --stubs)." in text
    assert "Other paths: with a=b." in text


def test_a_sweep_that_saw_no_write_says_so():
    report = Chaos(doing(lambda: 1), {}).sweep(["work#1:end:crash"])
    assert ["No write was seen" in text_of(it) for it in (report, CLEAN)] == [True, False]


def test_each_graph_of_a_project_is_told_of():
    good = changed(CLEAN, graph="langgraph.json:good", made_up_input={"n": 1}, scenarios=9)
    bad = changed(good, graph="langgraph.json:bad", untested="it fails.")
    text = text_of(changed(CLEAN, graphs=(good, bad), inconclusive=("bad could not be tested.",)))
    assert "Graphs: good (9 trials, 4 of 4 nodes), bad (not tested)." in text
    assert """Made-up input of good, bad: --input '{"n": 1}'""" in text
    assert "No findings, but no verdict on bad." in text


def test_a_command_in_a_reason_stays_on_one_line():
    command = "stepstorm chaos --stubs " + "long/" * 30
    reason = f"Fill it in, and run\n{command}\n again."
    for report in (changed(CLEAN, untested=reason), changed(CLEAN, inconclusive=(reason,))):
        assert command in "\n".join(printed(report)).splitlines()


def test_advice_that_graphs_share_is_told_once():
    Path("app.py").write_text(
        "import requests\nfrom langgraph.func import entrypoint\n"
        "@entrypoint()\ndef read(job):\n    return requests.get('http://127.0.0.1:9/a').text\n"
    )
    graphs = dict.fromkeys(("one", "two"), "./app.py:read")
    Path("langgraph.json").write_text(json.dumps({"dependencies": ["."], "graphs": graphs}))
    trials = tuple(f"{name}::read:GET /a#1:hang" for name in graphs)
    [advice] = Chaos(input={}).sweep(trials).advice
    assert (advice.nodes, advice.trials) == (("one/read", "two/read"), trials)


def stream(*events):
    body = "".join(f"data: {json.dumps(event)}\n\n" for event in events)
    return Response(headers={"content-type": "text/event-stream"}, body=body.encode())


CALLED = {"type": "function_call", "name": "pay"}


@pytest.mark.parametrize(
    ("answer", "told"),
    [
        ({"choices": [{"message": {"tool_calls": [{"function": {"name": "pay"}}]}}]}, "calls pay"),
        (stream(*({"choices": [{"delta": {"content": it}}]} for it in "Hi")), 'says "Hi"'),
        (stream({"item": CALLED}, {"response": {"output": [CALLED] * 2}}), "calls pay, pay"),
        ({"content": [{"text": "Well."}, {"type": "tool_use", "name": "pay"}]}, "calls pay"),
        ({"candidates": [{"content": {"parts": [{"text": "Hi"}]}}]}, 'says "Hi"'),
    ],
)
def test_a_timeline_tells_what_a_model_did(answer, told):
    graph = doing(lambda: httpx.post("http://127.0.0.1:9/chat/completions", json=[]).status_code)
    _, asked, _ = Chaos(graph, {}, stubs=lambda request: answer).run("fault-free").timeline
    assert asked.text == f"POST /chat/completions  -> the model {told}"


def follow_a_sweep(trials, seconds_each, budget=None):
    now = 0.0
    with sweep_progress(budget, lambda: now) as show:
        for done in range(trials + 1):
            show(done, trials)
            now += seconds_each


def test_a_log_gets_a_few_plain_lines_of_progress(capsys):
    follow_a_sweep(600, 1)
    out, err = capsys.readouterr()
    first, second, *rest = err.splitlines()
    assert (first, second) == ("600 trials planned.", "10 of 600 trials done, about 10 min left.")
    assert (out, len(rest), "\x1b" in err) == ("", 5, False)


def test_the_time_left_is_within_the_budget(capsys):
    follow_a_sweep(600, 1, "1m")
    assert "10 of 600 trials done, about 50 s left." in capsys.readouterr().err


def test_a_terminal_gets_a_bar_with_the_time_left(capsys, monkeypatch):
    monkeypatch.setenv("TTY_COMPATIBLE", "1")
    monkeypatch.setenv("TTY_INTERACTIVE", "1")
    monkeypatch.setenv("TERM", "xterm")
    follow_a_sweep(4, 5)
    err = capsys.readouterr().err
    assert all(it in err for it in ("running without faults", "1/4", "about 15 s left"))
    assert "planned" not in err

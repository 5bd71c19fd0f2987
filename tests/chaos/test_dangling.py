"""A tool call without an answer matters only in a history that a model gets."""

import operator
from typing import Annotated, TypedDict

import httpx
import pytest
from chaos_graphs import doing, graph_of
from langgraph.graph import START, StateGraph, add_messages
from langgraph.types import Overwrite

from stepstorm import engine
from stepstorm.chaos import Chaos

GO = {"role": "user", "content": "go"}
CALL = {"role": "assistant", "content": "", "tool_calls": [{"id": "c", "name": "Stop", "args": {}}]}


def overriding(old, new):
    return new["value"] if isinstance(new, dict) else old + new


def of_names(old, new):
    return [{"name": it["name"]} for it in old if "name" in it or it["absent"]] + new


def is_dangling(annotation, work, given=(), builder=StateGraph):
    state = TypedDict("State", {"notes": annotation}, total=False)  # noqa: UP013
    graph = builder(state).add_node("work", work).add_edge(START, "work")
    findings = Chaos(graph, dict(given), stubs={"*": {}}).run("fault-free").findings
    return [finding.check for finding in findings] == ["dangling-tool-call"]


def afresh(state):
    return {"notes": [GO, CALL]}


def carrying_on(state):
    return {"notes": [*state.get("notes", []), GO, CALL]}


@pytest.mark.parametrize(
    ("annotation", "work", "expected"),
    [
        (list, afresh, False),
        (list, carrying_on, True),
        (list, lambda state: {"notes": [GO, CALL]} if not state else 1 / 0, True),  # Nothing shows.
        (Annotated[list, add_messages], afresh, True),
        (Annotated[list, of_names], afresh, True),
        (Annotated[list, overriding], afresh, True),
        (Annotated[list, overriding], lambda state: {"notes": {"value": [GO, CALL]}}, False),
        (Annotated[list, operator.add], lambda state: {"notes": Overwrite([GO, CALL])}, False),
    ],
)
def test_a_history_dangles_only_if_the_next_turn_starts_from_it(annotation, work, expected):
    assert is_dangling(annotation, work) == expected


def test_a_history_in_the_input_is_the_callers():
    assert is_dangling(list, afresh, {"notes": [GO]})


def test_the_reference_engine_is_judged_alike():
    assert not is_dangling(list, afresh, builder=engine.StateGraph)
    assert is_dangling(Annotated[list, operator.add], afresh, builder=engine.StateGraph)


@pytest.mark.parametrize("expected", [True, False])
def test_a_history_that_no_model_is_sent_is_only_a_record(service, expected):
    def work(state):
        body = {"model": "m", "messages": [*state.get("notes", []) * expected, GO]}
        httpx.post(f"{service.url}/v1/chat/completions", json=body)
        return afresh(state)

    assert is_dangling(Annotated[list, operator.add], work) == expected


@pytest.mark.parametrize("results", [0, 1, 2])
def test_gemini_needs_a_result_for_each_call_and_one_cause_is_told_once(service, results):
    contents = [
        {"role": "user", "parts": [{"text": "go"}]},
        {"role": "model", "parts": [{"functionCall": {"name": "search"}}] * 2},
        {"role": "user", "parts": [{"functionResponse": {"name": "search"}}] * results},
    ]

    def work():
        url = f"{service.url}/v1beta/models/gemini:generateContent"
        return httpx.post(url, json={"contents": contents}).raise_for_status().text

    trial = Chaos(doing(work), {}).run("fault-free")
    checks = [remark.check for remark in (*trial.findings, *trial.advice)]
    assert (trial.finished, checks) == (results == 2, ["dangling-tool-call"] * (results < 2))


def test_other_data_with_parts_is_no_history():
    assert not is_dangling(Annotated[list, operator.add], lambda state: {"notes": [{"parts": 3}]})


def test_an_open_call_in_every_run_hides_no_divergence():
    calls = []

    def work(state):
        calls.append(None)
        return {"result": [GO, CALL], "token": "first" if len(calls) == 1 else "again"}

    chaos = Chaos(graph_of(work), {"result": [GO]}, reset=calls.clear)
    trials = map(chaos.run, ["fault-free", "work#1:end:error"])
    checks = [[finding.check for finding in trial.findings] for trial in trials]
    assert checks == [["dangling-tool-call"], ["diverged-after-resume"]]

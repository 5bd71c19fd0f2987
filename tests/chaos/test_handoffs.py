"""A node that hands off with `Command(graph=PARENT)` can fail as it returns, like any other."""

import operator
from typing import Annotated, TypedDict

import httpx
import pytest
from langgraph.graph import START, StateGraph
from langgraph.types import Command, RetryPolicy

from stepstorm import engine
from stepstorm.chaos import Chaos


class State(TypedDict):
    done: Annotated[list, operator.add]


def handing_off(work, builder=StateGraph, command=Command, **options):
    def pass_on(state):
        work()
        return command(graph=command.PARENT, goto="finish", update={"done": ["passed"]})

    inner = builder(State).add_node("pass_on", pass_on, **options).add_edge(START, "pass_on")
    outer = builder(State).add_node("inner", inner.compile(), destinations=("finish",))
    return outer.add_node("finish", lambda state: {"done": ["all"]}).add_edge(START, "inner")


@pytest.mark.parametrize("api", [(StateGraph, Command), (engine.StateGraph, engine.Command)])
def test_every_fault_at_the_end_fires_and_a_sound_hand_off_survives_it(api):
    chaos = Chaos(handing_off(list, *api), {"done": []})
    ends = [it.id for it in chaos.points() if it.id.startswith("inner") and ":end:" in it.id]
    outcomes = {trial.id: trial.outcome for trial in chaos.sweep(ends).trials if trial.id in ends}
    assert outcomes.pop("inner/pass_on#1:end:error") == "failed-loudly"
    assert list(outcomes.values()) == ["recovered"] * 4


@pytest.mark.parametrize("fault", ["error", "crash"])
def test_a_write_before_a_hand_off_can_repeat(service, fault):
    graph = handing_off(lambda: httpx.post(f"{service.url}/charges"), retry_policy=RetryPolicy())
    trial = Chaos(graph, {"done": []}, stubs={"*": {}}).run(f"inner/pass_on#1:end:{fault}")
    assert [finding.check for finding in trial.findings] == ["duplicate-effect"]
    assert trial.state == {"done": ["passed", "all"]}

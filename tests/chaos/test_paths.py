"""The sweep varies the model's choices until every node and tool has been reached."""

import json
from inspect import signature
from pathlib import Path
from typing import TypedDict

import httpx
import pytest
from chaos_llm import tool, user

from stepstorm.chaos import Chaos
from stepstorm.engine import END, START, StateGraph
from stepstorm.harness.chaos.choices import Choices, Step
from stepstorm.harness.chaos.closing import caveat_of
from stepstorm.harness.chaos.errors import BadSetting
from stepstorm.harness.chaos.paths import uncalled_tools

URL = "http://127.0.0.1:9"


class State(TypedDict, total=False):
    said: dict
    messages: list


def chat(**request):
    body = {"model": "m", "messages": [{"role": "user", "content": "Hello"}], **request}
    response = httpx.post(f"{URL}/v1/chat/completions", json=body, timeout=5)
    return response.raise_for_status().json()["choices"][0]["message"]


def routed(fields, route, **nodes):
    schema = {"type": "object", "properties": fields, "required": list(fields)}
    form = {"type": "json_schema", "json_schema": {"name": "Route", "schema": schema}}

    def decide(state):
        return {"said": json.loads(chat(response_format=form)["content"])}

    graph = StateGraph(State).add_node(decide).add_edge(START, "decide")
    for name, function in nodes.items():
        graph.add_node(name, function)
    return graph.add_conditional_edges("decide", lambda state: route(**state["said"]))


def nothing(state):
    return {}


def pay(state):
    httpx.post(f"{URL}/charges", timeout=5)
    return {}


def fail(state):
    raise ValueError("no such desk")


def write(state):
    Path("x").touch()


def desks(**nodes):
    return routed({"desk": {"enum": list(nodes)}}, lambda desk: desk, **nodes)


def sweep_of(graph, **settings):
    return Chaos(graph, {}, stubs={"POST /charges": {}}, **settings)


def paths_in(chaos):
    return [point.id for point in chaos.points()[1:] if not point.faults]


def test_only_what_is_new_on_a_path_is_faulted():
    chaos = sweep_of(desks(help=nothing, billing=pay))
    on_the_path = [point for point in chaos.points() if point.choices and point.faults]
    assert {point.faults[0].nodes for point in on_the_path} == {("billing",)}
    trial = chaos.run("with Route.desk=billing + billing#1:end:crash")
    assert [finding.check for finding in trial.findings] == ["duplicate-effect"]
    with pytest.raises(BadSetting, match=r"Did you mean 'with Route\.desk=billing'"):
        chaos.run("with Route.desk=biling")


def test_a_router_that_tests_two_values_is_passed_with_no_more_choices_than_it_needs():
    fields = {name: {"enum": ["x", "y"]} for name in "abc"}
    graph = routed(fields, lambda a, b, c: "rare" if a == b == "y" else END, rare=nothing)
    assert paths_in(sweep_of(graph)) == ["with Route.a=y + with Route.b=y"]


def test_a_loop_that_turns_on_a_choice_ends():
    fields = {"next": {"enum": ["research", "write", "stop"]}}
    graph = routed(
        fields, lambda next: END if next == "stop" else next, research=nothing, write=pay
    )
    graph.add_edge("research", "decide").add_edge("write", "decide")
    chaos = sweep_of(graph)
    assert chaos.run("fault-free").nodes == ("decide", "research", "decide", "write", "decide")
    assert chaos.run("decide:POST /v1/chat/completions#2:crash").outcome == "recovered"


def test_an_answer_that_was_never_heard_is_given_again():
    choices, given = Choices(), []
    for superstep, is_heard in [(1, False), (2, True), (2, True), (3, True)]:
        choices.step = Step("node", superstep, is_heard)
        given.append(choices.choose_in_turn("name", ["a", "b"]))
    assert given == [0, 0, 0, 1]


@pytest.mark.parametrize(("node", "reason"), [(fail, "no such desk"), (write, "--allow-write x")])
def test_a_path_that_cannot_be_tested_is_told_of_and_the_rest_is_tested(node, reason):
    chaos = sweep_of(desks(help=pay, other=node))
    assert paths_in(chaos) == []
    report = chaos.sweep(["help#1:end:crash"], folder=None)
    assert any("with Route.desk=other" in note and reason in note for note in report.notes)
    assert report.exit_code == 1


def test_if_the_first_options_fail_others_take_their_place():
    report = sweep_of(desks(sales=fail, help=pay)).sweep(["help#1:end:crash"], folder=None)
    (note,) = (it for it in report.notes if "finished only with Route.desk=help." in it)
    assert "fails in sales (" in note
    assert "no such desk" in note
    assert report.exit_code == 1


def test_a_loop_that_the_built_in_model_cannot_end_is_no_finding():
    def insist(state):
        while chat()["content"] != "the magic word":
            pass

    report = sweep_of(StateGraph(State).add_node(insist).add_edge(START, "insist")).sweep()
    assert not report.findings
    assert "still asking" in report.untested


def test_an_invariant_of_the_usual_path_raises_no_alarm_on_another():
    def paid(run):
        return bool(run.effects)

    chaos = sweep_of(desks(billing=pay, help=nothing), invariants=[paid])
    report = chaos.sweep(["with Route.desk=help + help#1:end:crash"], folder=None)
    assert not report.findings
    assert [note[:31] for note in report.gaps] == ["Not tested: the invariants with"]
    assert caveat_of(report.model_copy(update={"unreached": ()})).endswith("was not tested")


def test_every_tool_is_called_on_some_path():
    names = [f"get_{letter}" for letter in "abcdefgh"]
    tools = [{"type": "function", "function": {"name": name, "parameters": {}}} for name in names]

    def ask(state):
        return {"said": chat(tools=tools, parallel_tool_calls=False)}

    chaos = sweep_of(StateGraph(State).add_node(ask).add_edge(START, "ask"))
    paths = [chaos._session.played[it].log for it in chaos.points() if not it.faults]
    assert len(uncalled_tools(paths[:1])) == len(names) - 1
    assert uncalled_tools(paths) == []


ORDERS = {"A1": 25, "A2": 30}
CUSTOMERS = [{"id": 7, "name": "Ann"}]


def customer(customer_id):
    return next(it for it in CUSTOMERS if it["id"] == customer_id)


def look_up(order_id, customer_id):
    return ORDERS[order_id], customer(customer_id)


def refund(order_id):
    return pay({}) if order_id in ORDERS else "not found"


def ship(speed):
    return {"fast": "shipped"}[speed]


def get_broken():
    raise ImportError("no numpy")


def get_weather():
    return "fine"


def charge():
    return pay({})


def agent(*functions):
    fields = {"customer_id": {"type": "integer"}, "speed": {"enum": ["slow", "fast"]}}
    tools = [
        tool(it.__name__, **{name: fields.get(name, {}) for name in signature(it).parameters})
        for it in functions
    ]

    def model(state):
        return {"messages": [*state["messages"], chat(messages=state["messages"], tools=tools)]}

    def run(state):
        messages = list(state["messages"])
        for call in messages[-1]["tool_calls"]:
            name, arguments = call["function"].values()
            result = next(it for it in functions if it.__name__ == name)(**json.loads(arguments))
            messages.append({"role": "tool", "tool_call_id": call["id"], "content": str(result)})
        return {"messages": messages}

    graph = StateGraph(State).add_node(model).add_node(run).add_edge(START, "model")
    graph.add_edge("run", "model")
    graph.add_conditional_edges(
        "model", lambda state: "run" if "tool_calls" in state["messages"][-1] else END
    )
    return Chaos(graph, {"messages": [user("Go")]}, stubs={"POST /charges": {}})


def test_a_tool_that_raises_gets_arguments_that_it_knows():
    results = agent(look_up, ship).run("fault-free").state["messages"][2::2]
    assert [it["content"] for it in results] == ["(25, {'id': 7, 'name': 'Ann'})", "shipped"]


def test_a_tool_that_finds_nothing_gets_an_id_that_it_knows_on_another_path():
    trial = agent(refund).run("with argument order_id=A1 + run#1:end:crash")
    assert [finding.check for finding in trial.findings] == ["duplicate-effect"]


CARDS, PLANS = {"cus_ann": "pm_1"}, {"basic": 900}


def subscribe(customer, plan):
    if (card := CARDS.get(customer)) is None or plan not in PLANS:
        return "not found"
    return httpx.post(f"{URL}/charges", json={"card": card, "cents": PLANS[plan]}, timeout=5).text


def test_arguments_that_are_looked_up_in_different_tables_are_given_together():
    chaos = agent(subscribe)
    lost = "with argument customer&plan=cus_ann&basic + run:POST /charges#1:lost"
    assert lost in [point.id for point in chaos.points()]
    assert [finding.check for finding in chaos.run(lost).findings] == ["duplicate-effect"]


@pytest.mark.parametrize("more", [(), (get_weather, look_up, refund, ship)], ids=["alone", "batch"])
def test_a_tool_that_always_raises_is_left_out_and_the_others_are_tested(more):
    chaos = agent(get_broken, charge, *more)
    report = chaos.sweep(["run:POST /charges#1:lost"], folder=None)
    (note,) = (it for it in report.notes if it.startswith("Not tested: the call get_broken({})"))
    assert "fails in run (" in note
    assert "no numpy" in note
    assert (report.exit_code, report.inconclusive) == (1, ())


def test_a_time_budget_that_ends_the_search_for_a_node_gives_no_verdict(monkeypatch):
    monkeypatch.setattr("stepstorm.harness.chaos.sweep.elapsed", lambda: float("inf"))
    graph = routed({"go": {"enum": ["chat", "pay"]}}, lambda go: go, chat=nothing, pay=nothing)
    report = Chaos(graph, {}).sweep(folder=None, time_budget=1)
    assert (report.exit_code, report.unreached) == (3, ("pay",))


def test_a_node_that_only_ever_raised_is_not_a_pass():
    chaos = agent(get_broken)
    report = chaos.sweep(chaos.points()[:2], folder=None)
    assert report.exit_code == 3
    assert "no numpy" in report.inconclusive[0]

"""Which tools the built-in model calls, and that every loop ends."""

import json

import pytest
from chaos_llm import CHAT, ask, chat, request, tool, user

from stepstorm.harness.chaos.choices import Choices, Step
from stepstorm.harness.chaos.llm import Tools, tools_in
from stepstorm.harness.chaos.wire.messages import Response

TEXT = {"type": "string"}


def converse(agents, taken=None, *, shown=list, result=lambda call: "ok", messages=None, **more):
    """The rounds of calls, and the choices. `agents` maps names to tools, or is a list of tools."""
    agents = agents if isinstance(agents, dict) else {"": agents}
    active, messages = next(iter(agents)), messages or [user("Go")]
    choices, rounds = Choices(taken or {}), []
    for step in range(40):
        choices.step = Step("model", step)
        tools = [tool(it) if isinstance(it, str) else it for it in agents[active]]
        messages.append(said := chat(shown(messages), choices, tools=tools, **more))
        names = [call["function"]["name"] for call in said.get("tool_calls", ())]
        rounds += ["+".join(names)] if names else []
        if not names or names[0] in ("Done", "Weather", "Search"):
            return rounds, choices.offered
        active = names[0][12:] if names[0][12:] in agents else active
        for call in said["tool_calls"]:
            messages.append({"role": "tool", "tool_call_id": call["id"], "content": result(call)})
    raise AssertionError(f"The loop does not end: {rounds}")


def arguments(messages):
    calls = (call for message in messages for call in message.get("tool_calls", ()))
    return [json.loads(call["function"]["arguments"]) for call in calls]


@pytest.mark.parametrize(
    ("tools", "more", "expected"),
    [
        (["a", "b", "c"], {}, ["a", "b", "c"]),
        (
            ["Done", "think_tool", "transfer_to_x", "a"],
            {},
            ["a", "think_tool", "transfer_to_x", "Done"],
        ),
        (["a", "Weather"], {"tool_choice": "required"}, ["a", "Weather"]),
        (["Search", "Weather"], {"tool_choice": "any"}, ["Search"]),
        (["a", "b"], {"tool_choice": "none"}, []),
        (["a", "Search"], {"tool_choice": tool("Search")}, ["Search"]),
        (["get_a", "b", "get_c", "d", "e", "f"], {}, ["get_a+get_c", "b", "d", "e", "f"]),
        (["get_a", "get_b", *"cdef"], {"parallel_tool_calls": False}, ["get_a", "get_b", *"cde"]),
    ],
)
def test_each_tool_is_called_once_and_those_that_finish_come_last(tools, more, expected):
    assert converse(tools, **more)[0] == expected


def test_choices_reach_each_of_many_tools():
    tools = [f"do_{letter}" for letter in "abcdefghijkl"]
    rounds, offered = converse(tools)
    ((name, options),) = offered.items()
    runs = [converse(tools, {name: option})[0] for option in options]
    assert len(rounds) == max(map(len, runs)) == 5
    assert {called for run in runs for called in run} == set(tools)
    assert runs[-1] == []


def test_a_tool_that_is_offered_late_is_a_choice():
    history = [user("Go")]
    converse(["login"], messages=history)
    choices = Choices({"last call(pay,login)": "pay"})
    said = chat(history[:-1], choices, tools=[tool("pay"), tool("login")])
    assert said["tool_calls"][0]["function"]["name"] == "pay"


@pytest.mark.parametrize(
    "shown",
    [
        lambda messages: [messages[0], *messages[1:][-2:]],
        lambda messages: messages[:1],
        lambda messages: [*messages, user("Continue")],
    ],
    ids=["trimmed", "forgotten", "prodded"],
)
def test_a_loop_ends_whatever_is_left_of_the_history(shown):
    assert {*converse(["a", "b", "c"], shown=shown)[0]} == {"a", "b", "c"}
    swarm = {"x": ["a", "transfer_to_y"], "y": ["b", "transfer_to_x"]}
    assert "transfer_to_y" in converse(swarm, shown=shown)[0]


def test_an_agent_that_is_handed_the_work_uses_the_same_tool_again():
    swarm = {"x": ["search", "transfer_to_y"], "y": ["search", "transfer_to_x"]}
    assert converse(swarm)[0] == ["search", "transfer_to_y", "search", "transfer_to_x"]


def test_a_forced_call_goes_round_the_tools():
    with pytest.raises(AssertionError, match=r"\['a', 'b', 'b', 'a', 'b'"):
        converse(["a", "b"], tool_choice="required")


def test_a_new_turn_calls_the_tools_again_under_new_ids():
    history = [user("Go")]
    converse(["a"], messages=history)
    history.append(user("Again"))
    assert converse(["a"], messages=history)[0] == ["a"]
    assert len({it["tool_call_id"] for it in history if it["role"] == "tool"}) == 2


def test_a_tools_error_changes_no_later_call_but_shows_in_the_text():
    tools, sound, failed = (
        ["a", tool("send", body=TEXT, idempotency_key=TEXT)],
        [user("Go")],
        [user("Go")],
    )
    converse(tools, messages=sound)
    converse(tools, messages=failed, result=lambda call: "Error: 503")
    assert sound[3] == failed[3]
    assert sound[-1] != failed[-1]


def test_a_tools_arguments_are_a_choice_that_stays_the_same_in_a_loop():
    refund = tool("refund", reason={"enum": ["late", "broken"]}, amount={"type": "number"})
    history = [user("Go")]
    _, offered = converse([refund, "b"], messages=history, shown=lambda all: all[:1])
    assert offered["refund.reason"] == ["late", "broken"]
    assert offered["refund.amount"] == ["usual", "large"]
    choices = Choices({"refund.reason": "broken"})
    for step in range(2):
        choices.step = Step("model", step)
        said = chat("Go", choices, tools=[refund, tool(f"other_{step}")])
        assert arguments([said]) == [{"reason": "broken", "amount": 25}]


def test_rejected_arguments_are_put_right_and_not_for_ever():
    book = tool("book", nights={"anyOf": [{"type": "integer"}]}, when=TEXT)
    error = (
        "with error:\n nights: Input should be greater than 6\nwhen: Input should be a valid date"
    )
    history = [user("Go")]
    assert converse([book], messages=history, result=lambda call: error)[0] == ["book"] * 3
    assert arguments(history)[1] == {"nights": 7, "when": "2035-01-15"}


def test_the_old_form_of_calls():
    functions = [tool("a")["function"]]
    said = chat("Go", functions=functions)
    assert said["function_call"] == {"name": "a", "arguments": "{}"}
    history = [user("Go"), said, {"role": "function", "name": "a", "content": "ok"}]
    assert chat(history, functions=functions)["content"]


def test_tools_in_an_exchange_whoever_answered():
    body = {"model": "m", "messages": [user("Go")], "tools": [tool("a"), tool("b")]}
    call = {"function": {"name": "b", "arguments": {"function": {"name": "a"}}}}
    stubbed = Response.of({"choices": [{"message": {"tool_calls": [call]}}]})
    assert tools_in(request(CHAT, body), stubbed) == (("a", "b"), ("b",))
    assert tools_in(request(CHAT, body), None) == (("a", "b"), ())
    assert tools_in(request("/api/chat", body), ask("/api/chat", body)).called == ("a",)
    assert tools_in(request("/gateway", body), stubbed).called == ("b",)
    assert tools_in(request("/orders", body), Response.of({"id": "o-1"})) == Tools()
    assert tools_in(request(CHAT, body | {"messages": 1}), stubbed) == Tools()

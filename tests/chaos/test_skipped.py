"""A run that ends normally without coming to its payment is no pass."""

import asyncio

import httpx
import pytest
from chaos_graphs import awaiting, doing, graph_of
from langchain_core.tools import Tool, ToolException, tool

from stepstorm.chaos import Chaos

URL = "http://127.0.0.1:9"


def find(order):
    raise KeyError(order)


def charge(card):
    return httpx.post(f"{URL}/charges", json={"card": card}).text


@tool
def pay(order: str) -> str:
    """Charges for an order."""
    return charge(find(order))


@tool
def look_up(order: str) -> str:
    """Reads an order."""
    return find(order)


@tool
def greet(order: str) -> str:
    """Needs nothing."""
    return "hello"


def call_api(method):
    return httpx.get(URL).text if method == "GET" else httpx.put(URL).text


@tool
def read(order: str) -> str:
    """None of its writes is one that a run without faults should come to."""
    try:
        if order == "expired":
            httpx.post(f"{URL}/oauth/token")
        if httpx.get(URL).status_code >= 500:
            httpx.post(f"{URL}/alerts")
        return call_api("GET")
    except httpx.HTTPError:
        return httpx.post(f"{URL}/alerts").text


def swallowing(*tools):
    def work():
        for each in tools:
            try:
                each.invoke({"order": "o-1"})
            except KeyError:
                continue

    return doing(work)


def report_of(*given):
    chaos = Chaos(*given)
    return chaos.sweep(chaos.points()[:1], folder=None)


def test_a_tool_that_never_came_to_its_write_leaves_no_verdict():
    report = report_of(swallowing(pay, greet))
    assert report.exit_code == 3
    (reason,) = report.inconclusive
    assert "the tool pay raised KeyError: 'o-1', and never sent its POST at " in reason


def test_it_is_only_noted_if_the_user_chose_the_input():
    report = report_of(swallowing(pay), {})
    assert report.exit_code == 0
    assert any(note.startswith("Not tested: all of the tool pay") for note in report.notes)


@pytest.mark.parametrize(("tools", "code"), [((look_up,), 3), ((look_up, greet), 0)])
def test_a_tool_that_always_raised_is_named(tools, code):
    report = report_of(swallowing(*tools))
    assert report.exit_code == code
    assert "the tool look_up" in " ".join(report.notes + report.inconclusive)


def test_so_is_one_that_handles_its_own_errors():
    def refuse(order):
        raise ToolException(order)

    handling = Tool("refuse", refuse, "Refuses.", handle_tool_error=True)
    call = {"type": "tool_call", "name": "refuse", "id": "1", "args": {"order": "o-1"}}
    report = report_of(doing(lambda: handling.invoke(call).content))
    assert "the tool refuse raised an error" in report.inconclusive[0]


def test_a_node_that_never_came_to_the_only_write_leaves_no_verdict():
    def node(state):
        return {"result": state.get("result") == [] and charge("card")}

    assert "the node work never sent its POST" in report_of(graph_of(node)).inconclusive[0]


def test_writes_that_need_no_run_or_show_no_line_are_not_missed():
    @tool
    async def notify(order: str) -> int:
        """Its request is a task of its own."""
        async with httpx.AsyncClient() as client:
            return len(await asyncio.gather(client.post(f"{URL}/mails", json={})))

    async def work():
        return [await each.ainvoke({"order": "o-1"}) for each in (read, notify)][1]

    report = report_of(awaiting(work))
    assert report.exit_code == 0
    assert not any("all of" in note for note in report.notes)

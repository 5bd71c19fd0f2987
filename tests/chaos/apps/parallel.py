"""Applications with Send, branches and subgraphs."""

import asyncio
import operator
from typing import Annotated, TypedDict

import aiohttp
from kit import BUGGY, RETRY, URL, VARIANT, chain, get, post
from langgraph.errors import NodeError
from langgraph.graph import END, START, StateGraph
from langgraph.types import Command, Send


async def apost(path, body, key=None):
    headers = {"Idempotency-Key": key} if key else {}
    async with (
        aiohttp.ClientSession(URL, raise_for_status=True) as session,
        session.post(path, json=body, headers=headers) as response,
    ):
        return await response.json()


def merge_in_place(old, new):
    merged = dict(old)
    for topic, hits in new.items():
        merged.setdefault(topic, []).extend(hits)
    return merged


def merge(old, new):
    return {topic: old.get(topic, []) + new.get(topic, []) for topic in old | new}


def research():
    class State(TypedDict, total=False):
        hits: Annotated[dict, merge_in_place if BUGGY else merge]
        summary: str

    async def search(task: dict):
        return {"hits": {task["q"]: (await apost("/search", task))["hits"]}}

    def summarise(state):
        return {"summary": f"{sum(map(len, state['hits'].values()))} hits"}

    builder = StateGraph(State).add_node(search, retry_policy=RETRY).add_node(summarise)
    builder.add_conditional_edges(START, lambda _: [Send("search", {"q": q}) for q in "ab"])
    return builder.add_edge("search", "summarise")


def quotes():
    """Only when both branches fail do both write `warning`."""

    class State(TypedDict, total=False):
        air: int
        sea: int
        warning: Annotated[str, operator.add] if not BUGGY else str

    def quoting(way):
        def quote(state):
            try:
                return {way: get(f"/quotes/{way}")["price"]}
            except Exception:
                return {"warning": f"no quote by {way}"}

        return quote

    builder = StateGraph(State)
    for way in ("air", "sea"):
        builder.add_node(f"by_{way}", quoting(way)).add_edge(START, f"by_{way}")
    return builder


def handled_quotes():
    """The same with handlers."""

    class State(TypedDict, total=False):
        air: int
        sea: int
        warning: Annotated[str, operator.add] if not BUGGY else str

    def warn(state, error: NodeError):
        return {"warning": f"{error.node} failed"}

    builder = StateGraph(State)
    for way in ("air", "sea"):
        quote = lambda state, way=way: {way: get(f"/quotes/{way}")["price"]}  # noqa: E731
        builder.add_node(f"by_{way}", quote, error_handler=warn).add_edge(START, f"by_{way}")
    return builder


class Payroll(TypedDict, total=False):
    paid: Annotated[list, operator.add]
    failed: list
    status: str


def payroll():
    async def pay(task: dict):
        key = "payroll-june" if BUGGY else f"payroll-june-{task['to']}"
        return {"paid": [(await apost("/payouts", task, key))["id"]]}

    builder = StateGraph(Payroll).add_node(pay, retry_policy=RETRY)
    sends = [Send("pay", {"to": name, "cents": 100}) for name in ("ann", "bob")]
    return builder.add_conditional_edges(START, lambda _: sends)


def gathering():
    async def notify(state):
        names = ("ann", "bob")
        sending = (apost("/emails", {"to": name}, f"mail-{name}") for name in names)
        results = await asyncio.gather(*sending, return_exceptions=True)
        failed = [name for name, r in zip(names, results, strict=True) if isinstance(r, Exception)]
        if VARIANT == "keeps-errors":
            return {"paid": [r["id"] for r in results if isinstance(r, dict)], "status": "done"}
        return {"status": "done"} | ({} if BUGGY else {"failed": failed})

    return chain(Payroll, notify)


def uneven_join():
    builder = StateGraph(Payroll)
    for name in ("short", "long1", "long2"):
        builder.add_node(name, lambda state, name=name: {"paid": [name]})

    def report(state, config):
        step = config["metadata"]["langgraph_step"]
        post("/emails", {"to": "boss"}, f"report-{step}" if VARIANT != "buggy" else None)

    builder.add_node(report).add_edge(START, "short").add_edge(START, "long1")
    builder.add_edge("long1", "long2")
    if BUGGY:
        return builder.add_edge("short", "report").add_edge("long2", "report")
    return builder.add_edge(["short", "long2"], "report")


def nested():
    """The parent's retry repeats what the node does before it calls the subgraph."""

    def ship(state):
        return {"status": post("/shipments", {"order": 1}, "ship-1")["id"]}

    inner = chain(Payroll, ship, retry_policy=None).compile()

    def fulfil(state):
        post("/hooks/chat", {"text": "Shipping order 1"}, None if BUGGY else "chat-1")
        return inner.invoke(state)

    return chain(Payroll, fulfil)


def escalating():
    """A handler in a subgraph leaves through the parent."""

    def book(state):
        return {"status": post("/bookings", {"room": 1}, "room-1")["id"]}

    def give_up(state, error: NodeError):
        return Command(goto="leave")

    def leave(state):
        return Command(graph=Command.PARENT, goto="escalate", update={"status": "manual"})

    def escalate(state):
        post("/tickets", {"about": "room 1"}, None if BUGGY else "ticket-1")

    inner = chain(Payroll, book, error_handler=give_up).add_node(leave).compile()
    builder = StateGraph(Payroll).add_node("inner", inner).add_node(escalate, retry_policy=RETRY)
    return builder.add_edge(START, "inner").add_edge("escalate", END)

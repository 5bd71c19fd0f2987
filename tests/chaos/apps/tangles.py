"""Applications that combine several of the engine's features."""

import asyncio
import operator
from typing import Annotated, TypedDict

import httpx
from kit import BUGGY, RETRY, URL, chain, get, post
from langchain_core.messages import AIMessage, ToolMessage
from langgraph.errors import NodeError
from langgraph.func import task
from langgraph.graph import END, START, MessagesState, StateGraph
from langgraph.runtime import Runtime
from langgraph.store.memory import InMemoryStore
from langgraph.types import Command, Send, TimeoutPolicy, interrupt


class State(TypedDict, total=False):
    found: Annotated[list, operator.add]
    errors: Annotated[list, operator.add]
    count: int
    intent: str
    report: str
    status: str


async def send_async(method, path, body=None, key=None):
    async with httpx.AsyncClient(base_url=URL, timeout=5) as client:
        headers = {"Idempotency-Key": key} if key else {}
        response = await client.request(method, path, json=body, headers=headers)
        return response.raise_for_status().json()


def capturing():
    """The service makes up ids, and captures each intent once without being given a key."""

    def create(state):
        count = state.get("count", 0) + 1
        return {"count": count, "intent": post("/intents", {"n": count}, f"in-{count}")["id"]}

    def capture(state):
        return {"found": [post(f"/intents/{state['intent']}/capture", {})["id"]]}

    again = lambda state: "create" if state["count"] < 2 else END  # noqa: E731
    return chain(State, create, capture).add_conditional_edges("capture", again)


def fan_out_with_handlers():
    async def search(query: dict):
        return {"found": (await send_async("POST", "/search", query))["hits"]}

    def failed(query: dict, error: NodeError):
        return Command(update={"errors": [query["q"]]}, goto="report")

    async def report(state):
        body = {"hits": sorted(state["found"]), "missing": state["errors"]}
        return {"report": (await send_async("POST", "/exports", body, "r-1"))["id"]}

    builder = StateGraph(State).add_node(report, defer=True, retry_policy=RETRY)
    builder.add_node(search, retry_policy=RETRY, error_handler=failed, timeout=3)
    builder.add_conditional_edges(START, lambda _: [Send("search", {"q": q}) for q in "abc"])
    return builder.add_edge("search", "report")


def parallel_questions():
    def ask(item: dict):
        if interrupt(f"Pay {item['to']}?"):
            return {"found": [post("/payouts", item, f"pay-{item['to']}")["id"]]}
        return {}

    builder = StateGraph(State).add_node(ask, retry_policy=RETRY)
    return builder.add_conditional_edges(START, lambda _: [Send("ask", {"to": n}) for n in "ab"])


def tasks_in_a_node():
    @task(retry_policy=RETRY)
    async def mail(name):
        return (await send_async("POST", "/emails", {"to": name}, f"mail-{name}"))["id"]

    async def send(state):
        return {"found": sorted(await asyncio.gather(mail("ann"), mail("bob"))), "status": "sent"}

    return chain(State, send)


def defaults():
    async def reserve(state):
        await send_async("POST", "/reservations", {"sku": "mug"}, "r-1")
        return {"status": "reserved"}

    async def ship(state):
        await send_async("POST", "/shipments", {"sku": "mug"}, "s-1")
        return {"status": "shipped"}

    async def alert(state, error: NodeError):
        await send_async("POST", "/alerts", {"node": error.node}, f"alert-{error.node}")
        return {"status": "needs a human"}

    builder = StateGraph(State)
    limit = TimeoutPolicy(run_timeout=4)
    builder.set_node_defaults(retry_policy=RETRY, timeout=limit, error_handler=alert)
    return builder.add_sequence([reserve, ship]).add_edge(START, "reserve")


def remembering():
    """It skips what its store says is done."""

    def send(state, runtime: Runtime):
        for name in ("ann", "bob"):
            if not runtime.store.get(("sent",), name):
                runtime.store.put(("sent",), name, post("/emails", {"to": name}, f"mail-{name}"))
        return {"count": len(runtime.store.search(("sent",))), "status": "sent"}

    return chain(State, send).compile(store=InMemoryStore())


def cancelling_on_drain():
    """It gives up on a drain, and says so."""

    def send(state, runtime: Runtime):
        for count, name in enumerate(("ann", "bob")):
            if runtime.control.drain_requested:
                return {"count": count, "status": "stopped early"}
            post("/emails", {"to": name}, f"mail-{name}")
        return {"count": 2, "status": "sent"}

    return chain(State, send)


def digest():
    """A handler that returns no Command ends its branch, so the join never runs."""

    def work(state):
        return {"count": get("/prices/mug")["price"]}

    def ignore(state, error: NodeError):
        return {} if BUGGY else {"errors": ["no price"]}

    def other(state):
        return {"status": "ok"}

    def mail(state):
        post("/emails", {"to": "boss"}, "digest-1")

    builder = chain(State, work, error_handler=ignore).add_node(other).add_node(mail)
    return builder.add_edge(START, "other").add_edge(["work", "other"], "mail")


def replanning():
    """The handler starts over, and the charge's key holds the round."""

    def charge(state):
        count = state.get("count", 0) + 1
        post("/charges", {"cents": 5}, f"charge-{count if BUGGY else 1}")
        return {"count": count}

    def ship(state):
        post("/shipments", {"order": 1}, "ship-1")
        return {"status": "shipped"}

    def start_over(state, error: NodeError):
        return Command(goto="charge") if state["count"] < 2 else Command(update={"status": "held"})

    return chain(State, charge).add_node(ship, error_handler=start_over).add_edge("charge", "ship")


def swallowed_timeout():
    """It takes its own time-out for the end of the list."""

    async def send(state):
        try:
            async with asyncio.timeout(3):
                for name in ("ann", "bob", "cyd"):
                    await send_async("POST", "/emails", {"to": name}, f"mail-{name}")
        except TimeoutError:
            if not BUGGY:
                raise
        return {"status": "sent"}

    return chain(State, send)


def approving_tools():
    def model(state):
        return {"messages": [AIMessage("", tool_calls=[{"id": "c1", "name": "wipe", "args": {}}])]}

    def review(state):
        verdict = interrupt("Allow?")
        answers = [] if BUGGY else [ToolMessage(verdict, tool_call_id="c1")]
        return {"messages": [*answers, AIMessage("As you wish.")]}

    return chain(MessagesState, model, review)


def appended_twice():
    """Routed back after a drain, it starts from the first page again."""

    def read(state, runtime: Runtime):
        rows, page = [], 0 if BUGGY else state.get("count", 0)
        while page < 3 and not runtime.control.drain_requested:
            rows, page = rows + get(f"/rows/{page}")["rows"], page + 1
        return {"found": rows, "count": page}

    again = lambda state: "read" if state["count"] < 3 else END  # noqa: E731
    return chain(State, read).add_conditional_edges("read", again)


def assumed_paid():
    """Any refusal is taken for 'already paid'."""

    def charge(state):
        try:
            post("/charges", {"cents": 5}, "order-1")
        except httpx.HTTPStatusError as error:
            if not BUGGY and error.response.status_code != 409:
                raise
            return {"status": "paid", "found": ["charge done"], "report": "paid earlier"}
        return {"status": "paid", "found": ["charge done"], "report": "paid"}

    return chain(State, charge)

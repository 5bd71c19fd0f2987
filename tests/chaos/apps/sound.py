"""Correct applications that look wrong to a naive check."""

import asyncio
import operator
import random
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from datetime import UTC, date, datetime
from typing import Annotated, TypedDict

import httpx
import tenacity
from kit import RETRY, URL, chain, get, post
from langgraph.errors import NodeError
from langgraph.graph import END, START, StateGraph
from langgraph.runtime import Runtime
from langgraph.types import Command, Send, TimeoutPolicy, interrupt


class State(TypedDict, total=False):
    log: Annotated[list, operator.add]
    result: object
    source: str
    errors: list
    count: int
    status: str


def noisy():
    def charge(state, runtime: Runtime):
        began = time.perf_counter()
        made = post("/charges", {"cents": 5, "day": str(date.today())}, "order-1")
        entry = {
            "id": uuid.uuid4().hex[:8],
            "when": f"{datetime.now(UTC):%H:%M}",
            "spent": round(time.perf_counter() - began, 1),
            "try_number": runtime.execution_info.node_attempt,
            "lucky": random.random() < 0.5,
        }
        return {"result": made["id"], "log": [entry]}

    def stamp(state, runtime: Runtime):
        return {"source": runtime.execution_info.task_id, "count": int(time.time()) // 60}

    return chain(State, charge, stamp)


def degrading():
    def price(state):
        try:
            return {"result": get("/prices/mug")["price"], "source": "live"}
        except httpx.HTTPError:
            return {"result": 5, "source": "cache"}

    def charge(state):
        post("/charges", {"cents": state["result"]}, "order-1")
        return {"status": "paid"}

    def thank(state):
        try:
            post("/emails", {"to": "ann"}, "thanks-1")
        except httpx.HTTPError as error:
            return {"errors": [type(error).__name__]}
        return {"errors": []}

    return chain(State, price, charge, thank)


def logging_in():
    @tenacity.retry(stop=tenacity.stop_after_attempt(3), wait=tenacity.wait_fixed(2), reraise=True)
    def save(state):
        token = httpx.post(f"{URL}/oauth/token", data={"client_secret": "hunter2hunter2"})
        headers = {"Authorization": f"Bearer {token.raise_for_status().json()['access_token']}"}
        httpx.put(f"{URL}/profiles/ann", json={"plan": "pro"}, headers=headers).raise_for_status()
        httpx.delete(f"{URL}/trials/ann", headers=headers).raise_for_status()
        httpx.patch(
            f"{URL}/orders/1", json={"state": "paid"}, headers={**headers, "Idempotency-Key": "p-1"}
        ).raise_for_status()
        return {"status": "saved"}

    return chain(State, save, retry_policy=None)


def equal_lines():
    """Two equal writes are both meant."""

    def reserve(line: dict):
        return {"log": [post("/reservations", {"sku": "mug"}, f"line-{line['n']}")["id"]]}

    builder = StateGraph(State).add_node(reserve, retry_policy=RETRY)
    return builder.add_conditional_edges(
        START, lambda _: [Send("reserve", {"n": n}) for n in (1, 2)]
    )


def reminding():
    def remind(state):
        count = state.get("count", 0) + 1
        post("/emails", {"to": "ann"}, f"reminder-{count}")
        return Command(update={"count": count}, goto="remind" if count < 2 else END)

    return chain(State, remind)


def engine_keys():
    def charge(state, runtime: Runtime):
        return {"result": post("/charges", {"cents": 5}, runtime.execution_info.task_id)["id"]}

    def receipt(state, config):
        thread = config["configurable"]["thread_id"]
        post("/emails", {"charge": state["result"], "thread": thread}, f"{thread}-receipt")

    return chain(State, charge, receipt)


def threaded():
    def fetch(state):
        with ThreadPoolExecutor() as pool:
            return {"result": list(pool.map(get, ["/prices/mug", "/prices/cup"]))}

    async def save(state):
        await asyncio.to_thread(post, "/exports", {"prices": state["result"]}, "export-1")
        return {"status": "saved"}

    builder = chain(State, fetch).add_node(save, timeout=2, retry_policy=RETRY)
    return builder.add_edge("fetch", "save")


def one_long_call():
    """One request cannot send heartbeats, and a stall should time out."""

    async def fetch(state):
        async with httpx.AsyncClient(base_url=URL, timeout=None) as client:
            return {"result": (await client.get("/prices/mug")).raise_for_status().json()}

    def give_up(state, error: NodeError):
        return {"status": "later"}

    return chain(State, fetch, timeout=TimeoutPolicy(idle_timeout=1), error_handler=give_up)


def reviewing():
    def draft(state):
        return {"count": state.get("count", 0) + 1}

    def review(state):
        title, verdict = interrupt("Title?"), interrupt("Publish?")
        return Command(update={"log": [title]}, goto="publish" if verdict == "yes" else "draft")

    def publish(state):
        post("/posts", {"title": state["log"][-1], "draft": state["count"]}, "post-1")

    return chain(State, draft, review).add_node(publish, retry_policy=RETRY)


@dataclass
class Outbox:
    todo: list = field(default_factory=list)
    sent: list = field(default_factory=list)
    status: str = ""


def outbox():
    """What could not be sent stays in the state."""

    def send(state: Outbox):
        left, sent = [], []
        for name in state.todo:
            try:
                sent.append(post("/emails", {"to": name}, f"mail-{name}")["id"])
            except httpx.HTTPError:
                left.append(name)
        return {"todo": left, "sent": sent}

    return chain(Outbox, send)


def flagging():
    def notify(state):
        try:
            post("/emails", {"to": "ann"}, "mail-1")
        except httpx.HTTPError:
            return {"result": {"notified": False}, "status": "done"}
        return {"result": {"notified": True}, "status": "done"}

    return chain(State, notify)


def rebinding():
    """It sets a key of its input and returns the whole. To do so twice changes nothing."""

    def work(state):
        state["result"] = get("/prices/mug")["price"]
        return state

    return chain(State, work)


def watching():
    """The job goes on while the graph is down, so a resumed run polls less often."""

    def wait(state):
        count = 1
        while get("/jobs/1")["state"] != "done":
            count += 1
            time.sleep(1)
        return {"count": count}

    return chain(State, wait)

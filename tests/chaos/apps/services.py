"""Back-office applications."""

import asyncio
import operator
import uuid
from dataclasses import dataclass
from datetime import UTC, datetime
from hashlib import sha256
from typing import Annotated, TypedDict

import aiohttp
import httpx
import world
from kit import BUGGY, RETRY, URL, chain, get, post
from langgraph.errors import NodeError
from langgraph.graph import START, StateGraph
from langgraph.runtime import Runtime
from langgraph.types import Command, TimeoutPolicy


class Work(TypedDict, total=False):
    rows: list
    trail: Annotated[list, operator.add]
    price: int
    summary: str
    status: str


def cancelled_batch():
    async def send(state):
        async with httpx.AsyncClient(base_url=URL, timeout=None) as client:

            async def mail(name):
                headers = {"Idempotency-Key": name}
                (
                    await client.post("/emails", json={"to": name}, headers=headers)
                ).raise_for_status()

            for name in ("ann", "bob"):
                try:
                    await asyncio.wait_for(mail(name), 5)
                except TimeoutError:
                    if BUGGY:
                        break
                    raise
        return {"status": "sent", "trail": ["send"]}

    return chain(Work, send)


def importing():
    async def load(state, runtime: Runtime):
        for number in range(4):
            await world.put_row(number)
            if not BUGGY:
                runtime.heartbeat()

    return chain(Work, load, timeout=TimeoutPolicy(idle_timeout=5))


@dataclass
class Tenant:
    tenant: str


def transfer():
    """Two writes in one node, and only the second has a key."""

    def move(state, runtime: Runtime[Tenant]):
        tenant = runtime.context.tenant
        post("/debits", {"tenant": tenant}, None if BUGGY else f"debit-{tenant}")
        post("/credits", {"tenant": tenant}, f"credit-{tenant}")

    builder = StateGraph(Work, context_schema=Tenant).add_node(move, retry_policy=RETRY)
    return builder.add_edge(START, "move")


def body_key():
    """The key is a hash of a body that holds a new reference."""

    def pay(state):
        body = {"cents": 5, "reference": f"PAY-{uuid.uuid4().int % 10**6:06}"}
        post("/payouts", body, sha256(repr(body if BUGGY else 5).encode()).hexdigest())
        return {"status": "paid"}

    return chain(Work, pay)


def cursor():
    """An iterator that a retry finds partly used."""
    names = iter(("ann", "bob", "cyd"))

    def send(state):
        for name in names if BUGGY else ("ann", "bob", "cyd"):
            post("/emails", {"to": name}, name)
        return {"status": "sent"}

    return chain(Work, send)


def stamped_twice():
    def remind(state):
        text = f"Still open at {datetime.now(UTC):%H:%M:%S.%f}"
        post("/notifications", {"text": text}, None if BUGGY else "remind-1")

    return chain(Work, remind)


def shared_default():
    kept = []

    def collect(state):
        rows = kept if BUGGY else []
        for page in range(2):
            rows += get(f"/rows/{page}")["rows"]
        return {"rows": list(rows)}

    return chain(Work, collect)


def fallback_clash():
    """The handler's target writes in the same step as the other branch."""

    def price(state):
        return {"price": get("/prices/mug")["price"]}

    def fall_back(state, error: NodeError):
        return Command(goto="estimate")

    def estimate(state):
        return {"price": 5, **({"status": "estimated"} if BUGGY else {"trail": ["estimated"]})}

    builder = chain(Work, price, error_handler=fall_back).add_node(estimate)
    builder.add_node("stock", lambda state: {}).add_node("pack", lambda state: {"status": "ok"})
    return builder.add_edge(START, "stock").add_edge("stock", "pack")


def crawling():
    async def crawl(state, runtime: Runtime):
        rows = []
        async with aiohttp.ClientSession(URL, raise_for_status=True) as session:
            for page in range(4):
                async with session.get(f"/rows/{page}") as response:
                    rows += (await response.json())["rows"]
                if page == 3 or not BUGGY:
                    runtime.heartbeat()
        return {"rows": rows}

    def give_up(state, error: NodeError):
        return {"status": "failed"}

    return chain(Work, crawl, timeout=TimeoutPolicy(idle_timeout=2), error_handler=give_up)


def dead_letters():
    """What cannot be delivered goes to a queue, and the state is the same either way."""

    def deliver(state):
        try:
            post("/emails", {"to": "ann"}, "mail-1")
        except httpx.HTTPError:
            post("/queue", {"to": "ann"}, "queue-1")
        return {"status": "handled"}

    return chain(Work, deliver)


def summarising():
    """Its summary is prose, and counts what went out."""

    def send(state):
        failures = 0
        for name in ("ann", "bob"):
            try:
                post("/emails", {"to": name}, name)
            except httpx.HTTPError:
                failures += 1
        return {"summary": f"{2 - failures} sent, {failures} failed", "status": "done"}

    return chain(Work, send)

"""Applications with pydantic state, breakpoints, routers, named functions and caches."""

import asyncio
import operator
import time
import uuid
from time import perf_counter
from typing import Annotated, Literal

import httpx
import openai
import world
from kit import BUGGY, RETRY, URL, VARIANT, chain, get, post
from langgraph.cache.memory import InMemoryCache
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.errors import NodeError
from langgraph.graph import END, START, StateGraph
from langgraph.runtime import Runtime
from langgraph.types import CachePolicy, Command, Send, TimeoutPolicy, interrupt
from pydantic import BaseModel

from stepstorm import engine


class Claim(BaseModel):
    id: str = "c-1"
    cents: int = 500
    count: int = 0
    status: Literal["new", "paid", "rejected", "failed", "done"] = "new"
    hold: str | None = None
    receipts: Annotated[list[str], operator.add] = []
    text: str = ""


def expense():
    """The payout comes before a second question, in one node."""

    async def settle(state: Claim) -> Command[Literal["notify", "__end__"]]:
        if not interrupt({"approve": state.cents})["approved"]:
            return Command(update={"status": "rejected"}, goto=END)
        key = uuid.uuid4().hex[:12] if BUGGY else f"payout-{state.id}"
        async with httpx.AsyncClient(base_url=URL, headers={"Idempotency-Key": key}) as client:
            paid = (await client.post("/payouts", json={"cents": state.cents})).raise_for_status()
        interrupt("Send a receipt?")
        return Command(update={"status": "paid", "receipts": [paid.json()["id"]]}, goto="notify")

    def notify(state: Claim):
        post("/notifications", {"receipts": state.receipts}, f"notify-{state.id}")

    return chain(Claim, settle).add_node(notify, retry_policy=RETRY)


def broken_compensation():
    """No fault-free run reaches the slip."""

    def hold(state: Claim):
        return {"hold": post("/holds", {"claim": state.id}, "hold-1")["id"], "status": "done"}

    def failed(state: Claim, error: NodeError):
        return Command(goto="release", update={"status": "failed"})

    def release(state: Claim):
        post("/releases", {"hold": state.hold.upper() if BUGGY else state.id}, "release-1")

    return chain(Claim, hold, error_handler=failed).add_node(release, retry_policy=RETRY)


def cleaning_up():
    """Its handler compensates and then fails the run, on purpose."""

    def hold(state: Claim):
        return {"hold": post("/holds", {"claim": state.id}, "hold-1")["id"]}

    def failed(state: Claim, error: NodeError):
        post("/releases", {"claim": state.id}, None if BUGGY else "release-1")
        raise RuntimeError("the hold failed, and was released")

    return chain(Claim, hold, error_handler=failed)


def counting():
    def count(state: dict):
        state["count"] = state["count"] + 1 if BUGGY else 1
        get("/prices/mug")
        return state

    return chain(world.Counted, count)


def model_written():
    """The key comes from a model's text, which a resumed node asks for again."""
    client = openai.OpenAI(base_url=f"{URL}/v1", api_key="sk-test-5ecret5ecret")

    def announce(state: Claim):
        prompt = [{"role": "user", "content": f"Announce {uuid.uuid4().hex[:6]}"}]
        text = client.chat.completions.create(model="m", messages=prompt).choices[0].message.content
        post("/posts", {"text": text}, text if BUGGY else f"post-{state.id}")
        return {"text": text}

    return chain(Claim, announce)


def batch_per_item():
    """A subgraph for each item. Its key holds a counter that a restart loses."""
    numbers = iter(range(1000))

    def pay(state: Claim):
        key = f"pay-{next(numbers)}" if BUGGY else f"pay-{state.id}"
        return {"receipts": [post("/payouts", {"claim": state.id}, key)["id"]]}

    inner = chain(Claim, pay).compile()
    builder = StateGraph(Claim)
    builder.add_node("one", lambda claim: {"receipts": inner.invoke(claim)["receipts"]})
    return builder.add_conditional_edges(START, lambda _: [Send("one", Claim(id=n)) for n in "ab"])


def routed_write():
    """LangGraph takes a node for done although its router failed."""

    def check(state: Claim):
        return {"count": get("/prices/mug")["price"]}

    def route(state: Claim):
        post("/audits", {"claim": state.id}, "audit-1")
        return END if BUGGY else None

    if BUGGY:
        return chain(Claim, check).add_conditional_edges("check", route)
    return chain(Claim, check, route)


def stamped_key():
    def pay(state: Claim):
        key = time.strftime("%Y%m%d-%H%M%S") if BUGGY else state.id
        return {"receipts": [post("/payouts", {"claim": state.id}, key)["id"]]}

    return chain(Claim, pay)


def background_write():
    """A task that nobody awaits fails unseen."""

    async def finish(state: Claim):
        async def notify():
            async with httpx.AsyncClient(base_url=URL, headers={"Idempotency-Key": "n"}) as client:
                (await client.post("/notifications", json={"claim": state.id})).raise_for_status()

        running = asyncio.create_task(notify())
        if not BUGGY:
            await running
        return {"status": "done"}

    return chain(Claim, finish)


def uploading():
    """Its progress is the writes that it makes, inside a subgraph."""

    async def upload(state: Claim, runtime: Runtime):
        async with httpx.AsyncClient(base_url=URL) as client:
            for part in range(3):
                (await client.put(f"/parts/{part}", json={"part": part})).raise_for_status()
                if not BUGGY:
                    runtime.heartbeat()
        runtime.heartbeat()
        return {"status": "done"}

    inner = chain(Claim, upload, timeout=TimeoutPolicy(run_timeout=600, idle_timeout=20))
    return StateGraph(Claim).add_node("files", inner.compile()).add_edge(START, "files")


def database():
    def record(state: Claim, runtime: Runtime):
        if VARIANT == "buggy":
            world.insert(state.cents)
        else:
            world.pay(uuid.uuid4().hex if BUGGY else state.id, state.cents)
        world.set_status(state.id, "paid")
        return {"status": "paid"}

    return chain(Claim, record)


def on_reference():
    def reserve(state: Claim):
        return {"hold": post("/holds", {"claim": state.id}, "hold-1")["id"]}

    async def pay(state: Claim):
        engine.interrupt("Pay?")
        key = str(uuid.uuid4()) if BUGGY else state.hold
        return {"receipts": [post("/payouts", {"claim": state.id}, key)["id"]]}

    policy = engine.RetryPolicy(max_attempts=2)
    inner = engine.StateGraph(Claim).add_node(pay, retry_policy=policy).add_edge(START, "pay")
    builder = engine.StateGraph(Claim).add_node(reserve).add_node("inner", inner.compile())
    return builder.add_edge(START, "reserve").add_edge("reserve", "inner")


def cached():
    """It has a checkpointer, a breakpoint and a cache of its own, and a deadline."""

    def wait(state: Claim):
        began = perf_counter()
        while httpx.get(f"{URL}/jobs/1").json().get("state") != "done":
            if perf_counter() - began > 30:
                raise TimeoutError("the job took too long")
            time.sleep(5)
        return {"count": 1}

    def pay(state: Claim):
        return {"receipts": [post("/payouts", {"claim": state.id}, "pay-1")["id"]]}

    builder = chain(Claim, wait, pay, cache_policy=CachePolicy())
    return builder.compile(InMemorySaver(), cache=InMemoryCache(), interrupt_before=["pay"])


def never_valid():
    def notify(state: Claim):
        response = httpx.post(
            f"{URL}/emails",
            json={} if BUGGY else {"to": "ann"},
            headers={"Idempotency-Key": "mail-1"},
        )
        if not BUGGY:
            response.raise_for_status()
        return {"status": "done"}

    return chain(Claim, notify)

"""Applications that work through a list, or wait."""

import asyncio
import json
import operator
import time
import urllib.request
from typing import Annotated, TypedDict

import httpx
from kit import BUGGY, RETRY, URL, VARIANT, chain, get, post
from langgraph.channels import UntrackedValue
from langgraph.errors import NodeError
from langgraph.graph import END
from langgraph.runtime import Runtime
from langgraph.types import Command, TimeoutPolicy
from pydantic import BaseModel

NAMES = ("ann", "bob", "cyd")
remembered = {}


class Job(TypedDict, total=False):
    rows: list
    total: int
    page: int
    log: Annotated[list, operator.add]
    status: str


def mailing():
    def send(state):
        for name in NAMES:
            headers = {} if BUGGY else {"Idempotency-Key": f"mail-{name}"}
            request = urllib.request.Request(
                f"{URL}/emails", json.dumps({"to": name}).encode(), headers
            )
            urllib.request.urlopen(request, timeout=5).read()
        return {"status": "sent"}

    return chain(Job, send)


def marked_too_soon():
    def send(state):
        for name in NAMES[:2]:
            if name not in remembered:
                if BUGGY:
                    remembered[name] = True
                remembered[name] = post("/emails", {"to": name}, f"mail-{name}")
        return {"status": "sent"}

    return chain(Job, send)


def paging():
    def download(state, runtime: Runtime):
        rows = []
        for page in range(2):
            if VARIANT == "drains" and runtime.control.drain_requested:
                break
            try:
                rows += get(f"/rows/{page}")["rows"]
            except httpx.HTTPError:
                if VARIANT != "buggy":
                    raise
                break
        return {"rows": rows}

    def publish(state):
        post("/exports", {"count": len(state["rows"]), "rows": state["rows"]}, "export-1")
        return {"status": "complete"}

    return chain(Job, download, publish)


def totalling():
    """It writes nowhere, so only the state shows what a drain cost."""

    def add_up(state, runtime: Runtime):
        total, page = state.get("total", 0), state.get("page", 0)
        while page < 3 and not runtime.control.drain_requested:
            total, page = total + sum(get(f"/rows/{page}")["rows"]), page + 1
        return {"total": total, "page": page, "log": [f"read up to page {page}"]}

    def finish(state):
        return {"status": "complete"}

    route = lambda state: "finish" if BUGGY or state["page"] == 3 else "add_up"  # noqa: E731
    return chain(Job, add_up).add_node(finish).add_conditional_edges("add_up", route)


def in_memory():
    def load(state):
        rows = get("/rows/1")["rows"]
        remembered["rows"] = rows
        return {} if BUGGY else {"rows": rows}

    def add_up(state):
        return {"total": sum(remembered.get("rows", []) if BUGGY else state["rows"])}

    return chain(Job, load, add_up)


def untracked():
    class State(TypedDict, total=False):
        session: Annotated[str, UntrackedValue] if BUGGY else str
        status: str

    def log_in(state: State):
        return {"session": "s-1"}

    def work(state: State):
        return {"status": get(f"/orders/{state['session']}")["name"]}

    return chain(State, log_in, work)


def appending():
    def collect(state):
        rows = state["rows"] if BUGGY else list(state["rows"])
        rows.append("header")
        rows += get("/rows/1")["rows"]
        return {"rows": rows}

    return chain(Job, collect)


class Line(BaseModel):
    cents: int


class Cart(BaseModel):
    lines: list[Line] = []
    charge: str = ""


def discounting():
    def load(state: Cart):
        return {"lines": [Line(cents=100)]}

    def charge(state: Cart):
        line = state.lines[0] if BUGGY else state.lines[0].model_copy()
        line.cents -= 10
        return {"lines": [line], "charge": post("/charges", {"cents": line.cents}, "cart-1")["id"]}

    return chain(Cart, load, charge)


def locking():
    lock = asyncio.Lock()

    async def update(state):
        await lock.acquire()
        try:
            async with httpx.AsyncClient() as client:
                (await client.put(f"{URL}/stock/mug", json={"left": 3})).raise_for_status()
        except BaseException:
            if not BUGGY:
                lock.release()
            raise
        lock.release()
        return {"status": "updated"}

    return chain(Job, update)


def polling():
    def wait(state):
        deadline = time.monotonic() + 60
        while httpx.get(f"{URL}/jobs/1").json().get("state") != "done":
            if not BUGGY and time.monotonic() > deadline:
                raise TimeoutError("the job took too long")
            time.sleep(5)
        return {"status": "done"}

    return chain(Job, wait, retry_policy=None)


def looping_handler():
    def fetch(state):
        return {"rows": get("/rows/1")["rows"]}

    def again(state, error: NodeError):
        return Command(
            goto="fetch" if BUGGY or len(state["log"]) < 2 else END, update={"log": ["failed"]}
        )

    return chain(Job, fetch, error_handler=again, retry_policy=None)


def slow_pages():
    """Slow answers outlast the idle limit, though each is inside it."""

    async def download(state, runtime: Runtime):
        async with httpx.AsyncClient(base_url=URL, timeout=10) as client:
            for page in range(4):
                (await client.get(f"/rows/{page}")).raise_for_status()
                if VARIANT == "writer":
                    runtime.stream_writer({"page": page})
                if not BUGGY:
                    runtime.heartbeat()
        return {"status": "done"}

    limit = TimeoutPolicy(idle_timeout=30, refresh_on="heartbeat")
    return chain(Job, download, timeout=limit, retry_policy=RETRY)

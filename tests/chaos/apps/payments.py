"""Applications whose writes must happen once."""

import time
import uuid
from datetime import UTC, datetime
from typing import TypedDict

import httpx
import requests
from kit import BUGGY, RETRY, URL, VARIANT, chain, get, post
from langgraph.errors import NodeError
from langgraph.func import entrypoint, task
from langgraph.graph import START, StateGraph
from langgraph.runtime import Runtime
from langgraph.types import Command, interrupt
from urllib3.util import Retry


class Order(TypedDict, total=False):
    key: str
    charge: str
    approved: bool
    status: str
    note: str


def keys():
    def charge(state, runtime: Runtime):
        key = {
            "fixed": "order-1",
            "seconds": f"order-1-{int(time.time())}",
            "clock": f"order-1-{datetime.now(UTC):%H%M%S}",
            "attempt": f"order-1-{runtime.execution_info.node_attempt}",
            "hash": str(hash("order-1")),
        }[VARIANT]
        body = {"cents": 5, "sent_at": datetime.now(UTC).isoformat(), "trace": uuid.uuid4().hex}
        return {"charge": post("/charges", body, key)["id"]}

    return chain(Order, charge)


def minted_key():
    """The key is safe only once the checkpoint that holds it is."""

    def mint(state):
        return {"key": str(uuid.uuid4()) if BUGGY else "order-1"}

    def charge(state):
        return {"charge": post("/charges", {"cents": 5}, state["key"])["id"]}

    return chain(Order, mint, charge)


def approval():
    def ask(state):
        post("/notifications", {"text": "Approve?"}, None if BUGGY else "ask-1")
        return {"approved": interrupt({"cents": 5})["decision"] == "go"}

    def pay(state):
        if not state["approved"]:
            return {"status": "rejected"}
        return {"charge": post("/payouts", {"cents": 5}, "pay-1")["id"], "status": "paid"}

    return chain(Order, ask, pay)


def saga():
    def charge(state):
        return {"charge": post("/charges", {"cents": 5}, "order-1")["id"]}

    def ship(state):
        post("/shipments", {"order": 1}, "ship-1")
        return {"status": "shipped"}

    def undo(state, error: NodeError):
        return Command(goto="refund")

    def refund(state):
        key = uuid.uuid4().hex if VARIANT == "buggy" else "refund-1"
        try:
            post("/refunds", {"charge": state["charge"]}, key)
        except httpx.HTTPError:
            if VARIANT != "swallows":
                raise
        return {"status": "refunded"}

    builder = chain(Order, charge).add_node(ship, retry_policy=RETRY, error_handler=undo)
    return builder.add_edge("charge", "ship").add_node(refund, retry_policy=RETRY)


def careless_handler():
    def charge(state):
        return {"charge": post("/charges", {"cents": 5}, "order-1")["id"]}

    def carry_on(state, error: NodeError):
        if VARIANT == "notes-it":
            return Command(goto="confirm", update={"charge": "n/a"})
        return Command(goto="confirm") if BUGGY else Command(update={"status": "unpaid"})

    def confirm(state):
        return {"status": "paid"}

    builder = chain(Order, charge, error_handler=carry_on).add_node(confirm)
    return builder.add_edge("charge", "confirm")


def unchecked():
    def charge(state):
        headers = {"Idempotency-Key": "order-1"}
        response = requests.post(f"{URL}/charges", data={"cents": 5}, headers=headers, timeout=5)
        if not BUGGY:
            response.raise_for_status()
        if VARIANT == "placeholder":
            return {"charge": response.json().get("id", "none-yet"), "status": "paid"}
        return {"charge": response.json().get("id"), "status": "paid"}

    return chain(Order, charge)


def adapter_retries():
    session = requests.Session()
    retries = Retry(2, backoff_factor=1, allowed_methods=None, status_forcelist=[429, 503])
    session.mount("http://", requests.adapters.HTTPAdapter(max_retries=retries))

    def charge(state):
        headers = {} if BUGGY else {"Idempotency-Key": "order-1"}
        response = session.post(f"{URL}/charges", json={"cents": 5}, headers=headers, timeout=5)
        response.raise_for_status()
        return {"charge": response.json()["id"]}

    return chain(Order, charge, retry_policy=None)


def fallback():
    """A time-out does not say that the first provider took no money."""

    def charge(state):
        try:
            return {"charge": post("/charges", {"cents": 5}, "order-1")["id"]}
        except httpx.TransportError:
            if not BUGGY:
                raise
            return {"charge": post("/charges", {"cents": 5, "via": "b"}, "order-1-b")["id"]}

    return chain(Order, charge)


def signup():
    """The service refuses a second account, so a repeat must take that for success."""

    def register(state):
        response = httpx.post(f"{URL}/users", json={"name": "ann"})
        if BUGGY or response.status_code != 409:
            response.raise_for_status()
        return {"status": "registered"}

    return chain(Order, register)


def look_first():
    def open_ticket(state):
        ticket = {"about": "order 1"}
        if BUGGY or ticket not in get("/tickets"):
            post("/tickets", ticket)
        return {"status": "open"}

    return chain(Order, open_ticket)


def functional():
    def notify():
        return post("/emails", {"to": "ann"}, None if BUGGY else "mail-1")

    @task(retry_policy=RETRY)
    def charge():
        return post("/charges", {"cents": 5}, "order-1")["id"]

    @entrypoint()
    def flow(order):
        notify()
        return {"charge": charge().result(), "approved": interrupt("Ship?")}

    return flow


def gate():
    """A failed check must not count as a passed one."""

    def screen(state):
        try:
            return {"approved": get("/limits/ann")["price"] < 100}
        except httpx.HTTPError:
            if not BUGGY:
                raise
            return {"approved": False}

    def pay(state):
        if state["approved"]:
            post("/payouts", {"cents": 5}, "pay-1")
        return {"status": "paid"}

    builder = StateGraph(Order).add_sequence([screen, pay])
    return builder.add_edge(START, "screen")

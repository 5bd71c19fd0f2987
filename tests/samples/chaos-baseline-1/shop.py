"""The release wrote the files beside this one for these graphs, while SECOND was not set."""

import os
from contextlib import suppress
from typing import TypedDict

import httpx
from langgraph.graph import START, StateGraph

STUBS = {"POST /graphql": {"data": {"ok": True}}, "*": {"id": "m_1"}}


class State(TypedDict, total=False):
    status: str
    mail: str


def post(path, body, key=None):
    headers = {"Idempotency-Key": key} if key else {}
    return httpx.post(f"http://shop.test{path}", json=body, headers=headers).raise_for_status()


def losing(state):
    for path in ["/emails", "/payouts"][: 2 if "SECOND" in os.environ else 1]:
        with suppress(httpx.HTTPError):
            post(path, {}, path)
    return {"status": "done"}


def paying(state):
    post("/graphql", {"query": "{ price }"})
    post("/graphql", {"query": "mutation { pay(cents: 5) }"})


def telling(state):
    try:
        return {"status": "ok", "mail": post("/emails", {}, "k").json()["id"]}
    except httpx.HTTPError:
        return {"status": "ok", "mail": "Versand gescheitert"}


loses, pays, tells = (
    StateGraph(State).add_node("work", node).add_edge(START, "work")
    for node in (losing, paying, telling)
)

"""Applications that meet a known bug of LangGraph, and look-alikes that have a bug of their own.

Each takes the engine's names. With `fixed` it follows the catalogue's workaround.
"""

import asyncio
import operator
from contextlib import suppress
from functools import partial
from types import SimpleNamespace
from typing import Annotated, TypedDict

import httpx
import requests
from langgraph import errors, func, graph, types

LANGGRAPH = SimpleNamespace(**(vars(errors) | vars(types) | vars(graph) | {"task": func.task}))
URL = "http://127.0.0.1:9"
STUBS = {"GET /*": {"risk": "low"}, "POST /*": {"ok": True}}


class Order(TypedDict, total=False):
    order: str
    status: str
    log: Annotated[list, operator.add]


class Part(TypedDict, total=False):
    order: str
    status: str


def post(path, is_keyed=True):
    headers = {"Idempotency-Key": path} if is_keyed else {}
    requests.post(URL + path, json={}, headers=headers, timeout=5).raise_for_status()


async def get(path, timeout=5):
    async with httpx.AsyncClient(timeout=timeout, verify=False) as client:
        return (await client.get(URL + path)).raise_for_status().json()


def posting(path, is_keyed=True, **update):
    def node(state):
        post(path, is_keyed)
        return update or {"log": [path]}

    return node


def chain(lib, schema=Order, **nodes):
    """A node is a function, or that and its options."""
    builder, last = lib.StateGraph(schema), lib.START
    for name, node in nodes.items():
        function, options = node if isinstance(node, tuple) else (node, {})
        builder.add_node(name, function, **options).add_edge(last, name)
        last = name
    return builder


def retrying(lib):
    return {"retry_policy": lib.RetryPolicy(retry_on=Exception)}


def routed(lib, fixed=False, ship=None, schema=Order, **options):
    async def route(state):
        return "ship" if (await get("/risk"))["risk"] == "low" else lib.END

    async def charge(state):
        post("/charges")
        update = {"status": "paid"}
        return lib.Command(update=update, goto=await route(state)) if fixed else update

    builder = chain(lib, schema, charge=(charge, options))
    builder.add_node("ship", ship or posting("/ship", status="sent"))
    return builder if fixed else builder.add_conditional_edges("charge", route, ["ship", lib.END])


def routed_without_a_write(lib, fixed=False):
    return routed(lib, fixed, ship=lambda state: {"log": ["shipped"]})


def routed_in_a_subgraph(lib, fixed=False):
    return chain(lib, fulfil=routed(lib, fixed, schema=Part).compile(), mail=posting("/mail"))


def routed_to_a_handler(lib):
    return routed(lib, ship=posting("/ship"), error_handler=lambda state: {})


def routed_beside_a_silent_node(lib):
    def mail(state):
        with suppress(requests.RequestException):
            post("/mail")

    async def route(state):
        return "ship" if await get("/risk") else lib.END

    builder = chain(lib, check=lambda state: {"status": "new"}).add_node("ship", posting("/ship"))
    builder.add_conditional_edges("check", route, ["ship", lib.END])
    return builder.add_node(mail).add_edge(lib.START, "mail")


def handled_beside_a_question(lib, fixed=False):
    async def approve(state):
        await asyncio.sleep(1)
        return {"log": [lib.interrupt("Go on?")]}

    report = posting("/tickets", is_keyed=False)
    handler = (lambda state: lib.Command(goto="report")) if fixed else report
    builder = chain(lib, charge=(posting("/charges"), {"error_handler": handler}))
    builder = builder.add_node("report", report) if fixed else builder
    return builder.add_node(approve).add_edge(lib.START, "approve")


def handled(lib, handler):
    return chain(lib, charge=(posting("/charges"), {"error_handler": handler}))


def handler_reads_the_class(lib, fixed=False):
    def refund(state, error: lib.NodeError):
        cause = error.error
        if "HTTP" in repr(cause) if fixed else isinstance(cause, requests.RequestException):
            post("/refunds")
        return {"status": "failed"}

    return handled(lib, refund)


def handler_reads_a_field(lib, fixed=False):
    def escalate(state, error: lib.NodeError):
        lib.interrupt("Refund?")
        return {"status": str(error.error) if fixed else str(error.error.args)}

    return handled(lib, escalate)


def handler_tries_once(lib):
    tried = set()

    def refund(state, config, error: lib.NodeError):
        if (thread := config["configurable"]["thread_id"]) not in tried:
            tried.add(thread)
            post("/refunds")
        return {"status": "failed"}

    return handled(lib, refund)


def handler_has_no_key(lib):
    return handled(lib, posting("/refunds", is_keyed=False))


def to_parent(lib, state):
    return lib.Command(graph=lib.Command.PARENT, goto="sorry")


def handler_leaves_its_subgraph(lib, fixed=False):
    leave = partial(to_parent, lib)
    handler = (lambda state: lib.Command(goto="leave")) if fixed else (lambda state: leave(state))
    inner = handled(lib, handler).add_node("leave", leave)
    return chain(lib, pay=inner.compile()).add_node("sorry", posting("/mail"))


def handler_has_no_parent(lib):
    return handled(lib, lambda state: to_parent(lib, state))


def handler_waits(lib, fixed=False, is_default=True, blocks=False):
    async def fetch(state):
        return {"status": (await get("/orders"))["risk"]}

    async def fall_back(state):
        async with asyncio.timeout(10 if fixed else None):
            requests.get(f"{URL}/backup") if blocks else await get("/backup", None)
        return {"status": "unknown"}

    own = {"error_handler": fall_back} | ({} if is_default else {"timeout": 10})
    builder = chain(lib, fetch=(fetch, own))
    return builder.set_node_defaults(timeout=10) if is_default else builder


def retried_by_default(lib, fixed=False, **rule):
    if fixed:
        rule = {"retry_on": lambda error: error.response.status_code >= 500}
    return chain(lib, charge=(posting("/charges"), {"retry_policy": lib.RetryPolicy(**rule)}))


def retried_subgraph(lib, fixed=False):
    own, outer = (retrying(lib), {}) if fixed else ({}, retrying(lib))
    inner = chain(lib, Part, charge=(posting("/charges", False, status="paid"), own)).compile()

    async def pay(state):
        await inner.ainvoke({})
        return {"status": lib.interrupt("Ship?")}

    return chain(lib, pay=(pay, outer))


def retried_tasks(lib, fixed=False):
    own, outer = (retrying(lib), {}) if fixed else ({}, retrying(lib))

    @lib.task(**own)
    async def send(path):
        post(path)
        return path

    async def pay(state):
        held = await send("/holds")
        lib.interrupt("Charge?")
        return {"log": [held, await send("/charges")]}

    return chain(lib, pay=(pay, outer))


def retry_leaves_a_task_out(lib):
    send, tried = lib.task(post), set()

    def pay(state, config):
        send("/holds").result()
        if (thread := config["configurable"]["thread_id"]) not in tried:
            tried.add(thread)
            send("/charges").result()
        return {"status": lib.interrupt("Ship?")}

    return chain(lib, pay=(pay, retrying(lib)))


def finished_subgraph(lib, fixed=False):
    asking = {"ask": lambda state: {"status": lib.interrupt("Charge?")}}
    inner = chain(lib, Part, **asking, charge=posting("/charges", False, status="paid")).compile()

    async def pay(state):
        await inner.ainvoke({})
        return {"status": (await get("/receipt"))["risk"]}

    return chain(lib, pay=pay)


def limited(lib, fixed=False, hangs=False):
    """It runs under max_concurrency=1, unless it is fixed."""
    places = asyncio.Semaphore(1)

    @lib.task
    async def fetch():
        async with places:
            return (await get("/risk"))["risk"]

    @lib.task
    async def assess():
        return await (asyncio.Event().wait() if hangs else fetch())

    async def check(state):
        return {"status": await assess()}

    return chain(lib, check=check)


def drained_subgraph(lib):
    steps = {"mail": posting("/mail", False, status="sent"), "note": lambda state: {}}
    return chain(lib, inner=chain(lib, Part, **steps).compile(checkpointer=False))


def task_in_a_subgraph(lib):
    @lib.task
    async def charge():
        post("/charges", is_keyed=False)

    async def pay(state):
        await charge()

    return chain(lib, inner=chain(lib, Part, pay=pay).compile())


shop = routed(LANGGRAPH)
desk = handled_beside_a_question(LANGGRAPH)

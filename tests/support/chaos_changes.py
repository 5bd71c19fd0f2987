"""Changes that people ship. Each function makes the old graph, or with `new` the changed one."""

import operator
from typing import Annotated, Any, TypedDict

import httpx
from langgraph.func import entrypoint, task
from langgraph.graph import END, START, StateGraph
from langgraph.types import Send, interrupt
from pydantic import BaseModel

URL = "http://127.0.0.1:8765"
STUBS = {"POST /*": {"ok": True}}
INPUT = {"order": "o-1"}
CHANGES = {}


def change(*expected, **settings):
    """With the ids of its findings and its advice, without the check's name."""

    def register(make):
        CHANGES[make.__name__] = make, sorted(expected), settings
        return make

    return register


class State(TypedDict, total=False):
    order: str
    total: Any
    risk: str
    note: str
    flow: int
    flow_version: int
    log: Annotated[list, operator.add]


def post(path, key=None, **body):
    headers = {"Idempotency-Key": key} if key else {}
    httpx.post(f"{URL}/{path}", json=body, headers=headers, verify=False, trust_env=False)


def sends(path, **body):
    return lambda state: post(path, f"{path} {state['order']} {body}", **body)


def sets(**update):
    return lambda state: update


def chain(schema=State, /, **nodes):
    builder = StateGraph(schema).add_sequence(list(nodes.items()))
    return builder.add_edge(START, next(iter(nodes)))


PRICE, CHARGE, SHIP = sets(total=5), sends("charges"), sends("shipments")


def approve(state):
    return {"note": str(interrupt("Approve?"))}


@change()
def same_with_a_bug_of_its_own(new):
    return chain(price=PRICE, charge=lambda state: post("charges"), ship=SHIP)


@change()
def bodies_changed(new):
    def ask(state):
        interrupt("Shall we go on?" if new else "Approve?")

    def ship(state):
        post("shipments", "key", total=state["total"])
        return {"note": f"{state['total']} paid"}

    charge = sends("v2/charges" if new else "charges")
    return chain(price=sets(total=5 + new), charge=charge, ask=ask, ship=ship)


@change()
def removed_last(new):
    return chain(price=PRICE, charge=CHARGE, **{} if new else {"survey": sets(note="asked")})


@change()
def optional_key(new):
    price = sets(total=5, risk="low") if new else PRICE
    return chain(price=price, tell=lambda state: {"note": state.get("risk", "unknown")})


@change("approve/node-gone")
def renamed_while_asking(new):
    return chain(price=PRICE, **{"review" if new else "approve": approve}, charge=CHARGE)


@change("review/breakpoint")
def renamed_at_a_breakpoint(new):
    name = "human" if new else "review"
    return chain(price=PRICE, **{name: sets()}).compile(interrupt_before=[name])


@change()
def renamed_with_an_alias(new):
    if not new:
        return chain(price=PRICE, charge=CHARGE, ship=SHIP)
    builder = chain(price=PRICE, bill=CHARGE, ship=SHIP)
    return builder.add_node("charge", CHARGE).add_edge("charge", "ship")


@change("score/skipped")
def inserted_and_needed(new):
    tell = (lambda state: {"note": state["risk"]}) if new else sets(note="none")
    return chain(price=PRICE, **{"score": sets(risk="low")} if new else {}, tell=tell)


@change("reserve/skipped")
def inserted_effect(new):
    return chain(price=PRICE, **{"reserve": sends("holds")} if new else {}, charge=CHARGE)


@change("approve/skipped")
def inserted_approval(new):
    return chain(price=PRICE, **{"approve": approve} if new else {}, charge=CHARGE)


@change("advice score/skipped")
def inserted_and_unused(new):
    return chain(price=PRICE, **{"score": sets(risk="low")} if new else {}, charge=CHARGE)


@change("news/skipped", "market/node-gone")
def replaced(new):
    name = "news" if new else "market"
    return chain(**{name: sets(log=[name])}, decide=lambda state: {"note": str(state["log"])})


def _versioned(new, key):
    if not new:
        return chain(intake=PRICE, triage=sets(risk="low"), charge=CHARGE)
    builder = chain(intake=sets(total=5, **{key: 2}), triage=sets(risk="low"))
    builder.add_node("policy", sends("checks")).add_node("charge", CHARGE)
    builder.add_conditional_edges("triage", lambda state: "policy" if key in state else "charge")
    return builder.add_edge("policy", "charge")


@change()
def versioned(new):
    return _versioned(new, "flow_version")


@change()
def versioned_by_another_name(new):
    return _versioned(new, "flow")


@change("charge/reordered")
def reordered(new):
    steps = {"ship": SHIP, "charge": CHARGE} if new else {"charge": CHARGE, "ship": SHIP}
    return chain(price=PRICE, **steps, tell=sets(note="done"))


@change("POST /charges/write-moved")
def write_moved_later(new):
    def charge(state):
        post("charges")

    return chain(price=PRICE if new else charge, finish=charge if new else PRICE)


@change("POST /charges/write-moved")
def write_moved_earlier(new):
    return chain(price=CHARGE if new else PRICE, finish=PRICE if new else CHARGE)


@change("charge/key-changed")
def key_derived_otherwise(new):
    return chain(charge=lambda state: post("charges", "charge-" * new + state["order"]))


def _with_key(name, tell):
    schema = TypedDict("Keyed", {"order": str, name: str, "note": str}, total=False)
    return chain(schema, find=sets(**{name: "Ada"}), tell=tell)


@change("customer/key-renamed")
def key_renamed(new):
    name = "customer" if new else "user"
    return _with_key(name, lambda state: {"note": state[name]})


@change("total/key-retyped")
def key_retyped(new):
    def tell(state):
        return {"note": str(state["total"]["amount"] if new else state["total"])}

    return chain(price=sets(total={"amount": 5} if new else 5), tell=tell)


@change("total.currency/key-missing")
def field_added(new):
    price = sets(total={"amount": 5} | ({"currency": "EUR"} if new else {}))
    return chain(price=price, tell=lambda state: {"note": new and state["total"]["currency"]})


@change("tenant/key-missing", input={"order": "o-1", "tenant": "t"})
def key_required(new):
    class Old(BaseModel):
        order: str
        total: int = 0

    class New(Old):
        tenant: str

    return chain(New if new else Old, price=PRICE, check=sets(total=6))


@change("note/key-retyped")
def reducer_changed(new):
    class Noted(TypedDict, total=False):
        order: str
        note: Annotated[list, operator.add] if new else str

    return chain(Noted, one=sets(note=["a"] if new else "a"), two=sets(note=["b"] if new else "b"))


@change("charge/changed")
def unit_changed(new):
    def charge(state):
        post("charges", "key", cents=state["total"] * (1 if new else 100))

    return chain(price=sets(total=500 if new else 5), charge=charge)


@change("ask/interrupts-changed")
def interrupts_reordered(new):
    def ask(state):
        questions = ["Name?", "Age?"][:: -1 if new else 1]
        return {"total": {question: interrupt(question) for question in questions}}

    return chain(ask=ask)


@change("flow/tasks-changed")
def tasks_reordered(new):
    @task
    def charge():
        post("charges")

    @task
    def price():
        return 5

    @entrypoint()
    def flow(order):
        for step in (price, charge) if new else (charge, price):
            step().result()
        return interrupt("Done?")

    return flow


@change("finish/join-changed")
def join_changed(new):
    builder = chain(price=PRICE, charge=CHARGE).add_node("finish", SHIP)
    sides = {"stock": sets(log=["stock"])} | ({"score": sets(risk="low")} if new else {})
    for name, node in sides.items():
        builder.add_node(name, node).add_edge(START, name)
    return builder.add_edge(["charge", *sides], "finish")


@change("pay/charge/node-gone")
def renamed_in_a_subgraph(new):
    inner = chain(price=PRICE, **{"bill" if new else "charge": CHARGE}).compile()
    return chain(pay=inner, ship=SHIP)


@change("pack/node-gone")
def sent_to_a_renamed_node(new):
    name = "box" if new else "pack"
    builder = chain(price=PRICE).add_node(name, lambda item: post("boxes", item, item=item))
    builder.add_conditional_edges("price", lambda state: [Send(name, it) for it in "ab"])
    return builder.add_edge(name, END)


@change("history/key-renamed")
def renamed_between_turns(new):
    name = "history" if new else "log"
    schema = TypedDict("Chat", {"order": str, name: Annotated[list, operator.add]}, total=False)
    return chain(schema, reply=sets(**{name: ["hello"]}))

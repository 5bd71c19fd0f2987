"""The store: supplied, fresh for each trial, kept over a crash, and its writes judged."""

import json
import threading
import time
import uuid
from pathlib import Path

import httpx
import pytest
from chaos_effects import AGAIN, verdict
from chaos_graphs import State, doing, graph_of
from langgraph.config import get_store
from langgraph.graph import START, StateGraph
from langgraph.store.base import PutOp
from langgraph.store.memory import InMemoryStore
from langgraph.types import interrupt

from stepstorm.chaos import Chaos
from stepstorm.harness.chaos.app.storage import Storage
from stepstorm.harness.langgraph_hooks import swap_contents
from stepstorm.harness.usercode.loading import find_graph

NOTES = ("notes",)


def swept(work, only=AGAIN[1:], **settings):
    graph = doing(lambda: work(get_store()) and None)
    return Chaos(graph, {}, durability="sync", **settings).sweep(only, folder=None)


def changing(empty, change):
    def work(store):
        item = store.get(NOTES, "all")
        store.put(NOTES, "all", {"it": change(item.value["it"] if item else empty)})

    return work


def refill(store):
    for item in store.search(NOTES):
        store.delete(NOTES, item.key)
    store.batch([PutOp(NOTES, str(uuid.uuid4()), {"text": text}) for text in "ab"])


def go_on_from_the_cursor(store):
    item = store.get(NOTES, "cursor")
    for done in range(item.value["done"] if item else 0, 3):
        store.put(NOTES, "cursor", {"done": done + 1})


WRITES = {
    "short random key": (lambda it: it.put(NOTES, uuid.uuid4().hex[:6], {"text": "a"}), "fail"),
    "numbered key": (lambda it: it.put(NOTES, f"n{len(it.search(NOTES))}", {"text": "a"}), "fail"),
    "stable key": (lambda it: it.put(NOTES, "a", {"text": "a", "at": time.time()}, ttl=5), "pass"),
    "counter": (changing(0, lambda n: n + 1), "fail"),
    "list": (changing([], lambda old: [*old, "a"]), "fail"),
    "text": (changing("", lambda old: f"{old} tea"), "fail"),
    "set": (changing([], lambda old: sorted({*old, "a"})), "pass"),
    "replaced": (changing("", lambda old: "no" if old else "yes"), "pass"),
    "refill": (refill, "pass"),
}


@pytest.mark.parametrize("way", WRITES)
def test_a_write_is_judged_by_what_a_repeat_leaves(way):
    work, expected = WRITES[way]
    report = swept(work)
    assert (verdict(report), report.exit_code) == (expected, expected == "fail")


def test_a_cursor_that_is_taken_up_again_has_not_been_applied_twice():
    assert swept(go_on_from_the_cursor, ["work:STORE put notes#2:crash"]).exit_code == 0


def test_a_counter_before_an_interrupt_needs_no_fault_and_is_named():
    def work(store):
        changing(0, lambda n: n + 1)(store)
        interrupt("Go on?")

    [finding] = Chaos(doing(lambda: work(get_store())), {}, resume=True).run("fault-free").findings
    assert "around an interrupt. It builds on the stored 'it'." in finding.summary
    assert "skip the change if it is there" in finding.remedy


@pytest.mark.parametrize(
    ("again", "checks"), [("tea", ["duplicate-effect"]), ("rum", ["possible-duplicate"])]
)
def test_what_a_service_adds_to_the_stored_value_may_be_meant(again, checks):
    def learn(old):
        told = httpx.post("http://127.0.0.1:9/search", json=old).json()
        return [*old, told["fact"]]

    def service(request):
        return {"fact": again if request.json() else "tea", "known": len(request.json())}

    report = swept(changing([], learn), stubs=service)
    assert [it.check for it in (*report.findings, *report.advice)] == checks


@pytest.mark.parametrize(
    ("asks", "check"), [("tools", "possible-duplicate"), ("stop", "duplicate-effect")]
)
def test_a_model_that_is_shown_a_memory_might_not_have_it_stored_again(asks, check):
    def work(store):
        known = f"Known: {[it.value for it in store.search(NOTES)]}"
        prompt = {"model": "m", "messages": [{"role": "user", "content": known}], asks: []}
        httpx.post("http://127.0.0.1:9/v1/chat/completions", json=prompt)
        store.put(NOTES, str(uuid.uuid4()), {"likes": "tea"})

    report = swept(work, stubs={"POST /v1/chat/completions": {}})
    assert [it.check for it in (*report.findings, *report.advice)] == [check]


def test_an_endpoint_holds_only_the_programs_own_words():
    async def node(state, runtime):
        user = state["token"]
        namespace = ("memories", user, "".join(["b", "ob"]), "u1")
        await runtime.store.aput(namespace, str(uuid.uuid4()), {"password": "hunter2hunter2"})

    report = Chaos(graph_of(node), {"token": "notes"}).sweep(AGAIN[:1], folder=None)
    [finding] = report.findings
    assert finding.id == "duplicate-effect/work/STORE put memories/*/*/*"
    assert finding.remedy.startswith("Derive the item's key from the state")
    assert "hunter2" not in report.model_dump_json()


def test_a_node_that_finds_its_own_write_may_take_another_route_but_not_drop_work():
    def enrol(store):
        if store.list_namespaces():
            return "known"
        store.put(NOTES, "ann", {"seen": True})
        httpx.post("http://127.0.0.1:9/mail", json={"to": "ann"})
        return "new"

    def outcome(work, point):
        trial = Chaos(doing(work), {}, stubs={"POST /mail": {}}).run(point)
        return trial.state, [it.check for it in trial.findings]

    assert outcome(lambda: enrol(get_store()), "work#1:end:crash") == ({"result": "known"}, [])
    silent = lambda: enrol(get_store()) and None  # noqa: E731
    assert outcome(silent, "work:POST /mail#1:reset")[1] == ["lost-effect"]


def test_each_trial_starts_with_the_users_store_which_is_left_as_it_was():
    store = InMemoryStore(
        index={
            "dims": 2,
            "embed": lambda texts: [[1, "tea" in it] for it in texts],
            "fields": ["a"],
        }
    )
    store.put(NOTES, "old", {"a": "coffee", "seen": []})
    before = json.dumps([it.dict() for it in store.search(NOTES, query="tea")])

    def keep(state):
        store.get(NOTES, "old").value["seen"].append("in place")
        store.put(NOTES, "new", {"a": "tea", "client": threading.Lock()})

    def find(state, runtime):
        return {
            "result": [(it.key, it.value.get("seen")) for it in store.search(NOTES, query="tea")]
        }

    inner = StateGraph(State).add_sequence([keep, find]).add_edge(START, "keep").compile()
    ledger = lambda: [it.key for it in store.search(NOTES)]  # noqa: E731
    chaos = Chaos(graph_of(inner).compile(store=store), {}, ledger=ledger)
    trial = chaos.run("work/find#1:start:crash")
    assert trial.state == {"result": [["new", None], ["old", []]]}
    assert [it.body for it in trial.effects] == ["old", "new"]
    assert json.dumps([it.dict() for it in store.search(NOTES, query="tea")]) == before


def test_a_store_that_a_node_makes_for_itself_is_no_effect():
    report = swept(lambda _: InMemoryStore().put(NOTES, str(uuid.uuid4()), {"text": "a"}))
    assert verdict(report) == "not-exercised"
    assert any("neither the graph's" in note for note in report.notes)


def test_a_store_of_another_kind_is_said_to_be_unwatched():
    report = Chaos(doing(list).compile(store={"a": 1}), {}).sweep(AGAIN[:1], folder=None)
    assert any(note.startswith("Not tested: writes to the dict") for note in report.notes)


APP = """
from typing import TypedDict
from langgraph.graph import START, StateGraph
from langgraph.store.memory import InMemoryStore

NAMESPACE = "shop"

class State(TypedDict, total=False):
    found: list

class Memory:
    def __init__(self):
        self.store = InMemoryStore()
        self.store.put((NAMESPACE,), "seed", {"n": 1})

memory = Memory()

def embed(texts):
    return [[1, "tea" in text] for text in texts]

def keep(state, runtime):
    memory.store.put((NAMESPACE,), "mine", {"n": 2})
    if isinstance(runtime.store, dict):
        runtime.store["tea"] = 1
    else:
        for drink in ("rum", "tea"):
            runtime.store.put(("drinks",), drink, {"text": drink})

def find(state, runtime):
    store = runtime.store
    drinks = store if isinstance(store, dict) else [it.key for it in store.search((), query="tea")]
    return {"found": [*(it.key for it in memory.store.search(())), *drinks]}

builder = StateGraph(State).add_sequence([keep, find]).add_edge(START, "keep")
graph = builder.compile()
custom = builder.compile(store={"a": 1})

def make():
    store = InMemoryStore()
    store.put(("drinks",), "gin", {"text": "gin"})
    return builder.compile(store=store)
"""
PROJECT = {
    "dependencies": ["."],
    "graphs": {"usual": "./app.py:graph", "custom": "./app.py:custom"},
    "store": {"index": {"embed": "./app.py:embed", "dims": 2}},
}


@pytest.mark.parametrize(
    ("spec", "kind", "drinks"),
    [
        ("app.py:make", "crash", ["gin", "rum", "tea"]),
        ("app.py:custom", "crash", ["a", "tea"]),
        ("langgraph.json:custom", "crash", ["tea", "rum"]),
        pytest.param(
            "langgraph.json:usual", "crash-signal", ["tea", "rum"], marks=pytest.mark.long
        ),
    ],
)
def test_stores_outlive_a_crash_although_their_module_is_imported_again(spec, kind, drinks):
    Path("app.py").write_text(APP)
    Path("langgraph.json").write_text(json.dumps(PROJECT))
    chaos = Chaos(spec, {}, durability="sync", process=kind != "crash")
    trial = chaos.run(f"find#1:start:{kind}")
    assert (trial.state, trial.findings) == ({"found": ["seed", "mine", *drinks]}, ())
    assert trial.effects[0].endpoint == "STORE put shop"


def test_what_a_trial_has_stored_can_be_handed_to_the_next_real_process():
    source, first, second = find_graph(lambda store: None), Storage(), Storage()
    first.databases["shop"] = b"pages"
    with first.opened(source, list) as store:
        store.put(NOTES, "a", {"n": 2})
        second.unpack(first.packed())
    with second.opened(source, list) as store:
        assert (store.get(NOTES, "a").value, second.databases) == ({"n": 2}, first.databases)


def test_a_store_still_keeps_all_that_it_holds_where_it_is_swapped():
    index = {"dims": 1, "embed": lambda texts: [[1]] * len(texts)}
    one, other = InMemoryStore(index=index), InMemoryStore(index=index)
    one.put(NOTES, "a", {"text": "a"})
    swap_contents(other, swap_contents(one))
    assert [(it.key, it.score) for it in other.search(NOTES, query="a")] == [("a", 1)]

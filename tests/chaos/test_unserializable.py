"""Values that the checkpointer cannot save, or that come back changed."""

import json
import math
import operator
import threading
from collections import Counter, OrderedDict, defaultdict, deque
from dataclasses import dataclass, field
from datetime import UTC, date, datetime
from decimal import Decimal
from enum import Enum
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, NamedTuple, TypedDict
from uuid import UUID

import httpx
import pytest
from langchain_core.messages import AIMessage, ToolMessage
from langgraph import func, types
from langgraph import graph as langgraph
from langgraph.channels import UntrackedValue
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer
from pydantic import BaseModel, Field, PrivateAttr

from stepstorm import engine
from stepstorm.chaos import Chaos

ENGINES = pytest.mark.parametrize("lib", [engine, langgraph], ids=["reference", "langgraph"])
RESUMED = "read#1:start:error"


class State(TypedDict, total=False):
    kept: Any
    other: Any
    notes: Annotated[list, operator.add]
    answer: Any


class Client:
    pass


class Color(Enum):
    RED = 1


class Pair(NamedTuple):
    left: Any
    right: Any


class Animal(BaseModel):
    name: str = "Rex"


class Dog(Animal):
    breed: str = ""


class Home(BaseModel):
    pet: Animal = Animal()
    anything: Any = None
    hidden: Any = Field(None, exclude=True)
    _private: Any = PrivateAttr(None)

    @cached_property
    def size(self):
        return 3


@dataclass
class Total:
    items: list
    total: int = field(init=False, default=0)


class Refusal(Exception):
    def __init__(self, *, code):
        self.code = code


def home(private=None, **fields):
    made = Home(**fields)
    made._private = private
    assert made.size
    return made


def local():
    class Order(BaseModel):
        id: int = 1

    return Order()


def cyclic():
    items = []
    items.append(items)
    return items


def chain(*nodes, lib=langgraph, state=State):
    return lib.StateGraph(state).add_sequence(nodes).add_edge(lib.START, nodes[0].__name__)


def keeping(make, use=lambda kept: "done", lib=langgraph):
    def write(state):
        return {"kept": make(), "other": (1, 2)}

    def read(state):
        return {"answer": use(state["kept"])}

    return chain(write, read, lib=lib)


def told(graph, *faults, given=None, **settings):
    report = Chaos(graph, given or {"answer": ""}, **settings).sweep(faults)
    assert not report.untested
    return {it.id: it for it in (*report.findings, *report.advice)}


def with_serde(builder, **options):
    return builder.compile(checkpointer=InMemorySaver(serde=JsonPlusSerializer(**options)))


@ENGINES
@pytest.mark.parametrize("durability", ["sync", "async", "exit"])
def test_a_refusal_names_the_node_the_path_and_the_type(lib, durability):
    def run(state):
        return {"notes": [{"area": 1, "scope": {"math": math}}]}

    def close(state):
        return {"notes": ["done"]}

    found = told(chain(run, close, lib=lib), durability=durability)
    assert list(found) == ["unserializable/notes"]
    finding = found["unserializable/notes"]
    assert finding.summary.startswith("run writes a module to notes[].scope.math, which cannot be")
    assert "UntrackedValue" in finding.remedy
    assert __file__ in str(Path(finding.place).resolve())


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: (n for n in range(3)), "a generator to kept,"),
        (lambda: {"n": 2**64}, "an int to kept.n,"),
        (lambda: Pair(1, {threading.Lock()}), "a lock to kept.right[],"),
        (lambda: home(Client(), hidden=Client(), anything=[math]), "a module to kept.anything[],"),
        (lambda: ToolMessage("", tool_call_id="1", artifact=Client()), "Client to kept.artifact,"),
        (lambda: {Client(): 1}, "a dict to kept,"),
        (cyclic, "contains itself"),
    ],
)
def test_what_msgpack_refuses(make, words):
    assert words in told(keeping(make))["unserializable/kept"].summary


@ENGINES
def test_the_input_a_send_and_an_interrupt(lib):
    api = types if lib is langgraph else engine

    def ask(state):
        api.interrupt({"check": len})

    def fan(state):
        return api.Command(goto=[api.Send("work", {"with": Client()})])

    fanning = chain(fan, lib=lib).add_node("work", lambda state: {})
    for durability in ("async", "exit"):
        asked = told(chain(ask, lib=lib), durability=durability)["unserializable/ask/interrupt"]
        assert "to interrupt() in value.check" in asked.summary
    sent = told(fanning)["unserializable/Send(work)"]
    assert sent.summary.startswith("fan puts a Client into Send(work).arg.with")
    [given] = told(chain(lambda state: {}, lib=lib), given={"kept": [Client()]}).values()
    assert given.summary.startswith("The input holds a Client at kept[]")


@pytest.mark.parametrize("api", [engine, func], ids=["reference", "langgraph"])
def test_the_result_of_a_task(api):
    @api.task
    def connect():
        return {"client": Client()}

    @api.entrypoint()
    async def main(given):
        return len(await connect())

    [found] = told(main).values()
    assert found.id == "unserializable/main/connect/result"
    assert "returns a Client in result.client" in found.summary


def test_a_value_that_passes_through_a_subgraph_and_a_send_is_one_finding():
    def outer(state):
        return {"other": inner.invoke({})["kept"]}

    inner = keeping(Client).compile(checkpointer=False)
    assert list(told(chain(outer))) == ["unserializable/other"]
    nested = langgraph.StateGraph(State).add_node("inner", keeping(Client).compile())
    nested.add_conditional_edges("inner", lambda state: types.Send("work", {"it": state["kept"]}))
    [found] = told(nested.add_node("work", lambda it: {}).set_entry_point("inner")).values()
    assert found.node == "inner/write"


def test_a_value_that_only_a_failure_brings_is_not_told_as_stuck():
    def fetch(state):
        response = httpx.get("http://127.0.0.1:9/orders", timeout=5)
        return {"kept": response.json() if response.is_success else response}

    found = told(chain(fetch), "fetch:GET /orders#1:503-always", stubs={"*": {"ok": True}})
    assert [it for it in found if "retried" not in it] == ["unserializable/kept"]


def test_an_error_that_plain_pickling_cannot_bring_back():
    found = told(keeping(lambda: Refusal(code=1), lambda it: it.code), RESUMED)
    assert list(found) == ["unserializable/kept/changed"]


def test_the_remedies_end_it():
    class Untracked(TypedDict, total=False):
        kept: Annotated[Any, UntrackedValue]
        answer: str

    assert not told(chain(lambda state: {"kept": Client()}, state=Untracked))
    assert not told(chain(lambda state: {"answer": "done"}), context={"client": Client()})
    assert not told(with_serde(keeping(Client), pickle_fallback=True), RESUMED)


def test_a_value_that_is_saved_and_cannot_be_loaded():
    graph = with_serde(keeping(lambda: [Client(), Refusal(code=1), 2**64]), pickle_fallback=True)
    assert "cannot be deserialized" in told(graph)["unserializable/kept"].summary

    def fetch(state):
        is_up = httpx.get("http://127.0.0.1:9/orders", timeout=5).is_success
        return {"kept": None if is_up else [Client(), Refusal(code=1)]}

    graph, fault = with_serde(chain(fetch), pickle_fallback=True), "fetch:GET /orders#1:503-always"
    assert "unserializable/kept" in told(graph, fault, stubs={"*": {"ok": True}})


@pytest.mark.parametrize(
    ("make", "use", "words"),
    [
        (lambda: (1, 2), lambda it: {(1, 2): "found"}[it], "a tuple to kept, which comes back"),
        (lambda: {"at": (1, 2)}, lambda it: it["at"] == (1, 2), "answer is false, not true"),
        (lambda: defaultdict(int), lambda it: it.copy()["new"], "a defaultdict"),
        (local, lambda it: it.id, "an Order to kept, which comes back from a checkpoint as a dict"),
        (lambda: home(anything=Animal()), lambda it: it.anything.name, "Animal to kept.anything"),
        (lambda: home(5), lambda it: it._private, "kept._private, which is left out"),
        (lambda: Total([1]), lambda it: it.total, "a Total"),
        (lambda: ValueError("no"), lambda it: isinstance(it, Exception), "as a str"),
        (lambda: deque([1], 1), lambda it: it.maxlen, "without its maxlen"),
        (lambda: "a\ud83d", lambda it: it.encode("ascii", "backslashreplace"), "another value"),
        (lambda: {Color.RED: 1}, lambda it: it[Color.RED], "as a key"),
    ],
)
def test_a_change_that_a_resume_depends_on_is_the_one_finding(make, use, words):
    found = told(keeping(make, use), RESUMED)
    assert list(found) == ["unserializable/kept/changed"]
    assert words in found["unserializable/kept/changed"].summary


def test_a_class_that_the_allow_list_blocks():
    builder = keeping(Animal, lambda it: it.name)
    blocked = with_serde(builder, allowed_msgpack_modules=None)
    assert list(told(blocked, RESUMED)) == ["unserializable/kept/changed"]
    assert not told(with_serde(builder, allowed_msgpack_modules=[Animal]), RESUMED)


def test_the_fields_of_a_subclass_are_lost_with_no_fault():
    [found] = told(keeping(lambda: Home(pet=Dog(breed="pug")))).values()
    assert found.id == "unserializable/kept/changed"
    assert "Dog to kept.pet, which comes back from a checkpoint as an Animal" in found.summary
    assert "without its breed" in found.summary


@pytest.mark.parametrize("make", [local, lambda: home(5), lambda: Home(pet=Dog())])
def test_a_change_that_nothing_depends_on_is_advice(make):
    assert list(told(keeping(make), RESUMED)) == ["changed-by-checkpoint/kept"]


@ENGINES
def test_harmless_values_draw_nothing(lib):
    def make():
        containers = [(1, 2), {1: 2}, {3}, OrderedDict(a=1), Counter("a"), deque([1]), Pair(1, 2)]
        scalars = [math.nan, b"", Color.RED, Decimal(1), UUID(int=1), Path("a"), date(2020, 1, 1)]
        models = [Dog(), home(hidden="key"), AIMessage("", additional_kwargs={"parsed": Dog()})]
        clients = [home(Client())] if lib is langgraph else []
        return [*containers, *scalars, *models, *clients, datetime.now(UTC)]

    assert not told(keeping(make, lambda it: sum(it[0]), lib), RESUMED)


def test_another_bug_is_not_blamed_on_a_tuple():
    def read(state):
        state_of_process.append(1)
        return {"answer": "first" if len(state_of_process) == 1 else "again"}

    def write(state):
        state_of_process.clear()
        return {"kept": (1, 2)}

    state_of_process = []
    found = told(chain(write, read), "read#1:end:crash", "read#1:end:error", durability="sync")
    assert list(found) == ["diverged-after-resume/answer"]


def test_a_fault_free_run_that_fails_after_an_interrupt_or_in_a_later_turn():
    def write(state):
        return {"kept": local(), "answer": state["kept"].id if "kept" in state else 0}

    def read(state):
        return {"answer": state["kept"].id if types.interrupt("Go on?") else 0}

    for found in (told(chain(write, read), resume=[True]), told(chain(write), later_inputs=[{}])):
        assert "AttributeError" in found["unserializable/kept/changed"].summary


@pytest.mark.parametrize("make", [Client, local])
@pytest.mark.slow
def test_a_guessed_answer_that_shows_it_is_not_passed_over(make):
    def write(state):
        return {"kept": local()}

    def ask(state):
        if types.interrupt("Go on?") == "yes":
            return {"other": Client()} if make is Client else {"answer": state["kept"].id}
        return {}

    assert any(it.startswith("unserializable/") for it in told(chain(write, ask), "fault-free"))


APP = """
import math
from dataclasses import dataclass
from typing import Any, TypedDict
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer
from langgraph.graph import StateGraph

class State(TypedDict, total=False):
    order: Any
    tool: Any

@dataclass
class Order:
    id: int

class Tool:
    pass

class Serde(JsonPlusSerializer):
    def dumps_typed(self, value):
        return ("tool", b"") if isinstance(value, Tool) else super().dumps_typed(value)

    def loads_typed(self, saved):
        return Tool() if saved[0] == "tool" else super().loads_typed(saved)

def write(state):
    return {"order": Order(1), "tool": Tool()}

def read(state):
    assert isinstance(state["order"], Order) and isinstance(state["tool"], Tool)
    return {"tool": Tool()}

builder = StateGraph(State).add_sequence([write, read]).set_entry_point("write")
own = builder.compile(checkpointer=InMemorySaver(serde=Serde()))
"""


@pytest.fixture
def project():
    Path("saving_app.py").write_text(APP)


def test_importing_the_classes_again_is_no_change(project):
    assert not told("saving_app.py:own", "read#1:start:crash", given={"order": 0})


@pytest.mark.long
def test_real_processes_use_the_graphs_serializer(project):
    Path("saving_app.py").write_text(APP.replace("Serde())", "Serde(pickle_fallback=True))"))
    fault = "read#1:start:drain-signal"
    assert not told("saving_app.py:own", fault, given={"order": 0}, process=True)


@pytest.mark.parametrize("pickles", [None, False])
def test_the_server_pickles_unless_it_is_told_not_to(project, pickles):
    Path("saving_app.py").write_text(APP.partition("own =")[0])
    file = {"graphs": {"app": "./saving_app.py:builder"}}
    file |= {} if pickles is None else {"checkpointer": {"serde": {"pickle_fallback": pickles}}}
    Path("langgraph.json").write_text(json.dumps(file))
    found = told("langgraph.json", *["read#1:start:crash"] * (pickles is None), given={"order": 0})
    assert list(found) == ([] if pickles is None else ["unserializable/app/tool"])


@pytest.mark.parametrize("value", ["math", "(1, 2)"])
def test_it_replays_and_a_baseline_covers_it(project, cli, value):
    def run(*words):
        return cli(*words).code

    source = APP.replace("Order(1)", value).replace('"], Order)', '"], tuple)')
    Path("saving_app.py").write_text(source)
    chaos = ["chaos", "saving_app.py:own", "--input", "{}", "--jobs", "1"]
    chaos += ["--fault", RESUMED] * (value != "math")
    assert run(*chaos) == 1
    [file] = Path(".stepstorm/findings").glob("unserializable-*.json")
    assert run("replay", str(file)) == 1
    run(*chaos, "--baseline", "known.json", "--update-baseline")
    assert run(*chaos, "--baseline", "known.json") == 0
    Path("saving_app.py").write_text(APP)
    assert run("replay", str(file)) == 0

"""Every way to name a graph, through `chaos`, `lint` and `reducers`. Each must find its own bug."""

import json
import sys
from pathlib import Path

import pytest

import stepstorm
from stepstorm.chaos import Chaos
from stepstorm.cli.app import exit_code_of
from stepstorm.harness.reducers.discovery import discover
from stepstorm.harness.usercode.specs import load_spec

IMPORTS = {
    "langgraph": "from langgraph.graph import END, START, StateGraph\n",
    "reference": "from stepstorm.engine import END, START, StateGraph\n",
}
SHOP = """
import asyncio, functools, sys
from contextlib import asynccontextmanager, contextmanager
from typing import Annotated, TypedDict

def charge(cents): ...

def shop(check=lambda config: True):
    class State(TypedDict, total=False):
        log: Annotated[list[int], extend]
        refund: bool

    async def pay(state, config):
        assert check(config)
        charge(100)  # With no key, so a resume pays again.
        return {}

    def route(state):
        return "no such node" if state.get("refund") else END

    builder = StateGraph(State).add_node(pay).add_edge(START, "pay")
    return builder.add_conditional_edges("pay", route)

def extend(log: list[int], more: list[int]):
    log += more  # In place.
    return log

def is_bound(config):
    return (config["recursion_limit"], config["configurable"]["shop"]) == (7, "outer")

def complete(config, checkpointer, store):
    assert config["configurable"] is not None
    assert checkpointer.get_tuple({"configurable": {"thread_id": "none"}}) is None
    store.put(("shop",), "open", {"at": 9})
    graph = shop(lambda _: store.get(("shop",), "open").value == {"at": 9})
    return graph.compile(checkpointer=checkpointer, store=store)
"""
BINDING = "from langchain_core.runnables import RunnableBinding\n"
INNER = "{'recursion_limit': 7, 'configurable': {'shop': 'inner'}}"
OUTER = "{'configurable': {'shop': 'outer'}}"
# What the module ends with. Those whose names begin with `module` are named by the file alone.
FORMS = {
    "builder": "it = shop()",
    "compiled": "it = shop().compile()",
    "with_config": f"it = shop(is_bound).compile().with_config({INNER}).with_config({OUTER})",
    "sync": "def it(): return shop()",
    "async": "async def it(config): return shop().compile()",
    "async_bound": "async def it(store, config):\n"
    f"    return shop(is_bound).compile().with_config({INNER}).with_config({OUTER})",
    "context": """
@contextmanager
def it(saver):
    state = ["open"]
    yield shop(lambda _: state == ["open"]).compile(checkpointer=saver)
    state.clear()""",
    "async_context": """
@asynccontextmanager
async def it(config, store):
    loops = [asyncio.get_running_loop()]
    yield shop(lambda _: loops == [asyncio.get_running_loop()])
    loops.clear()""",
    "own_loop": "async def make(): return shop()\ndef it(): return asyncio.run(make())",
    "positional": "def it(store, debug=0, checkpointer=None, /, *, config):\n"
    "    return complete(config, checkpointer, store)",
    "defaults": "def it(config: 'RunnableConfig' = None, checkpointer=None, store=None):\n"
    "    return complete(config, checkpointer, store)",
    "partial": "it = functools.partial(lambda name, config, store: shop(), 'name')",
    "method": "class App:\n    def make(self, checkpointer, store): return shop()\nit = App().make",
    "callable": "class App:\n    async def __call__(self, config): return shop()\nit = App()",
    "module": "graph = shop().compile()",
    "module_factory": "def make_graph(config, store): return shop()",
    "module_context": "@asynccontextmanager\nasync def create_app(): yield shop()",
    "module_script": "graph = shop()\nsys.exit(0)",
}
WRAPPED = {
    "async_sqlite": """
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver
@asynccontextmanager
async def it():
    async with AsyncSqliteSaver.from_conn_string(":memory:") as saver:
        await saver.setup()
        with __import__("pytest").raises(Exception, match="no such table"):
            await saver.conn.execute("select * from absent")
        yield shop().compile(checkpointer=saver)""",
    "binding": f"{BINDING}inner = RunnableBinding(bound=shop(is_bound).compile(), config={INNER})\n"
    f"it = RunnableBinding(bound=inner, config={OUTER})",
    "with_retry": f"it = shop(is_bound).compile().with_config({INNER}).with_retry()"
    f".with_config({OUTER})",
    "with_fallbacks": "def it(): return shop().compile().with_fallbacks([shop().compile()])",
    "module_wrapped": "agent = shop().compile().with_retry()",
}
TAILS = {
    f"{engine}_{name}.py{'' if name.startswith('module') else ':it'}": IMPORTS[engine] + SHOP + tail
    for engine, forms in (("langgraph", FORMS | WRAPPED), ("reference", FORMS))
    for name, tail in forms.items()
}
SAMPLE = ("builder", "compiled", "with_config", "sync", "async", "context", "async_context")
CRASH = "pay#1:end:crash"


@pytest.fixture(scope="module", autouse=True)
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("forms")
    for spec, source in TAILS.items():
        (folder / spec.partition(":")[0]).write_text(source + "\n")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        patch.setattr(sys, "path", sys.path.copy())
        yield folder


@pytest.mark.parametrize("spec", TAILS)
def test_chaos_finds_the_second_charge(spec):
    chaos = Chaos(spec, {}, effects=f"{spec.partition(':')[0]}:charge")
    assert [finding.check for finding in chaos.run(CRASH).findings] == ["duplicate-effect"]


@pytest.mark.parametrize("spec", TAILS)
def test_lint_finds_the_route_to_nowhere(spec):
    found = [finding.id for finding in stepstorm.lint(spec).findings]
    assert found == ["unknown-destination/pay/no such node"]


@pytest.mark.parametrize("spec", TAILS)
def test_reducers_finds_the_reducer_and_takes_no_factory_for_one(spec):
    [subject] = discover([spec], all_functions=spec.endswith(":it"))
    assert ([it.name for it in subject.fields], subject.function.__name__) == (
        ["State.log"],
        "extend",
    )


@pytest.mark.parametrize(
    "specs",
    [
        pytest.param([f"reference_{name}.py:it" for name in SAMPLE], id="sample"),
        pytest.param(
            [it for it in TAILS if it.startswith("langgraph")],
            id="langgraph",
            marks=pytest.mark.long,
        ),
    ],
)
@pytest.mark.slow
def test_reducers_finds_the_mutation(specs, unmeasured_programs):
    """In one run, since each starts three interpreters."""
    assert exit_code_of(["reducers", *specs, "--examples", "3", "--json", "report.json"]) == 1
    results = json.loads(Path("report.json").read_text())["reducers"]
    verdicts = [(it["spec"].partition(":")[0], it["laws"]["no-mutation"]) for it in results]
    assert verdicts == [(spec.partition(":")[0], "broken") for spec in specs]


@pytest.mark.parametrize("name", ["builder", "async_context", "callable", "with_retry"])
def test_the_python_api_takes_the_object_itself(name):
    given, charge = (load_spec(f"langgraph_{name}.py:{it}") for it in ("it", "charge"))
    assert stepstorm.lint(given).exit_code == 1
    assert Chaos(given, {}, effects=charge).run(CRASH).findings
    assert [subject.name for subject in discover([given])] == ["State.log"]

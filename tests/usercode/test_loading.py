"""Which graph is chosen, what a factory is given, and what is refused, alike in all commands."""

import asyncio
import sys
from pathlib import Path

import pytest

import stepstorm
from stepstorm import UsageError
from stepstorm.chaos import Chaos
from stepstorm.harness.reducers.discovery import discover
from stepstorm.harness.usercode.factories import is_factory
from stepstorm.harness.usercode.loading import find_graph, find_graphs
from stepstorm.harness.usercode.specs import load_spec

HEAD = """
import operator, sys
from contextlib import asynccontextmanager, contextmanager
from typing import Annotated, TypedDict
from langgraph.config import get_store
from langgraph.graph import START, StateGraph

def doing(*works):
    builder = StateGraph(TypedDict("State", {"log": Annotated[list, operator.add]}))
    nodes = [(f"n{n}", lambda state, work=work: {"log": [work()]}) for n, work in enumerate(works)]
    return builder.add_sequence(nodes).add_edge(START, "n0")

def compiled(): return doing(int).compile()
"""
COMMANDS = {
    "chaos": lambda spec: Chaos(spec, {}).points(),
    "lint": stepstorm.lint,
    "reducers": lambda spec: discover([spec]),
}


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())


def app(tail, name=None):
    Path("app.py").write_text(HEAD + tail + "\n")
    return f"app.py:{name}" if name else "app.py"


@pytest.mark.parametrize(
    ("tail", "one", "every"),
    [
        ("builder = doing(int); app = builder.compile()", "app", ["builder", "app"]),
        ("builder = doing(int)\ndef build(): return builder.compile()", "builder", ["builder"]),
        ("b = doing(int); g = b.compile()", "g", ["b", "g"]),
        ("g = compiled(); graph = g.with_retry()", "g", ["g", "graph"]),
        ("a = compiled().with_retry(); app = a.with_retry()", "app", ["a", "app"]),
        ("inner = compiled()\ndef make_graph(): ...", "make_graph", ["inner"]),
        ("g = compiled()\ndef build(service): ...", "g", ["g"]),
        (
            "def create_agent(): ...\ndef get_app(name): ...",
            "create_agent",
            ["app.py:create_agent"],
        ),
        ("def create_agent(): ...\ndef make_graph(): ...", "make_graph", ["app.py:make_graph"]),
        ("build_graph = compiled", "build_graph", ["app.py:build_graph"]),
    ],
)
def test_the_choice_in_a_bare_module(tail, one, every):
    assert find_graph(app(tail)).name == f"app.py:{one}"
    assert list(find_graphs("app.py")) == every


@pytest.mark.parametrize("command", COMMANDS)
@pytest.mark.parametrize(
    ("tail", "message"),
    [
        ("mkae = 1", "app.py has no attribute 'make'. Did you mean 'mkae'?"),
        ("def make(): return 3", "app.py:make gives a int, not a graph."),
        ("async def make(store): ...", "app.py:make gives a NoneType, not a graph."),
        ("def make(model): ...", "app.py:make needs the argument 'model'."),
        ("def make(config):\n    1 / 0", "ZeroDivisionError: division by zero (at app.py:15)."),
        ("@asynccontextmanager\nasync def make(): yield {}[1]", "KeyError: 1 (at app.py:15)."),
        ("sys.exit(0)\nmake = compiled", "importing app raised SystemExit"),
    ],
)
def test_each_command_refuses_in_the_same_words(command, tail, message):
    with pytest.raises(UsageError) as refusal:
        COMMANDS[command](app(tail, "make"))
    assert message in str(refusal.value)


@pytest.mark.parametrize(
    ("function", "config", "given"),
    [
        ("(store=None): return [store]", {}, "NoneType"),
        ("(store=None): return [dict(store=store)['store']]", {}, "InMemoryStore"),
        ("(saver=None, store=None): 'A store or none.'; return [store]", {}, "InMemoryStore"),
        ("(store: 'BaseStore | None' = None): return [store or 'its own']", {}, "InMemoryStore"),
        ("(memory: 'BaseStore'): return [memory]", {}, "InMemoryStore"),
        ("(store: 'OrderStore | None' = None): return [store]", {}, "NoneType"),
        ("(store=3): return [store]", {}, "int"),
        ("(checkpointer=None): return [checkpointer]", {}, "InMemorySaver"),
        ("(config=None): return [config]", {}, "NoneType"),
        ("(config=None): return [config or 'its own']", {"tags": ["a"]}, "str"),
        ("(config=None): return [config['configurable']['thread_id']]", {}, "str"),
        ("(cfg: 'RunnableConfig'): return [cfg]", {}, "dict"),
        ("(config: 'RunnableConfig' = None): return [config or 'its own']", {}, "str"),
        ("(config: 'RunnableConfig' = None): return [config or 'its own']", {"tags": []}, "dict"),
        ("(config: 'Settings' = None): return [config]", {"tags": ["a"]}, "NoneType"),
    ],
)
def test_an_optional_argument_is_given_unless_it_is_the_factorys_own(function, config, given):
    with find_graph(app(f"def make{function}", "make")).called(config) as [argument]:
        assert type(argument).__name__ == given


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("def it(left, right): ...", False),
        ("def it(config, update): ...", False),
        ("def it(store, update=None): ...", False),
        ("def it(left=None, right=None) -> 'KnowledgeGraph': ...", False),
        ("def it(*values): ...", False),
        ("it = max", False),
        ("def it(store, config): ...", True),
        ("def it(model=None, tools=None) -> 'CompiledStateGraph': ...", True),
        ("def it(model=None, tools=None): return StateGraph(dict)", True),
        ("def build_agent(model=None, tools=None): ...\nit = build_agent", True),
    ],
)
def test_a_factory_is_told_from_a_reducer_by_sight(source, expected):
    assert is_factory(load_spec(app(source, "it"))) is expected


def test_reducers_calls_a_factory_under_the_guard():
    [subject] = discover([app("def wipe(): open('app.py', 'w')", "wipe")])
    assert "tried to write app.py" in subject.obstacle
    assert Path("app.py").read_text()


@pytest.mark.slow
def test_a_factory_that_fails_does_not_hide_the_reducers_that_its_module_declares():
    tail = "class S(TypedDict):\n    a: Annotated[int, max]\ndef make_graph(): 1 / 0"
    assert [subject.name for subject in discover([app(tail)])] == ["S.a"]


COUNTING = """
def count():
    item = get_store().get(("shop",), "visits")
    get_store().put(("shop",), "visits", {"n": item.value["n"] + 1 if item else 1})

def make(store):
    return doing(count, lambda: store.get(("shop",), "visits").value["n"])
"""


@pytest.mark.parametrize("kind", ["crash", pytest.param("crash-signal", marks=pytest.mark.long)])
def test_a_factorys_store_outlives_a_crash_and_not_a_trial(kind):
    chaos = Chaos(app(COUNTING, "make"), {}, process=kind != "crash", durability="sync")
    for point in ("fault-free", f"n1#1:start:{kind}"):
        trial = chaos.run(point)
        assert (trial.state, trial.findings) == ({"log": [None, 1]}, ())


@pytest.mark.parametrize("kind", ["@contextmanager\ndef", "@asynccontextmanager\nasync def"])
def test_a_context_is_left_after_each_process_and_sends_nothing_after_a_crash(kind):
    tail = f"""
import httpx
events = []
{kind} make():
    events.append("enter")
    yield doing(lambda: events.append("run"))
    events.append("leave")
    if "run" in events:
        httpx.get("http://shop.test/bye")
    events.append("sent")
"""
    make, events = load_spec(app(tail, "make")), load_spec("app.py:events")
    chaos = Chaos(make, {}, stubs={"GET /bye": {}})
    chaos.points()
    events.clear()
    assert chaos.run("n0#1:end:crash").finished
    assert events == ["enter", "run", "leave", "enter", "run", "leave", "sent"]


def test_chaos_says_which_wrappers_it_left_out():
    tail = "graph = compiled().bind(durability='exit').with_listeners(on_start=id).with_retry()"
    notes = " ".join(Chaos(app(tail), {}).sweep(["fault-free"], folder=None).notes)
    assert "the RunnableRetry around the graph" in notes
    assert "bound to the graph (durability)" in notes


def test_a_builder_is_not_taken_for_another_of_the_same_wiring():
    tail = "from stepstorm.engine import StateGraph\nb, other = doing(int), compiled()"
    assert list(find_graphs(app(tail, "b"))) == ["app.py:b"]


def test_chaos_leaves_a_builder_as_it_was_so_that_it_can_be_used_again():
    builder = load_spec(app("b = doing(int).set_node_defaults(error_handler=lambda s: {})", "b"))
    assert Chaos(builder, {}).points() == Chaos(builder, {}).points()
    assert builder.compile()


def test_an_async_factory_is_read_inside_a_running_loop():
    async def lint():
        return stepstorm.lint(app("async def make(): return compiled()", "make"))

    assert asyncio.run(lint()).nodes == 1


CLASH = """
class Own(TypedDict):
    n: int
    log: Annotated[list, lambda old, new: old + new]

def clash():
    whole = StateGraph(Own)
    for name in "ab":
        whole.add_node(name, lambda state: {"n": 1}).add_edge(START, name)
    return whole
"""


@pytest.mark.parametrize(
    "tail",
    [
        "helper = compiled()\ndef make_graph(): return clash()",
        "builder = doing(int)\nasync def graph(config): return clash()",
        "builder = doing(int)\ndef make_graph(checkpointer, store): return clash()",
    ],
)
def test_a_helper_graph_does_not_hide_the_one_that_a_modules_factory_makes(tail):
    spec = app(CLASH + tail)
    assert find_graph(spec).is_factory
    assert [finding.check for finding in stepstorm.lint(spec).findings] == ["concurrent-update"]


def test_reducers_also_reads_the_graph_that_a_modules_factory_makes():
    tail = """
class S(TypedDict):
    a: Annotated[int, operator.add]

def make_graph():
    return StateGraph(S).add_node("inner", compiled()).add_edge(START, "inner")
"""
    assert [it.name for it in discover([app(tail)])] == ["S.a", "State.log"]


def test_a_graph_that_the_module_also_holds_is_read_once():
    assert (
        stepstorm.lint(app(CLASH + "def make_graph(): return clash()\nmine = clash()")).nodes == 2
    )


@pytest.mark.parametrize(
    ("body", "why"), [("open('made', 'w')", "tried to write made"), ("1 / 0", "ZeroDivisionError")]
)
def test_a_factory_that_nobody_named_does_no_harm_and_is_said_to_be_left_out(caplog, body, why):
    assert stepstorm.lint(app(f"helper = compiled()\ndef make_graph(): {body}")).exit_code == 0
    assert "Not checked: app:make_graph" in caplog.text
    assert why in caplog.text
    assert not Path("made").exists()


def test_a_module_with_two_factories_is_refused():
    with pytest.raises(UsageError, match="several factories: create_agent, create_app"):
        find_graph(app("def create_agent(): ...\ndef create_app(): ..."))

"""However a node is written, lint finds the keys that it really writes, or says that it cannot.

Each node runs beside a rival that writes every key, so each key that lint reads is a finding.
"""

import asyncio
import contextlib
import functools
import inspect
import json
import random
import threading
from dataclasses import dataclass
from typing import TypedDict, cast

import pytest
from langchain_core.runnables import RunnableLambda, RunnableParallel
from langgraph.graph import START, StateGraph
from langgraph.types import Command

import stepstorm

KEYS = ("a", "b", "c")
INPUTS = [{"n": n, "text": text} for n in (-2, 0, 1, 2) for text in ("", "a", "b c")]
READABLE, OPAQUE = [], []
LOCK = threading.Lock()
DONE = Command(update={"a": 1})
DEFAULTS = {"a": 1, "b": 2}
TABLE = tuple(range(40))
SHARED, NOTHING_YET = {}, []
MANY = dict.fromkeys(map(str, range(1000)), "a")


class State(TypedDict, total=False):
    n: int
    text: str
    a: object
    b: object
    c: object


def readable(node):
    READABLE.append(pytest.param(node, id=getattr(node, "__name__", type(node).__name__)))
    return node


def opaque(node):
    OPAQUE.append(node)
    return node


def keys_written(node):
    runnable = node if hasattr(node, "invoke") else None
    keys = set()
    for given in INPUTS:
        result = runnable.invoke(given) if runnable else node(dict(given))
        result = asyncio.run(result) if inspect.iscoroutine(result) else result
        for update in result if isinstance(result, list) else [result]:
            keys |= set(getattr(update, "update", {}) if isinstance(update, Command) else update)
    return keys


def linted(node):
    builder = StateGraph(State).add_node("node", node)
    builder.add_node("rival", lambda state: {"a": 0, "b": 0, "c": 0})
    report = stepstorm.lint(builder.add_edge(START, "node").add_edge(START, "rival"))
    return {key for finding in report.findings for key in finding.keys}, report.unread


@readable
def with_block(state):
    with LOCK, contextlib.nullcontext(1) as one:
        return {"a": one}


@readable
def suppressed_error(state):
    with contextlib.suppress(ValueError):
        return {"a": int(state["text"] or "0")}
    return {"b": "no number"}


@readable
def while_loop(state):
    update, left = {}, state["n"]
    while left > 0:
        update["a"] = left
        left -= 1
    return update


@readable
def endless_loop_with_a_return(state):
    while True:
        return {"a": 1}
    return {"b": 1}


@readable
def loop_that_always_breaks(state):
    update = {}
    for key in ("a", "b"):
        update[key] = 1
        break
    return update


@readable
def match_on_a_constant(state):
    match "first":
        case "first":
            return {"a": 1}
        case _:
            return {"b": 1}


@readable
def match_on_a_shape(state):
    match state["text"].split():
        case [only]:
            return {"a": only}
        case _:
            return {"b": 1}


@readable
def raise_in_a_handler(state):
    try:
        return {"a": state["n"]}
    except KeyError:
        raise


@readable
def generator_of_pairs(state):
    def pairs():
        yield "a", 1
        yield from [("b", 2)]

    return dict(pairs())


@readable
def annotated_variable(state):
    update: dict = {"a": 1}
    return cast(State, update)


@readable
def local_import(state):
    from copy import deepcopy as clone

    return clone({"a": 1})


@readable
def walrus(state):
    return update if (update := {"a": 1}) else {"b": 1}


@readable
def inner_lambda(state):
    wrap = lambda key: {key: 1}  # noqa: E731
    return wrap("b")


@readable
def negated_constant(state):
    is_off = not KEYS
    return {"a": 1} if is_off else {"b": 1}


@readable
def negated_input(state):
    is_empty = not state["text"]
    return {"a": 1} if is_empty else {"b": 1} if not state["text"] else {"c": 1} | {"b": 1}


@readable
def last_of_a_tuple(state):
    return {KEYS[-1]: 1}


@readable
def key_in_a_format_string(state):
    name = "A"
    return {f"{name.lower()}": 1}


@readable
def union_of_dicts(state):
    return {"a": state["n"] * 2} | {"b": 1}


@readable
def a_dict_is_not_none(state):
    update = {"a": 1}
    return {"b": 1} if update is None else update


@readable
def keys_of_a_global_dict(state):
    return {key: key.upper() for key in sorted(DEFAULTS)}


@readable
def mapped_keys(state):
    return dict(map(lambda key: (key, 1), ["a", "c"]))  # noqa: C417


@readable
def counted_keys(state):
    return {KEYS[index]: index for index in range(2)}


@readable
def copied_dict(state):
    update = {"a": 1}
    other = update.copy()
    other.setdefault("b", 2)
    return other


@readable
def empty_dict_call(state):
    update = dict()  # noqa: C408
    update["c"] = list()  # noqa: C408
    return update


@readable
def flag_made_boolean(state):
    return {"a": 1} if bool(state["n"]) else {"b": 1}


@readable
async def in_a_thread(state):
    return await asyncio.wait_for(asyncio.to_thread(with_block, state), 60)


@readable
def list_of_commands(state):
    return [Command(update={"a": 1}), Command(update={"b": 1})]


@readable
def global_command(state):
    return DONE


@readable
def cached_helper(state):
    return lookup("b")


@functools.singledispatch
def lookup(key):
    return {key: 1}


@readable
def helper_with_unknown_keywords(state):
    def made(key="a", **rest):
        return {"b": 1}

    return made(**json.loads("{}"))


@readable
def helper_that_returns_a_dict_to_spread(state):
    return {**lookup("a"), "c": 1}


class Base:
    def __call__(self, state):
        return self.fixed() | self.named()

    @staticmethod
    def fixed():
        return {"a": 1}

    @classmethod
    def named(cls):
        return {cls.key: 1}


class Derived(Base):
    key = "b"

    def __call__(self, state):
        return {**super().__call__(state), "c": 1}


@dataclass(slots=True)
class Slotted:
    key: str

    def __call__(self, state):
        return {self.key: 1}


readable(Derived())
readable(Slotted("c"))
readable(RunnableLambda(len) | RunnableLambda(lambda count: {"b": count}))
readable(RunnableParallel(a=len, c=str))
readable(RunnableLambda(with_block).with_retry().with_fallbacks([RunnableLambda(with_block)]))


@opaque
def parsed_update(state):
    return json.loads('{"a": 1}')


@opaque
def spread_of_a_parsed_update(state):
    return {"b": 1, **json.loads('{"a": 1}')}


@opaque
def parsed_keywords(state):
    return dict(b=1, **json.loads('{"a": 1}'))


@opaque
def keys_from_the_input(state):
    return dict((word, 1) for word in state["text"].split())  # noqa: C402


@opaque
def pairs_from_elsewhere(state):
    return dict([*json.loads('[["a", 1]]')])


@opaque
def formatted_key(state):
    return {f"{'a':1}": 1}


@opaque
def key_from_a_large_table(state):
    return {MANY["7"]: 1}


@opaque
def recursive_helper(state):
    return recursive_helper({**state, "n": state["n"] - 1}) if state["n"] > 0 else {"a": 1}


@opaque
def helper_that_rebinds_its_argument(state):
    def fill(update):
        update["a"] = 1
        update = None

    update = {}
    fill(update)
    return update


@opaque
def global_dict_that_the_node_changes(state):
    SHARED["a"] = 1
    return SHARED


@opaque
def keys_from_a_list_that_is_still_empty(state):
    return {key: 1 for key in NOTHING_YET}  # noqa: C420


@pytest.mark.parametrize("node", READABLE)
def test_lint_reads_the_keys_that_a_node_writes(node):
    assert linted(node) == (keys_written(node), ())


@pytest.mark.parametrize("node", OPAQUE)
def test_lint_invents_no_key_and_names_the_node_that_it_cannot_read(node):
    keys, unread = linted(node)
    assert keys <= keys_written(node)
    assert unread == ("node",)


def test_any_key_that_chance_may_pick_counts():
    assert linted(lambda state: {random.choice(["a", "c"]): 1}) == ({"a", "c"}, ())


def test_a_node_that_is_too_long_to_read_is_named():
    def busy(state):
        return {"a": [(x, y, z) for x in TABLE for y in TABLE for z in TABLE]}

    assert linted(busy) == (set(), ("node",))


def test_a_factory_may_be_a_context_manager_and_a_field_be_set_by_name():
    @dataclass
    class Fields:
        a: object = None

    def node(state):
        update = Fields()
        setattr(update, "a", 1)  # noqa: B010
        return update

    @contextlib.contextmanager
    def make():
        builder = StateGraph(Fields).add_node("one", node).add_node("other", node)
        yield builder.add_edge(START, "one").add_edge(START, "other")

    assert [finding.id for finding in stepstorm.lint(make).findings] == ["concurrent-update/a"]

# run.writes-once: What a node reads, and what a run returns, holds each earlier superstep's writes
# exactly once, and nothing from an attempt that failed or was replaced.
#
# Seen on langgraph 1.3.6: expected a|b#6 applied; observed the result holds ['a|b#1', 'a|b#2']
# (waits are rescaled below)
#
# Run it with Python 3.11 or later. It exits 1 if the bug shows, 0 if it does not, and 2 if the
# script itself broke.

import asyncio
import json
import operator
import os
import sys
import traceback
from collections import Counter
from types import SimpleNamespace
from typing import Annotated, TypedDict

os.environ["LANGSMITH_TRACING"] = os.environ["LANGSMITH_TRACING_V2"] = "false"
sys.excepthook = lambda *error: (traceback.print_exception(*error), sys.exit(2))

from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, StateGraph
from langgraph.types import RetryPolicy

# What the notes below record on an engine without the bug:
EXPECTED = [
    'call 1: a got back: ["a|b#1","a|b#2"]',
    'call 1: a got back: ["a|b#3","a|b#4"]',
    'call 1: a got back: ["a|b#5","a|b#6"]',
    "call 1: a|b started",
    "call 1: a|b started",
    "call 1: a|b started",
    "call 1: a|b started",
    "call 1: a|b started",
    "call 1: a|b started",
    'call 2: a got back: ["a|b#5","a|b#6"]',
    'call 2: a got back: ["a|b#7","a|b#8"]',
    'call 2: a got back: ["a|b#9","a|b#10"]',
    "call 2: a|b started",
    "call 2: a|b started",
    "call 2: a|b started",
    "call 2: a|b started",
]
# What they record when the bug shows:
FAULTY = [
    'call 1: a got back: ["a|b#1","a|b#2"]',
    'call 1: a got back: ["a|b#3","a|b#4"]',
    'call 1: a got back: ["a|b#5","a|b#6"]',
    "call 1: a|b started",
    "call 1: a|b started",
    "call 1: a|b started",
    "call 1: a|b started",
    "call 1: a|b started",
    "call 1: a|b started",
    'call 2: a got back: ["a|b#1","a|b#2"]',
    'call 2: a got back: ["a|b#3","a|b#4"]',
    'call 2: a got back: ["a|b#5","a|b#6"]',
]


class State(TypedDict, total=False):
    log: Annotated[list[str], operator.add]


class AppError(Exception):
    def __init__(self, message, *, detail):
        super().__init__(message)
        self.detail = detail


async def a_b_node(state):
    token = "a|b#" + str(count("a|b"))
    note("a|b started")
    return {"log": [token]}


async def a_b_router(state):
    token = "a|b:router#" + str(count("a|b:router"))
    return "b" if laps(state, "a|b") < 2 else []


async def a_node(state):
    token = "a#" + str(count("a"))
    note("a got back", (await a_subgraph.ainvoke({"log": []})).get("log"))
    raise AppError("(a failed)", detail="")


builder = StateGraph(State)
builder.add_node("b", a_b_node)
builder.add_edge(START, "b")
builder.add_conditional_edges("b", a_b_router)
a_subgraph = builder.compile()

builder = StateGraph(State)
builder.add_node("a", a_node, retry_policy=RetryPolicy(initial_interval=0.2, jitter=False))
builder.add_edge(START, "a")
graph = builder.compile(checkpointer=InMemorySaver())


async def main():
    config = {"configurable": {"thread_id": "thread1"}}
    await call(graph.ainvoke({"log": ["input 1"]}, config))
    await call(graph.ainvoke(None, config))


# The rest only makes the calls, keeps the notes and compares them.
observed = []
now = SimpleNamespace(call=0)
counts = Counter()


def laps(state, name):
    return sum(name in (entry, entry.rpartition("#")[0]) for entry in state.get("log", []))


def count(*key):
    counts[key] += 1
    return counts[key]


def note(what, *values):
    style = {"sort_keys": True, "ensure_ascii": False, "separators": (",", ":")}
    shown = [json.dumps(value, default=repr, **style) for value in values]
    observed.append(": ".join([f"call {now.call}", what, *shown]))


async def call(work):
    now.call, now.result, now.error = now.call + 1, {}, None
    try:
        now.result = await asyncio.wait_for(work, timeout=22) or {}
        now.outcome = "paused" if now.result.get("__interrupt__") else "returned"
    except (AttributeError, ImportError, NameError, TypeError):
        raise  # This script does not fit this engine.
    except Exception as error:
        now.error, now.outcome = error, f"raised {type(error).__name__}"
    print(f"call {now.call} {now.outcome}:", now.error or now.result)


def verdict():
    print("expected:", *EXPECTED or ["nothing"], sep="\n  ")
    print("observed:", *observed or ["nothing"], sep="\n  ")
    if sorted(observed) == sorted(FAULTY):
        print("The bug shows.")
        return 1
    is_sound = sorted(observed) == sorted(EXPECTED)
    print("The bug does not show" + ("." if is_sound else " as recorded: compare the notes."))
    return 0


asyncio.run(main())
sys.exit(verdict())

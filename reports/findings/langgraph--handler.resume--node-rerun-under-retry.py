# handler.resume: Once a node's failure has gone to its handler and is saved, a resume runs the
# handler, and not the node again.
#
# Seen on langgraph 1.3.6: expected the resume goes on with the handler of a|b|c; observed a|b|c
# ran again (waits are rescaled below)
#
# Run it with Python 3.11 or later. It exits 1 if the bug shows, 0 if it does not, and 2 if the
# script itself broke.

import asyncio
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
from langgraph.errors import NodeError
from langgraph.graph import START, StateGraph
from langgraph.types import Command, RetryPolicy, interrupt

# What the notes below record on an engine without the bug:
EXPECTED = ["call 1: a|b|c started"]
# What they record when the bug shows:
FAULTY = [
    "call 1: a|b|c started",
    "call 2: a|b|c started",
]


class State(TypedDict, total=False):
    log: Annotated[list[str], operator.add]


class AppError(Exception):
    def __init__(self, message, *, detail):
        super().__init__(message)
        self.detail = detail


async def a_b_c_node(state):
    note("a|b|c started")
    raise AppError("(a|b|c failed)", detail="")


async def a_b_c_handler(state, error: NodeError):
    interrupt("a|b|c:handler?1")
    return {"log": ["a|b|c:handler"]}


async def a_b_node(state):
    if count("a|b, step 1") <= 1:
        raise AppError("(a|b failed)", detail="")
    await a_b_subgraph.ainvoke({"log": []})
    return {"log": ["a|b"]}


async def a_node(state):
    await a_subgraph.ainvoke({"log": []})
    return {"log": ["a"]}


builder = StateGraph(State)
builder.add_node("c", a_b_c_node, error_handler=a_b_c_handler)
builder.add_edge(START, "c")
a_b_subgraph = builder.compile()

builder = StateGraph(State)
builder.add_node("b", a_b_node)
builder.add_edge(START, "b")
a_subgraph = builder.compile()

builder = StateGraph(State)
builder.add_node("a", a_node, retry_policy=RetryPolicy(initial_interval=0.2, jitter=False))
builder.add_edge(START, "a")
graph = builder.compile(checkpointer=InMemorySaver())


async def main():
    config = {"configurable": {"thread_id": "thread1"}}
    await call(graph.ainvoke({"log": ["input 1"]}, config))
    await call(graph.ainvoke(Command(resume="answer 2.1"), config))


# The rest only makes the calls, keeps the notes and compares them.
observed = []
now = SimpleNamespace(call=0)
counts = Counter()


def count(*key):
    counts[key] += 1
    return counts[key]


def note(what):
    observed.append(f"call {now.call}: {what}")


async def call(work):
    now.call, now.result, now.error = now.call + 1, {}, None
    try:
        now.result = await asyncio.wait_for(work, timeout=20) or {}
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

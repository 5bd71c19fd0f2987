# handler.resume: Once a node's failure has gone to its handler and is saved, a resume runs the
# handler, and not the node again.
#
# Seen on langgraph 1.3.6: expected the resume goes on with the handler of a|b|b; observed a|b|b
# ran again (waits are rescaled below)
#
# Run it with Python 3.11 or later. It exits 1 if the bug shows, 0 if it does not, and 2 if the
# script itself broke.

import asyncio
import itertools
import operator
import os
import sys
import traceback
from collections import Counter
from functools import partial
from types import SimpleNamespace
from typing import Annotated, TypedDict

os.environ["LANGSMITH_TRACING"] = os.environ["LANGSMITH_TRACING_V2"] = "false"
sys.excepthook = lambda *error: (traceback.print_exception(*error), sys.exit(2))

from langgraph.checkpoint.memory import InMemorySaver
from langgraph.errors import NodeError
from langgraph.graph import START, StateGraph
from langgraph.types import RetryPolicy

# What the notes below record on an engine without the bug:
EXPECTED = [
    "call 1: a|b|b started",
    "call 1: a|b|b started",
    "call 2: a|b|b started",
    "call 2: a|b|b started",
    "call 2: raised AppError",
]
# What they record when the bug shows:
FAULTY = [
    "call 1: a|b|b started",
    "call 1: a|b|b started",
    "call 2: a|b|b started",
    "call 2: raised AppError",
]


class State(TypedDict, total=False):
    log: Annotated[list[str], operator.add]


class AppError(Exception):
    def __init__(self, message, *, detail):
        super().__init__(message)
        self.detail = detail


class Saver(InMemorySaver):
    checkpoint_seconds = itertools.cycle([0.0])
    writes_seconds = itertools.cycle([0.091])

    async def aput(self, config, checkpoint, *rest):
        save = partial(super().put, config, checkpoint, *rest)
        return await self.write(save, checkpoint["channel_values"], next(self.checkpoint_seconds))

    async def aput_writes(self, config, writes, task_id, task_path=""):
        save = partial(super().put_writes, config, list(writes), task_id, task_path)
        return await self.write(save, writes, next(self.writes_seconds))

    async def write(self, save, data, seconds):
        if seconds:
            await asyncio.sleep(seconds)
        return save()


async def a_b_b_node(state):
    note("a|b|b started")
    raise AppError("(a|b|b failed)", detail="")


async def a_b_b_handler(state, error: NodeError):
    raise AppError("(a|b|b:handler failed)", detail="")


async def a_b_node(state):
    if count("a|b, step 1") <= 1:
        raise AppError("(a|b failed)", detail="")
    await a_b_subgraph.ainvoke({"log": []})
    return {"log": ["a|b"]}


async def a_node(state):
    await a_subgraph.ainvoke({"log": []})
    return {"log": ["a"]}


builder = StateGraph(State)
builder.add_node("b", a_b_b_node, error_handler=a_b_b_handler)
builder.add_edge(START, "b")
a_b_subgraph = builder.compile()

builder = StateGraph(State)
builder.add_node("b", a_b_node)
builder.add_edge(START, "b")
a_subgraph = builder.compile()

builder = StateGraph(State)
builder.add_node("a", a_node, retry_policy=RetryPolicy(initial_interval=0.455, jitter=False))
builder.add_edge(START, "a")
graph = builder.compile(checkpointer=Saver())


async def main():
    config = {"configurable": {"thread_id": "thread1"}}
    await call(graph.ainvoke({"log": ["input 1"]}, config))
    await call(graph.ainvoke(None, config))
    note(now.outcome)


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
        now.result = await asyncio.wait_for(work, timeout=28) or {}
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

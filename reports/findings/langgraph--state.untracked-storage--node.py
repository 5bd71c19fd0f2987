# state.untracked-storage: The value of an untracked key never reaches the store, whoever wrote it.
#
# Seen on langgraph 1.3.6: expected scratch is never stored; observed the store was given scratch=b
#
# Run it with Python 3.11 or later. It exits 1 if the bug shows, 0 if it does not, and 2 if the
# script itself broke.

import asyncio
import json
import operator
import os
import sys
import traceback
from functools import partial
from types import SimpleNamespace
from typing import Annotated, TypedDict

os.environ["LANGSMITH_TRACING"] = os.environ["LANGSMITH_TRACING_V2"] = "false"
sys.excepthook = lambda *error: (traceback.print_exception(*error), sys.exit(2))

from langgraph.channels import UntrackedValue
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, StateGraph
from langgraph.types import interrupt

# What the notes below record on an engine without the bug:
EXPECTED = ["call 1: the store was given scratch=b: false"]
# What they record when the bug shows:
FAULTY = ["call 1: the store was given scratch=b: true"]


class State(TypedDict, total=False):
    log: Annotated[list[str], operator.add]
    scratch: Annotated[str | None, UntrackedValue(str)]


class Saver(InMemorySaver):
    async def aput(self, config, checkpoint, *rest):
        save = partial(super().put, config, checkpoint, *rest)
        return await self.write(save, checkpoint["channel_values"])

    async def aput_writes(self, config, writes, task_id, task_path=""):
        save = partial(super().put_writes, config, list(writes), task_id, task_path)
        return await self.write(save, writes)

    async def write(self, save, data):
        saved = save()
        stored.append(repr(data))
        return saved


async def a_node(state):
    interrupt("a?1")
    return {"log": ["a"]}


async def b_node(state):
    return {"scratch": "scratch=b", "log": ["b"]}


builder = StateGraph(State)
builder.add_node("a", a_node)
builder.add_node("b", b_node)
builder.add_edge(START, "a")
builder.add_edge(START, "b")
graph = builder.compile(checkpointer=Saver())


async def main():
    config = {"configurable": {"thread_id": "thread1"}}
    await call(graph.ainvoke({"log": ["input 1"]}, config, durability="exit"))
    note("the store was given scratch=b", was_stored("scratch=b"))


# The rest only makes the calls, keeps the notes and compares them.
observed = []
now = SimpleNamespace(call=0)
stored = []


def was_stored(text):
    return any(repr(text) in data for data in stored)


def note(what, *values):
    style = {"sort_keys": True, "ensure_ascii": False, "separators": (",", ":")}
    shown = [json.dumps(value, default=repr, **style) for value in values]
    observed.append(": ".join([f"call {now.call}", what, *shown]))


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

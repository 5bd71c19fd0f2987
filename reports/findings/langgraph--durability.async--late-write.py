# durability.async: Under `async`, the default, supersteps are saved while the run goes on, and
# everything by the end of the call.
#
# Seen on langgraph 1.3.6: expected all writes are done when the call ends; observed one came later
#
# Run it with Python 3.11 or later. It exits 1 if the bug shows, 0 if it does not, and 2 if the
# script itself broke.

import asyncio
import itertools
import json
import operator
import os
import sys
import time
import traceback
from functools import partial
from types import SimpleNamespace
from typing import Annotated, TypedDict

os.environ["LANGSMITH_TRACING"] = os.environ["LANGSMITH_TRACING_V2"] = "false"
sys.excepthook = lambda *error: (traceback.print_exception(*error), sys.exit(2))

from langgraph.checkpoint.memory import InMemorySaver
from langgraph.func import task
from langgraph.graph import START, StateGraph

# What the notes below record on an engine without the bug:
EXPECTED = ["call 1: a write landed after the call had ended: false"]
# What they record when the bug shows:
FAULTY = ["call 1: a write landed after the call had ended: true"]


class State(TypedDict, total=False):
    log: Annotated[list[str], operator.add]


class AppError(Exception):
    def __init__(self, message, *, detail):
        super().__init__(message)
        self.detail = detail


class Saver(InMemorySaver):
    checkpoint_seconds = itertools.cycle([0.0])
    writes_seconds = itertools.cycle([0.0, 0.0, 0.2])

    async def aput(self, config, checkpoint, *rest):
        save = partial(super().put, config, checkpoint, *rest)
        return await self.write(save, checkpoint["channel_values"], next(self.checkpoint_seconds))

    async def aput_writes(self, config, writes, task_id, task_path=""):
        save = partial(super().put_writes, config, list(writes), task_id, task_path)
        return await self.write(save, writes, next(self.writes_seconds))

    async def write(self, save, data, seconds):
        if seconds:
            await asyncio.sleep(seconds)
        saved = save()
        now.last_write = time.monotonic()
        return saved


@task
async def a_task1():
    return "a:task1"


async def a_node(state):
    await a_task1()
    return {"log": ["a"]}


async def b_node(state):
    raise AppError("(b failed)", detail="")


builder = StateGraph(State)
builder.add_node("a", a_node)
builder.add_node("b", b_node)
builder.add_edge(START, "a")
builder.add_edge(START, "b")
graph = builder.compile(checkpointer=Saver())


async def main():
    config = {"configurable": {"thread_id": "thread1"}}
    await call(graph.ainvoke({"log": ["input 1"]}, config))
    note("a write landed after the call had ended", now.last_write > now.began + now.took)


# The rest only makes the calls, keeps the notes and compares them.
observed = []
now = SimpleNamespace(call=0, last_write=0)


def note(what, *values):
    style = {"sort_keys": True, "ensure_ascii": False, "separators": (",", ":")}
    shown = [json.dumps(value, default=repr, **style) for value in values]
    observed.append(": ".join([f"call {now.call}", what, *shown]))


async def call(work):
    now.call, now.result, now.error = now.call + 1, {}, None
    now.began = time.monotonic()
    try:
        now.result = await asyncio.wait_for(work, timeout=20) or {}
        now.outcome = "paused" if now.result.get("__interrupt__") else "returned"
    except (AttributeError, ImportError, NameError, TypeError):
        raise  # This script does not fit this engine.
    except Exception as error:
        now.error, now.outcome = error, f"raised {type(error).__name__}"
    now.took = time.monotonic() - now.began
    if leftovers := asyncio.all_tasks() - {asyncio.current_task()}:
        await asyncio.wait(leftovers, timeout=1.2)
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

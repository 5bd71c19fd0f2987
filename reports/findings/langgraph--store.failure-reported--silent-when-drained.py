# store.failure-reported: If a store write fails, somebody is told: the call raises, or a handler
# gets the error.
#
# Seen on langgraph 1.3.6: expected the store's error is raised; observed the call drained as if
# all was saved
#
# Run it with Python 3.11 or later. It exits 1 if the bug shows, 0 if it does not, and 2 if the
# script itself broke.

import asyncio
import operator
import os
import sys
import traceback
from functools import partial
from types import SimpleNamespace
from typing import Annotated, TypedDict

os.environ["LANGSMITH_TRACING"] = os.environ["LANGSMITH_TRACING_V2"] = "false"
sys.excepthook = lambda *error: (traceback.print_exception(*error), sys.exit(2))

from langgraph.checkpoint.memory import InMemorySaver
from langgraph.errors import GraphDrained
from langgraph.graph import START, StateGraph
from langgraph.runtime import RunControl

# What the notes below record on an engine without the bug:
EXPECTED = ["call 1: raised ConnectionError"]
# What they record when the bug shows:
FAULTY = ["call 1: drained"]


class State(TypedDict, total=False):
    log: Annotated[list[str], operator.add]


class Saver(InMemorySaver):
    async def aput(self, config, checkpoint, *rest):
        save = partial(super().put, config, checkpoint, *rest)
        return await self.write(save, checkpoint["channel_values"])

    async def aput_writes(self, config, writes, task_id, task_path=""):
        save = partial(super().put_writes, config, list(writes), task_id, task_path)
        return await self.write(save, writes)

    async def write(self, save, data):
        if now.failures:
            now.failures -= 1
            raise ConnectionError("the store is down")
        return save()


async def a_b_node(state):
    return {"log": ["a|b"]}


async def a_node(state, runtime):
    runtime.control.request_drain()
    await a_subgraph.ainvoke({"log": []})
    return {"log": ["a"]}


builder = StateGraph(State)
builder.add_node("b", a_b_node)
builder.add_edge(START, "b")
a_subgraph = builder.compile()

builder = StateGraph(State)
builder.add_node("a", a_node)
builder.add_edge(START, "a")
graph = builder.compile(checkpointer=Saver())


async def main():
    config = {"configurable": {"thread_id": "thread1"}}
    control = RunControl()
    plan_fault(fail_next_write, after=["the call starts"])
    await call(graph.ainvoke({"log": ["input 1"]}, config, control=control))
    note(now.outcome)


# The rest only makes the calls, keeps the notes and compares them.
observed = []
now = SimpleNamespace(call=0, failures=0, moments=[])
PATIENCE = 20  # Seconds until a call counts as hung.


def fail_next_write():
    now.failures = 1


def plan_fault(strike, after, delay=0):
    """In the next call, strike once these moments have passed in turn."""
    now.strike, now.moments, now.delay = strike, after, delay


def note(what):
    observed.append(f"call {now.call}: {what}")


def reached(moment):
    if now.moments[:1] == [moment]:
        del now.moments[0]
        if not now.moments:
            now.strike()


async def begin(work):
    reached("the call starts")
    return await work


async def call(work):
    now.call, now.result, now.error = now.call + 1, {}, None
    now.run = asyncio.ensure_future(begin(work))
    await asyncio.wait([now.run], timeout=PATIENCE)
    try:
        now.result = now.run.result() or {}
        now.outcome = "paused" if now.result.get("__interrupt__") else "returned"
    except asyncio.InvalidStateError:
        now.outcome = "hung"
    except GraphDrained as error:
        now.error, now.outcome = error, "drained"
    except (AttributeError, ImportError, NameError, TypeError):
        raise  # This script does not fit this engine.
    except Exception as error:
        now.error, now.outcome = error, f"raised {type(error).__name__}"
    now.moments = []
    now.failures = 0
    if leftovers := asyncio.all_tasks() - {asyncio.current_task()}:
        await asyncio.wait(leftovers, timeout=1.0)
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

# abort.retry: Once the client aborts, no further attempt starts, and the node's handler does not
# run.
#
# Seen on langgraph 1.3.6: expected nothing starts after the abort; observed b|c started 1408.11 ms
# later (waits are rescaled below)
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
from langgraph.graph import START, StateGraph
from langgraph.types import RetryPolicy

# What the notes below record on an engine without the bug:
EXPECTED = []
# What they record when the bug shows:
FAULTY = [
    "call 1: b|c started",
    "call 1: b|c started",
    "call 1: b|c started",
]


class State(TypedDict, total=False):
    log: Annotated[list[str], operator.add]


class AppError(Exception):
    def __init__(self, message, *, detail):
        super().__init__(message)
        self.detail = detail


class Saver(InMemorySaver):
    async def aput(self, config, checkpoint, *rest):
        save = partial(super().put, config, checkpoint, *rest)
        return await self.write(save, checkpoint["channel_values"])

    async def aput_writes(self, config, writes, task_id, task_path=""):
        save = partial(super().put_writes, config, list(writes), task_id, task_path)
        return await self.write(save, writes)

    async def write(self, save, data):
        reached("a write begins or ends")
        saved = save()
        reached("a write begins or ends")
        return saved


async def a_node(state):
    raise AppError("(a failed)", detail="")


async def b_c_node(state):
    note("b|c started")
    raise AppError("(b|c failed)", detail="")


async def b_d_node(state):
    return {"log": ["b|d"]}


async def b_node(state):
    await b_subgraph.ainvoke({"log": []})
    return {"log": ["b"]}


builder = StateGraph(State)
builder.add_node("c", b_c_node, retry_policy=RetryPolicy(initial_interval=0.2, jitter=False))
builder.add_node("d", b_d_node)
builder.add_edge(START, "c")
builder.add_edge(START, "d")
b_subgraph = builder.compile()

builder = StateGraph(State)
builder.add_node("a", a_node)
builder.add_node("b", b_node)
builder.add_edge(START, "a")
builder.add_edge(START, "b")
graph = builder.compile(checkpointer=Saver())


async def main():
    config = {"configurable": {"thread_id": "thread1"}}
    plan_fault(abort, after=["the call starts", "a write begins or ends"])
    await call(graph.ainvoke({"log": ["input 1"]}, config, durability="exit"))


# The rest only makes the calls, keeps the notes and compares them.
observed = []
now = SimpleNamespace(call=0, moments=[])
PATIENCE = 21  # Seconds until a call counts as hung.


def abort():
    now.run.get_loop().call_soon_threadsafe(now.run.cancel)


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
    except asyncio.CancelledError:
        now.outcome = "aborted"
    except (AttributeError, ImportError, NameError, TypeError):
        raise  # This script does not fit this engine.
    except Exception as error:
        now.error, now.outcome = error, f"raised {type(error).__name__}"
    now.moments = []
    if leftovers := asyncio.all_tasks() - {asyncio.current_task()}:
        await asyncio.wait(leftovers, timeout=1.5)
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

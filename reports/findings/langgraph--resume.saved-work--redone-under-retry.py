# resume.saved-work: A node whose result was saved does not run again.
#
# Seen on langgraph 1.3.6: expected a|c#2 finished and was saved, so a|c does not run again;
# observed it ran again as a|c#3 (waits are rescaled below)
#
# Run it with Python 3.11 or later. It exits 1 if the bug shows, 0 if it does not, and 2 if the
# script itself broke.

import asyncio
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
from langgraph.graph import START, StateGraph
from langgraph.types import RetryPolicy, TimeoutPolicy

# What the notes below record on an engine without the bug:
EXPECTED = [
    "call 2: a|c started",
    "call 2: a|c started",
]
# What they record when the bug shows:
FAULTY = [
    "call 2: a|c started",
    "call 2: a|c started",
    "call 3: a|c started",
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
        if now.dead:
            raise ConnectionError("the process is dead")
        return save()


async def a_b_node(state):
    if count("a|b, step 1") <= 2:
        raise AppError("(a|b failed)", detail="")
    return {"log": ["a|b"]}


async def a_c_node(state):
    note("a|c started")
    if count("a|c, step 1") <= 1:
        await asyncio.Event().wait()  # Forever.
    return {"log": ["a|c"]}


async def a_node(state):
    try:
        await a_subgraph.ainvoke({"log": []})
        return {"log": ["a"]}
    finally:
        reached("a ends")


builder = StateGraph(State)
builder.add_node("b", a_b_node)
builder.add_node("c", a_c_node)
builder.add_edge(START, "b")
builder.add_edge("b", "c")
a_subgraph = builder.compile()

builder = StateGraph(State)
builder.set_node_defaults(timeout=TimeoutPolicy(run_timeout=0.364))
builder.add_node(
    "a",
    a_node,
    retry_policy=RetryPolicy(max_attempts=2, initial_interval=1.818, jitter=False),
)
builder.add_edge(START, "a")
graph = builder.compile(checkpointer=Saver())


async def main():
    config = {"configurable": {"thread_id": "thread1"}}
    await call(graph.ainvoke({"log": ["input 1"]}, config))
    plan_fault(crash, after=["a ends", "a ends"])
    await call(graph.ainvoke({"log": ["input 2"]}, config))
    await call(graph.ainvoke(None, config))


# The rest only makes the calls, keeps the notes and compares them.
observed = []
now = SimpleNamespace(call=0, dead=False, moments=[])
counts = Counter()
PATIENCE = 35  # Seconds until a call counts as hung.


def plan_fault(strike, after, delay=0):
    """In the next call, strike once these moments have passed in turn."""
    now.strike, now.moments, now.delay = strike, after, delay


def count(*key):
    if now.dead:
        return 0
    counts[key] += 1
    return counts[key]


def crash():
    """As if the process died: until the next call, nothing is saved or noted."""
    now.dead = True
    now.run.cancel()


def note(what):
    if not now.dead:
        observed.append(f"call {now.call}: {what}")


def reached(moment):
    if now.moments[:1] == [moment]:
        del now.moments[0]
        if not now.moments:
            now.strike()


async def call(work):
    now.call, now.result, now.error = now.call + 1, {}, None
    now.run = asyncio.ensure_future(work)
    await asyncio.wait([now.run], timeout=PATIENCE)
    try:
        now.result = now.run.result() or {}
        now.outcome = "paused" if now.result.get("__interrupt__") else "returned"
    except asyncio.InvalidStateError:
        now.outcome = "hung"
    except (AttributeError, ImportError, NameError, TypeError):
        raise  # This script does not fit this engine.
    except (Exception, asyncio.CancelledError) as error:
        now.error, now.outcome = error, f"raised {type(error).__name__}"
    now.moments = []
    if leftovers := asyncio.all_tasks() - {asyncio.current_task()}:
        await asyncio.wait(leftovers, timeout=9.7)
    if now.dead:
        now.dead, now.outcome, now.result, now.asked = False, "crashed", {}, []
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

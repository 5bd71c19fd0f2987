# run.writes-once: What a node reads, and what a run returns, holds each earlier superstep's writes
# exactly once, and nothing from an attempt that failed or was replaced.
#
# Seen on langgraph 1.3.6: expected b once; observed the result holds ['input 1', 'e', 'a', 'c',
# 'd', 'b', 'b']
#
# Run it with Python 3.11 or later. It exits 1 if the bug shows, 0 if it does not, and 2 if the
# script itself broke.

import asyncio
import operator
import os
import sys
import traceback
from types import SimpleNamespace
from typing import Annotated, TypedDict

os.environ["LANGSMITH_TRACING"] = os.environ["LANGSMITH_TRACING_V2"] = "false"
sys.excepthook = lambda *error: (traceback.print_exception(*error), sys.exit(2))

from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, StateGraph
from langgraph.types import Command, Send

# What the notes below record on an engine without the bug:
EXPECTED = ["call 2: raised InvalidUpdateError"]
# What they record when the bug shows:
FAULTY = ["call 2: returned"]


class State(TypedDict, total=False):
    log: Annotated[list[str], operator.add]
    note: str | None


async def e_node(state):
    return Command(update={"log": ["e"]}, goto=Send("b", {"sent": "e:0", "by": "e", "text": ""}))


async def d_node(state):
    return {"note": "note=d", "log": ["d"]}


async def c_node(state):
    return {"note": "note=c", "log": ["c"]}


async def a_node(state):
    return {"log": ["a"]}


async def b_node(state):
    return {"log": ["b"]}


builder = StateGraph(State)
builder.add_node("e", e_node, destinations=("b",))
builder.add_node("d", d_node)
builder.add_node("c", c_node)
builder.add_node("a", a_node)
builder.add_node("b", b_node)
builder.add_edge(START, "e")
builder.add_edge("e", "a")
builder.add_edge("e", "d")
builder.add_edge("e", "c")
graph = builder.compile(checkpointer=InMemorySaver())


async def main():
    config = {"configurable": {"thread_id": "thread1"}}
    await call(graph.ainvoke({"log": ["input 1"]}, config, durability="exit"))
    await call(graph.ainvoke(None, config, durability="exit"))
    note(now.outcome)


# The rest only makes the calls, keeps the notes and compares them.
observed = []
now = SimpleNamespace(call=0)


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

# run.no-invented-error: A valid graph, used correctly, raises only its own errors and its store's:
# none that the engine made up, and none left over from an earlier call.
#
# Seen on langgraph 1.3.6: expected only errors that this call's code raised; observed TypeError:
# No synchronous function provided to "body". Either initialize with a synchronous function or
# invoke via the async API (ainvoke, astream, etc.)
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

from langgraph.graph import START, StateGraph
from langgraph.types import Command

# What the notes below record on an engine without the bug:
EXPECTED = ["call 1: returned"]
# What they record when the bug shows:
FAULTY = ["call 1: raised TypeError"]


class State(TypedDict, total=False):
    log: Annotated[list[str], operator.add]


async def a_b_node(state):
    return Command(graph=Command.PARENT, update={"log": ["a|b"]}, goto=[])


async def a_node(state):
    await a_subgraph.ainvoke({"log": []})
    return {"log": ["a"]}


async def a_router(state):
    return []


builder = StateGraph(State)
builder.add_node("b", a_b_node)
builder.add_edge(START, "b")
a_subgraph = builder.compile()

builder = StateGraph(State)
builder.add_node("a", a_node)
builder.add_edge(START, "a")
builder.add_conditional_edges("a", a_router)
graph = builder.compile()


async def main():
    config = {}
    await call(graph.ainvoke({"log": ["input 1"]}, config))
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
    except (AttributeError, ImportError, NameError):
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

# retry.default-status: By default, HTTP statuses 400 to 407 and 409 are final. Others, such as 408
# and 5xx, retry.
#
# Seen on langgraph 1.3.6: expected requests.HTTPError 404 in a is final by default; observed
# attempt 2 followed (waits are rescaled below)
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

import requests
from langgraph.graph import START, StateGraph
from langgraph.types import RetryPolicy

# What the notes below record on an engine without the bug:
EXPECTED = ["call 1: a started"]
# What they record when the bug shows:
FAULTY = [
    "call 1: a started",
    "call 1: a started",
    "call 1: a started",
]


class State(TypedDict, total=False):
    log: Annotated[list[str], operator.add]


async def a_node(state):
    note("a started")
    raise requests.HTTPError("(a failed)", response=having(requests.Response(), status_code=404))


builder = StateGraph(State)
builder.add_node("a", a_node, retry_policy=RetryPolicy(initial_interval=0.2, jitter=False))
builder.add_edge(START, "a")
graph = builder.compile()


async def main():
    config = {}
    await call(graph.ainvoke({"log": ["input 1"]}, config))


# The rest only makes the calls, keeps the notes and compares them.
observed = []
now = SimpleNamespace(call=0)


def having(thing, **attributes):
    for name, value in attributes.items():
        setattr(thing, name, value)
    return thing


def note(what):
    observed.append(f"call {now.call}: {what}")


async def call(work):
    now.call, now.result, now.error = now.call + 1, {}, None
    try:
        now.result = await asyncio.wait_for(work, timeout=21) or {}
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

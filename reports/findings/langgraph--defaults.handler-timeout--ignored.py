# defaults.handler-timeout: The default timeout covers handlers: one that is stuck is stopped like
# any node.
#
# Seen on langgraph 1.3.6: expected a:handler times out after 100 ms; observed it ran for 1000 ms
# (waits are rescaled below)
#
# Run it with Python 3.11 or later. It exits 1 if the bug shows, 0 if it does not, and 2 if the
# script itself broke.

import asyncio
import json
import operator
import os
import sys
import traceback
from types import SimpleNamespace
from typing import Annotated, TypedDict

os.environ["LANGSMITH_TRACING"] = os.environ["LANGSMITH_TRACING_V2"] = "false"
sys.excepthook = lambda *error: (traceback.print_exception(*error), sys.exit(2))

from langgraph.errors import NodeError
from langgraph.graph import START, StateGraph
from langgraph.types import TimeoutPolicy

# What the notes below record on an engine without the bug:
EXPECTED = ["call 1: defaults:error_handler was given an error with cause: null"]
# What they record when the bug shows:
FAULTY = [
    "call 1: defaults:error_handler finished",
    'call 1: defaults:error_handler was given an error with cause: "TimeoutError"',
]


class State(TypedDict, total=False):
    log: Annotated[list[str], operator.add]


async def a_node(state):
    await asyncio.sleep(2.5)
    return {"log": ["a"]}


async def defaults_error_handler(state, error: NodeError):
    note("defaults:error_handler was given an error with cause", cause_of(error.error))
    await asyncio.sleep(2.5)
    note("defaults:error_handler finished")
    return {"log": ["defaults:error_handler"]}


builder = StateGraph(State)
builder.set_node_defaults(
    timeout=TimeoutPolicy(run_timeout=0.5),
    error_handler=defaults_error_handler,
)
builder.add_node("a", a_node)
builder.add_edge(START, "a")
graph = builder.compile()


async def main():
    config = {}
    await call(graph.ainvoke({"log": ["input 1"]}, config))


# The rest only makes the calls, keeps the notes and compares them.
observed = []
now = SimpleNamespace(call=0)


def cause_of(error):
    cause = getattr(error, "__cause__", None)
    return cause and type(cause).__name__


def note(what, *values):
    style = {"sort_keys": True, "ensure_ascii": False, "separators": (",", ":")}
    shown = [json.dumps(value, default=repr, **style) for value in values]
    observed.append(": ".join([f"call {now.call}", what, *shown]))


async def call(work):
    now.call, now.result, now.error = now.call + 1, {}, None
    try:
        now.result = await asyncio.wait_for(work, timeout=31) or {}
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

# handler.resume-error: A resumed handler gets the same NodeError as at first: the node, and an
# error of the same class with the same message, attributes and cause.
#
# Seen on langgraph 1.3.6: expected class 'AppError', as when a failed; observed class 'str',
# holding "AppError('(#2)')"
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

from langgraph.checkpoint.memory import InMemorySaver
from langgraph.errors import NodeError
from langgraph.graph import START, StateGraph

# What the notes below record on an engine without the bug:
EXPECTED = [
    'call 1: a:handler was given an error with class: "AppError"',
    'call 2: a:handler was given an error with class: "AppError"',
]
# What they record when the bug shows:
FAULTY = [
    'call 1: a:handler was given an error with class: "AppError"',
    'call 2: a:handler was given an error with class: "str"',
]


class State(TypedDict, total=False):
    log: Annotated[list[str], operator.add]


class AppError(Exception):
    def __init__(self, message, *, detail):
        super().__init__(message)
        self.detail = detail


async def a_node(state):
    raise AppError("(a failed)", detail="")


async def a_handler(state, error: NodeError):
    note("a:handler was given an error with class", type(error.error).__name__)
    raise AppError("(a:handler failed)", detail="")


builder = StateGraph(State)
builder.add_node("a", a_node, error_handler=a_handler)
builder.add_edge(START, "a")
graph = builder.compile(checkpointer=InMemorySaver())


async def main():
    config = {"configurable": {"thread_id": "thread1"}}
    await call(graph.ainvoke({"log": ["input 1"]}, config))
    await call(graph.ainvoke(None, config))


# The rest only makes the calls, keeps the notes and compares them.
observed = []
now = SimpleNamespace(call=0)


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

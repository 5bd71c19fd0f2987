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
from functools import partial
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


async def a_node(state):
    raise AppError("(a failed)", detail="")


async def a_handler(state, error: NodeError):
    note("a:handler was given an error with class", type(error.error).__name__)
    reached("a:handler starts")
    return {"log": ["a:handler"]}


builder = StateGraph(State)
builder.add_node("a", a_node, error_handler=a_handler)
builder.add_edge(START, "a")
graph = builder.compile(checkpointer=Saver())


async def main():
    config = {"configurable": {"thread_id": "thread1"}}
    plan_fault(crash, after=["a:handler starts"])
    await call(graph.ainvoke({"log": ["input 1"]}, config))
    await call(graph.ainvoke(None, config))


# The rest only makes the calls, keeps the notes and compares them.
observed = []
now = SimpleNamespace(call=0, dead=False, moments=[])
PATIENCE = 20  # Seconds until a call counts as hung.


def plan_fault(strike, after, delay=0):
    """In the next call, strike once these moments have passed in turn."""
    now.strike, now.moments, now.delay = strike, after, delay


def crash():
    """As if the process died: until the next call, nothing is saved or noted."""
    now.dead = True
    now.run.cancel()


def note(what, *values):
    style = {"sort_keys": True, "ensure_ascii": False, "separators": (",", ":")}
    shown = [json.dumps(value, default=repr, **style) for value in values]
    if not now.dead:
        observed.append(": ".join([f"call {now.call}", what, *shown]))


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
        await asyncio.wait(leftovers, timeout=1.0)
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

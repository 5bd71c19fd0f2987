# run.no-invented-error: A valid graph, used correctly, raises only its own errors and its store's:
# none that the engine made up, and none left over from an earlier call.
#
# Seen on langgraph 1.3.6: expected only errors that this call's code raised; observed
# RuntimeError: When there are multiple pending interrupts, you must specify the interrupt id when
# resuming. Docs: https://docs.langchain.com/oss/python/langgraph/interrupts#handling-multiple-
# interrupts. (waits are rescaled below)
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
from langgraph.func import task
from langgraph.graph import START, StateGraph
from langgraph.types import Command, RetryPolicy, TimeoutPolicy, interrupt

# What the notes below record on an engine without the bug:
EXPECTED = ["call 3: paused"]
# What they record when the bug shows:
FAULTY = ["call 3: raised RuntimeError"]


class State(TypedDict, total=False):
    log: Annotated[list[str], operator.add]


@task
async def a_task1_task1():
    interrupt("a:task1:task1?1")
    await asyncio.Event().wait()  # Forever.
    return "a:task1:task1"


@task(
    retry_policy=RetryPolicy(initial_interval=1.667, jitter=False),
    timeout=TimeoutPolicy(idle_timeout=0.333),
)
async def a_task1():
    await a_task1_task1()
    return "a:task1"


async def a_node(state):
    await a_task1()
    return {"log": ["a"]}


builder = StateGraph(State)
builder.add_node("a", a_node)
builder.add_edge(START, "a")
graph = builder.compile(checkpointer=InMemorySaver())


async def main():
    config = {"configurable": {"thread_id": "thread1"}}
    await call(graph.ainvoke({"log": ["input 1"]}, config))
    await call(graph.ainvoke(Command(resume="answer 2.1"), config))
    await call(graph.ainvoke(Command(resume="answer 3.1"), config))
    note(now.outcome)


# The rest only makes the calls, keeps the notes and compares them.
observed = []
now = SimpleNamespace(call=0)


def note(what):
    observed.append(f"call {now.call}: {what}")


async def call(work):
    now.call, now.result, now.error = now.call + 1, {}, None
    try:
        now.result = await asyncio.wait_for(work, timeout=29) or {}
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

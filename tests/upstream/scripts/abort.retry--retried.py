"""Once the caller has cancelled a run, a node in a subgraph makes no further attempt."""

import asyncio
import contextlib
import operator
import os
import sys
from typing import Annotated, TypedDict

from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, StateGraph
from langgraph.types import RetryPolicy

os.environ["LANGSMITH_TRACING"] = "false"
THREAD = {"configurable": {"thread_id": "t"}}
RETRY = RetryPolicy(initial_interval=0.1, backoff_factor=1, jitter=False)


class State(TypedDict):
    log: Annotated[list, operator.add]


class SlowSaver(InMemorySaver):
    """The caller gives up while the failed run is saving."""

    async def aput(self, *args):
        if calls:
            calls.pop().cancel()
        await asyncio.sleep(0.01)
        return await super().aput(*args)


calls, attempts = [], []


async def broken(state):
    await asyncio.sleep(0.05)
    raise ValueError("ends the run")


async def flaky(state):
    attempts.append("attempt")
    raise ConnectionError("again")


async def fine(state):
    return {"log": ["fine"]}


inner = StateGraph(State).add_node(flaky, retry_policy=RETRY).add_node(fine)
inner = inner.add_edge(START, "flaky").add_edge(START, "fine").compile()
builder = StateGraph(State).add_node(broken).add_node("inner", inner)
graph = builder.add_edge(START, "broken").add_edge(START, "inner").compile(SlowSaver())


async def main():
    call = asyncio.create_task(graph.ainvoke({"log": []}, THREAD, durability="exit"))
    calls.append(call)
    with contextlib.suppress(asyncio.CancelledError, ValueError):
        await call
    before = len(attempts)
    await asyncio.sleep(0.5)
    return len(attempts) - before


late = asyncio.run(main())
print("attempts after the call was over:", late)
sys.exit(1 if late else 0)

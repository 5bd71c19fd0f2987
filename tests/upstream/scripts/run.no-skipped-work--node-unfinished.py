"""A node with one drained task and one paused task has not finished, so its run is no success."""

import asyncio
import os
import sys
from contextlib import suppress
from typing import TypedDict

from langgraph.checkpoint.memory import InMemorySaver
from langgraph.errors import GraphDrained
from langgraph.func import task
from langgraph.graph import START, StateGraph
from langgraph.runtime import RunControl
from langgraph.types import interrupt

os.environ["LANGSMITH_TRACING"] = "false"
THREAD = {"configurable": {"thread_id": "t"}}
control = RunControl()


class State(TypedDict):
    done: bool


async def step(state):
    return {}


inner = StateGraph(State).add_node(step).add_edge(START, "step").compile()


@task
async def nested():
    return await inner.ainvoke({"done": False})


@task
async def ask():
    control.request_drain()
    return interrupt("ship?")


async def node(state):
    for future in [nested(), ask()]:
        await future
    return {"done": True}


graph = StateGraph(State).add_node(node).add_edge(START, "node").compile(InMemorySaver())
with suppress(GraphDrained):
    result = asyncio.run(graph.ainvoke({"done": False}, THREAD, control=control, durability="sync"))
    print("result:", result)
    sys.exit(1 if result == {"done": False} else 0)
sys.exit(0)

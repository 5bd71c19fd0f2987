"""A concurrency limit slows a run down, but does not stop it."""

import asyncio
import operator
import os
import sys
from typing import Annotated, TypedDict

from langgraph.func import task
from langgraph.graph import START, StateGraph

os.environ["LANGSMITH_TRACING"] = "false"


class State(TypedDict):
    log: Annotated[list, operator.add]


@task
async def inner():
    return "done"


@task
async def outer():
    return await inner()


async def node(state):
    return {"log": [await outer()]}


async def ends(config):
    graph = StateGraph(State).add_node(node).add_edge(START, "node").compile()
    try:
        return bool(await asyncio.wait_for(graph.ainvoke({"log": []}, config), 1))
    except TimeoutError:
        return False


limited = asyncio.run(ends({"max_concurrency": 1}))
print("the run ends under max_concurrency=1:", limited)
sys.exit(0 if limited else 1)

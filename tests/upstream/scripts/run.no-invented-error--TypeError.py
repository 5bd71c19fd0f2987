"""A node with an async router can pass on its subgraph's Command to the parent."""

import asyncio
import operator
import os
import sys
from typing import Annotated, TypedDict

from langgraph.graph import START, StateGraph
from langgraph.types import Command

os.environ["LANGSMITH_TRACING"] = "false"


class State(TypedDict):
    log: Annotated[list, operator.add]


async def leave(state):
    return Command(graph=Command.PARENT, update={"log": ["left"]})


async def choose(state):
    return []


inner = StateGraph(State).add_node(leave).add_edge(START, "leave").compile()
builder = StateGraph(State).add_node("inner", inner).add_edge(START, "inner")
graph = builder.add_conditional_edges("inner", choose).compile()
try:
    print(asyncio.run(graph.ainvoke({"log": []})))
except TypeError as error:
    print("ainvoke raised:", error)
    sys.exit(1)
sys.exit(0)

"""A subgraph's Command.PARENT raises TypeError if its node has an async router.

Expected: the parent takes the Command's update.
Observed: TypeError, "No synchronous function provided".
"""

import asyncio
import os
import sys
from typing import TypedDict

from langgraph.graph import END, START, StateGraph
from langgraph.types import Command

os.environ["LANGSMITH_TRACING"] = "false"


class State(TypedDict, total=False):
    status: str


async def escalate(state):
    return Command(graph=Command.PARENT, update={"status": "escalated"})


async def route(state):
    return END


def route_synchronously(state):
    return END


support = StateGraph(State).add_node(escalate).add_edge(START, "escalate").compile()
builder = StateGraph(State).add_node("support", support).add_edge(START, "support")
router = route_synchronously if "--workaround" in sys.argv else route
graph = builder.add_conditional_edges("support", router).compile()
try:
    outcome = asyncio.run(graph.ainvoke({}))
except TypeError as error:
    outcome = error
print(repr(outcome))
sys.exit(0 if outcome == {"status": "escalated"} else 1)

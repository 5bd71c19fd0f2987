"""Under exit durability, a pause beside a join's last source keeps the join from ever firing.

Expected: ship runs once pay and pack have finished.
Observed: the resume reports success without it.
--workaround: the durability is "async".
"""

import asyncio
import operator
import os
import sys
from typing import Annotated, TypedDict

from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, StateGraph
from langgraph.types import Command, interrupt

os.environ["LANGSMITH_TRACING"] = os.environ["LANGSMITH_TRACING_V2"] = "false"
THREAD = {"configurable": {"thread_id": "1"}}


class State(TypedDict):
    log: Annotated[list, operator.add]


def approve(state):
    return {"log": [interrupt("send a gift?")]}


builder = StateGraph(State).add_node(approve)
for name in ("pay", "pack", "ship"):
    builder.add_node(name, lambda state, name=name: {"log": [name]})
builder.add_edge(START, "pay").add_edge("pay", "pack").add_edge("pay", "approve")
graph = builder.add_edge(["pay", "pack"], "ship").compile(InMemorySaver())


async def run(request):
    return await graph.ainvoke(
        request, THREAD, durability="async" if "--workaround" in sys.argv else "exit"
    )


asyncio.run(run({"log": []}))
log = asyncio.run(run(Command(resume="yes")))["log"]
print(log)
sys.exit(0 if "ship" in log else 1)

"""When a node fails, the nodes of a subgraph beside it run on after the run has ended.

Expected: `ship` is cancelled with the rest of the run.
Observed: it ships after ainvoke() has raised.
"""

import asyncio
import os
import sys
from contextlib import suppress
from typing import TypedDict

from langgraph.graph import START, StateGraph

os.environ["LANGSMITH_TRACING"] = "false"
packing, run_over, shipped = asyncio.Event(), asyncio.Event(), []


class State(TypedDict, total=False):
    order: str


async def charge(state):
    await packing.wait()
    raise ValueError("card declined")


async def ship(state):
    packing.set()
    await run_over.wait()
    shipped.append("parcel")


async def fulfil_in_a_task(state):
    task = asyncio.create_task(fulfil.ainvoke(state))
    try:
        return await asyncio.shield(task)
    finally:
        task.cancel()


async def main():
    with suppress(ValueError):
        await graph.ainvoke({})
    for _ in range(100):  # time enough for any clean-up
        await asyncio.sleep(0)
    run_over.set()
    await asyncio.sleep(0.01)


inner = StateGraph(State).add_node(ship).add_node("notify", lambda state: {})
fulfil = inner.add_edge(START, "ship").add_edge(START, "notify").compile()
builder = StateGraph(State).add_node(charge).add_edge(START, "charge")
builder.add_node("fulfil", fulfil_in_a_task if "--workaround" in sys.argv else fulfil)
graph = builder.add_edge(START, "fulfil").compile()
asyncio.run(main())
print("shipped after the run had failed:", shipped)
sys.exit(1 if shipped else 0)

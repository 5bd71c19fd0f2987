"""Under sync durability, every write is done by the time that the call raises.

A task that ends as a sibling of its node fails is saved in the background, and nothing waits.
"""

import asyncio
import operator
import os
import sys
from contextlib import suppress
from typing import Annotated, TypedDict

from langgraph.checkpoint.memory import InMemorySaver
from langgraph.func import task
from langgraph.graph import START, StateGraph

os.environ["LANGSMITH_TRACING"] = os.environ["LANGCHAIN_TRACING_V2"] = "false"
os.environ["LANGSMITH_TRACING_V2"] = "false"
THREAD = {"configurable": {"thread_id": "t"}}


class State(TypedDict):
    log: Annotated[list, operator.add]


events = []


class SlowSaver(InMemorySaver):
    async def aput_writes(self, config, writes, *rest):
        if any(value == "receipt" for _, value in writes):
            await asyncio.sleep(0.05)
            events.append("saved")
        await super().aput_writes(config, writes, *rest)


@task
async def charge():
    return "receipt"


async def pay(state):
    return {"log": [await charge()]}


async def reject(state):
    raise ValueError("no stock")


async def main():
    builder = StateGraph(State).add_node(pay).add_node(reject)
    graph = builder.add_edge(START, "pay").add_edge(START, "reject").compile(SlowSaver())
    with suppress(ValueError):
        await graph.ainvoke({"log": []}, THREAD, durability="sync")
    events.append("call ended")
    await asyncio.sleep(0.1)


asyncio.run(main())
print(events)
sys.exit(1 if events == ["call ended", "saved"] else 0)

"""A task returns just as a parallel node fails, and the checkpointer is slow.

Expected: the task's result is saved before the call raises, or not at all.
Observed: it is saved afterwards.
"""

import asyncio
import os
import sys
from contextlib import suppress

from langgraph.checkpoint.memory import InMemorySaver
from langgraph.func import task
from langgraph.graph import START, StateGraph

os.environ["LANGSMITH_TRACING"] = os.environ["LANGCHAIN_TRACING_V2"] = "false"

events = []


class SlowSaver(InMemorySaver):
    async def aput_writes(self, config, writes, *rest):
        if any(value == "paid" for _, value in writes):
            events.append(await asyncio.sleep(0.05, "saved"))
        await super().aput_writes(config, writes, *rest)


@task
async def charge():
    return "paid"


async def pay(state):
    await charge()


async def reserve(state):
    raise ValueError("no stock")


async def main():
    with suppress(ValueError):
        await graph.ainvoke({}, {"configurable": {"thread_id": "1"}})
    if "--workaround" in sys.argv:
        await asyncio.gather(*asyncio.all_tasks() - {asyncio.current_task()})
    events.append("call ended")
    await asyncio.sleep(0.1)


builder = StateGraph(dict).add_node(pay).add_node(reserve)
graph = builder.add_edge(START, "pay").add_edge(START, "reserve").compile(SlowSaver())
asyncio.run(main())
print(events)
sys.exit(0 if events[-1] == "call ended" else 1)

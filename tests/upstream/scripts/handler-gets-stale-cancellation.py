"""With SQLite, a resumed error handler gets an earlier cancellation, not its node's error.

Expected: the handler reads "card declined" both times.
Observed: on resume it reads "CancelledError()".
"""

import asyncio
import os
import sys
from contextlib import suppress
from typing import TypedDict

from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver
from langgraph.errors import NodeError
from langgraph.graph import START, StateGraph
from langgraph.types import Command, interrupt

os.environ["LANGSMITH_TRACING"] = "false"
THREAD = {"configurable": {"thread_id": "1"}}
outage, told = [ConnectionError("warehouse down")], []


class State(TypedDict, total=False):
    reason: str


async def reserve(state):
    if outage:
        raise outage[0]


async def charge(state):
    await asyncio.sleep(10 if outage else 0)
    raise ValueError("card declined")


def ask(state):
    told.append(state["reason"])
    interrupt("try another card?")


def recover(state, error: NodeError):
    reason = {"reason": str(error.error)}
    return Command(update=reason, goto="ask") if "--workaround" in sys.argv else ask(reason)


async def main():
    async with AsyncSqliteSaver.from_conn_string(":memory:") as saver:
        graph = builder.compile(saver)
        with suppress(ConnectionError):
            await graph.ainvoke({}, THREAD)
        outage.clear()
        with suppress(ValueError):  # 1.2 also raises the handled error
            await graph.ainvoke(None, THREAD)
        await graph.ainvoke(Command(resume="yes"), THREAD)


builder = StateGraph(State).add_node(reserve).add_node(charge, error_handler=recover).add_node(ask)
builder.add_edge(START, "reserve").add_edge(START, "charge")
asyncio.run(main())
print("the handler read:", told)
sys.exit(0 if all("card declined" in reason for reason in told) else 1)

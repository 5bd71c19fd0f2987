"""A run reports success although a node raised CancelledError.

Expected: ainvoke() raises, since `fetch` never finished.
Observed: it returns a state without the page.
"""

import asyncio
import os
import sys
from typing import TypedDict

from langgraph.graph import START, StateGraph

os.environ["LANGSMITH_TRACING"] = "false"


class State(TypedDict, total=False):
    page: str
    notified: bool


async def fetch(state):
    download = asyncio.create_task(asyncio.sleep(1, "page"))
    download.cancel()
    try:
        return {"page": await download}
    except asyncio.CancelledError as error:
        if "--workaround" in sys.argv:
            raise ConnectionError("the download was cancelled") from error
        raise


async def notify(state):
    return {"notified": True}


builder = StateGraph(State).add_node(fetch).add_node(notify)
graph = builder.add_edge(START, "fetch").add_edge(START, "notify").compile()
try:
    outcome = asyncio.run(graph.ainvoke({}))
except Exception as error:
    outcome = error
print(repr(outcome))
sys.exit(0 if isinstance(outcome, Exception) else 1)

"""The graph's default timeout does not stop an error handler.

Expected: the handler is stopped after 50 ms, as any node would be.
Observed: it runs to its end.
"""

import asyncio
import os
import sys
from typing import TypedDict

from langgraph.errors import NodeTimeoutError
from langgraph.graph import START, StateGraph

os.environ["LANGSMITH_TRACING"] = "false"


class State(TypedDict, total=False):
    status: str


async def charge(state):
    raise ConnectionError("gateway down")


async def refund(state):
    async with asyncio.timeout(0.05 if "--workaround" in sys.argv else None):
        await asyncio.sleep(0.25)
    return {"status": "refunded"}


builder = StateGraph(State).set_node_defaults(timeout=0.05)
graph = builder.add_node(charge, error_handler=refund).add_edge(START, "charge").compile()
try:
    outcome = asyncio.run(graph.ainvoke({}))
except (NodeTimeoutError, TimeoutError) as error:
    outcome = error
print(f"a handler that takes 250 ms: {outcome!r}")
sys.exit(0 if isinstance(outcome, Exception) else 1)

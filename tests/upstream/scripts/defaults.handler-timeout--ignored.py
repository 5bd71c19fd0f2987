"""The default timeout covers error handlers: a stuck one is stopped like any node."""

import asyncio
import os
import sys
from typing import TypedDict

os.environ["LANGSMITH_TRACING"] = os.environ["LANGCHAIN_TRACING_V2"] = "false"

from langgraph.errors import NodeTimeoutError
from langgraph.graph import START, StateGraph


class State(TypedDict):
    status: str


async def charge(state):
    raise ConnectionError("gateway down")


async def refund(state):
    await asyncio.sleep(0.25)
    return {"status": "the handler finished"}


builder = StateGraph(State).set_node_defaults(timeout=0.05)
builder.add_node("charge", charge, error_handler=refund).add_edge(START, "charge")
try:
    seen = asyncio.run(builder.compile().ainvoke({"status": ""}))
except NodeTimeoutError as error:
    seen = error
print(f"a handler that takes 250 ms, under a default timeout of 50 ms: {seen!r}")
sys.exit(0 if isinstance(seen, NodeTimeoutError) else 1)

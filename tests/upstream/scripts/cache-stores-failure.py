"""A cached node fails once, and the graph is invoked again with the same input.

Expected: the node runs again, and gives a price.
Observed: the failure is a cache hit, and the run succeeds with no price.
"""

import asyncio
import os
import sys
from contextlib import suppress
from typing import TypedDict

from langgraph.cache.memory import InMemoryCache
from langgraph.graph import START, StateGraph
from langgraph.types import CachePolicy

os.environ["LANGSMITH_TRACING"] = os.environ["LANGCHAIN_TRACING_V2"] = "false"


class State(TypedDict, total=False):
    item: str
    price: int


failures = [ConnectionError("once")]


def quote(state):
    if failures:
        raise failures.pop()
    return {"price": 10}


def run():
    if "--workaround" in sys.argv:
        return asyncio.run(graph.ainvoke({"item": "tea"}))
    return graph.invoke({"item": "tea"})


builder = StateGraph(State).add_node(quote, cache_policy=CachePolicy())
graph = builder.add_edge(START, "quote").compile(cache=InMemoryCache())
with suppress(ConnectionError):
    run()
result = run()
print("the second run returned", result)
sys.exit(0 if "price" in result else 1)

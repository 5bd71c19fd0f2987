"""Under exit durability, two parallel nodes write a key that has no reducer. The run is resumed.

Expected: the resume raises the same InvalidUpdateError.
Observed: it reports success, without either node's update.
"""

import os
import sys
from contextlib import suppress
from typing import TypedDict

from langgraph.checkpoint.memory import InMemorySaver
from langgraph.errors import InvalidUpdateError
from langgraph.graph import START, StateGraph

os.environ["LANGSMITH_TRACING"] = os.environ["LANGCHAIN_TRACING_V2"] = "false"
THREAD = {"configurable": {"thread_id": "1"}}


class State(TypedDict, total=False):
    price: int


builder = StateGraph(State)
builder.add_node("quote", lambda state: {"price": 10}).add_edge(START, "quote")
builder.add_node("discount", lambda state: {"price": 8}).add_edge(START, "discount")
graph = builder.compile(InMemorySaver())
durability = "async" if "--workaround" in sys.argv else "exit"
with suppress(InvalidUpdateError):
    graph.invoke({"price": 0}, THREAD, durability=durability)
try:
    print("the resume returned", graph.invoke(None, THREAD, durability=durability))
except InvalidUpdateError:
    sys.exit(0)
sys.exit(1)

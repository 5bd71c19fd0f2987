"""A run that reports success has run every node that was triggered.

With exit durability, a superstep whose writes clashed is saved as done, so a resume ends at once.
"""

import operator
import os
import sys
from contextlib import suppress
from typing import Annotated, TypedDict

from langgraph.checkpoint.memory import InMemorySaver
from langgraph.errors import InvalidUpdateError
from langgraph.graph import START, StateGraph

os.environ["LANGSMITH_TRACING"] = os.environ["LANGCHAIN_TRACING_V2"] = "false"
os.environ["LANGSMITH_TRACING_V2"] = "false"


class State(TypedDict, total=False):
    log: Annotated[list[str], operator.add]
    note: str


builder = StateGraph(State)
for name in "abc":
    builder.add_node(name, lambda state, name=name: {"note": name, "log": [name]})
builder.add_edge(START, "a").add_edge(START, "b").add_edge("b", "c")
graph, config = builder.compile(checkpointer=InMemorySaver()), {"configurable": {"thread_id": "1"}}
with suppress(InvalidUpdateError):
    graph.invoke({"log": ["input"]}, config, durability="exit")

try:
    log = graph.invoke(None, config, durability="exit")["log"]
except InvalidUpdateError:
    print("the resume met the same clash")
    sys.exit(0)
print("the resume succeeded with", log)
sys.exit(1 if "c" not in log else 0)

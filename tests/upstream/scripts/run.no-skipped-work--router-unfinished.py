"""A run does not report success while a router has yet to choose."""

import contextlib
import operator
import os
import sys
from typing import Annotated, TypedDict

from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, StateGraph

os.environ["LANGSMITH_TRACING"] = "false"
THREAD = {"configurable": {"thread_id": "t"}}


class State(TypedDict):
    log: Annotated[list, operator.add]


failures = [ConnectionError("once")]


def choose(state):
    if failures:
        raise failures.pop()
    return "ship"


builder = StateGraph(State).add_node("pay", lambda state: {"log": ["paid"]})
builder.add_node("ship", lambda state: {"log": ["shipped"]})
graph = builder.add_edge(START, "pay").add_conditional_edges("pay", choose).compile(InMemorySaver())
with contextlib.suppress(ConnectionError):
    graph.invoke({"log": []}, THREAD)
result = graph.invoke(None, THREAD)
print("the resumed run succeeded with", result)
sys.exit(1 if "shipped" not in result["log"] else 0)

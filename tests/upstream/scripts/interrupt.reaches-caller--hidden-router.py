"""A question from the entry router reaches the caller."""

import operator
import os
import sys
from typing import Annotated, TypedDict

from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, StateGraph
from langgraph.types import interrupt

os.environ["LANGSMITH_TRACING"] = "false"
THREAD = {"configurable": {"thread_id": "t"}}


class State(TypedDict):
    log: Annotated[list, operator.add]


def choose(state):
    return interrupt("which node?")


builder = StateGraph(State).add_node("a", lambda state: {"log": ["a"]})
graph = builder.add_conditional_edges(START, choose).compile(InMemorySaver())
result = graph.invoke({"log": []}, THREAD)
print("returned:", result, "while the store is waiting on", graph.get_state(THREAD).interrupts)
sys.exit(1 if "__interrupt__" not in result else 0)

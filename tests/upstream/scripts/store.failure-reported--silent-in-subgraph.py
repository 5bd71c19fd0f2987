"""A failed write of a subgraph's checkpoint is raised."""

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


class FailsInSubgraphs(InMemorySaver):
    def put(self, config, *rest):
        if config["configurable"]["checkpoint_ns"]:
            raise ConnectionError("the store is down")
        return super().put(config, *rest)


def confirm(state):
    return {"log": [interrupt("go on?")]}


inner = StateGraph(State).add_node(confirm).add_edge(START, "confirm").compile()
builder = StateGraph(State).add_node("inner", inner).add_edge(START, "inner")
try:
    result = builder.compile(FailsInSubgraphs()).invoke({"log": []}, THREAD, durability="exit")
except ConnectionError:
    sys.exit(0)
print("paused as if all was saved:", result)
sys.exit(1)

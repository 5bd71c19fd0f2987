"""The checkpointer cannot save a subgraph, which then pauses at an interrupt.

Expected: the call raises the checkpointer's error.
Observed: it returns the question as if all was saved.
"""

import os
import sys
from typing import TypedDict

from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, StateGraph
from langgraph.types import interrupt

os.environ["LANGSMITH_TRACING"] = os.environ["LANGCHAIN_TRACING_V2"] = "false"
THREAD = {"configurable": {"thread_id": "1"}}


class State(TypedDict):
    answer: str


noted = []


class FailsInSubgraphs(InMemorySaver):
    def put(self, config, *rest):
        if config["configurable"]["checkpoint_ns"]:
            noted.append(ConnectionError("the database is down"))
            raise noted[-1]
        return super().put(config, *rest)


def confirm(state):
    return {"answer": interrupt("go on?")}


approval = StateGraph(State).add_node(confirm).add_edge(START, "confirm").compile()
builder = StateGraph(State).add_node("approval", approval).add_edge(START, "approval")
graph = builder.compile(FailsInSubgraphs())
try:
    result = graph.invoke({"answer": ""}, THREAD, durability="exit")
    if "--workaround" in sys.argv and noted:
        raise noted[0]
except ConnectionError:
    sys.exit(0)
print("the call returned", result)
sys.exit(1)

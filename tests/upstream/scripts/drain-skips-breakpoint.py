"""A drain is requested just before a node with a breakpoint. The drained run is resumed.

Expected: the run stops for approval before it pays.
Observed: it pays without ever having stopped there.
"""

import os
import sys
from typing import TypedDict

from langgraph.checkpoint.memory import InMemorySaver
from langgraph.errors import GraphDrained
from langgraph.graph import START, StateGraph
from langgraph.runtime import RunControl
from langgraph.types import interrupt

os.environ["LANGSMITH_TRACING"] = os.environ["LANGCHAIN_TRACING_V2"] = "false"
THREAD = {"configurable": {"thread_id": "1"}}


class State(TypedDict):
    paid: bool


workaround, control = "--workaround" in sys.argv, RunControl()


def pay(state):
    if workaround:
        interrupt("approve?")
    return {"paid": True}


builder = StateGraph(State).add_node("draft", lambda state: control.request_drain()).add_node(pay)
builder.add_edge(START, "draft").add_edge("draft", "pay")
graph = builder.compile(InMemorySaver(), interrupt_before=[] if workaround else ["pay"])
try:
    result = graph.invoke({"paid": False}, THREAD, control=control)
except GraphDrained:
    result = graph.invoke(None, THREAD)
print("with no approval, the run returned", result)
sys.exit(1 if result["paid"] else 0)

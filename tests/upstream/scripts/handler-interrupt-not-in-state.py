"""The thread's state does not list an interrupt that an error handler raised.

Expected: get_state() lists the interrupt that invoke() returned.
Observed: it lists none.
"""

import os
import sys
from typing import TypedDict

from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, StateGraph
from langgraph.types import Command, interrupt

os.environ["LANGSMITH_TRACING"] = "false"
THREAD = {"configurable": {"thread_id": "1"}}


class State(TypedDict, total=False):
    refund: bool


def charge(state):
    raise ValueError("card declined")


def ask(state):
    return {"refund": interrupt("refund?")}


builder = StateGraph(State)
if "--workaround" in sys.argv:
    builder.add_node(charge, error_handler=lambda state: Command(goto="ask")).add_node(ask)
else:
    builder.add_node(charge, error_handler=ask)
graph = builder.add_edge(START, "charge").compile(InMemorySaver())
returned = graph.invoke({}, THREAD)["__interrupt__"]
listed = list(graph.get_state(THREAD).interrupts)
print("returned:", returned, "listed:", listed)
sys.exit(0 if listed == returned else 1)

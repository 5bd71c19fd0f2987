"""An error handler that has finished runs again when the run is resumed.

Expected: one refund.
Observed: two.
"""

import os
import sys
from contextlib import suppress
from typing import TypedDict

from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, StateGraph
from langgraph.types import Command, interrupt

os.environ["LANGSMITH_TRACING"] = "false"
THREAD = {"configurable": {"thread_id": "1"}}
refunds = []


class State(TypedDict, total=False):
    refunded: bool
    approved: bool


def charge(state):
    raise ValueError("card declined")


def refund(state):
    refunds.append("refund")
    return {"refunded": True}


def approve(state):
    return {"approved": interrupt("approve?")}


builder = StateGraph(State).add_node(approve)
if "--workaround" in sys.argv:
    builder.add_node(charge, error_handler=lambda state: Command(goto="refund")).add_node(refund)
else:
    builder.add_node(charge, error_handler=refund)
graph = builder.add_edge(START, "charge").add_edge(START, "approve").compile(InMemorySaver())
with suppress(ValueError):  # 1.2 also raises the handled error
    graph.invoke({}, THREAD)
graph.invoke(Command(resume=True), THREAD)
print("refunds made:", len(refunds))
sys.exit(0 if len(refunds) == 1 else 1)

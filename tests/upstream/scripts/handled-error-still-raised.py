"""A run raises an error that its error handler has already dealt with.

Expected: the run returns what the handler and the parallel node wrote.
Observed: it raises the node's ValueError.
"""

import os
import sys
from typing import TypedDict

from langgraph.graph import START, StateGraph

os.environ["LANGSMITH_TRACING"] = "false"


class State(TypedDict, total=False):
    refunded: bool
    notified: bool


def refund(state):
    return {"refunded": True}


def charge(state):
    try:
        raise ValueError("card declined")
    except ValueError:
        if "--workaround" in sys.argv:
            return refund(state)
        raise


builder = StateGraph(State).add_node(charge, error_handler=refund)
builder.add_node("notify", lambda state: {"notified": True})
graph = builder.add_edge(START, "charge").add_edge(START, "notify").compile()
try:
    outcome = graph.invoke({})
except ValueError as error:
    outcome = error
print(repr(outcome))
sys.exit(0 if outcome == {"refunded": True, "notified": True} else 1)

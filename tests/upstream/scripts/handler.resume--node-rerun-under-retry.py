"""A node whose failure went to its handler does not run again on resume.

The resume goes back to the subgraph of the caller's first attempt, and not to that of its last.
"""

import operator
import os
import sys
from contextlib import suppress
from typing import Annotated, TypedDict

from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, StateGraph
from langgraph.types import RetryPolicy

os.environ["LANGSMITH_TRACING"] = os.environ["LANGCHAIN_TRACING_V2"] = "false"
os.environ["LANGSMITH_TRACING_V2"] = "false"
THREAD = {"configurable": {"thread_id": "t"}}


class State(TypedDict):
    log: Annotated[list, operator.add]


outages, charges = [ConnectionError("once")], []


def connect(state):
    if outages:
        raise outages.pop()


def charge(state):
    charges.append("charge")
    raise ValueError("declined")


def refund(state):
    raise ValueError("the refund failed too")


inner = StateGraph(State).add_node(connect).add_node(charge, error_handler=refund)
inner.add_edge(START, "connect").add_edge("connect", "charge")
retry = RetryPolicy(initial_interval=0.01, jitter=False)
builder = StateGraph(State).add_node("inner", inner.compile(), retry_policy=retry)
graph = builder.add_edge(START, "inner").compile(InMemorySaver())
for given in ({"log": []}, None):
    with suppress(ValueError):
        graph.invoke(given, THREAD)
print("charges made:", len(charges))
sys.exit(1 if len(charges) > 1 else 0)

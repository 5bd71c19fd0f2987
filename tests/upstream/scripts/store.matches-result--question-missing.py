"""`get_state` lists the question that the call returned."""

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


def charge(state):
    raise ValueError("card declined")


def refund(state):
    return {"log": [interrupt("refund?")]}


builder = StateGraph(State).add_node(charge, error_handler=refund).add_edge(START, "charge")
graph = builder.compile(checkpointer=InMemorySaver())
returned = graph.invoke({"log": []}, THREAD)["__interrupt__"]
stored = graph.get_state(THREAD).interrupts
print("returned:", returned, "stored:", stored)
sys.exit(1 if len(stored) < len(returned) else 0)

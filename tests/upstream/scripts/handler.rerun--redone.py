"""A handler whose result was saved does not run again on resume."""

import operator
import os
import sys
from typing import Annotated, TypedDict

from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, StateGraph
from langgraph.types import Command, interrupt

os.environ["LANGSMITH_TRACING"] = "false"
THREAD = {"configurable": {"thread_id": "t"}}


class State(TypedDict):
    log: Annotated[list, operator.add]


refunds = []


def charge(state):
    raise ValueError("card declined")


def refund(state):
    refunds.append("refund")
    return {"log": ["refunded"]}


def approve(state):
    return {"log": [interrupt("approve?")]}


builder = StateGraph(State).add_node(charge, error_handler=refund).add_node(approve)
builder.add_edge(START, "charge").add_edge(START, "approve")
graph = builder.compile(checkpointer=InMemorySaver())
graph.invoke({"log": []}, THREAD)
graph.invoke(Command(resume="yes"), THREAD)
print("refunds made:", len(refunds))
sys.exit(1 if len(refunds) > 1 else 0)

"""A resumed handler gets an error of the class that the node raised."""

import operator
import os
import sys
from typing import Annotated, TypedDict

from langgraph.checkpoint.memory import InMemorySaver
from langgraph.errors import NodeError
from langgraph.graph import START, StateGraph
from langgraph.types import Command, interrupt

os.environ["LANGSMITH_TRACING"] = "false"
THREAD = {"configurable": {"thread_id": "t"}}


class State(TypedDict):
    log: Annotated[list, operator.add]


seen = []


def charge(state):
    raise ValueError("card declined")


def refund(state, error: NodeError):
    seen.append(type(error.error).__name__)
    return {"log": [interrupt("refund?")]}


builder = StateGraph(State).add_node(charge, error_handler=refund).add_edge(START, "charge")
graph = builder.compile(checkpointer=InMemorySaver())
graph.invoke({"log": []}, THREAD)
graph.invoke(Command(resume="yes"), THREAD)
print("the handler got, in turn:", seen)
sys.exit(1 if seen != ["ValueError", "ValueError"] else 0)

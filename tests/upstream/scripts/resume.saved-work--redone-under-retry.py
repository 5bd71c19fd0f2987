"""A subgraph node that finished on its caller's retry is not run again on resume."""

import operator
import os
import sys
from typing import Annotated, TypedDict

from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, StateGraph
from langgraph.types import Command, RetryPolicy, interrupt

os.environ["LANGSMITH_TRACING"] = "false"
THREAD = {"configurable": {"thread_id": "t"}}
RETRY = RetryPolicy(initial_interval=0.01, jitter=False)


class State(TypedDict):
    log: Annotated[list, operator.add]


failures, charges = [ConnectionError("once")], []


def charge(state):
    if failures:
        raise failures.pop()
    charges.append("charge")
    return {"log": ["charged"]}


inner = StateGraph(State).add_node(charge).add_edge(START, "charge").compile()


def node(state):
    inner.invoke({"log": []})
    return {"log": [interrupt("ship?")]}


builder = StateGraph(State).add_node(node, retry_policy=RETRY).add_edge(START, "node")
graph = builder.compile(InMemorySaver())
graph.invoke({"log": []}, THREAD)
graph.invoke(Command(resume="yes"), THREAD)
print("charges made:", len(charges))
sys.exit(1 if len(charges) > 1 else 0)

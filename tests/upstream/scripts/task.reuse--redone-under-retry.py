"""A task that finished after a retry is not run again on resume."""

import operator
import os
import sys
from typing import Annotated, TypedDict

from langgraph.checkpoint.memory import InMemorySaver
from langgraph.func import task
from langgraph.graph import START, StateGraph
from langgraph.types import Command, RetryPolicy, interrupt

os.environ["LANGSMITH_TRACING"] = "false"
THREAD = {"configurable": {"thread_id": "t"}}
RETRY = RetryPolicy(initial_interval=0.01, jitter=False)


class State(TypedDict):
    log: Annotated[list, operator.add]


failures, charges = [ConnectionError("once")], []


@task
def quote():
    return "quoted"


@task
def charge():
    charges.append("charge")


def node(state):
    quote().result()
    if failures:
        raise failures.pop()
    charge().result()
    return {"log": [interrupt("ship?")]}


builder = StateGraph(State).add_node(node, retry_policy=RETRY).add_edge(START, "node")
graph = builder.compile(InMemorySaver())
graph.invoke({"log": []}, THREAD)
graph.invoke(Command(resume="yes"), THREAD)
print("charges made:", len(charges))
sys.exit(1 if len(charges) > 1 else 0)

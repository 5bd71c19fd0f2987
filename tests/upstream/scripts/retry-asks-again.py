"""A retried node asks again what has just been answered.

Expected: the retry gets the same answer, and the run finishes.
Observed: the run pauses at the same question.
--workaround: a node of its own asks, ahead of the retried one.
"""

import os
import sys
from typing import TypedDict

from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, StateGraph
from langgraph.types import Command, RetryPolicy, interrupt

os.environ["LANGSMITH_TRACING"] = os.environ["LANGSMITH_TRACING_V2"] = "false"
THREAD = {"configurable": {"thread_id": "1"}}
WORKAROUND = "--workaround" in sys.argv


class State(TypedDict):
    log: list


def confirm(state):
    return {"log": [interrupt("pay?")]}


def pay(state):
    approved = state if WORKAROUND else confirm(state)
    if outages:
        raise outages.pop()
    return approved


outages = [ConnectionError()]
builder = StateGraph(State).add_node(pay, retry_policy=RetryPolicy(0.01, jitter=False))
if WORKAROUND:
    builder.add_node(confirm).add_edge("confirm", "pay")
graph = builder.add_edge(START, "confirm" if WORKAROUND else "pay").compile(InMemorySaver())
graph.invoke({"log": []}, THREAD)
result = graph.invoke(Command(resume="yes"), THREAD)
print(result)
sys.exit(0 if result == {"log": ["yes"]} else 1)

"""After a retry, a resume runs a finished task again.

Expected: the card is charged once, in the retry.
Observed: the resume charges it again.
--workaround: what can fail is a task with the retry policy, and the node has none.
"""

import os
import sys
from typing import TypedDict

from langgraph.checkpoint.memory import InMemorySaver
from langgraph.func import task
from langgraph.graph import START, StateGraph
from langgraph.types import Command, RetryPolicy, interrupt

os.environ["LANGSMITH_TRACING"] = os.environ["LANGSMITH_TRACING_V2"] = "false"
THREAD = {"configurable": {"thread_id": "1"}}
WORKAROUND = "--workaround" in sys.argv


class State(TypedDict):
    log: list


def connect():
    if outages:
        raise outages.pop()


def order(state):
    task(lambda: "reserved", name="reserve")().result()
    task(connect, retry_policy=retry)().result() if WORKAROUND else connect()
    task(lambda: charges.append("card"), name="charge")().result()
    interrupt("ship?")


outages, charges, retry = [ConnectionError()], [], RetryPolicy(0.01, jitter=False)
builder = StateGraph(State).add_node(order, retry_policy=None if WORKAROUND else retry)
graph = builder.add_edge(START, "order").compile(InMemorySaver())
graph.invoke({"log": []}, THREAD)
graph.invoke(Command(resume="yes"), THREAD)
print("charges:", charges)
sys.exit(0 if charges == ["card"] else 1)

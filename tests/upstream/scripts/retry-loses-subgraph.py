"""After a retry, a resume goes back to the failed attempt's subgraph.

Expected: the card is charged once, in the retry.
Observed: the resume charges it again.
--workaround: the retry policy is on the subgraph's node.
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


def charge(state):
    if outages:
        raise outages.pop()
    charges.append("card")


def order(state):
    payment.invoke(state)
    interrupt("ship?")


outages, charges, retry = [ConnectionError()], [], RetryPolicy(0.01, jitter=False)
inner = StateGraph(State).add_node(charge, retry_policy=retry if WORKAROUND else None)
payment = inner.add_edge(START, "charge").compile()
builder = StateGraph(State).add_node(order, retry_policy=None if WORKAROUND else retry)
graph = builder.add_edge(START, "order").compile(InMemorySaver())
graph.invoke({"log": []}, THREAD)
graph.invoke(Command(resume="yes"), THREAD)
print("charges:", charges)
sys.exit(0 if charges == ["card"] else 1)

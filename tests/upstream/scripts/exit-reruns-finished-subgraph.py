"""Under exit durability, a finished subgraph runs again and takes its caller's answer.

Expected: one charge, with the answer to "pay?".
Observed: a second charge, with the answer to "ship?".
--workaround: the durability is "async".
"""

import os
import sys
from typing import TypedDict

from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, StateGraph
from langgraph.types import Command, interrupt

os.environ["LANGSMITH_TRACING"] = os.environ["LANGSMITH_TRACING_V2"] = "false"
THREAD = {"configurable": {"thread_id": "1"}}
WORKAROUND = "--workaround" in sys.argv


class State(TypedDict):
    log: list


def charge(state):
    charges.append(interrupt("pay?"))


def order(state):
    payment.invoke(state)
    interrupt("ship?")


charges, durability = [], "async" if WORKAROUND else "exit"
payment = StateGraph(State).add_node(charge).add_edge(START, "charge").compile()
graph = StateGraph(State).add_node(order).add_edge(START, "order").compile(InMemorySaver())
for given in ({"log": []}, Command(resume="pay"), Command(resume="ship")):
    graph.invoke(given, THREAD, durability=durability)
print("charges:", charges)
sys.exit(0 if charges == ["pay"] else 1)

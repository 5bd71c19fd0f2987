"""In a subgraph, a finished task runs again on resume.

Expected: the card is charged once.
Observed: the resume charges it again.
--workaround: a node of its own charges, ahead of the one that pauses.
"""

import os
import sys
from typing import TypedDict

from langgraph.checkpoint.memory import InMemorySaver
from langgraph.func import task
from langgraph.graph import START, StateGraph
from langgraph.types import Command, interrupt

os.environ["LANGSMITH_TRACING"] = os.environ["LANGSMITH_TRACING_V2"] = "false"
THREAD = {"configurable": {"thread_id": "1"}}
WORKAROUND = "--workaround" in sys.argv


class State(TypedDict):
    log: list


def pay(state):
    task(lambda: charges.append("card"), name="charge")().result()


def ship(state):
    if not WORKAROUND:
        pay(state)
    interrupt("ship?")


charges = []
order = StateGraph(State).add_sequence([pay, ship] if WORKAROUND else [ship])
order.add_edge(START, "pay" if WORKAROUND else "ship")
builder = StateGraph(State).add_node("order", order.compile()).add_edge(START, "order")
graph = builder.compile(InMemorySaver())
graph.invoke({"log": []}, THREAD)
graph.invoke(Command(resume="yes"), THREAD)
print("charges:", charges)
sys.exit(0 if charges == ["card"] else 1)

"""`get_state` does not list a question that has had its answer."""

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


def charge(state):
    interrupt("charge?")
    raise ValueError("card declined")


def ship(state):
    return {"log": [interrupt("ship?")]}


builder = StateGraph(State).add_node(charge, error_handler=lambda state: {"log": ["refunded"]})
builder.add_node(ship).add_edge(START, "charge").add_edge(START, "ship")
graph = builder.compile(InMemorySaver())
paused = graph.invoke({"log": []}, THREAD)
asked = {question.value: question.id for question in paused["__interrupt__"]}
graph.invoke(Command(resume={asked["charge?"]: "yes"}), THREAD)
still_open = [question.value for question in graph.get_state(THREAD).interrupts]
print("open questions after answering 'charge?':", still_open)
sys.exit(1 if "charge?" in still_open else 0)

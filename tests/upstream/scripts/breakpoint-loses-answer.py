"""A node loses its answer when a subgraph that it calls stops at a breakpoint.

Expected: the resume from the breakpoint finishes the run.
Observed: it asks "pay?" again.
--workaround: a node of its own asks, ahead of the one that calls the subgraph.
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


def confirm(state):
    return {"log": [interrupt("pay?")]}


def order(state):
    return payment.invoke(state if WORKAROUND else confirm(state))


inner = StateGraph(State).add_node("charge", lambda state: state).add_edge(START, "charge")
payment = inner.compile(interrupt_before=["charge"])
builder = StateGraph(State).add_sequence([confirm, order] if WORKAROUND else [order])
graph = builder.add_edge(START, "confirm" if WORKAROUND else "order").compile(InMemorySaver())
[question] = graph.invoke({"log": []}, THREAD)["__interrupt__"]
graph.invoke(Command(resume={question.id: "yes"}), THREAD)
result = graph.invoke(None, THREAD)
print(result)
sys.exit(0 if result == {"log": ["yes"]} else 1)

"""A node that was answered and returned no update runs again.

Expected: one email is sent.
Observed: it is sent again when the other node is answered.
--workaround: the node returns an update that changes nothing.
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


def notify(state):
    emails.append(interrupt("send?"))
    return {"log": state["log"]} if WORKAROUND else None


def ship(state):
    interrupt("ship?")


emails = []
builder = StateGraph(State).add_node(notify).add_node(ship)
graph = builder.add_edge(START, "notify").add_edge(START, "ship").compile(InMemorySaver())
ids = {each.value: each.id for each in graph.invoke({"log": []}, THREAD)["__interrupt__"]}
for question in ("send?", "ship?"):
    graph.invoke(Command(resume={ids[question]: "yes"}), THREAD)
print("emails:", emails)
sys.exit(0 if emails == ["yes"] else 1)

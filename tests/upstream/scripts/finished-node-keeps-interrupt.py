"""get_state still lists the answered interrupt of a node that has finished.

Expected: only "ship?" is open.
Observed: "charge?" is listed too.
--workaround: the open questions are read from the call's result.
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


builder = StateGraph(State).add_node("charge", lambda state: {"log": [interrupt("charge?")]})
builder.add_node("ship", lambda state: interrupt("ship?"))
graph = builder.add_edge(START, "charge").add_edge(START, "ship").compile(InMemorySaver())
ids = {each.value: each.id for each in graph.invoke({"log": []}, THREAD)["__interrupt__"]}
result = graph.invoke(Command(resume={ids["charge?"]: "yes"}), THREAD)
pending = result["__interrupt__"] if WORKAROUND else graph.get_state(THREAD).interrupts
print("open:", questions := [each.value for each in pending])
sys.exit(0 if questions == ["ship?"] else 1)

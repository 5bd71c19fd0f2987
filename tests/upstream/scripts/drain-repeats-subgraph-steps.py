"""Under exit durability, a drain is requested in a subgraph's first step. The run is resumed.

Expected: the mail is sent once.
Observed: the subgraph starts over, and sends it again.
"""

import os
import sys
from contextlib import suppress
from typing import TypedDict

from langgraph.checkpoint.memory import InMemorySaver
from langgraph.errors import GraphDrained
from langgraph.graph import START, StateGraph
from langgraph.runtime import RunControl

os.environ["LANGSMITH_TRACING"] = os.environ["LANGCHAIN_TRACING_V2"] = "false"
THREAD = {"configurable": {"thread_id": "1"}}


class State(TypedDict):
    order: str


control, sent = RunControl(), []


def mail(state):
    sent.append(state["order"])
    control.request_drain()


notify = StateGraph(State).add_node(mail).add_node("record", lambda state: None)
notify.add_edge(START, "mail").add_edge("mail", "record")
builder = StateGraph(State).add_node("notify", notify.compile()).add_edge(START, "notify")
graph = (
    builder.add_node("ship", lambda state: None).add_edge("notify", "ship").compile(InMemorySaver())
)
durability = "async" if "--workaround" in sys.argv else "exit"
with suppress(GraphDrained):
    graph.invoke({"order": "A1"}, THREAD, control=control, durability=durability)
graph.invoke(None, THREAD, durability=durability)
print("mails sent:", sent)
sys.exit(0 if sent == ["A1"] else 1)

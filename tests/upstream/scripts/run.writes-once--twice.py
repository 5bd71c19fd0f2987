"""A finished Send is applied once, even after a clash in its superstep."""

import contextlib
import operator
import os
import sys
from typing import Annotated, TypedDict

from langgraph.checkpoint.memory import InMemorySaver
from langgraph.errors import InvalidUpdateError
from langgraph.graph import START, StateGraph
from langgraph.types import Command, Send

os.environ["LANGSMITH_TRACING"] = "false"
THREAD = {"configurable": {"thread_id": "t"}}


class State(TypedDict):
    log: Annotated[list, operator.add]
    note: str


builder = StateGraph(State).add_node("fan", lambda state: Command(goto=Send("work", {})))
builder.add_edge(START, "fan").add_node("work", lambda state: {"log": ["sent"]})
builder.add_node("a", lambda state: {"log": ["a"]}).add_edge("fan", "a")
for name in ("b", "c"):
    builder.add_node(name, lambda state: {"note": "mine"}).add_edge("fan", name)
graph = builder.compile(InMemorySaver())
result = {"log": []}
for given in ({"log": []}, None):
    with contextlib.suppress(InvalidUpdateError):
        result = graph.invoke(given, THREAD, durability="exit")
print("the resume returned", result)
sys.exit(1 if result["log"].count("sent") > 1 else 0)

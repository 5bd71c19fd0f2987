"""An answer goes to its own question only."""

import contextlib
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


failures = [ConnectionError("once")]


def review(state):
    first = interrupt("send the email?")
    if failures:
        raise failures.pop()
    return {"log": [first, interrupt("delete the account?")]}


graph = StateGraph(State).add_node(review).add_edge(START, "review").compile(InMemorySaver())
graph.invoke({"log": []}, THREAD)
with contextlib.suppress(ConnectionError):
    graph.invoke(Command(resume="yes"), THREAD)
result = graph.invoke(None, THREAD)
print("after one answer:", result)
sys.exit(1 if result["log"] == ["yes", "yes"] else 0)

"""`interrupt` returns the answer that the client gave to it."""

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


def confirm(state):
    return {"log": [interrupt("inner")]}


inner = StateGraph(State).add_node(confirm).add_edge(START, "confirm").compile()
inner_answers = []


def outer(state):
    inner_answers.extend(inner.invoke({"log": []})["log"])
    return {"log": [interrupt("outer")]}


graph = StateGraph(State).add_node(outer).add_edge(START, "outer").compile(InMemorySaver())
result = graph.invoke({"log": []}, THREAD, durability="exit")
asked = []
while "__interrupt__" in result and len(asked) < 6:
    asked.append(result["__interrupt__"][0].value)
    result = graph.invoke(Command(resume=f"to {asked[-1]}"), THREAD, durability="exit")
print("asked in turn:", asked)
sys.exit(1 if asked.count("outer") > 1 else 0)

"""An answer reaches a question that a subgraph asked during a retry."""

import operator
import os
import sys
from typing import Annotated, TypedDict

from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, StateGraph
from langgraph.types import Command, RetryPolicy, interrupt

os.environ["LANGSMITH_TRACING"] = "false"
THREAD = {"configurable": {"thread_id": "t"}}


class State(TypedDict):
    log: Annotated[list, operator.add]


failures = [ConnectionError("once")]


def confirm(state):
    if failures:
        raise failures.pop()
    return {"log": [interrupt("go on?")]}


inner = StateGraph(State).add_node(confirm).add_edge(START, "confirm").compile()
builder = StateGraph(State).add_node("inner", inner, retry_policy=RetryPolicy(0.01, jitter=False))
graph = builder.add_edge(START, "inner").compile(InMemorySaver())
[question] = graph.invoke({"log": []}, THREAD)["__interrupt__"]
result = graph.invoke(Command(resume={question.id: "yes"}), THREAD)
print("after the answer:", result)
sys.exit(1 if "__interrupt__" in result else 0)

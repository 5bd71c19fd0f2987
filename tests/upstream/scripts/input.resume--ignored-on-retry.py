"""An answer reaches its question even if the node is retried on the way to it."""

import operator
import os
import sys
from typing import Annotated, TypedDict

from langgraph.checkpoint.memory import InMemorySaver
from langgraph.func import task
from langgraph.graph import START, StateGraph
from langgraph.types import Command, RetryPolicy, interrupt

os.environ["LANGSMITH_TRACING"] = "false"
THREAD = {"configurable": {"thread_id": "t"}}
RETRY = RetryPolicy(initial_interval=0.01, jitter=False)


class State(TypedDict):
    log: Annotated[list, operator.add]


attempts = []


@task
def confirm():
    return interrupt("inner")


def node(state):
    confirm().result()
    attempts.append("attempt")
    if len(attempts) == 2:
        raise ConnectionError("once")
    return {"log": [interrupt("outer")]}


builder = StateGraph(State).add_node(node, retry_policy=RETRY).add_edge(START, "node")
graph = builder.compile(InMemorySaver())
graph.invoke({"log": []}, THREAD)
graph.invoke(Command(resume="to inner"), THREAD)
result = graph.invoke(Command(resume="to outer"), THREAD)
print("after answering the outer question:", result)
sys.exit(1 if [asked.value for asked in result.get("__interrupt__", ())] == ["outer"] else 0)

"""A subgraph that paused in a retry is resumed, and not passed over."""

import operator
import os
import sys
from typing import Annotated, TypedDict

from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, StateGraph
from langgraph.types import Command, RetryPolicy, interrupt

os.environ["LANGSMITH_TRACING"] = "false"
THREAD = {"configurable": {"thread_id": "t"}}
RETRY = RetryPolicy(initial_interval=0.01, jitter=False)


class State(TypedDict):
    log: Annotated[list, operator.add]


failures, answers = [ConnectionError("once")], []


def confirm(state):
    answers.append(interrupt("go on?"))
    return {"log": answers[-1:]}


inner = StateGraph(State).add_node(confirm).add_edge(START, "confirm").compile()


def node(state):
    result = inner.invoke({"log": []})
    if failures:
        raise failures.pop()
    return result


builder = StateGraph(State).add_node(node, retry_policy=RETRY).add_edge(START, "node")
graph = builder.compile(InMemorySaver())
graph.invoke({"log": []}, THREAD)
asked_again = "__interrupt__" in graph.invoke(Command(resume="first"), THREAD)
result = graph.invoke(Command(resume="second"), THREAD)
print("answers received:", answers, "result:", result)
sys.exit(1 if asked_again and "second" not in answers else 0)

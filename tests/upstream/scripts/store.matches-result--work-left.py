"""A call that returns without a question has finished its run.

A node fails while one of its tasks is paused. Its handler's result is returned, but not committed.
"""

import operator
import os
import sys
from typing import Annotated, TypedDict

from langgraph.checkpoint.memory import InMemorySaver
from langgraph.func import task
from langgraph.graph import START, StateGraph
from langgraph.types import interrupt

os.environ["LANGSMITH_TRACING"] = os.environ["LANGCHAIN_TRACING_V2"] = "false"
os.environ["LANGSMITH_TRACING_V2"] = "false"
THREAD = {"configurable": {"thread_id": "t"}}


class State(TypedDict):
    log: Annotated[list, operator.add]


@task
def charge():
    raise ValueError("declined")


@task
def confirm():
    return interrupt("go on?")


def pay(state):
    futures = [charge(), confirm()]
    return {"log": [future.result() for future in futures]}


builder = StateGraph(State).add_node(pay, error_handler=lambda state: {"log": ["handled"]})
graph = builder.add_edge(START, "pay").compile(InMemorySaver())
result = graph.invoke({"log": []}, THREAD)
stored = graph.get_state(THREAD)
print("the call returned", result, "and the store has", stored.values, "with next", stored.next)
sys.exit(1 if "__interrupt__" not in result and stored.next else 0)

"""A node starts two tasks. One fails, which sends the node to its error handler; the other pauses.

Expected: the call either shows the question or finishes the run.
Observed: it returns with no question, and the thread still has the node as next.
"""

import os
import sys
from typing import TypedDict

from langgraph.checkpoint.memory import InMemorySaver
from langgraph.func import task
from langgraph.graph import START, StateGraph
from langgraph.types import interrupt

os.environ["LANGSMITH_TRACING"] = os.environ["LANGCHAIN_TRACING_V2"] = "false"
THREAD = {"configurable": {"thread_id": "1"}}


class State(TypedDict):
    status: str


@task
def charge():
    raise ValueError("declined")


@task
def confirm():
    return interrupt("go on?")


def pay(state):
    if "--workaround" in sys.argv:
        confirm().result()
        return {"status": charge().result()}
    charged, confirmed = charge(), confirm()
    return {"status": charged.result() + confirmed.result()}


builder = StateGraph(State).add_node(pay, error_handler=lambda state: {"status": "unpaid"})
graph = builder.add_edge(START, "pay").compile(InMemorySaver())
result = graph.invoke({"status": "new"}, THREAD)
saved = graph.get_state(THREAD)
print("the call returned", result, "and the thread has", saved.values, "with next", saved.next)
sys.exit(0 if "__interrupt__" in result or (saved.values == result and not saved.next) else 1)

"""An error handler in a subgraph may send a Command to the parent graph, as any node may."""

import os
import sys
from typing import TypedDict

os.environ["LANGSMITH_TRACING"] = os.environ["LANGCHAIN_TRACING_V2"] = "false"

from langgraph.errors import ParentCommand
from langgraph.graph import START, StateGraph
from langgraph.types import Command


class State(TypedDict):
    status: str


def charge(state):
    raise ConnectionError("gateway down")


def escalate(state):
    return Command(graph=Command.PARENT, goto="review")


def run(node, **policies):
    child = StateGraph(State).add_node("charge", node, **policies).add_edge(START, "charge")
    parent = StateGraph(State).add_node("pay", child.compile()).add_edge(START, "pay")
    parent.add_node("review", lambda state: {"status": "reviewed"})
    try:
        return parent.compile().invoke({"status": ""})
    except ParentCommand as error:
        return error


from_a_node, from_a_handler = run(escalate), run(charge, error_handler=escalate)
print(f"from a node: {from_a_node!r}\nfrom a handler: {from_a_handler!r}")
sys.exit(1 if from_a_handler != from_a_node else 0)

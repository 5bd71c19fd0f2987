"""A Command.PARENT from an error handler never reaches the parent graph.

Expected: the parent goes on to `review`.
Observed: invoke() raises ParentCommand.
"""

import os
import sys
from typing import TypedDict

from langgraph.errors import ParentCommand
from langgraph.graph import START, StateGraph
from langgraph.types import Command

os.environ["LANGSMITH_TRACING"] = "false"


class State(TypedDict, total=False):
    status: str


def charge(state):
    raise ConnectionError("gateway down")


def escalate(state):
    return Command(graph=Command.PARENT, goto="review")


payment = StateGraph(State)
if "--workaround" in sys.argv:
    payment.add_node(charge, error_handler=lambda state: Command(goto="escalate"))
    payment.add_node(escalate)
else:
    payment.add_node(charge, error_handler=escalate)
builder = StateGraph(State).add_node("pay", payment.add_edge(START, "charge").compile())
builder.add_node("review", lambda state: {"status": "reviewed"}).add_edge(START, "pay")
graph = builder.compile()
try:
    outcome = graph.invoke({})
except ParentCommand as error:
    outcome = error
print(repr(outcome))
sys.exit(0 if outcome == {"status": "reviewed"} else 1)

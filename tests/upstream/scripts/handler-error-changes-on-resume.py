"""After a resume, an error handler gets an error without its class and fields.

Expected: the handler knows the PermissionError both times.
Observed: on resume it gets a str.
"""

import os
import sys
from typing import TypedDict

from langgraph.checkpoint.memory import InMemorySaver
from langgraph.errors import NodeError
from langgraph.graph import START, StateGraph
from langgraph.types import Command, interrupt

os.environ["LANGSMITH_TRACING"] = "false"
THREAD = {"configurable": {"thread_id": "1"}}
recognised = []


class State(TypedDict, total=False):
    retry_later: bool


def charge(state):
    raise PermissionError("card declined")


def recover(state, error: NodeError):
    if "--workaround" in sys.argv:
        recognised.append("card declined" in str(error.error))
    else:
        recognised.append(isinstance(error.error, PermissionError))
    return {"retry_later": interrupt("try again later?")}


builder = StateGraph(State).add_node(charge, error_handler=recover).add_edge(START, "charge")
graph = builder.compile(InMemorySaver())
graph.invoke({}, THREAD)
graph.invoke(Command(resume=True), THREAD)
print("the handler knew the error, at first and on resume:", recognised)
sys.exit(0 if all(recognised) else 1)

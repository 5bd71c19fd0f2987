"""An interrupt in a router on START does not reach the caller.

Expected: the result holds the question.
Observed: the call returns as if it had finished.
--workaround: the router follows a first node that does nothing.
"""

import os
import sys
from typing import TypedDict

from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, StateGraph
from langgraph.types import interrupt

os.environ["LANGSMITH_TRACING"] = os.environ["LANGSMITH_TRACING_V2"] = "false"
THREAD = {"configurable": {"thread_id": "1"}}
WORKAROUND = "--workaround" in sys.argv


class State(TypedDict):
    log: list


builder = StateGraph(State).add_node("work", lambda state: {"log": ["done"]})
if WORKAROUND:
    builder.add_node("begin", lambda state: None).add_edge(START, "begin")
builder.add_conditional_edges("begin" if WORKAROUND else START, lambda state: interrupt("where?"))
graph = builder.compile(InMemorySaver())
result = graph.invoke({"log": []}, THREAD)
print(result)
sys.exit(0 if "__interrupt__" in (result or {}) else 1)

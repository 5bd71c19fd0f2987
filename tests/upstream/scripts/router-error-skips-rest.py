"""A router fails once, and the run is resumed.

Expected: the resume routes again, and the order is shipped.
Observed: it reports success with nothing shipped.
"""

import operator
import os
import sys
from contextlib import suppress
from typing import Annotated, TypedDict

from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, StateGraph
from langgraph.types import Command

os.environ["LANGSMITH_TRACING"] = os.environ["LANGCHAIN_TRACING_V2"] = "false"
THREAD = {"configurable": {"thread_id": "1"}}


class State(TypedDict):
    log: Annotated[list, operator.add]


failures = [ConnectionError("once")]


def choose(state):
    if failures:
        raise failures.pop()
    return "ship"


builder = StateGraph(State).add_node("ship", lambda state: {"log": ["shipped"]})
if "--workaround" in sys.argv:
    builder.add_node("pay", lambda state: Command(update={"log": ["paid"]}, goto=choose(state)))
else:
    builder.add_node("pay", lambda state: {"log": ["paid"]}).add_conditional_edges("pay", choose)
graph = builder.add_edge(START, "pay").compile(InMemorySaver())
with suppress(ConnectionError):
    graph.invoke({"log": []}, THREAD)
log = graph.invoke(None, THREAD)["log"]
print("the resume returned", log)
sys.exit(0 if log == ["paid", "shipped"] else 1)

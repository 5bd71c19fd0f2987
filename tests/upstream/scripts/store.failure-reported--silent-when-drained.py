"""A run that is drained does not claim to be resumable if its store failed."""

import operator
import os
import sys
import time
from typing import Annotated, TypedDict

from langgraph.checkpoint.memory import InMemorySaver
from langgraph.errors import GraphDrained
from langgraph.graph import START, StateGraph
from langgraph.runtime import RunControl

os.environ["LANGSMITH_TRACING"] = "false"
THREAD = {"configurable": {"thread_id": "t"}}


class State(TypedDict):
    log: Annotated[list, operator.add]


class FailsAtTheRoot(InMemorySaver):
    def put(self, config, *rest):
        if not config["configurable"]["checkpoint_ns"]:
            time.sleep(0.1)
            raise ConnectionError("the store is down")
        return super().put(config, *rest)


control = RunControl()


def first(state):
    control.request_drain()
    return {"log": ["first"]}


inner = StateGraph(State).add_node(first).add_node("second", lambda state: {"log": ["second"]})
inner.add_edge(START, "first").add_edge("first", "second")
builder = StateGraph(State).add_node("inner", inner.compile()).add_edge(START, "inner")
graph = builder.compile(FailsAtTheRoot())
try:
    graph.invoke({"log": []}, THREAD, control=control)
except GraphDrained:
    print("drained, with this in the store:", graph.get_state(THREAD).values)
    sys.exit(1)
except ConnectionError:
    sys.exit(0)

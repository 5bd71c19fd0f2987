"""The update sent with an answer is applied twice if the run pauses again.

Expected: the final log holds each edit once.
Observed: it holds the first twice.
--workaround: the update is part of the answer, and the node returns it.
"""

import operator
import os
import sys
from typing import Annotated, TypedDict

from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, StateGraph
from langgraph.types import Command, interrupt

os.environ["LANGSMITH_TRACING"] = os.environ["LANGSMITH_TRACING_V2"] = "false"
THREAD = {"configurable": {"thread_id": "1"}}
WORKAROUND = "--workaround" in sys.argv


class State(TypedDict):
    log: Annotated[list, operator.add]


def review(state):
    answers = [interrupt(question) for question in ("title?", "text?", "send?")]
    return {"log": answers[:2] if WORKAROUND else []}


graph = StateGraph(State).add_node(review).add_edge(START, "review").compile(InMemorySaver())
graph.invoke({"log": []}, THREAD)
for edit in ("new title", "new text"):
    answer = Command(resume=edit) if WORKAROUND else Command(resume="ok", update={"log": [edit]})
    graph.invoke(answer, THREAD)
result = graph.invoke(Command(resume="yes"), THREAD)
print(result)
sys.exit(0 if result["log"] == ["new title", "new text"] else 1)

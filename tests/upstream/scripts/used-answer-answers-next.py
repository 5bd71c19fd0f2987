"""An answer that was already used also answers the next question.

Expected: the run pauses at "delete the account?".
Observed: that question gets the "yes" that was given to the first.
--workaround: the answer is sent by interrupt id.
"""

import os
import sys
from contextlib import suppress
from typing import TypedDict

from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, StateGraph
from langgraph.types import Command, interrupt

os.environ["LANGSMITH_TRACING"] = os.environ["LANGSMITH_TRACING_V2"] = "false"
THREAD = {"configurable": {"thread_id": "1"}}
WORKAROUND = "--workaround" in sys.argv


class State(TypedDict):
    log: list


def review(state):
    first = interrupt("send the email?")
    if outages:
        raise outages.pop()
    return {"log": [first, interrupt("delete the account?")]}


outages = [ConnectionError()]
graph = StateGraph(State).add_node(review).add_edge(START, "review").compile(InMemorySaver())
[question] = graph.invoke({"log": []}, THREAD)["__interrupt__"]
answer = Command(resume={question.id: "yes"} if WORKAROUND else "yes")
with suppress(ConnectionError):
    graph.invoke(answer, THREAD)
result = graph.invoke(None, THREAD)
print(result)
sys.exit(0 if "__interrupt__" in result else 1)

"""The answer to a task's question also answers its caller's.

Expected: the run pauses at "delete the account?".
Observed: that question gets the "yes" that was given to the task's.
--workaround: the answer is sent by interrupt id.
"""

import os
import sys
from contextlib import suppress
from typing import TypedDict

from langgraph.checkpoint.memory import InMemorySaver
from langgraph.func import task
from langgraph.graph import START, StateGraph
from langgraph.types import Command, interrupt

os.environ["LANGSMITH_TRACING"] = os.environ["LANGSMITH_TRACING_V2"] = "false"
THREAD = {"configurable": {"thread_id": "1"}}
WORKAROUND = "--workaround" in sys.argv


class State(TypedDict):
    log: list


@task
def look_up():
    raise ConnectionError


def review(state):
    with suppress(ConnectionError):
        look_up().result()
    first = task(lambda: interrupt("send the email?"), name="confirm")().result()
    return {"log": [first, interrupt("delete the account?")]}


graph = StateGraph(State).add_node(review).add_edge(START, "review").compile(InMemorySaver())
[question] = graph.invoke({"log": []}, THREAD)["__interrupt__"]
answer = Command(resume={question.id: "yes"} if WORKAROUND else "yes")
result = graph.invoke(answer, THREAD)
print(result)
sys.exit(0 if "__interrupt__" in result else 1)

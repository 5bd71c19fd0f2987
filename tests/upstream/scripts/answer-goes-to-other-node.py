"""An answer goes to an error handler's question that nobody saw.

Expected: the run pauses at "cancel the order?".
Observed: that question gets the "yes" that was given to "pay?".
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


def pay(state):
    if is_down:
        raise ConnectionError
    return {"log": [interrupt("pay?")]}


def cancel(state):
    answers.append(interrupt("cancel the order?"))


is_down, answers = False, []
builder = StateGraph(State).add_node(pay, error_handler=cancel).add_edge(START, "pay")
graph = builder.compile(InMemorySaver())
[question] = graph.invoke({"log": []}, THREAD)["__interrupt__"]
answer = Command(resume={question.id: "yes"} if WORKAROUND else "yes")
is_down = True
with suppress(ConnectionError):  # Older releases raise a handled error all the same.
    graph.invoke(answer, THREAD)
print("the handler's question got:", answers)
sys.exit(1 if answers else 0)

"""A resume is refused for "multiple pending interrupts", though only one was shown.

Expected: a caller that is shown one question can answer it without its id.
Observed: RuntimeError.
--workaround: the answer is sent by interrupt id.
"""

import os
import sys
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
def confirm(question):
    return interrupt(question)


def order(state):
    pay, ship = confirm("pay?"), confirm("ship?")
    return {"log": [pay.result(), ship.result()]}


graph = StateGraph(State).add_node(order).add_edge(START, "order").compile(InMemorySaver())
shown = graph.invoke({"log": []}, THREAD)["__interrupt__"]
try:
    graph.invoke(Command(resume={shown[0].id: "yes"} if WORKAROUND else "yes"), THREAD)
except RuntimeError as error:
    print(f"shown {len(shown)}, yet: {error}")
    sys.exit(1 if len(shown) == 1 else 0)
sys.exit(0)

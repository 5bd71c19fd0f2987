"""Under exit durability, one node finishes while a parallel node needs two more resumes.

Expected: its update is in the result once.
Observed: it is there twice.
"""

import operator
import os
import sys
from typing import Annotated, TypedDict

from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, StateGraph
from langgraph.types import Command, interrupt

os.environ["LANGSMITH_TRACING"] = os.environ["LANGCHAIN_TRACING_V2"] = "false"
THREAD = {"configurable": {"thread_id": "1"}}


class State(TypedDict):
    log: Annotated[list, operator.add]


def pay(state):
    interrupt("pay?")
    return {"log": ["paid"]}


def confirm(state):
    return {"log": [interrupt("name?"), interrupt("street?"), interrupt("city?")]}


builder = StateGraph(State).add_node(pay).add_node(confirm)
graph = builder.add_edge(START, "pay").add_edge(START, "confirm").compile(InMemorySaver())
durability = "async" if "--workaround" in sys.argv else "exit"
result = graph.invoke({"log": []}, THREAD, durability=durability)
while questions := result.get("__interrupt__"):
    answers = {question.id: "yes" for question in questions}
    result = graph.invoke(Command(resume=answers), THREAD, durability=durability)
print("the run returned", result)
sys.exit(0 if result["log"].count("paid") == 1 else 1)

"""Sending an answer twice by its interrupt id answers nothing else."""

import operator
import os
import sys
from typing import Annotated, TypedDict

from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, StateGraph
from langgraph.types import Command, interrupt

os.environ["LANGSMITH_TRACING"] = "false"
THREAD = {"configurable": {"thread_id": "t"}}


class State(TypedDict):
    log: Annotated[list, operator.add]


def review(state):
    return {"log": [interrupt("send the email?"), interrupt("delete the account?")]}


def other(state):
    return {"log": [interrupt("log it?")]}


builder = StateGraph(State).add_node(review).add_node(other)
graph = builder.add_edge(START, "review").add_edge(START, "other").compile(InMemorySaver())
asked = graph.invoke({"log": []}, THREAD)["__interrupt__"]
answers = {question.id: f"yes, {question.value}" for question in asked}
graph.invoke(Command(resume=answers), THREAD)
result = graph.invoke(Command(resume=answers), THREAD)
print("after the duplicate:", result)
sys.exit(1 if "__interrupt__" not in result else 0)

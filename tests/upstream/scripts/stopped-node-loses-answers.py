"""A node that fails between two interrupts loses the answers after that point.

Expected: after the failure, the run still waits at "town?".
Observed: it asks "age?" again, which had been answered.
--workaround: each question has a node of its own.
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


def ask(*questions):
    for question in questions:
        interrupt(question)
        if outages:
            raise outages.pop()


outages, questions = [], ["name?", "age?", "town?"]
nodes = [(each, lambda state, each=each: ask(each)) for each in questions]
nodes = nodes if WORKAROUND else [("interview", lambda state: ask(*questions))]
graph = StateGraph(State).add_sequence(nodes).add_edge(START, nodes[0][0]).compile(InMemorySaver())
result = graph.invoke({"log": []}, THREAD)
for answer in ("Ada", 36):
    result = graph.invoke(Command(resume={result["__interrupt__"][0].id: answer}), THREAD)
outages.append(ConnectionError())
with suppress(ConnectionError):
    graph.invoke(None, THREAD)
[question] = graph.invoke(None, THREAD)["__interrupt__"]
print("waits at:", question.value)
sys.exit(0 if question.value == "town?" else 1)

"""A run never reports success without the writes of nodes that finished.

Two subgraphs send the parent clashing updates. Resuming must raise that clash again, or redo them.
"""

import os
import sys
from contextlib import suppress
from typing import TypedDict

os.environ["LANGSMITH_TRACING"] = os.environ["LANGCHAIN_TRACING_V2"] = "false"

from langgraph.checkpoint.memory import InMemorySaver
from langgraph.errors import InvalidUpdateError
from langgraph.graph import START, StateGraph
from langgraph.types import Command


class State(TypedDict):
    note: str


def report(state):
    return Command(graph=Command.PARENT, update={"note": "written"})


def resume_after_the_clash(durability):
    child = StateGraph(State).add_node("report", report).add_edge(START, "report").compile()
    builder = StateGraph(State)
    for name in ("a", "b"):
        builder.add_node(name, child).add_edge(START, name)
    graph = builder.compile(checkpointer=InMemorySaver())
    config = {"configurable": {"thread_id": "1"}}
    with suppress(InvalidUpdateError):
        graph.invoke({"note": "input"}, config, durability=durability)
    try:
        return graph.invoke(None, config, durability=durability)
    except InvalidUpdateError:
        return "the clash again"


seen = {durability: resume_after_the_clash(durability) for durability in ("sync", "exit")}
print(seen)
sys.exit(1 if {"note": "input"} in seen.values() else 0)

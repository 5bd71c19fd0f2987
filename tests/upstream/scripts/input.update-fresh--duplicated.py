"""A Command's update must be applied once. On a new thread it is applied twice."""

import operator
import os
import sys
from typing import Annotated, TypedDict

from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, StateGraph
from langgraph.types import Command

os.environ["LANGSMITH_TRACING"] = os.environ["LANGCHAIN_TRACING_V2"] = "false"
os.environ["LANGSMITH_TRACING_V2"] = "false"


class State(TypedDict, total=False):
    log: Annotated[list[str], operator.add]


builder = StateGraph(State).add_node("a", lambda state: {"log": ["a"]}).add_edge(START, "a")
graph, config = builder.compile(checkpointer=InMemorySaver()), {"configurable": {"thread_id": "1"}}
graph.invoke(Command(update={"log": ["update"]}), config)

log = graph.get_state(config).values["log"]
print("log:", log)
sys.exit(1 if log.count("update") > 1 else 0)

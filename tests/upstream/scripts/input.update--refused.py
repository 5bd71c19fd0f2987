"""A finished thread saves each Command's update. Two in turn to one plain key clash instead."""

import operator
import os
import sys
from typing import Annotated, TypedDict

from langgraph.checkpoint.memory import InMemorySaver
from langgraph.errors import InvalidUpdateError
from langgraph.graph import START, StateGraph
from langgraph.types import Command

os.environ["LANGSMITH_TRACING"] = os.environ["LANGCHAIN_TRACING_V2"] = "false"
os.environ["LANGSMITH_TRACING_V2"] = "false"


class State(TypedDict, total=False):
    log: Annotated[list[str], operator.add]
    note: str


builder = StateGraph(State).add_node("a", lambda state: {"log": ["a"]}).add_edge(START, "a")
graph, config = builder.compile(checkpointer=InMemorySaver()), {"configurable": {"thread_id": "1"}}
graph.invoke({"log": ["input"]}, config)
graph.invoke(Command(update={"note": "first"}), config)
try:
    print(graph.invoke(Command(update={"note": "second"}), config))
except InvalidUpdateError as error:
    print("the second update raised:", error)
    sys.exit(1)
sys.exit(0)

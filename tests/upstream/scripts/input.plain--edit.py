"""update_state must add to the saved state. It drops what a Command's update had saved."""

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
graph.invoke({"log": ["input"]}, config)
graph.invoke(Command(update={"log": ["update"]}), config)
before = graph.get_state(config).values["log"]
graph.update_state(config, {"log": ["edit"]})

after = graph.get_state(config).values["log"]
print("before the edit:", before, "after it:", after)
sys.exit(1 if "update" in before and "update" not in after else 0)

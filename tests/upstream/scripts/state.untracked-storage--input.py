"""An untracked value must never be stored. One that is passed as input is."""

import operator
import os
import sys
from typing import Annotated, TypedDict

from langgraph.channels import UntrackedValue
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, StateGraph

os.environ["LANGSMITH_TRACING"] = os.environ["LANGCHAIN_TRACING_V2"] = "false"
os.environ["LANGSMITH_TRACING_V2"] = "false"


class State(TypedDict, total=False):
    log: Annotated[list[str], operator.add]
    secret: Annotated[str, UntrackedValue(str)]


builder = StateGraph(State).add_node("a", lambda state: {"log": ["a"]}).add_edge(START, "a")
saver, config = InMemorySaver(), {"configurable": {"thread_id": "1"}}
builder.compile(checkpointer=saver).invoke({"secret": "hunter2"}, config)

stored = [saved.checkpoint["channel_values"] for saved in saver.list(config)]
print("stored:", stored)
sys.exit(1 if "hunter2" in repr(stored) else 0)

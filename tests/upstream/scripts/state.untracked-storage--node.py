"""An untracked value must never be stored. With exit durability, a paused step stores one."""

import operator
import os
import sys
from typing import Annotated, TypedDict

from langgraph.channels import UntrackedValue
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, StateGraph
from langgraph.types import interrupt

os.environ["LANGSMITH_TRACING"] = os.environ["LANGCHAIN_TRACING_V2"] = "false"
os.environ["LANGSMITH_TRACING_V2"] = "false"


class State(TypedDict, total=False):
    log: Annotated[list[str], operator.add]
    secret: Annotated[str, UntrackedValue(str)]


builder = StateGraph(State)
builder.add_node("asks", lambda state: {"log": [interrupt("?")]}).add_edge(START, "asks")
builder.add_node("writes", lambda state: {"secret": "hunter2"}).add_edge(START, "writes")
saver, config = InMemorySaver(), {"configurable": {"thread_id": "1"}}
builder.compile(checkpointer=saver).invoke({"log": []}, config, durability="exit")

stored = [saved.pending_writes for saved in saver.list(config)]
print("stored:", stored)
sys.exit(1 if "hunter2" in repr(stored) else 0)

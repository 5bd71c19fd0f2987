"""An untracked value is reset on resume. With exit durability, one from a paused step is not."""

import operator
import os
import sys
from typing import Annotated, TypedDict

from langgraph.channels import UntrackedValue
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, StateGraph
from langgraph.types import Command, interrupt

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

result = builder.compile(checkpointer=saver).invoke(Command(resume="yes"), config)
print("after the resume:", result)
sys.exit(1 if "secret" in result else 0)

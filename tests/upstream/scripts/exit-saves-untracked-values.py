"""Under exit durability, a node writes an untracked key while a parallel node pauses.

Expected: the value is gone after the resume.
Observed: it was saved, and is back.
"""

import os
import sys
from typing import Annotated, TypedDict

from langgraph.channels import UntrackedValue
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, StateGraph
from langgraph.types import Command, interrupt

os.environ["LANGSMITH_TRACING"] = os.environ["LANGCHAIN_TRACING_V2"] = "false"
THREAD = {"configurable": {"thread_id": "1"}}


class State(TypedDict, total=False):
    answer: str
    user: str
    token: Annotated[str, UntrackedValue(str)]


builder = StateGraph(State)
builder.add_node("confirm", lambda state: {"answer": interrupt("go on?")})
builder.add_node("sign_in", lambda state: {"user": "ada", "token": "hunter2"})
graph = builder.add_edge(START, "confirm").add_edge(START, "sign_in").compile(InMemorySaver())
durability = "async" if "--workaround" in sys.argv else "exit"
graph.invoke({"answer": ""}, THREAD, durability=durability)
result = graph.invoke(Command(resume="yes"), THREAD, durability=durability)
print("the resume returned", result)
sys.exit(1 if "token" in result else 0)

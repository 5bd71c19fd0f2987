"""Compiling leaves a builder as it was, so one with a default handler compiles twice."""

import os
import sys
from typing import TypedDict

os.environ["LANGSMITH_TRACING"] = os.environ["LANGCHAIN_TRACING_V2"] = "false"

from langgraph.graph import START, StateGraph


class State(TypedDict):
    status: str


builder = StateGraph(State).set_node_defaults(error_handler=lambda state: {"status": "failed"})
builder.add_node("work", lambda state: {"status": "done"}).add_edge(START, "work")
builder.compile()
try:
    seen = builder.compile()
except ValueError as error:
    seen = error
print(f"the second compile: {seen!r}")
sys.exit(1 if isinstance(seen, ValueError) else 0)

"""A builder with a default error handler cannot be compiled twice.

Expected: the second compile() succeeds.
Observed: ValueError, "default error handler node ... already exists".
"""

import os
import sys
from typing import TypedDict

from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, StateGraph

os.environ["LANGSMITH_TRACING"] = "false"


class State(TypedDict):
    status: str


def make_builder():
    made = StateGraph(State).set_node_defaults(error_handler=lambda state: {"status": "failed"})
    return made.add_node("charge", lambda state: {"status": "paid"}).add_edge(START, "charge")


builder = make_builder()
graph = builder.compile()
if "--workaround" in sys.argv:
    builder = make_builder()
try:
    outcome = builder.compile(InMemorySaver())
except ValueError as error:
    outcome = error
print(f"the second compile: {outcome!r}")
sys.exit(1 if isinstance(outcome, ValueError) else 0)

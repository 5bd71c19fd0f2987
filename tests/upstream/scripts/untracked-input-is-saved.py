"""A secret is passed as input, under a key that is declared untracked.

Expected: no checkpoint holds it.
Observed: the first one does.
"""

import os
import sys
from typing import Annotated, TypedDict

from langgraph.channels import UntrackedValue
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, StateGraph

os.environ["LANGSMITH_TRACING"] = os.environ["LANGCHAIN_TRACING_V2"] = "false"
THREAD = {"configurable": {"thread_id": "1"}}


class State(TypedDict, total=False):
    token: Annotated[str, UntrackedValue(str)]
    signed_in: bool


def sign_in(state, runtime):
    return {"signed_in": (runtime.context or state)["token"] == "hunter2"}


saver = InMemorySaver()
graph = StateGraph(State).add_node(sign_in).add_edge(START, "sign_in").compile(saver)
if "--workaround" in sys.argv:
    graph.invoke({"signed_in": False}, THREAD, context={"token": "hunter2"})
else:
    graph.invoke({"signed_in": False, "token": "hunter2"}, THREAD)
saved = list(saver.list(THREAD))
print("saved:", [each.checkpoint["channel_values"] for each in saved])
sys.exit(1 if "hunter2" in repr(saved) else 0)

"""While a node waits at its second interrupt, the thread's `next` is empty.

Expected: `next` names the paused node.
Observed: it is empty, as for a finished thread.
--workaround: the state's `tasks` tell whether work is left.
"""

import os
import sys
from typing import TypedDict

from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, StateGraph
from langgraph.types import Command, interrupt

os.environ["LANGSMITH_TRACING"] = os.environ["LANGSMITH_TRACING_V2"] = "false"
THREAD = {"configurable": {"thread_id": "1"}}
WORKAROUND = "--workaround" in sys.argv


class State(TypedDict):
    log: list


def review(state):
    return {"log": [interrupt("text?"), interrupt("send?")]}


graph = StateGraph(State).add_node(review).add_edge(START, "review").compile(InMemorySaver())
graph.invoke({"log": []}, THREAD)
graph.invoke(Command(resume="ok"), THREAD)
state = graph.get_state(THREAD)
left = [each.name for each in state.tasks] if WORKAROUND else list(state.next)
print("left to do:", left)
sys.exit(0 if left == ["review"] else 1)

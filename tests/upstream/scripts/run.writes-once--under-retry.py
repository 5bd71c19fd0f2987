"""After a retry, a resume gets the subgraph's latest result, and not the failed attempt's."""

import operator
import os
import sys
from typing import Annotated, TypedDict

from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, StateGraph
from langgraph.types import Command, RetryPolicy, interrupt

os.environ["LANGSMITH_TRACING"] = "false"
THREAD = {"configurable": {"thread_id": "t"}}
RETRY = RetryPolicy(initial_interval=0.01, jitter=False)


class State(TypedDict):
    log: Annotated[list, operator.add]


failures, drafts = [ConnectionError("once")], ["second draft", "first draft"]
inner = StateGraph(State).add_node("draft", lambda state: {"log": [drafts.pop()]})
inner = inner.add_edge(START, "draft").compile()


def node(state):
    draft = inner.invoke({"log": []})["log"][0]
    if failures:
        raise failures.pop()
    interrupt(draft)
    return {"log": [draft]}


builder = StateGraph(State).add_node(node, retry_policy=RETRY).add_edge(START, "node")
graph = builder.compile(InMemorySaver())
approved = graph.invoke({"log": []}, THREAD)["__interrupt__"][0].value
sent = graph.invoke(Command(resume="yes"), THREAD)["log"][0]
print(f"approved the {approved}, sent the {sent}")
sys.exit(1 if approved != sent else 0)

"""A caller that was shown one question can answer it without naming it."""

import asyncio
import operator
import os
import sys
from typing import Annotated, TypedDict

from langgraph.checkpoint.memory import InMemorySaver
from langgraph.func import task
from langgraph.graph import START, StateGraph
from langgraph.types import Command, interrupt

os.environ["LANGSMITH_TRACING"] = "false"
THREAD = {"configurable": {"thread_id": "t"}}


class State(TypedDict):
    log: Annotated[list, operator.add]


@task
async def ask(question):
    return interrupt(question)


async def node(state):
    first, second = ask("one"), ask("two")
    return {"log": [await first, await second]}


graph = StateGraph(State).add_node(node).add_edge(START, "node").compile(InMemorySaver())
shown = asyncio.run(graph.ainvoke({"log": []}, THREAD))["__interrupt__"]
try:
    asyncio.run(graph.ainvoke(Command(resume="yes"), THREAD))
except RuntimeError as error:
    print(f"shown {len(shown)} question, yet:", error)
    sys.exit(1 if len(shown) == 1 else 0)
sys.exit(0)

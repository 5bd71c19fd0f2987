"""A subgraph's node keeps its answers when a sibling's failure stops it between questions."""

import asyncio
import operator
import os
import sys
from contextlib import suppress
from typing import Annotated, TypedDict

from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, StateGraph
from langgraph.types import Command, interrupt

os.environ["LANGSMITH_TRACING"] = os.environ["LANGCHAIN_TRACING_V2"] = "false"
os.environ["LANGSMITH_TRACING_V2"] = "false"
THREAD = {"configurable": {"thread_id": "t"}}


class State(TypedDict):
    log: Annotated[list, operator.add]


failures, heard = [ValueError("once")], []


async def slow(state):
    interrupt("slow 1")
    await asyncio.sleep(0.05)
    interrupt("slow 2")
    interrupt("slow 3")


async def flaky(state):
    for number in (1, 2, 3):
        interrupt(f"flaky {number}")
    if failures:
        raise failures.pop()


async def main():
    builder = StateGraph(State).add_node(slow).add_node(flaky)
    builder.add_edge(START, "slow").add_edge(START, "flaky")
    outer = StateGraph(State).add_node("inner", builder.compile()).add_edge(START, "inner")
    graph = outer.compile(InMemorySaver())
    given = {"log": []}
    for _ in range(3):
        questions = (await graph.ainvoke(given, THREAD))["__interrupt__"]
        heard.extend(question.value for question in questions)
        given = Command(resume={question.id: "yes" for question in questions})
    with suppress(ValueError):
        await graph.ainvoke(given, THREAD)
    result = await graph.ainvoke(None, THREAD)
    heard.extend(question.value for question in result.get("__interrupt__", ()))


asyncio.run(main())
print("the client was asked", heard)
sys.exit(1 if heard.count("slow 2") > 1 else 0)

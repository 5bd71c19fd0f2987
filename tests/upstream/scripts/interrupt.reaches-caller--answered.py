"""A call does not end with a question that it has just had answered and used.

A subgraph's node is retried for one task's failure, while its other task waits to retry.
"""

import asyncio
import operator
import os
import sys
from typing import Annotated, TypedDict

from langgraph.checkpoint.memory import InMemorySaver
from langgraph.func import task
from langgraph.graph import START, StateGraph
from langgraph.types import Command, RetryPolicy, interrupt

os.environ["LANGSMITH_TRACING"] = os.environ["LANGCHAIN_TRACING_V2"] = "false"
os.environ["LANGSMITH_TRACING_V2"] = "false"
THREAD = {"configurable": {"thread_id": "t"}}


class State(TypedDict):
    log: Annotated[list, operator.add]


outages, done = {"pay", "ship"}, []


def confirmed(name):
    answer = interrupt(name)
    if name in outages:
        outages.remove(name)
        raise ConnectionError(name)
    done.append(name)
    return answer


@task
async def pay():
    return confirmed("pay")


@task(retry_policy=RetryPolicy(initial_interval=0.3, jitter=False))
async def ship():
    return confirmed("ship")


async def order(state):
    return {"log": await asyncio.gather(pay(), ship())}


async def main():
    retry = RetryPolicy(initial_interval=0.01, jitter=False)
    inner = StateGraph(State).add_node(order, retry_policy=retry).add_edge(START, "order")
    builder = StateGraph(State).add_node("inner", inner.compile()).add_edge(START, "inner")
    graph = builder.compile(InMemorySaver())
    paused = await graph.ainvoke({"log": []}, THREAD)
    answers = {question.id: "yes" for question in paused["__interrupt__"]}
    result = await graph.ainvoke(Command(resume=answers), THREAD)
    return [question.value for question in result.get("__interrupt__", ())]


asked = asyncio.run(main())
print("done:", done, "and asked again:", asked)
sys.exit(1 if set(done) & set(asked) else 0)

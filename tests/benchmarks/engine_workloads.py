"""Graphs that time an engine. The same code builds each of them on either engine."""

import asyncio
import operator
from collections.abc import Callable
from itertools import pairwise
from types import SimpleNamespace
from typing import Annotated, NamedTuple, TypedDict

from langgraph.checkpoint.memory import InMemorySaver
from langgraph.errors import NodeError
from langgraph.graph import END, START, StateGraph
from langgraph.types import Command, RetryPolicy, Send, interrupt

import stepstorm.engine

ENGINES = {
    "reference": stepstorm.engine,
    "langgraph": SimpleNamespace(
        StateGraph=StateGraph,
        InMemorySaver=InMemorySaver,
        Command=Command,
        RetryPolicy=RetryPolicy,
        Send=Send,
        interrupt=interrupt,
    ),
}


class State(TypedDict):
    count: int
    log: Annotated[list, operator.add]


class Workload(NamedTuple):
    build: Callable
    """From an engine and a size to a graph builder."""
    expected: Callable
    """From a size to the final state."""
    waits: bool = False
    """It sleeps, and so needs virtual time."""


async def play(workload, engine, size):
    """Build the graph and run it to its end, answering any interrupt with its own text."""
    graph = workload.build(engine, size).compile(checkpointer=engine.InMemorySaver())
    config = {"configurable": {"thread_id": "bench"}, "recursion_limit": size + 10}
    state = await graph.ainvoke({"count": 0, "log": []}, config, durability="async")
    while interrupts := state.get("__interrupt__"):
        answers = engine.Command(resume={asked.id: asked.value for asked in interrupts})
        state = await graph.ainvoke(answers, config, durability="async")
    return state


def counted(size):
    return {"count": size, "log": []}


def logged(size):
    return {"count": 0, "log": list(range(size))}


def counted_and_logged(size):
    return {"count": size, "log": list(range(size))}


async def count(state):
    return {"count": state["count"] + 1}


def count_sync(state):
    return {"count": state["count"] + 1}


async def count_and_log(state):
    return {"count": state["count"] + 1, "log": [state["count"]]}


async def log(state):
    return {"log": [state["count"]]}


def log_sync(state):
    return {"log": [state["count"]]}


def chain(node):
    def build(engine, size):
        builder, names = engine.StateGraph(State), [f"n{index}" for index in range(size)]
        for name in names:
            builder.add_node(name, node)
        for source, target in pairwise([START, *names, END]):
            builder.add_edge(source, target)
        return builder

    return build


def loop(node, is_async=True):
    def build(engine, size):
        def route_sync(state):
            return "step" if state["count"] < size else END

        # LangGraph would send a sync router to a thread.
        async def route(state):
            return route_sync(state)

        builder = engine.StateGraph(State).add_node("step", node).add_edge(START, "step")
        return builder.add_conditional_edges("step", route if is_async else route_sync)

    return build


def send(node):
    return lambda engine, size: _fan_out(engine, size, node)


def _fan_out(engine, size, node, **policies):
    async def route(state):
        return [engine.Send("work", {"count": index}) for index in range(size)]

    builder = engine.StateGraph(State).add_node("work", node, **policies)
    return builder.add_conditional_edges(START, route).add_edge("work", END)


def recovery(each_attempt_hangs):
    """A chain with two retries, and a node that passes its 1 s timeout and is handled.

    Either the second node fails twice before the third hangs, or the third hangs three times.
    """

    def build(engine, size):
        names, attempts = [f"n{index}" for index in range(size)], []

        async def flaky(state):
            attempts.append(state["count"])
            if len(attempts) < 3:
                raise ConnectionError("reset")
            return await count(state)

        async def hang(state):
            attempts.append(state["count"])
            await asyncio.sleep(60)

        async def handle(state, error: NodeError):
            update = {"log": [type(error.error).__name__, *attempts]}
            return engine.Command(update=update, goto="n3")

        retried = {"retry_policy": engine.RetryPolicy()}
        timed = {"timeout": 1, "error_handler": handle}
        if each_attempt_hangs:
            special = {"n2": (hang, retried | timed)}
        else:
            special = {"n1": (flaky, retried), "n2": (hang, timed)}
        builder = engine.StateGraph(State)
        for name in names:
            node, policies = special.get(name, (count, {}))
            builder.add_node(name, node, **policies)
        for source, target in pairwise([START, *names, END]):
            builder.add_edge(source, target)
        return builder

    def expected(size):
        attempts = [2, 2, 2] if each_attempt_hangs else [1, 1, 1, 2]
        return {"count": size - 1, "log": ["NodeTimeoutError", *attempts]}

    return Workload(build, expected, waits=True)


def send_with_retries(engine, size):
    """Each task fails once."""
    failed = set()

    async def flaky(state):
        if state["count"] not in failed:
            failed.add(state["count"])
            raise ConnectionError("reset")
        return await log(state)

    return _fan_out(engine, size, flaky, retry_policy=engine.RetryPolicy())


def send_with_interrupts(engine, size):
    """Every other task pauses, so the resume both reuses results and delivers answers."""

    async def ask(state):
        index = state["count"]
        return {"log": [engine.interrupt(index) if index % 2 else index]}

    return _fan_out(engine, size, ask)


def static_fan_out(engine, size):
    """Parallel nodes, and one more that waits for them all."""

    def logging(index):
        async def node(state):
            return {"log": [index]}

        return node

    builder, names = engine.StateGraph(State), [f"n{index:06}" for index in range(size - 1)]
    for index, name in enumerate(names):
        builder.add_node(name, logging(index)).add_edge(START, name)
    return builder.add_node("last", logging(size - 1)).add_edge(names, "last")


WORKLOADS = {
    "chain": Workload(chain(count), counted),
    "retry, timeout, handler": recovery(each_attempt_hangs=False),
    "three timeouts, handler": recovery(each_attempt_hangs=True),
    "Send": Workload(send(log), logged),
    "loop": Workload(loop(count), counted),
    "chain, sync": Workload(chain(count_sync), counted),
    "Send, sync": Workload(send(log_sync), logged),
    "loop, sync": Workload(loop(count_sync, is_async=False), counted),
    "Send with retries": Workload(send_with_retries, logged, waits=True),
    "Send with a resume": Workload(send_with_interrupts, logged),
    "static fan-out": Workload(static_fan_out, logged),
    "appending loop": Workload(loop(count_and_log), counted_and_logged),
}

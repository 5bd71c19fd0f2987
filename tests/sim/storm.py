"""A LangGraph run full of races. As a script, it prints the traces of the first seeds."""

import asyncio
import operator
import time
from typing import Annotated, TypedDict

from langgraph.checkpoint.memory import InMemorySaver
from langgraph.errors import NodeError
from langgraph.graph import START, StateGraph
from langgraph.types import RetryPolicy

from stepstorm.harness.sim import Simulation


class State(TypedDict):
    log: Annotated[list, operator.add]


def trace(seed):
    """The order of the handlers, the times of the retries, and the checkpoints' ids."""
    handled, attempts = [], []

    async def fail(state):
        await asyncio.sleep(1)
        raise ValueError("at the same moment")

    async def handle(state, error: NodeError):
        handled.append(error.node)
        return {"log": [error.node]}

    def flaky(state):
        attempts.append(time.monotonic())
        if len(attempts) < 4:
            raise ConnectionError
        return {"log": ["flaky"]}

    builder = StateGraph(State)
    builder.add_node(flaky, retry_policy=RetryPolicy(max_attempts=4))
    builder.add_edge(START, "flaky")
    for name in "abcd":
        builder.add_node(name, fail, error_handler=handle)
        builder.add_edge("flaky", name)
    saver, config = InMemorySaver(), {"configurable": {"thread_id": "1"}}
    graph = builder.compile(checkpointer=saver)
    with Simulation(seed, wall_clock=False) as sim:
        try:
            sim.run(graph.ainvoke({"log": []}, config))
        except ValueError:
            # LangGraph before 1.3 raises a handled error again when siblings fail with it.
            handled.append("!")
    ids = tuple(saved.checkpoint["id"] for saved in saver.list(config))
    return "".join(handled), tuple(attempts), ids


if __name__ == "__main__":
    print([trace(seed) for seed in range(5)])

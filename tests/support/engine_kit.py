"""Small graphs and scripted nodes for the reference engine's tests."""

import asyncio
import copy
import operator
from typing import Annotated, TypedDict

from stepstorm.engine import START, InMemorySaver, RetryPolicy, StateGraph

THREAD = {"configurable": {"thread_id": "t"}}
RETRY = RetryPolicy(initial_interval=1, jitter=False, log_warning=False)


class State(TypedDict, total=False):
    log: Annotated[list, operator.add]
    x: int


class Crash(BaseException):
    pass


class Script:
    """A node that takes `delay` seconds, raises the given errors in turn, then logs its name."""

    def __init__(self, name, *errors, delay=0):
        self.name, self.errors, self.delay = name, list(errors), delay
        self.starts = []

    async def __call__(self, state):
        self.starts.append(asyncio.get_running_loop().time())
        await asyncio.sleep(self.delay)
        if self.errors:
            raise self.errors.pop(0)
        return {"log": [self.name]}

    @property
    def runs(self):
        return len(self.starts)

    @property
    def gaps(self):
        return [round(b - a, 6) for a, b in zip(self.starts, self.starts[1:], strict=False)]


def single(function, **options):
    return StateGraph(State).add_node("n", function, **options).add_edge(START, "n")


def chain(*scripts):
    return StateGraph(State).add_sequence(scripts).add_edge(START, scripts[0].name)


def beside(builder, *scripts):
    for script in scripts:
        builder.add_node(script).add_edge(START, script.name)
    return builder


def saved(builder, **options):
    return builder.compile(InMemorySaver(), **options)


def tapped(saver, before_write):
    """A view of `saver` that awaits `before_write(kind, payload)` ahead of each write."""
    view = copy.copy(saver)

    async def aput(config, checkpoint, metadata, versions):
        await before_write("checkpoint", metadata["step"])
        return saver.put(config, checkpoint, metadata, versions)

    async def aput_writes(config, writes, task_id, task_path=""):
        await before_write("writes", list(writes))
        saver.put_writes(config, writes, task_id)

    view.aput, view.aput_writes = aput, aput_writes
    return view


async def abort_after(seconds, call):
    running = asyncio.ensure_future(call)
    await asyncio.sleep(seconds)
    running.cancel()
    await asyncio.wait([running])
    assert running.cancelled()

"""Watching LangGraph."""

from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import wraps
from typing import Any

import cloudpickle  # type: ignore[import-untyped,unused-ignore]
from langgraph.channels import BinaryOperatorAggregate, DeltaChannel
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer
from langgraph.errors import NodeTimeoutError, ParentCommand

from ...langgraph_hooks import task_runners
from ...targets.langgraph import API
from ...usercode.graphs import function_in
from ..patching import Patch, around
from .engines import Engine, Task, Watcher


class ServersSerializer(JsonPlusSerializer):
    """LangGraph's server falls back on cloudpickle, which takes more than pickle does."""

    def dumps_typed(self, obj: Any) -> tuple[str, bytes]:
        try:
            return super().dumps_typed(obj)
        except Exception:
            return "pickle", cloudpickle.dumps(obj)


class _WatchedProc:
    """Takes the place of a task's runnable: its function, its writes and its routers."""

    def __init__(self, watcher: Watcher, task: Any) -> None:
        self._watcher = watcher
        self._proc, self._writes = task.proc, task.writes
        function = function_in(getattr(task.proc, "steps", [task.proc])[0])
        step = task.config["metadata"].get("langgraph_step", 0)
        policies, is_call = (task.retry_policy or (), task.timeout), task.path[-1] is True
        self._task = Task(task.name, task.id, step, function, *policies, is_call)
        if is_call:
            watcher.called(self._task)

    def invoke(self, state: Any, config: Any) -> Any:
        with self._attempt(state):
            return self._proc.invoke(state, config)

    async def ainvoke(self, state: Any, config: Any) -> Any:
        with self._attempt(state):
            return await self._proc.ainvoke(state, config)

    async def astream(self, state: Any, config: Any) -> AsyncIterator[Any]:
        with self._attempt(state):
            async for chunk in self._proc.astream(state, config):
                yield chunk

    @contextmanager
    def _attempt(self, state: Any) -> Iterator[None]:
        returned = False
        try:
            with self._watcher.attempt(self._task, state):
                try:
                    yield
                except ParentCommand:
                    returned = True
                    raise
                returned = True
                keys, values = ([write[n] for write in self._writes] for n in range(2))
                self._watcher.wrote(self._task, keys, values)
        except ParentCommand:
            raise
        except Exception:
            if returned:  # An injected error stands for one in the function, which writes nothing.
                self._writes.clear()
            raise


def _patches(watcher: Watcher) -> Iterator[Patch]:
    def run_task(real: Callable[..., Any], task: Any, *args: Any, **options: Any) -> Any:
        if task.name != "__start__":
            task = replace(task, proc=_WatchedProc(watcher, task))
        return real(task, *args, **options)

    def update(real: Callable[..., bool], channel: Any, values: Sequence[Any]) -> bool:
        with watcher.reducing(channel.key, channel.operator, channel.value, values):
            return real(channel, values)

    # A `DeltaChannel` gives its reducer all of a step's writes as one argument.
    def update_batch(real: Callable[..., bool], channel: Any, values: Sequence[Any]) -> bool:
        @wraps(channel.reducer)
        def reducer(current: Any, batch: Sequence[Any]) -> Any:
            return channel.reducer(current, list(batch))  # The list is its own, but not the items.

        with watcher.reducing(channel.key, reducer, channel.value, [values] if values else []):
            return real(channel, values)

    for module, name in task_runners():
        yield module, name, around(run_task)
    yield BinaryOperatorAggregate, "update", around(update)
    yield DeltaChannel, "update", around(update_batch)


ENGINE = Engine(API, NodeTimeoutError, _patches)

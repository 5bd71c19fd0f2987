"""Watching the reference engine, whose modules are found through its target."""

from collections.abc import Iterator, Sequence
from typing import Any

from ...targets.reference import API
from ..patching import Patch, around
from .engines import Engine, Task, Watcher


def _task(scope: Any, function: Any) -> Task:
    job = scope.job
    retry, timeout = job.policies.retry or (), job.policies.timeout
    return Task(job.name, job.id, scope.position.step + 1, function, retry, timeout)


def _patches(watcher: Watcher) -> Iterator[Patch]:
    async def call_body(real: Any, body: Any, scope: Any, state: Any, *rest: Any) -> Any:
        with watcher.attempt(task := _task(scope, body.call), state):
            result = await real(body, scope, state, *rest)
            # This engine does not say which key a reducer is called for, so those are left out.
            channels = scope.run.plan.layout.channels
            keys = (key for key in result if key in channels) if isinstance(result, dict) else ()
            watcher.wrote(task, (key for key in keys if not channels[key].reducer), result)
            return result

    async def attempt_call(real: Any, call: Any, scope: Any) -> Any:
        with watcher.attempt(_task(scope, call.function), call.args):
            return await real(call, scope)

    def reduce_updates(real: Any, reducer: Any, current: Any, updates: Sequence[Any]) -> Any:
        with watcher.reducing("", reducer, current, updates):
            return real(reducer, current, updates)

    yield API.lib.nodes, "call_body", around(call_body)
    yield API.lib.functional, "attempt_call", around(attempt_call)
    yield API.lib.state, "reduce_updates", around(reduce_updates)


ENGINE = Engine(API, API.lib.NodeTimeoutError, _patches)

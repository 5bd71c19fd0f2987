"""Watching the reference engine, whose modules are found through its target."""

import sys
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

from ...targets.reference import API
from ..patching import Patch
from .engines import Engine, Task, Watcher


def _task(scope: Any, function: Any) -> Task:
    job = scope.job
    retry, timeout = job.policies.retry or (), job.policies.timeout
    return Task(job.name, job.id, scope.position.step + 1, function, retry, timeout)


def _watching_nodes(watcher: Watcher, real: Callable[..., Any]) -> Callable[..., Any]:
    async def call_body(body: Any, scope: Any, state: Any, *rest: Any) -> Any:
        with watcher.attempt(_task(scope, body.call), state):
            return await real(body, scope, state, *rest)

    return call_body


def _watching_tasks(watcher: Watcher, real: Callable[..., Any]) -> Callable[..., Any]:
    async def attempt_call(call: Any, scope: Any) -> Any:
        with watcher.attempt(_task(scope, call.function), call.args):
            return await real(call, scope)

    return attempt_call


def _watching_reducers(watcher: Watcher, real: Callable[..., Any]) -> Callable[..., Any]:
    def reduce_updates(reducer: Any, current: Any, updates: Sequence[Any]) -> Any:
        with watcher.reducing("", reducer, current, updates):
            return real(reducer, current, updates)

    return reduce_updates


def _patches(watcher: Watcher) -> Iterator[Patch]:
    for module, name, watching in (
        ("nodes", "call_body", _watching_nodes),
        ("functional", "attempt_call", _watching_tasks),
        ("state", "reduce_updates", _watching_reducers),
    ):
        yield sys.modules[f"{API.lib.__name__}.{module}"], name, partial(watching, watcher)


ENGINE = Engine(API, API.lib.NodeTimeoutError, _patches)

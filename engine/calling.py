"""Calls user code: injects its arguments, and keeps sync bodies off the event loop."""

from __future__ import annotations

import asyncio
import sys
from collections.abc import Awaitable, Callable
from contextvars import copy_context
from functools import partial
from inspect import iscoroutine
from typing import Any

from .bodies import Body
from .callbacks import ambient_config, counts_callbacks
from .errors import NodeError
from .runtime import config_of, runtime_of
from .scope import Scope


def injected(wanted: str, scope: Scope, failure: NodeError | None) -> Any:
    if wanted == "error":
        return failure
    if wanted == "config":
        return config_of(scope)
    if wanted == "writer":
        return scope.stream_writer
    runtime = runtime_of(scope)
    return runtime if wanted == "runtime" else getattr(runtime, wanted)


def bind(body: Body, scope: Scope, state: Any, failure: NodeError | None) -> Callable[[], Any]:
    positional = [injected(wanted, scope, failure) for wanted in body.positional]
    keywords = {name: injected(wanted, scope, failure) for name, wanted in body.keywords}
    return partial(body.call, state, *positional, **keywords)


def call_body(
    body: Body, scope: Scope, state: Any, failure: NodeError | None = None
) -> Awaitable[Any]:
    if not body.is_async:
        return call_in_executor(bind(body, scope, state, failure), scope)
    plain = not (body.keywords or body.positional)
    started: Awaitable[Any] = body.call(state) if plain else bind(body, scope, state, failure)()
    return started


async def call_router(body: Body, scope: Scope, state: Any) -> Any:
    """Sync routers run on the loop: a thread would cost more than a typical router does."""
    if body.is_async:
        return await call_body(body, scope, state)
    scope.sync_bodies += 1
    try:
        plain = not (body.keywords or body.positional)
        choice = body.call(state) if plain else bind(body, scope, state, None)()
    finally:
        scope.sync_bodies -= 1
    return await choice if iscoroutine(choice) else choice


async def call_in_executor(call: Callable[[], Any], scope: Scope) -> Any:
    if scope.number > 1 and scope.generation:
        # What the thread saves may overtake this loop's writes, and is lost without its generation.
        await scope.run.ledger.settle()
    pool = None if scope.parent is None else scope.run.session.nested_pool()
    loop = asyncio.get_running_loop()
    scope.run.on_threads.add(scope.job.id)
    try:
        result, error = await loop.run_in_executor(pool, copy_context().run, _capture, call, scope)
    finally:
        scope.run.on_threads.discard(scope.job.id)
    if error is not None:
        raise error
    return await result if iscoroutine(result) else result


def _capture(call: Callable[[], Any], scope: Scope) -> tuple[Any, BaseException | None]:
    """Errors travel as values: a future rebuilds TimeoutError and refuses StopIteration."""
    scope.sync_bodies += 1
    try:
        return call(), None
    except BaseException as error:
        return None, error
    finally:
        scope.sync_bodies -= 1


def share_config_with_langchain(scope: Scope) -> None:
    """Runnables called without a config then report their events to the idle clock."""
    if "langchain_core" in sys.modules and counts_callbacks(scope):
        import langchain_core.runnables.config  # noqa: F401

        ambient_config().set(config_of(scope))

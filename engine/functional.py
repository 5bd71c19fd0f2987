"""The functional API: `task` and `entrypoint`."""

from __future__ import annotations

import asyncio
import threading
from collections.abc import Callable, Coroutine, Sequence
from concurrent.futures import Future
from contextlib import AbstractAsyncContextManager, nullcontext
from dataclasses import dataclass
from functools import partial, wraps
from typing import Any, Generic, NamedTuple, TypeVar

from . import ids
from .attempts import run_attempts
from .blocking import run_blocking
from .bodies import Body, as_body, is_async_callable
from .cache import CachePolicy, InMemoryCache, cache_key
from .calling import call_body, call_in_executor
from .compiled import CompiledGraph
from .constants import START
from .errors import GraphDrained, GraphInterrupt
from .outcome import DONE, DRAINED, PAUSED, Outcome
from .plan import Node, Plan, Policies
from .retry import RetryOption, as_policies, either
from .runtime import PREVIOUS
from .schema import Channel, Schema
from .scope import Job, Scope, current_scope
from .state import Keys, StateLayout, Values, Write
from .timeouts import TimeoutOption, as_timeout

R = TypeVar("R")
S = TypeVar("S")

INPUT = "__input__"
OUTPUT = "__output__"


class Call(NamedTuple):
    function: Callable[..., Any]
    args: tuple[Any, ...]
    kwargs: dict[str, Any]


def task(
    function: Callable[..., Any] | None = None,
    /,
    *,
    name: str | None = None,
    retry_policy: RetryOption = None,
    cache_policy: CachePolicy | None = None,
    timeout: TimeoutOption = None,
    retry: RetryOption = None,
) -> Any:
    """Make a function's calls start at once, return futures, and be saved for a resume.

    Async callers await the future; sync callers use `.result()`.
    """
    policies = Policies(as_policies(either(retry_policy, retry)), as_timeout(timeout), cache_policy)

    def decorate(function: Callable[..., Any]) -> Callable[..., Any]:
        if not callable(function):
            raise TypeError(f"task() got {function!r}. Pass a function, and options by keyword.")
        label = name or getattr(function, "__name__", type(function).__name__)

        @wraps(function)
        def start(*args: Any, **kwargs: Any) -> Any:
            return start_task(str(label), policies, Call(function, args, kwargs))

        return start

    return decorate if function is None else decorate(function)


def start_task(name: str, policies: Policies, call: Call) -> Any:
    caller = current_scope(f"The task {name!r}")
    task_id = ids.call_id(caller.job.id, caller.generation, name, caller.next_call(name))
    work = run_task(Job(caller.run, task_id, name, policies, caller), call)
    if threading.get_ident() != caller.thread:
        return asyncio.run_coroutine_threadsafe(caller.run_child(work), caller.loop)
    if caller.sync_bodies:
        return _run_at_once(caller, work)
    return caller.spawn(work)


def _run_at_once(caller: Scope, work: Coroutine[Any, Any, Any]) -> Future[Any]:
    """The caller is blocking the loop's thread, so the task runs now, on a nested loop."""
    future: Future[Any] = Future()
    try:
        future.set_result(run_blocking(caller.run_child(work)))
    except Exception as error:
        future.set_exception(error)
    return future


def saved_call(job: Job) -> Outcome | None:
    """The result that an earlier call saved. Failed and paused tasks run again."""
    saved = job.run.ledger.saved
    outcome = None if saved is None else saved.outcome(job.id)
    return outcome if outcome is not None and outcome.kind == DONE else None


async def run_task(job: Job, call: Call) -> Any:
    outcome = saved_call(job)
    if outcome is None:
        async with _slot(job):
            outcome, cached = await _run_or_look_up(job, call)
        job.run.ledger.save_outcome(job.id, outcome)
        if outcome.kind == DONE:
            mark = {"__metadata__": {"cached": True}} if cached else {}
            job.run.emitter.send("updates", {job.name: outcome.value, **mark})
    if outcome.error is not None:
        raise outcome.error
    if outcome.kind == PAUSED:
        raise GraphInterrupt(outcome.interrupts)
    if outcome.kind == DRAINED:
        raise GraphDrained(outcome.value)
    return outcome.value


def _slot(job: Job) -> AbstractAsyncContextManager[Any]:
    """The concurrency limit holds per caller: a shared one would let callers starve their tasks."""
    limit, caller = job.run.options.max_concurrency, job.caller
    if limit is None or caller is None:
        return nullcontext()
    if caller.slots is None:
        caller.slots = asyncio.Semaphore(limit)
    return caller.slots


async def _run_or_look_up(job: Job, call: Call) -> tuple[Outcome, bool]:
    """The outcome, and whether it came from the cache."""
    cache, policy = job.run.options.cache, job.policies.cache
    if cache is None or policy is None:
        return await run_attempts(job, partial(attempt_call, call)), False
    key = cache_key(policy, job.name, call.function, *call.args, **call.kwargs)
    hit: Outcome | None = cache.lookup(key)
    outcome = hit or await run_attempts(job, partial(attempt_call, call))
    if hit is None and outcome.kind == DONE:
        cache.remember(key, outcome, policy.ttl)
    return outcome, hit is not None


async def attempt_call(call: Call, scope: Scope) -> Outcome:
    bound = partial(call.function, *call.args, **call.kwargs)
    is_async = is_async_callable(call.function)
    return Outcome(DONE, value=await (bound() if is_async else call_in_executor(bound, scope)))


class EntrypointLayout(StateLayout):
    """An entrypoint is a one-node graph whose input and output are bare values."""

    def __init__(self) -> None:
        schema = Schema(dict, dict.fromkeys((INPUT, OUTPUT, PREVIOUS), Channel()), "typeddict")
        super().__init__([schema], schema, schema)

    def accept_input(self, given: Any) -> Values:
        return {INPUT: given}

    def show(self, values: Values, keys: Keys = None) -> Any:
        return values.get(OUTPUT)

    def has_state_keys(self, keys: Keys) -> bool:
        return False

    def shows_change(self, writes: Sequence[Write], keys: Keys) -> bool:
        return any(key == OUTPUT for key, _ in writes)

    def show_update(self, writes: Sequence[Write], keys: Keys = None) -> Any:
        return dict(writes).get(OUTPUT)

    def result(self, values: Values, keys: Keys, paused: bool) -> Any:
        return None if paused else values.get(OUTPUT)


class entrypoint:
    """Turns a function of one input into a graph, with the same calls as a compiled one."""

    @dataclass(frozen=True, kw_only=True)
    class final(Generic[R, S]):
        """Return `value` to the caller, and keep `save` as the next turn's `previous`."""

        value: R
        save: S

    def __init__(
        self,
        checkpointer: Any = None,
        store: Any = None,
        cache: InMemoryCache | None = None,
        context_schema: type[Any] | None = None,
        cache_policy: CachePolicy | None = None,
        retry_policy: RetryOption = None,
        timeout: TimeoutOption = None,
        retry: RetryOption = None,
    ) -> None:
        if callable(checkpointer):
            raise TypeError("entrypoint needs its parentheses. Write @entrypoint().")
        self._services = {"checkpointer": checkpointer, "store": store, "cache": cache}
        self._context_schema = context_schema
        retries = as_policies(either(retry_policy, retry))
        self._policies = Policies(retries, as_timeout(timeout), cache_policy)

    def __call__(self, function: Callable[..., Any]) -> CompiledGraph:
        name = getattr(function, "__name__", "entrypoint")
        layout = EntrypointLayout()
        reads = Schema(dict, dict.fromkeys((INPUT, PREVIOUS), Channel()), "typeddict")
        nodes = {
            START: Node(START, None, reads, edges=(name,)),
            name: Node(name, _as_node_body(function), reads, self._policies),
        }
        return CompiledGraph(Plan(nodes, layout, self._context_schema), name=name, **self._services)


def _as_node_body(function: Callable[..., Any]) -> Body:
    body = as_body(function, "entrypoint")

    @wraps(function)
    async def node(state: Values) -> Values:
        returned = await call_body(body, current_scope("An entrypoint"), state.get(INPUT))
        if isinstance(returned, entrypoint.final):
            return {OUTPUT: returned.value, PREVIOUS: returned.save}
        return {OUTPUT: returned, PREVIOUS: returned}

    return Body(node, is_async=True)

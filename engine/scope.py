"""One attempt of one task, as the code inside it sees the engine."""

from __future__ import annotations

import asyncio
import threading
from collections.abc import Coroutine, Sequence
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any, TypeVar

from . import ids
from .commands import Interrupt
from .errors import GraphInterrupt, InvalidUpdateError
from .plan import Policies
from .record import Record, record
from .state import Write
from .timeouts import Watchdog

if TYPE_CHECKING:
    from .run import GraphRun
    from .runtime import Runtime

T = TypeVar("T")

CURRENT: ContextVar[Scope | None] = ContextVar("stepstorm_engine_scope", default=None)
# The tool call that this code belongs to, within the attempt that runs the ToolNode.
STRAND: ContextVar[tuple[Scope, str] | None] = ContextVar("stepstorm_engine_strand", default=None)


@record
class Job(Record):
    """A node, handler or `@task` call: what stays the same over its attempts."""

    run: GraphRun
    id: str
    name: str
    policies: Policies
    # The attempt that called this `@task`. None for nodes and handlers.
    caller: Scope | None = None


class Scope:
    """The signals, buffered writes and nested work of one attempt.

    Nested work (tasks and subgraphs) is saved under ids that hold the attempt's `generation`.
    A retry moves to the next generation, and so leaves the failed attempt's work behind.
    """

    def __init__(self, job: Job, number: int, first_time: float, generation: int) -> None:
        self.job = job
        self.run = run = job.run
        self.parent = job.caller or run.parent
        self.position = run.position
        self.number = number
        self.first_time = first_time
        self.generation = generation
        # A task may be on a nested loop. On Python 3.11, asking for it costs a system call.
        self.loop = run.loop if job.caller is None else asyncio.get_running_loop()
        self.thread = threading.get_ident()
        self.children: list[asyncio.Task[Any]] = []
        self.calls: dict[tuple[str, object], int] = {}
        self.counts: dict[tuple[str, object], int] = {}
        self.slots: asyncio.Semaphore | None = None
        self.is_open = True
        self.abandoned = False
        self.sync_bodies = 0
        self.watchdog: Watchdog | None = None
        self.runtime: Runtime[Any] | None = None
        self.config: dict[str, Any] | None = None
        self.buffered: list[Write] = []
        # The node's update, held while its routers run: it outlives a router's failure.
        self.routed_writes: Sequence[Write] = ()

    def namespace(self) -> str:
        outer = self.job.caller.namespace() if self.job.caller else self.run.ledger.ns
        return ids.task_namespace(outer, self.job.name, self.job.id)

    def is_live(self) -> bool:
        """False once this attempt, or one that encloses it, is over."""
        return self.is_open and (self.parent is None or self.parent.is_live())

    def close(self) -> None:
        self.is_open = False

    def abandon(self) -> None:
        """End the attempt without a result, and stop the work that it started."""
        self.is_open = False
        self.abandoned = True
        for child in self.children:
            child.cancel()

    def progress(self, signal: str) -> None:
        """Tell this attempt's idle clock about a sign of life, and outer ones that it reaches."""
        scope: Scope | None = self
        while scope is not None and scope.is_open:
            if scope.watchdog is not None:
                scope.watchdog.notice(signal)
            scope = scope.next_listener(signal)

    def next_listener(self, signal: str) -> Scope | None:
        """Callbacks go all the way up. A subgraph's heartbeats go to the nearest idle clock."""
        if signal == "callback":
            return self.parent
        has_idle_clock = self.watchdog is not None and self.watchdog.idle_limit is not None
        return self.run.parent if signal == "heartbeat" and not has_idle_clock else None

    def heartbeat(self) -> None:
        self.progress("heartbeat")

    def report_event(self, name: str) -> None:
        self.progress("callback")

    def stream_writer(self, chunk: Any) -> None:
        if self.is_live():
            self.progress("stream")
            self.run.emitter.send("custom", chunk)

    def write(self, update: Any) -> None:
        if not self.is_open:
            return
        writes = self.run.plan.layout.writes_in(update)
        if writes is None:
            raise InvalidUpdateError(
                f"runtime.write() in {self.job.name!r} got {update!r:.80}. "
                "Pass a dict of state keys."
            )
        if self.job.caller is not None:
            raise InvalidUpdateError(
                f"The task {self.job.name!r} called runtime.write(), but tasks have no state. "
                "Return the value, and write it from the node."
            )
        self.progress("write")
        self.buffered += self.run.plan.layout.with_message_ids(writes)

    def ask(self, question: Any) -> Any:
        # The id leaves the generation out, so that a retry keeps the answers already given.
        interrupt_id = ids.interrupt_id(self.job.id, self.position_of("interrupt", self.counts))
        answers = self.run.session.answers
        if interrupt_id in answers:
            return answers[interrupt_id]
        raise GraphInterrupt([Interrupt(question, interrupt_id)])

    def next_call(self, name: str | None) -> int | str:
        """Number a call of the task `name`, or with None of a subgraph, as a replay will too."""
        if not self.is_live():
            raise asyncio.CancelledError
        self.progress("task")
        return self.position_of(name, self.calls)

    def position_of(self, kind: object, counts: dict[tuple[str, object], int]) -> int | str:
        """Parallel tools each count for themselves, since their order differs between runs."""
        owner, strand = STRAND.get() or (None, "")
        strand = strand if owner is self else ""
        position = counts.get((strand, kind), 0)
        counts[strand, kind] = position + 1
        return f"{strand}.{position}" if strand else position

    def spawn(self, work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        child = asyncio.get_running_loop().create_task(work)
        child.add_done_callback(_mark_retrieved)
        self.children.append(child)
        if not self.is_open:
            child.cancel()
        return child

    async def run_child(self, work: Coroutine[Any, Any, T]) -> T:
        """Run nested work on this attempt's thread, from whichever thread asks."""
        if threading.get_ident() != self.thread:
            handed_over = asyncio.run_coroutine_threadsafe(self.run_child(work), self.loop)
            return await asyncio.wrap_future(handed_over)
        try:
            return await self.spawn(work)
        finally:
            if asyncio.get_running_loop() is not self.loop:  # A nested loop, about to close.
                await self.run.ledger.settle()


def _mark_retrieved(child: asyncio.Task[Any]) -> None:
    if not child.cancelled():
        child.exception()


def current_scope(user: str) -> Scope:
    scope = CURRENT.get()
    if scope is None:
        raise RuntimeError(
            f"{user} was called outside a graph run. Call it from a node, a task or an entrypoint."
        )
    return scope

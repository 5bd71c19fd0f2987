"""A history regrouped by who did what: calls hold scope runs, then task runs, then attempts.

`trace.py` fills these in. Clauses only read them.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from typing import Any, Literal, get_args

from . import history as h
from .calls import Call
from .graph import Graph, Handler, Script, ValidForm
from .memo import Remembers
from .policies import Retry, Timeout

VALID_FORMS = frozenset(get_args(ValidForm))

Fate = Literal[
    "succeeded",  # it returned (so did its router), or its subgraph addressed the parent
    "misreturned",  # it returned something that is neither an update nor a Command
    "failed",  # it or its router raised
    "timed-out",  # the engine treated it so: stopped with no outside reason, retried or handled
    "paused",
    "drained",
    "cancelled",  # stopped because its scope run was ending anyway
    "unfinished",  # the history ends first
]
TaskKey = tuple[str, int, str]
"""Scope, superstep and label: the same across retries and resumes."""


@dataclass(slots=True, eq=False)
class Attempt:
    """One invocation of a function. A node's router is part of its attempt."""

    began: h.Began
    script: Script
    task_run: TaskRun
    number: int
    """The harness's own count within the task run, from 1."""
    ended: h.Ended | None = None
    cancelled: h.Cancelled | None = None
    router: Attempt | None = None
    signals: list[h.Signalled] = field(default_factory=list)
    asks: list[h.Asked] = field(default_factory=list)
    received: list[h.Received] = field(default_factory=list)
    children: list[ScopeRun] = field(default_factory=list)
    fate: Fate = "unfinished"

    @property
    def label(self) -> str:
        return self.began.label

    @property
    def token(self) -> str:
        return f"{self.began.label}#{self.began.id}"

    @property
    def stop(self) -> h.Moment | None:
        """When it ceased to count as running: its cancellation, or else its end."""
        last = self.router or self
        return self.cancelled or last.cancelled or last.ended

    @property
    def failure(self) -> h.Ended | None:
        """The end at which it, or its router, raised."""
        ended = (self.router or self).ended
        return ended if ended and ended.how == "raised" else None

    @property
    def went_wrong(self) -> bool:
        return self.fate in ("failed", "timed-out")

    @property
    def following(self) -> Attempt | None:
        attempts = self.task_run.attempts
        return attempts[self.number] if self.number < len(attempts) else None


@dataclass(slots=True, eq=False)
class TaskRun:
    """The attempts at one task within one scope run, and the policies that it is due."""

    scope_run: ScopeRun
    role: h.Role
    task: TaskKey
    retry: Retry | None = None
    timeout: Timeout | None = None
    due_handler: Handler | None = None
    attempts: list[Attempt] = field(default_factory=list)
    handler: TaskRun | None = None
    """The handler's attempts for this node, if it ran in the same scope run."""
    handled: TaskRun | None = None
    """For a handler, the node's attempts; None if the handler was resumed without them."""

    @property
    def label(self) -> str:
        return self.task[2]

    @property
    def first(self) -> Attempt:
        return self.attempts[0]

    @property
    def last(self) -> Attempt:
        return self.attempts[-1]


@dataclass(slots=True, eq=False)
class ScopeRun(Remembers):
    """One go at a scope: a client's call, or one invocation's call of a subgraph, task or tools."""

    call: CallView
    kind: Literal["root", "subgraph", "task", "tools"]
    graph: Graph
    """The graph that runs; for tasks and tools, the graph of the calling node."""
    parent: Attempt | None = None
    slot: int = 0
    index: int = 0
    task_runs: list[TaskRun] = field(default_factory=list)
    end: h.CallEnded | h.Received | None = None
    stoppable_at: float = math.inf
    """From this time on, the engine had good reason to stop whatever ran here."""
    culprits: list[Attempt] = field(default_factory=list)
    """The last attempts whose failure may be the error that this scope run ended with."""
    delegate: Attempt | None = None
    """Whose Command to the parent it ended with. That may have been saved by an earlier call."""

    @property
    def how(self) -> h.Ending | h.CallEnding | None:
        if isinstance(self.end, h.CallEnded) and self.end.questions:
            return "paused"
        return self.end.how if self.end else None

    @property
    def error(self) -> h.ErrorView | None:
        return self.end.error if self.end else None

    @property
    def value(self) -> Any:
        if isinstance(self.end, h.CallEnded):
            return self.end.values
        return self.end.value if self.end else None

    @property
    def undisturbed(self) -> bool:
        return self.stoppable_at == math.inf

    def calm_at(self, time: float) -> bool:
        return time < self.stoppable_at


@dataclass(slots=True, eq=False)
class CallView(Remembers):
    """A client's call, with all that happened until the next one."""

    began: h.CallBegan
    spec: Call | None
    """None for the resumes that follow the scripted calls."""
    before: h.Snapshot | None
    """The thread as the previous call left it."""
    root: ScopeRun = field(init=False)
    ended: h.CallEnded | None = None
    after: h.Snapshot | None = None
    finished: bool = False
    """The engine reported the run complete: no error, interrupt or breakpoint."""
    attempts: list[Attempt] = field(default_factory=list)
    """At every depth, in order of starting, without the routers of nodes."""
    struck: list[h.Struck] = field(default_factory=list)
    stored: list[h.Stored] = field(default_factory=list)
    streamed: list[h.Streamed] = field(default_factory=list)
    consulted: list[h.Consulted] = field(default_factory=list)
    logged: list[h.Logged] = field(default_factory=list)
    save_failed: bool = False
    fault_at: float = math.inf
    """When it crashed, was aborted, or lost its checkpointer."""

    @property
    def how(self) -> h.CallEnding | None:
        return self.ended.how if self.ended else None

    @property
    def orderly(self) -> bool:
        """The engine got to end the call itself, and its checkpointer worked."""
        return self.how in ("returned", "raised", "drained") and not self.save_failed

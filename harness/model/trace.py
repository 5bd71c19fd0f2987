"""A scenario with its history, indexed once so that every clause can stay small."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal

from . import history as h
from .calls import ACTIONS
from .fates import settle
from .graph import Nest, Node, Script, Spawn, Task, children_of
from .memo import Remembers
from .scenario import Scenario
from .views import Attempt, CallView, ScopeRun, TaskKey, TaskRun


@dataclass(slots=True, eq=False)
class Trace(Remembers):
    scenario: Scenario
    history: h.History
    twin: Trace | None = None
    """The comparison run."""
    rejected: h.Rejected | None = None
    calls: list[CallView] = field(default_factory=list)
    scope_runs: list[ScopeRun] = field(default_factory=list)
    task_runs: list[TaskRun] = field(default_factory=list)
    """Of nodes, handlers, tasks, tools and entry routers."""
    attempts: list[Attempt] = field(default_factory=list)
    """The attempts of those task runs, in order of starting."""
    by_id: dict[int, Attempt] = field(default_factory=dict)
    """Every invocation, the routers of nodes too."""
    punctual: bool = True
    """Nothing held the thread, so each timer fired on time and siblings really overlapped."""


def trace_of(scenario: Scenario, history: h.History, twin: Trace | None = None) -> Trace:
    trace = Trace(scenario, history, twin, punctual=not scenario.options.sync_calls)
    indexer = _Indexer(trace)
    for event in history:
        indexer.add(event)
    breakpoints = scenario.graph.has_breakpoints()
    for call in trace.calls:
        at_breakpoint = breakpoints and (call.after is None or bool(call.after.next))
        ran = ACTIONS[call.began.action].python is None
        call.finished = ran and call.root.how == "returned" and not at_breakpoint
        settle(call.root, punctual=trace.punctual)
    return trace


class _Indexer:
    def __init__(self, trace: Trace) -> None:
        self.trace = trace
        self.snapshots: dict[str, h.Snapshot] = {}
        self.sends: dict[str, h.Sent] = {}
        self.delegates: dict[tuple[TaskKey, int], Attempt] = {}
        self.scope_runs: dict[tuple[int, int, int], ScopeRun] = {}
        self.task_runs: dict[tuple[ScopeRun, int, str], TaskRun] = {}
        self.nodes: dict[tuple[ScopeRun, int, str, str | None], TaskRun] = {}

    def add(self, event: h.Event) -> None:
        trace = self.trace
        match event:
            case h.Began():
                self._begin(event)
            case h.Ended():
                self._end(trace.by_id[event.id], event)
            case h.Cancelled():
                trace.by_id[event.id].cancelled = event
            case h.Signalled():
                trace.by_id[event.id].signals.append(event)
            case h.Asked():
                trace.by_id[event.id].asks.append(event)
            case h.Received():
                self._receive(trace.by_id[event.id], event)
            case h.Blocked():
                trace.punctual = False
            case h.Rejected():
                trace.rejected = event
            case h.CallBegan():
                self._begin_call(event)
            case _:
                self._add_to_call(trace.calls[-1], event)

    def _end(self, attempt: Attempt, event: h.Ended) -> None:
        attempt.ended = event
        self.sends.update((sent.key, sent) for sent in event.sends)
        scope_run = attempt.task_run.scope_run
        if event.to_parent and scope_run.parent:
            self.delegates[scope_run.parent.task_run.task, scope_run.slot] = attempt

    def _receive(self, attempt: Attempt, event: h.Received) -> None:
        attempt.received.append(event)
        scope_run = self._scope_run_under(event.id, event.slot, event.index)
        scope_run.end = event
        if event.how == "to-parent":
            scope_run.delegate = self.delegates.get((attempt.task_run.task, event.slot))

    def _add_to_call(self, call: CallView, event: h.Event) -> None:
        match event:
            case h.Stored():
                call.stored.append(event)
                if event.phase == "failed":
                    call.save_failed, call.fault_at = True, min(call.fault_at, event.at)
            case h.CallEnded():
                call.ended = call.root.end = event
            case h.Snapshot():
                call.after = self.snapshots[call.began.thread] = event
            case h.Struck():
                call.struck.append(event)
                if event.kind in ("crash", "abort"):
                    call.fault_at = min(call.fault_at, event.at)
            case h.Streamed():
                call.streamed.append(event)
            case h.Consulted():
                call.consulted.append(event)
            case h.Logged():
                call.logged.append(event)

    def _begin_call(self, event: h.CallBegan) -> None:
        scenario = self.trace.scenario
        spec = None if event.scripted is None else scenario.calls[event.scripted]
        call = CallView(event, spec, self.snapshots.get(event.thread))
        call.root = ScopeRun(call, "root", scenario.graph)
        self.trace.calls.append(call)
        self.trace.scope_runs.append(call.root)

    def _scope_run_under(self, parent_id: int, slot: int, index: int) -> ScopeRun:
        parent = self.trace.by_id[parent_id]
        step, outer = parent.script.steps[slot], parent.task_run.scope_run
        kind: Literal["subgraph", "task", "tools"] = (
            "subgraph" if isinstance(step, Nest) else "task" if isinstance(step, Spawn) else "tools"
        )
        key = (parent_id, slot, index if kind == "task" else 0)
        if key not in self.scope_runs:
            graph = step.graph if isinstance(step, Nest) else outer.graph
            scope_run = self.scope_runs[key] = ScopeRun(outer.call, kind, graph, parent, *key[1:])
            parent.children.append(scope_run)
            self.trace.scope_runs.append(scope_run)
        return self.scope_runs[key]

    def _begin(self, event: h.Began) -> None:
        trace = self.trace
        scope_run = trace.calls[-1].root
        if event.parent is not None:
            scope_run = self._scope_run_under(event.parent, event.slot, event.index)
        if (script := _script_of(event, scope_run)) is None:
            raise ValueError(f"the scenario lacks the history's {event.role} {event.label!r}")
        if event.owner is not None:
            owner = trace.by_id[event.owner]
            attempt = owner.router = Attempt(event, script, owner.task_run, owner.number)
        else:
            task_run = self._task_run_of(event, scope_run, script)
            attempt = Attempt(event, script, task_run, len(task_run.attempts) + 1)
            for holder in (task_run, scope_run.call, trace):
                holder.attempts.append(attempt)
        trace.by_id[event.id] = attempt

    def _task_run_of(self, event: h.Began, scope_run: ScopeRun, script: object) -> TaskRun:
        key = (scope_run, event.step, event.label)
        if key in self.task_runs:
            return self.task_runs[key]
        task_run = TaskRun(scope_run, event.role, (event.scope, event.step, event.label))
        self.task_runs[key] = task_run
        scope_run.task_runs.append(task_run)
        self.trace.task_runs.append(task_run)
        defaults = scope_run.graph.defaults
        node_key = (scope_run, event.step, event.node, event.key)
        if isinstance(script, Node):
            sent = self.sends.get(event.key or "")
            task_run.retry = script.retry or defaults.retry
            task_run.timeout = (sent and sent.timeout) or script.timeout or defaults.timeout
            task_run.due_handler = script.handler or defaults.handler
            self.nodes[node_key] = task_run
        elif isinstance(script, Task):
            task_run.retry, task_run.timeout = script.retry, script.timeout
        elif event.role == "handler":
            task_run.retry, task_run.timeout = defaults.retry, defaults.timeout
            task_run.handled = self.nodes.get(node_key)
            if task_run.handled:
                task_run.handled.handler = task_run
        return task_run


def _script_of(event: h.Began, scope_run: ScopeRun) -> Script | None:
    graph, caller = scope_run.graph, scope_run.parent
    called = event.role in ("task", "tool") and caller
    if called and (children := children_of(called.script.steps[event.slot])):
        return children[event.index]
    node = graph.node(event.node)
    if event.role == "router":
        return node.router if node else graph.entry_router
    if event.role == "handler":
        return graph.defaults.handler if event.default else node and node.handler
    return node

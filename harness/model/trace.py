"""A scenario with its history, indexed once so that every clause can stay small."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal

from . import history as h
from .fates import settle
from .graph import Body, Graph, Nest, Node, Router, Spawn, Task, Tool, UseTools
from .memo import Remembers
from .scenario import Scenario
from .views import Attempt, CallView, Series, Stretch, TaskKey


@dataclass(slots=True, eq=False)
class Trace(Remembers):
    scenario: Scenario
    history: h.History
    twin: Trace | None = None
    rejected: h.Rejected | None = None
    calls: list[CallView] = field(default_factory=list)
    stretches: list[Stretch] = field(default_factory=list)
    series: list[Series] = field(default_factory=list)
    """Of nodes, handlers, tasks, tools and entry routers."""
    attempts: list[Attempt] = field(default_factory=list)
    """The attempts of those series, in order of starting."""
    by_id: dict[int, Attempt] = field(default_factory=dict)
    """Every invocation, the routers of nodes too."""
    punctual: bool = True
    """Nothing held the thread, so each timer fired on time and siblings really overlapped."""


def trace_of(scenario: Scenario, history: h.History, twin: Trace | None = None) -> Trace:
    trace = Trace(scenario, history, twin, punctual=not scenario.options.sync_calls)
    indexer = _Indexer(trace)
    for event in history:
        indexer.add(event)
    breakpoints = any(
        node.pause_before or node.pause_after
        for graph in scenario.graph.all_graphs()
        for node in graph.nodes
    )
    for call in trace.calls:
        at_breakpoint = breakpoints and (call.after is None or bool(call.after.next))
        ran = call.began.action != "edit"
        call.finished = ran and call.root.how == "returned" and not at_breakpoint
        settle(call.root, punctual=trace.punctual)
    return trace


class _Indexer:
    def __init__(self, trace: Trace) -> None:
        self.trace = trace
        self.snapshots: dict[str, h.Snapshot] = {}
        self.sends: dict[str, h.Sent] = {}
        self.delegates: dict[tuple[TaskKey, int], Attempt] = {}
        self.stretches: dict[tuple[int, int, int], Stretch] = {}
        self.series: dict[tuple[Stretch, int, str], Series] = {}
        self.nodes: dict[tuple[Stretch, int, str, str | None], Series] = {}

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
        stretch = attempt.series.stretch
        if event.to_parent and stretch.parent:
            self.delegates[stretch.parent.series.task, stretch.slot] = attempt

    def _receive(self, attempt: Attempt, event: h.Received) -> None:
        attempt.received.append(event)
        stretch = self._stretch_under(event.id, event.slot, event.index)
        stretch.end = event
        if event.how == "to-parent":
            stretch.delegate = self.delegates.get((attempt.series.task, event.slot))

    def _add_to_call(self, call: CallView, event: h.Event) -> None:
        match event:
            case h.Stored():
                call.stored.append(event)
                if event.phase == "failed":
                    call.store_failed, call.cut_at = True, min(call.cut_at, event.at)
            case h.CallEnded():
                call.ended = call.root.end = event
            case h.Snapshot():
                call.after = self.snapshots[call.began.thread] = event
            case h.Struck():
                call.struck.append(event)
                if event.kind in ("crash", "abort"):
                    call.cut_at = min(call.cut_at, event.at)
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
        call.root = Stretch(call, "root", scenario.graph)
        self.trace.calls.append(call)
        self.trace.stretches.append(call.root)

    def _stretch_under(self, parent_id: int, slot: int, index: int) -> Stretch:
        parent = self.trace.by_id[parent_id]
        step, outer = parent.script.steps[slot], parent.series.stretch
        kind: Literal["subgraph", "task", "tools"] = (
            "subgraph" if isinstance(step, Nest) else "task" if isinstance(step, Spawn) else "tools"
        )
        key = (parent_id, slot, index if kind == "task" else 0)
        if key not in self.stretches:
            graph = step.graph if isinstance(step, Nest) else outer.graph
            stretch = self.stretches[key] = Stretch(outer.call, kind, graph, parent, *key[1:])
            parent.children.append(stretch)
            self.trace.stretches.append(stretch)
        return self.stretches[key]

    def _begin(self, event: h.Began) -> None:
        trace = self.trace
        stretch = trace.calls[-1].root
        if event.parent is not None:
            stretch = self._stretch_under(event.parent, event.slot, event.index)
        script = _script_of(event, stretch)
        if event.owner is not None:
            owner = trace.by_id[event.owner]
            owner.router = trace.by_id[event.id] = Attempt(
                event, script, owner.series, owner.number
            )
            return
        series = self._series_of(event, stretch, script)
        attempt = trace.by_id[event.id] = Attempt(event, script, series, len(series.attempts) + 1)
        series.attempts.append(attempt)
        stretch.call.attempts.append(attempt)
        trace.attempts.append(attempt)

    def _series_of(self, event: h.Began, stretch: Stretch, script: object) -> Series:
        key = (stretch, event.step, event.label)
        if key in self.series:
            return self.series[key]
        series = Series(stretch, event.role, (event.scope, event.step, event.label))
        self.series[key] = series
        stretch.series.append(series)
        self.trace.series.append(series)
        defaults = stretch.graph.defaults
        node_key = (stretch, event.step, event.node, event.key)
        if isinstance(script, Node):
            sent = self.sends.get(event.key or "")
            series.retry = script.retry or defaults.retry
            series.timeout = (sent and sent.timeout) or script.timeout or defaults.timeout
            series.due_handler = script.handler or defaults.handler
            self.nodes[node_key] = series
        elif isinstance(script, Task):
            series.retry, series.timeout = script.retry, script.timeout
        elif event.role == "handler":
            series.retry, series.timeout = defaults.retry, defaults.timeout
            series.handled = self.nodes.get(node_key)
            if series.handled:
                series.handled.handler = series
        return series


def _script_of(event: h.Began, stretch: Stretch) -> Body | Router | Task | Tool:
    if event.role in ("task", "tool") and stretch.parent:
        step = stretch.parent.script.steps[event.slot]
        if isinstance(step, Spawn | UseTools):
            return (step.tasks if isinstance(step, Spawn) else step.tools)[event.index]
    script = _graph_script(event, stretch.graph)
    if script is None:
        raise ValueError(f"the history has a {event.role} {event.label!r} that the scenario lacks")
    return script


def _graph_script(event: h.Began, graph: Graph) -> Body | Router | None:
    node = graph.node(event.node)
    if event.role == "router":
        return node.router if node else graph.entry_router
    if event.role == "handler":
        return graph.defaults.handler if event.default else node and node.handler
    return node

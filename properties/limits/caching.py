"""The node cache. Entry nodes on a new thread are judged, because their whole input is known."""

from collections.abc import Iterator
from dataclasses import dataclass

from ...harness.model.clause import HELD, Check, Clause, expect, violation
from ...harness.model.graph import Node
from ...harness.model.history import MICROS_PER_SECOND
from ...harness.model.policies import Cache
from ...harness.model.profile import Profile
from ...harness.model.trace import Trace
from ...harness.model.views import Attempt, CallView, TaskRun
from ..shared.checks.supersteps import log_of, result_of, starts_afresh, writes_of

_TIE = 2000
"""Microseconds around an expiry in which a hit and a miss are both right."""


@dataclass(frozen=True, slots=True)
class _Lookup:
    """An entry node coming up in a later call, on a new thread, that ran to its end."""

    call: CallView
    node: Node
    policy: Cache | None
    run: TaskRun | None
    """None if the engine did not invoke it."""
    log: list[str]
    earlier: list[TaskRun]
    """The node's runs in earlier calls, on any input."""

    @property
    def alike(self) -> list[TaskRun]:
        """Those that may have had the same input."""
        given = self.call.began.writes["log"]
        return [task_run for task_run in self.earlier if log_of(task_run.first.began.seen) == given]

    @property
    def source(self) -> Attempt | None:
        """A result for this very input that a cache must have taken, and must still hold."""
        for task_run in self.alike:
            call, last = task_run.scope_run.call, task_run.last
            plain = last.fate == "succeeded" and not task_run.handler and "log" in writes_of(last)
            same = starts_afresh(call) and call.began.writes == self.call.began.writes
            if plain and same and call.finished and task_run.task[1] == 1 and self._fresh(last):
                return last
        return None

    @property
    def ttl(self) -> float:
        seconds = self.policy and self.policy.ttl_s
        return seconds * MICROS_PER_SECOND if seconds else float("inf")

    def _fresh(self, attempt: Attempt) -> bool:
        ended = self.call.ended
        return ended is not None and ended.at - attempt.began.at < self.ttl - _TIE

    def must_run(self, kind: str, why: str) -> Check:
        return expect(
            self.run, kind, f"{self.node.name} runs: {why}", "it did not", self.call.ended
        )


def _lookups(trace: Trace) -> Iterator[_Lookup]:
    graph = trace.scenario.graph
    if graph.entrypoint or trace.scenario.options.nested:
        return
    owners = (graph.defaults, *graph.nodes)
    if not (trace.scenario.options.cache or any(owner.cache for owner in owners)):
        return
    earlier: dict[str, list[TaskRun]] = {node.name: [] for node in graph.nodes}
    for call in trace.calls:
        runs = [task_run for task_run in call.root.task_runs if task_run.role == "node"]
        result = result_of(trace, call.root) if call.finished and starts_afresh(call) else None
        for node in graph.nodes:
            if result and earlier[node.name] and node.name in graph.entry:
                own = list(earlier[node.name])
                run = next((s for s in runs if s.task[1:] == (1, node.name)), None)
                yield _Lookup(call, node, node.cache or graph.defaults.cache, run, result.log, own)
        for task_run in runs:
            earlier[task_run.first.began.node].append(task_run)


def both_ends(trace: Trace, profile: Profile) -> Iterator[Check]:
    """A node's result is reused only if the graph has a cache and the node a cache policy.

    With both, the same input gets the earlier update, and the node does not run.
    """
    backend = trace.scenario.options.cache
    for lookup in _lookups(trace):
        source = lookup.source
        if source is None or not (backend or lookup.policy):
            continue
        if not (backend and lookup.policy):
            yield lookup.must_run("one-end", "it has no policy" if backend else "there is no cache")
        elif source.task_run.scope_run.call.began.context == lookup.call.began.context:
            yield _reused(lookup, source, "missed")


def _reused(lookup: _Lookup, source: Attempt, kind: str) -> Check:
    expected = f"{source.token} is reused"
    if lookup.run:
        return violation(kind, expected, f"{source.label} ran again", lookup.run.first.began)
    replayed = any(task_run.last.token in lookup.log for task_run in lookup.alike)
    return expect(replayed, "update-lost", expected, f"the log is {lookup.log}", lookup.call.ended)


def key(trace: Trace, profile: Profile) -> Iterator[Check]:
    """A cached result is found by the node's input, not its context, for `ttl` seconds.

    A failure or a pause is never replayed.
    """
    for lookup in _lookups(trace) if trace.scenario.options.cache else ():
        if lookup.policy is None:
            continue
        ends = [s.scope_run.call.after or s.scope_run.call.ended for s in lookup.alike]
        if source := lookup.source:
            if source.task_run.scope_run.call.began.context != lookup.call.began.context:
                yield _reused(lookup, source, "context")
        elif not lookup.alike:
            yield lookup.must_run("other-input", "its input is new")
        elif all(end and lookup.call.began.at - end.at > lookup.ttl + _TIE for end in ends):
            yield lookup.must_run("expired", "its result has expired")
        elif all(s.last.fate in ("failed", "paused") and not s.handler for s in lookup.alike):
            yield lookup.must_run("failure", "it has only failed or paused on this input")


def handler_cache(trace: Trace, profile: Profile) -> Iterator[Check]:
    """A default cache policy does not cover handlers: a handler's result is never reused."""
    if not (trace.scenario.options.cache and trace.scenario.graph.defaults.cache):
        return
    for lookup in _lookups(trace):
        handlers = [task_run.handler.last for task_run in lookup.alike if task_run.handler]
        handled = [handler for handler in handlers if "log" in writes_of(handler)]
        if stale := next((handler for handler in handled if handler.token in lookup.log), None):
            expected, observed = "no handler's result is reused", f"the log holds {stale.token}"
            yield violation("reused", expected, observed, stale.ended, lookup.call.ended)
        elif handled and lookup.run and lookup.run.handler:
            yield HELD


CLAUSES = (
    Clause("cache.both-ends", "limits", "documented", both_ends),
    Clause("cache.key", "limits", "observed", key),
    Clause("defaults.handler-cache", "limits", "documented", handler_cache),
)

"""What crosses the border between a subgraph and its parent, and what does not."""

from collections.abc import Iterator

from ...harness.model.clause import HELD, Check, Clause, expect, violation
from ...harness.model.fates import delegate_of
from ...harness.model.graph import Defaults, Node
from ...harness.model.history import MICROS_PER_MS, Ended
from ...harness.model.profile import Profile
from ...harness.model.trace import Trace
from ...harness.model.views import Attempt, ScopeRun, TaskRun
from ..shared.checks.deadlines import TIE
from ..shared.checks.enforcement import handler_enforced, told_the_error
from ..shared.checks.outcomes import (
    Superstep,
    destinations,
    failed_for_good,
    judgeable,
    judgeable_scope_runs,
    logged,
    outcome_text,
    passed_over,
    stopped_for_nothing,
    successors_by_node,
    supersteps,
    unstarted,
)


def _subgraphs(trace: Trace) -> Iterator[tuple[ScopeRun, Attempt]]:
    """Each call of a subgraph by a node, with that node's attempt."""
    for scope_run in judgeable_scope_runs(trace):
        parent = scope_run.parent
        if scope_run.kind == "subgraph" and parent and parent.began.role == "node":
            yield scope_run, parent


def handler(trace: Trace, profile: Profile) -> Iterator[Check]:
    """A subgraph's unhandled error reaches the wrapping node's handler, under that node's name.

    So does the error for a subgraph that meets the recursion limit.
    """
    for scope_run, parent in _subgraphs(trace):
        task_run = parent.task_run
        if not (task_run.due_handler and parent is task_run.last):
            continue
        for inner in scope_run.task_runs:
            unhandled = inner.role == "node" and not inner.due_handler
            if unhandled and failed_for_good(inner, profile) and passed_over(inner.last):
                expected = f"the error of {inner.label} leaves its subgraph"
                yield violation("lost", expected, outcome_text(scope_run), inner.last.stop)
        if scope_run.error and parent.fate == "failed":
            yield from handler_enforced(task_run, profile, "skipped")
            for attempt in task_run.handler.attempts if task_run.handler else ():
                if attempt.began.error:
                    yield told_the_error(attempt, parent, "error")
                    name, told = parent.began.node, attempt.began.failed_node
                    yield expect(told == name, "node", repr(name), repr(told), attempt.began)


def retry(trace: Trace, profile: Profile) -> Iterator[Check]:
    """Retrying a node restarts its subgraph from the first node, with or without a checkpointer."""
    if trace.scenario.options.cache:
        return
    for scope_run, parent in _subgraphs(trace):
        fresh = scope_run.call.began.action == "start" and parent.went_wrong
        if not (fresh and parent.following and scope_run.task_runs):
            continue
        first = scope_run.task_runs[0].first.began
        for again in parent.following.children:
            if again.slot == scope_run.slot and (again.task_runs or again.how == "returned"):
                began = again.task_runs[0].first.began if again.task_runs else None
                yield expect(
                    began and began.step == first.step and not began.seen.get("log"),
                    "resumed",
                    f"the subgraph starts over, as it did at {first.label}",
                    f"it went on at {began.label}" if began else "it ran nothing",
                    first,
                    began,
                )


def defaults(trace: Trace, profile: Profile) -> Iterator[Check]:
    """A subgraph's nodes inherit no default from the parent graph."""
    for scope_run, parent in _subgraphs(trace):
        outer = parent.task_run.scope_run.graph.defaults
        for task_run in scope_run.task_runs:
            if task_run.role == "node":
                yield from _not_inherited(trace, task_run, parent, outer)


def _not_inherited(
    trace: Trace, task_run: TaskRun, parent: Attempt, outer: Defaults
) -> Iterator[Check]:
    first, last, scope_run = task_run.first, task_run.last, task_run.scope_run
    failed = first.fate == "failed"
    if outer.retry and not task_run.retry and failed:
        again, expected = first.following, f"one attempt at {task_run.label}"
        yield expect(not again, "retry", expected, "it ran again", again.began if again else None)
    if outer.handler and not task_run.due_handler and last.fate == "failed":
        expected = f"the error of {task_run.label} leaves its subgraph unhandled"
        if passed_over(last):
            yield violation("handler", expected, outcome_text(scope_run), last.stop, scope_run.end)
        elif last in scope_run.culprits:
            yield HELD
    if outer.timeout and not task_run.timeout and trace.punctual and first.stop:
        limits = [ms for ms in (outer.timeout.run_ms, outer.timeout.idle_ms) if ms]
        lasted = first.stop.at - first.began.at
        if limits and lasted >= min(limits) * MICROS_PER_MS - TIE:
            error = scope_run.error
            timed_out = error and error.timeout and error.timeout.node == first.began.node
            inherited = stopped_for_nothing(first) or (timed_out and not scope_run.culprits)
            expected = f"{task_run.label} has no timeout, unlike the nodes around {parent.label}"
            yield expect(not inherited, "timeout", expected, "it was stopped", first.stop)


def command_parent(trace: Trace, profile: Profile) -> Iterator[Check]:
    """A Command addressed to the parent updates and routes there, beside the wrapper's own edges.

    Two such Commands in one superstep may share only keys that have a reducer.
    """
    for step in supersteps(trace):
        commands = [(s.last, ended) for s in step.nodes if (ended := _command_from_below(s.last))]
        for wrapper, command in commands:
            yield from _obeyed(step, wrapper, command)
        writers = [command for _, command in commands if "note" in command.writes]
        if len(writers) > 1 and (step.log is not None or _is_a_clash(step.scope_run)):
            expected, observed = "InvalidUpdateError for the key 'note'", "the run went on"
            yield expect(step.log is None, "clash-ignored", expected, observed, *writers)
    for scope_run, parent in _subgraphs(trace):
        for attempt in (task_run.last for task_run in scope_run.task_runs):
            sent = attempt.fate == "succeeded" and attempt.ended and attempt.ended.to_parent
            if sent and scope_run.how == "returned":
                expected = f"{attempt.label} hands over to the graph of {parent.label}"
                yield violation("ignored", expected, outcome_text(scope_run), attempt.ended)


def _command_from_below(wrapper: Attempt) -> Ended | None:
    """The Command that stands in for the node's result, unless several raced for that."""
    delegate = delegate_of(wrapper) if wrapper.fate == "succeeded" else None
    if delegate is None or wrapper.task_run.handler:
        return None
    ends = (task_run.last.ended for task_run in delegate.task_run.scope_run.task_runs)
    return delegate.ended if sum(bool(end and end.to_parent) for end in ends) == 1 else None


def _obeyed(step: Superstep, wrapper: Attempt, command: Ended) -> Iterator[Check]:
    for token in command.writes.get("log", ()) if step.log is not None else ():
        yield logged(step, token, "update-lost", f"the parent's log holds {token}", command)
    if step.successors is None or not isinstance(wrapper.script, Node):
        return
    started = successors_by_node(step)
    wired = [name for name in wrapper.script.next if step.scope_run.graph.node(name)]
    missing = [*unstarted(command, step), *(name for name in wired if name not in started)]
    if due := (*destinations(command), *wired):
        expected, observed = f"{', '.join(due)} next", f"{', '.join(missing)} did not run"
        yield expect(not missing, "route-lost", expected, observed, command)


def _is_a_clash(scope_run: ScopeRun) -> bool:
    return scope_run.error is not None and scope_run.error.type == "InvalidUpdateError"


def shared_reducer(trace: Trace, profile: Profile) -> Iterator[Check]:
    """A subgraph hands back a shared list whole, so an appending reducer repeats its input."""
    scenario = trace.scenario
    if not scenario.options.nested or scenario.graph.entrypoint or scenario.options.only_log:
        return
    given: list[str] = []
    for call in trace.calls:
        if call.began.action == "start":
            given = call.began.writes.get("echo", [])
        values = call.root.value
        if given and call.finished and call.attempts and values and judgeable(call):
            echo = values.get("echo", [])
            twice = echo.count(given[0]) == 2
            yield expect(twice, "count", f"{given[0]} twice", f"{echo}", call.ended)


CLAUSES = (
    Clause("handler.subgraph", "subgraphs", "documented", handler),
    Clause("retry.subgraph", "subgraphs", "observed", retry),
    Clause("defaults.subgraph", "subgraphs", "documented", defaults),
    Clause("command.parent", "subgraphs", "documented", command_parent),
    Clause("subgraph.shared-reducer", "subgraphs", "observed", shared_reducer),
)

"""What crosses the border between a subgraph and its parent, and what does not."""

from collections.abc import Iterator

from ...harness.model.clause import HELD, Check, Clause, expect, violation
from ...harness.model.fates import delegate_of
from ...harness.model.graph import Defaults, Node
from ...harness.model.history import MICROS_PER_MS, Ended
from ...harness.model.profile import Profile
from ...harness.model.trace import Trace
from ...harness.model.views import Attempt, Series, Stretch
from .aftermath import (
    Superstep,
    destinations,
    failed_for_good,
    legible,
    legible_stretches,
    logged,
    outcome_text,
    passed_over,
    stopped_for_nothing,
    successors_by_node,
    supersteps,
    unstarted,
)
from .deadlines import TIE
from .enforcement import handler_enforced
from .handlers import told_the_error


def _subgraphs(trace: Trace) -> Iterator[tuple[Stretch, Attempt]]:
    """Each call of a subgraph by a node, with that node's attempt."""
    for stretch in legible_stretches(trace):
        if stretch.kind == "subgraph" and stretch.parent and stretch.parent.began.role == "node":
            yield stretch, stretch.parent


def handler(trace: Trace, profile: Profile) -> Iterator[Check]:
    """A subgraph's unhandled error reaches the wrapping node's handler, under that node's name.

    So does the error for a subgraph that meets the recursion limit.
    """
    for stretch, parent in _subgraphs(trace):
        series = parent.series
        if not (series.due_handler and parent is series.last):
            continue
        for inner in stretch.series:
            unhandled = inner.role == "node" and not inner.due_handler
            if unhandled and failed_for_good(inner, profile) and passed_over(inner.last):
                expected = f"the error of {inner.label} leaves its subgraph"
                yield violation("lost", expected, outcome_text(stretch), inner.last.stop)
        if stretch.error and parent.fate == "failed":
            yield from handler_enforced(series, profile, "skipped")
            for attempt in series.handler.attempts if series.handler else ():
                if attempt.began.error:
                    yield told_the_error(attempt, parent, "error")
                    name, told = parent.began.node, attempt.began.failed_node
                    yield expect(told == name, "node", repr(name), repr(told), attempt.began)


def retry(trace: Trace, profile: Profile) -> Iterator[Check]:
    """Retrying a node restarts its subgraph from the first node, with or without a checkpointer."""
    if trace.scenario.options.cache:
        return
    for stretch, parent in _subgraphs(trace):
        fresh = stretch.call.began.action == "start" and parent.went_wrong
        if not (fresh and parent.following and stretch.series):
            continue
        first = stretch.series[0].first.began
        for again in parent.following.children:
            if again.slot == stretch.slot and (again.series or again.how == "returned"):
                began = again.series[0].first.began if again.series else None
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
    for stretch, parent in _subgraphs(trace):
        outer = parent.series.stretch.graph.defaults
        for series in stretch.series:
            if series.role == "node":
                yield from _not_inherited(trace, series, parent, outer)


def _not_inherited(
    trace: Trace, series: Series, parent: Attempt, outer: Defaults
) -> Iterator[Check]:
    first, last, stretch = series.first, series.last, series.stretch
    failed = first.fate == "failed"
    if outer.retry and not series.retry and failed:
        again, expected = first.following, f"one attempt at {series.label}"
        yield expect(not again, "retry", expected, "it ran again", again.began if again else None)
    if outer.handler and not series.due_handler and last.fate == "failed":
        expected = f"the error of {series.label} leaves its subgraph unhandled"
        if passed_over(last):
            yield violation("handler", expected, outcome_text(stretch), last.stop, stretch.end)
        elif last in stretch.culprits:
            yield HELD
    if outer.timeout and not series.timeout and trace.punctual and first.stop:
        limits = [ms for ms in (outer.timeout.run_ms, outer.timeout.idle_ms) if ms]
        lasted = first.stop.at - first.began.at
        if limits and lasted >= min(limits) * MICROS_PER_MS - TIE:
            error = stretch.error
            timed_out = error and error.timeout and error.timeout.node == first.began.node
            inherited = stopped_for_nothing(first) or (timed_out and not stretch.culprits)
            expected = f"{series.label} has no timeout, unlike the nodes around {parent.label}"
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
        if len(writers) > 1 and (step.log is not None or _is_a_clash(step.stretch)):
            expected, observed = "InvalidUpdateError for the key 'note'", "the run went on"
            yield expect(step.log is None, "clash-ignored", expected, observed, *writers)
    for stretch, parent in _subgraphs(trace):
        for attempt in (series.last for series in stretch.series):
            sent = attempt.fate == "succeeded" and attempt.ended and attempt.ended.to_parent
            if sent and stretch.how == "returned":
                expected = f"{attempt.label} hands over to the graph of {parent.label}"
                yield violation("ignored", expected, outcome_text(stretch), attempt.ended)


def _command_from_below(wrapper: Attempt) -> Ended | None:
    """The Command that stands in for the node's result, unless several raced for that."""
    delegate = delegate_of(wrapper) if wrapper.fate == "succeeded" else None
    if delegate is None or wrapper.series.handler:
        return None
    ends = (series.last.ended for series in delegate.series.stretch.series)
    return delegate.ended if sum(bool(end and end.to_parent) for end in ends) == 1 else None


def _obeyed(step: Superstep, wrapper: Attempt, command: Ended) -> Iterator[Check]:
    for token in command.writes.get("log", ()) if step.log is not None else ():
        yield logged(step, token, "update-lost", f"the parent's log holds {token}", command)
    if step.successors is None or not isinstance(wrapper.script, Node):
        return
    started = successors_by_node(step)
    wired = [name for name in wrapper.script.next if step.stretch.graph.node(name)]
    missing = [*unstarted(command, step), *(name for name in wired if name not in started)]
    if due := (*destinations(command), *wired):
        expected, observed = f"{', '.join(due)} next", f"{', '.join(missing)} did not run"
        yield expect(not missing, "route-lost", expected, observed, command)


def _is_a_clash(stretch: Stretch) -> bool:
    return stretch.error is not None and stretch.error.type == "InvalidUpdateError"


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
        if given and call.finished and call.attempts and values and legible(call):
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

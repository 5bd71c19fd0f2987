"""A handler within its superstep: what it sees, its siblings, and where the graph goes next."""

from bisect import bisect_right
from collections.abc import Iterator

from ...harness.model.clause import HELD, Check, Clause, expect
from ...harness.model.graph import Graph, targets
from ...harness.model.history import Streamed
from ...harness.model.memo import once
from ...harness.model.profile import Profile
from ...harness.model.trace import Trace
from ...harness.model.views import Attempt, CallView, TaskRun
from ..shared.checks.deadlines import TIE
from ..shared.checks.outcomes import (
    Superstep,
    broke_down,
    destinations,
    failed_for_good,
    in_ms,
    judgeable_task_runs,
    logged,
    stopped_for_nothing,
    successors_by_node,
    supersteps,
    unstarted,
)


def _recoveries(trace: Trace) -> Iterator[tuple[Superstep, TaskRun, Attempt]]:
    """Each failed node whose handler succeeded, with that handler's last attempt."""
    for step in supersteps(trace):
        for task_run in step.nodes:
            if task_run.handler and task_run.handler.last.fate == "succeeded":
                yield step, task_run, task_run.handler.last


def _logs(attempt: Attempt) -> bool:
    ended = attempt.ended
    return bool(ended and "log" in ended.writes and not ended.to_parent)


def _kept(step: Superstep, attempt: Attempt, kind: str) -> Iterator[Check]:
    if step.log is not None and _logs(attempt):
        yield logged(step, attempt.token, kind, f"the log holds {attempt.token}", attempt.ended)


def command(trace: Trace, profile: Profile) -> Iterator[Check]:
    """A handler may update the state and, with a Command, route to nodes that have no edge."""
    for step in supersteps(trace):
        for handler in (task_run.last for task_run in step.handlers):
            ended = handler.ended
            if handler.fate != "succeeded" or ended is None or ended.to_parent:
                continue
            yield from _kept(step, handler, "update-lost")
            if step.successors is not None and destinations(ended):
                missing = unstarted(ended, step)
                expected = f"{handler.label} routes to {', '.join(destinations(ended))}"
                observed = f"{', '.join(missing)} did not run next"
                yield expect(not missing, "goto-ignored", expected, observed, ended)


def static_edges(trace: Trace, profile: Profile) -> Iterator[Check]:
    """A handled node's own edges do not fire, and a join that waits for it never runs.

    Only targets that nothing else in the graph leads to are judged.
    """
    if any(call.goto or call.action == "edit" for call in trace.scenario.calls):
        return
    returned = {
        attempt.began.node
        for attempt in trace.attempts
        if attempt.began.role == "node" and attempt.ended
        if attempt.ended.how in ("returned", "to-parent")
    }
    judged: dict[tuple[int, str], list[str]] = {}
    for step, task_run, handler in _recoveries(trace):
        graph, name = step.scope_run.graph, task_run.first.began.node
        if step.successors is None or name in returned:
            continue
        if (id(graph), name) not in judged:
            judged[id(graph), name] = _reached_only_through(graph, name)
        for target in judged[id(graph), name]:
            expected = f"{target} does not run, as {task_run.label} failed"
            began = successors_by_node(step).get(target)
            yield expect(not began, "fired", expected, "it ran", handler.ended, began)


def _reached_only_through(graph: Graph, name: str) -> list[str]:
    edges = [(join.sources, join.target) for join in graph.joins]
    edges += [((node.name,), target) for node in graph.nodes for target in node.next]
    others = {target for sources, target in edges if name not in sources}
    others.update(target for route in graph.routes() for target in targets(route))
    own = {target for sources, target in edges if name in sources and graph.node(target)}
    return sorted(own - others)


def same_step(trace: Trace, profile: Profile) -> Iterator[Check]:
    """A handler runs in its node's superstep, on the state or Send payload that the node saw.

    An updates stream shows a node's own handler as `__error_handler__<node>`.
    """
    for task_run in judgeable_task_runs(trace, "node"):
        if not task_run.handler:
            continue
        node, handler = task_run.first.began, task_run.handler.last
        seen = handler.began.seen
        yield expect(seen == node.seen, "state", f"{node.seen}", f"{seen}", node, handler.began)
        if not handler.began.default and task_run.scope_run.kind == "root":
            yield from _streamed_as(trace, handler, f"__error_handler__{node.node}")


def _streamed_as(trace: Trace, handler: Attempt, name: str) -> Iterator[Check]:
    for key, event in once(_updates_by_token, handler.task_run.scope_run.call).get(
        handler.token, ()
    ):
        if event.from_subgraph == trace.scenario.options.nested:
            yield expect(key == name, "stream-name", name, key, event)


def _updates_by_token(call: CallView) -> dict[str, list[tuple[str, Streamed]]]:
    """Each streamed update that logs just one token, with the name that it came under."""
    found: dict[str, list[tuple[str, Streamed]]] = {}
    for event in call.streamed:
        updates = event.chunk if event.mode == "updates" and isinstance(event.chunk, dict) else {}
        for key, update in updates.items():
            match update:
                case {"log": [str(token)]}:
                    found.setdefault(token, []).append((key, event))
    return found


def router_failure(trace: Trace, profile: Profile) -> Iterator[Check]:
    """If it was the router that raised, the node's update is kept beside the handler's."""
    for step, task_run, handler in _recoveries(trace):
        last = task_run.last
        timely = handler.began.error and not handler.began.error.timeout
        if last.router and last.fate == "failed" and (timely or not task_run.timeout):
            yield from _kept(step, last, "update-lost")


def sibling_running(trace: Trace, profile: Profile) -> Iterator[Check]:
    """A handler starts at once, its node's siblings finish, and its writes take the node's place.

    Promptness is judged only with no concurrency limit and a checkpointer that answers at once.
    """
    store, options = trace.scenario.store, trace.scenario.options
    unhindered = not options.max_concurrency and (store is None or store.instant)
    for step, task_run, handler in _recoveries(trace):
        failed = task_run.last.stop
        if not (trace.punctual and failed and broke_down(task_run.last)):
            continue
        starts, stops = once(_starts_and_stops, step)
        running = bisect_right(starts, failed.at) - bisect_right(stops, failed.at)
        if running and unhindered:
            began = handler.task_run.first.began
            wait, expected = began.at - failed.at, f"{handler.label} starts at once"
            yield expect(wait <= TIE, "late", expected, f"after {in_ms(wait)}", failed, began)
        siblings = once(_siblings_to_watch, step)
        watched = [s for s in siblings if s.stop and s.began.at <= failed.at < s.stop.at]
        if running > len(watched):
            yield HELD
        for sibling in watched:
            stopped, expected = stopped_for_nothing(sibling), f"{sibling.label} runs to its end"
            yield expect(not stopped, "stopped", expected, "it was cancelled", failed, sibling.stop)
            yield from _applied_by_name(step.log or [], handler, sibling)


def _starts_and_stops(step: Superstep) -> tuple[list[int], list[int]]:
    spans = [(s.last.began.at, s.last.stop.at) for s in step.nodes if s.last.stop]
    return sorted(start for start, _ in spans), sorted(stop for _, stop in spans)


def _siblings_to_watch(step: Superstep) -> list[Attempt]:
    """A Send that ran to its end breaks nothing, however many handlers it overlaps."""
    lasts = (task_run.last for task_run in step.nodes)
    return [last for last in lasts if not last.began.key or stopped_for_nothing(last)]


def _applied_by_name(log: list[str], *pair: Attempt) -> Iterator[Check]:
    if all(not attempt.began.key and attempt.token in log for attempt in pair):
        first, second = (a.token for a in sorted(pair, key=lambda attempt: attempt.began.node))
        ordered = log.index(first) < log.index(second)
        yield expect(ordered, "position", f"{first} before {second}", f"{log}", pair[0].ended)


def both_handled(trace: Trace, profile: Profile) -> Iterator[Check]:
    """When several nodes or Sends of one superstep fail, each gets one run of its handler."""
    for step in supersteps(trace):
        failed = [s for s in step.nodes if s.due_handler and failed_for_good(s, profile)]
        if len(failed) < 2 or step.log is None:
            continue
        for task_run in failed:
            attempts = task_run.handler.attempts if task_run.handler else []
            runs = [attempt.ended for attempt in attempts if attempt.fate == "succeeded"]
            expected = f"the handler of {task_run.label} finishes once"
            observed = f"it finished {len(runs)} times"
            yield expect(len(runs) == 1, "count", expected, observed, task_run.last.stop, *runs)


CLAUSES = (
    Clause("handler.command", "handlers", "documented", command),
    Clause("handler.static-edges", "handlers", "observed", static_edges),
    Clause("handler.step", "handlers", "observed", same_step),
    Clause("handler.router-failure", "handlers", "observed", router_failure),
    Clause("handler.sibling-running", "handlers", "observed", sibling_running),
    Clause("handler.both-handled", "handlers", "observed", both_handled),
)

"""Which timeouts an engine accepts, and the code that a timer cannot interrupt."""

from collections.abc import Iterator

from ...harness.model.clause import HELD, Check, Clause, Dialect, expect, violation
from ...harness.model.graph import Graph
from ...harness.model.history import MICROS_PER_MS, Blocked, Rejected, Signalled
from ...harness.model.policies import Timeout
from ...harness.model.profile import Profile
from ...harness.model.trace import Trace
from ...harness.model.views import Attempt
from ..shared.checks.deadlines import TIE, muddled, run_deadline, timed_out
from .firing import timed_nodes


def heartbeat_noop(trace: Trace, profile: Profile) -> Iterator[Check]:
    """A node can always send a heartbeat, even if it has no idle limit.

    LangGraph for JavaScript leaves the method undefined on a node with no timeout at all.
    """
    for attempt in trace.attempts:
        timeout = attempt.task_run.timeout
        if attempt.began.role != "node" or (timeout and timeout.idle_ms):
            continue
        undefined = profile.heartbeat_needs_timeout and not _has_a_limit(timeout)
        for signal in (signal for signal in attempt.signals if signal.kind == "heartbeat"):
            error = _error_from(attempt, signal)
            if not undefined:
                expected = f"the heartbeat of {attempt.label} does nothing"
                yield expect(not error, "raised", expected, str(error), signal)
            elif error:
                yield Dialect("a node with no timeout has no heartbeat")
            elif attempt.task_run.scope_run.kind == "root":
                yield violation("defined", "no heartbeat, as profiled", "it worked", signal)


def blocking(trace: Trace, profile: Profile) -> Iterator[Check]:
    """The run limit is hard: an attempt that blocks the thread past it times out afterwards.

    LangGraph for Python keeps the result if the attempt ends before its timer gets a turn.
    """
    blockers = {event.id for event in trace.history if isinstance(event, Blocked)}
    for attempt in timed_nodes(trace) if blockers else ():
        ended, deadline = attempt.ended, run_deadline(attempt)
        overran = ended is not None and ended.at > deadline + TIE
        if attempt.began.id not in blockers or not overran or muddled(attempt):
            continue
        if timed_out(attempt):
            yield HELD
        elif ended and attempt.fate == "succeeded" and attempt.task_run.scope_run.undisturbed:
            if profile.blocking_times_out:
                observed = (
                    f"it succeeded {(ended.at - deadline) / MICROS_PER_MS:g} ms past its limit"
                )
                yield violation("escaped", f"{attempt.label} times out", observed, ended)
            else:
                yield Dialect("a node that blocks past its run limit can still succeed")


def sync_node(trace: Trace, profile: Profile) -> Iterator[Check]:
    """A synchronous node may have a timeout.

    LangGraph for Python refuses to build such a graph.
    """
    scenario, refusal = trace.scenario, _refusal(trace)
    if scenario.graph.entrypoint or not all(each.valid for each in _declared(scenario.graph)):
        return
    limited = (
        _has_a_limit(node.timeout or graph.defaults.timeout)
        for graph in scenario.graph.all_graphs()
        for node in graph.nodes
        if node.sync or scenario.options.sync_calls
    )
    if not any(limited) or (trace.rejected and not refusal):
        return
    if profile.sync_nodes_take_timeouts:
        observed = refusal.error.message if refusal else ""
        yield expect(not refusal, "refused", "the graph is built", observed, refusal)
    elif refusal:
        yield Dialect("a synchronous node with a timeout is refused")
    else:
        yield violation("accepted", "the graph is refused, as profiled", "it was built")


def validation(trace: Trace, profile: Profile) -> Iterator[Check]:
    """A limit of zero or less, or an unknown refresh mode, is refused. An empty policy is not."""
    scenario, refusal = trace.scenario, _refusal(trace)
    declared = list(_declared(scenario.graph))
    if invalid := next((timeout for timeout in declared if not timeout.valid), None):
        expected = f"the timeout {invalid.model_dump(exclude_defaults=True)} is refused"
        yield expect(trace.rejected, "accepted", expected, "the graph was built")
    elif Timeout() in declared and (refusal or not trace.rejected):
        bodies = (body for graph in scenario.graph.all_graphs() for body in graph.bodies())
        if not (scenario.options.sync_calls or any(body.sync for body in bodies)):
            observed = refusal.error.message if refusal else ""
            yield expect(not refusal, "refused", "an empty policy is accepted", observed, refusal)


def _error_from(attempt: Attempt, signal: Signalled) -> str | None:
    """What went wrong in giving this signal, if anything did."""
    if signal.missing:
        return "there is no such method"
    ended = attempt.ended
    error = ended.error if ended and ended.seq == signal.seq + 1 and not ended.fault else None
    if error and (error.type in ("TypeError", "AttributeError") or "heartbeat" in error.message):
        return f"it raised {error.type}"
    return None


def _declared(root: Graph) -> Iterator[Timeout]:
    """The timeouts that an engine meets while the graph is being built."""
    for graph in root.all_graphs():
        yield from (each.timeout for each in (*graph.nodes, graph.defaults) if each.timeout)


def _has_a_limit(timeout: Timeout | None) -> bool:
    return timeout is not None and bool(timeout.run_ms or timeout.idle_ms)


def _refusal(trace: Trace) -> Rejected | None:
    """A failed build that the engine itself puts down to a timeout."""
    rejected = trace.rejected
    return rejected if rejected and "timeout" in rejected.error.message.lower() else None


CLAUSES = (
    Clause("timeout.heartbeat-noop", "idle-timeout", "documented", heartbeat_noop),
    Clause("timeout.blocking", "idle-timeout", "documented", blocking),
    Clause("timeout.sync-node", "idle-timeout", "observed", sync_node),
    Clause("timeout.validation", "idle-timeout", "observed", validation),
)

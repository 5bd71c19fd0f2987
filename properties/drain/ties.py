"""Drains that the specification is silent on: early ones, and those that meet another stop."""

from collections.abc import Iterator
from itertools import pairwise

from ...harness.model.clause import Check, Clause, expect
from ...harness.model.graph import Node
from ...harness.model.profile import Profile
from ...harness.model.trace import Trace
from ..shared.checks.outcomes import outcome_text, plainly_succeeded
from .requests import Draining, drainings, last_superstep, leads_on

_DEFAULT_REASON = "shutdown"


def early(trace: Trace, profile: Profile) -> Iterator[Check]:
    """A drain requested before the call, or left on a used control, lets no node run.

    The input is saved all the same. The reason is `shutdown` unless given, and the latest wins.
    """
    for draining in drainings(trace):
        call = draining.call
        if call.how == "drained":
            yield from _latest_reason(draining)
        if not (draining.beforehand and call.orderly and call.began.action != "edit"):
            continue
        ran = next((a.began for a in call.attempts if a.began.role != "router"), None)
        yield expect(not ran, "ran", "no node runs", f"{ran and ran.label} ran", ran)
        if call.began.action == "start" and call.how == "drained" and call.after:
            saved = call.after.next or call.after.error
            yield expect(saved, "input-lost", "the input is saved", "nothing is next", call.after)


def _latest_reason(draining: Draining) -> Iterator[Check]:
    """The graph stops only after its last function has, unless a subgraph stopped before that."""
    call = draining.call
    if call.ended is None or any(attempt.children for attempt in call.attempts):
        return
    quiet = max((a.stop.seq for a in call.attempts if a.fate == "succeeded" and a.stop), default=0)
    superseded = max(0, sum(request.seq < quiet for request in draining.requests) - 1)
    standing = [request.reason for request in draining.requests[superseded:]]
    # An empty reason may count as none.
    reasons = [reason for reason in standing if reason is not None]
    reasons += [] if all(standing) else [_DEFAULT_REASON]
    given = call.ended.reason
    yield expect(given in reasons, "reason", " or ".join(reasons), f"{given}", call.ended)


def priority(trace: Trace, profile: Profile) -> Iterator[Check]:
    """An interrupt or the recursion limit beats a drain, and an entrypoint runs all its tasks."""
    for draining in drainings(trace):
        call, step = draining.call, last_superstep(trace, draining.call)
        if not (step and call.orderly and any(map(draining.caught, step.finals))):
            continue
        drained, observed = call.how == "drained", outcome_text(call.root)
        if any(attempt.fate == "paused" for attempt in step.finals):
            yield expect(not drained, "interrupt", "the call pauses", observed, call.ended)
        elif trace.scenario.graph.entrypoint:
            if not any(s.kind == "subgraph" for s in trace.scope_runs):
                yield expect(not drained, "entrypoint", "it runs to its end", observed, call.ended)
        elif _used_up_the_limit(trace, draining) and leads_on(trace, step):
            yield expect(not drained, "limit", "GraphRecursionError", observed, call.ended)


def _used_up_the_limit(trace: Trace, draining: Draining) -> bool:
    options, call = trace.scenario.options, draining.call
    steps = {task_run.task[1] for task_run in call.root.task_runs if task_run.role == "node"}
    plain = call.began.action == "start" and not options.misplace_limit
    return plain and len(steps) == options.recursion_limit


def keeps_breakpoints(trace: Trace, profile: Profile) -> Iterator[Check]:
    """A drain in front of a breakpoint does not make the resumed run skip that breakpoint."""
    next_calls = dict(pairwise(trace.calls))
    for draining in drainings(trace):
        call, step = draining.call, last_superstep(trace, draining.call)
        if not (step and call.orderly and call.how != "raised" and call.after):
            continue
        graph = call.root.graph
        finished = all(map(plainly_succeeded, step.finals)) and not trace.scenario.options.cache
        wired = [name for a in step.finals if isinstance(a.script, Node) for name in a.script.next]
        guarded = {name for name in wired if (node := graph.node(name)) and node.pause_before}
        later = next_calls.get(call)
        if finished and guarded and later and later.began.action == "resume":
            started = [s.first.began for s in later.root.task_runs if s.first.began.node in guarded]
            yield expect(
                not (call.how == "drained" and started),
                "skipped",
                f"the run pauses before {', '.join(sorted(guarded))}",
                "it drained there, and the resume went straight past",
                call.ended,
                *started[:1],
            )


CLAUSES = (
    Clause("drain.early", "drain", "observed", early),
    Clause("drain.priority", "drain", "observed", priority),
    Clause("drain.breakpoint", "drain", "invariant", keeps_breakpoints),
)

"""A drain stops a run between supersteps, and never in the middle of any work."""

from collections.abc import Iterator
from itertools import pairwise

from ...harness.model.clause import HELD, Check, Clause, expect, violation
from ...harness.model.history import Struck
from ...harness.model.profile import Profile
from ...harness.model.trace import Trace
from ...harness.model.views import CallView, ScopeRun
from ..shared.checks.enforcement import handler_enforced, retry_enforced
from ..shared.checks.outcomes import (
    Superstep,
    ended_freely,
    failed_for_good,
    outcome_text,
    plainly_succeeded,
    stopped_for_nothing,
)
from .requests import (
    Draining,
    drainings,
    gives,
    last_superstep,
    leads_on,
    overrun,
    subgraphs_can_stop,
)


def running_node(trace: Trace, profile: Profile) -> Iterator[Check]:
    """A node or handler that is running when a drain is requested runs to its end."""
    for draining in drainings(trace):
        since, call = draining.since, draining.call
        for attempt in call.attempts:
            running = attempt.began.seq < since.seq and draining.caught(attempt)
            if not running or attempt.began.role not in ("node", "handler"):
                continue
            left = attempt.stop is None and call.how == "drained"
            if stopped_for_nothing(attempt) or (left and attempt.task_run.scope_run.undisturbed):
                expected = f"{attempt.label} runs to its end"
                yield violation("cut-short", expected, "it was stopped", since, attempt.stop)
            elif attempt.fate in ("succeeded", "failed"):
                yield HELD


def retrying(trace: Trace, profile: Profile) -> Iterator[Check]:
    """Retries play out before a drain applies. If they run out, the handler or the error wins."""
    for draining in drainings(trace):
        call = draining.call
        for attempt in call.attempts:
            task_run, following = attempt.task_run, attempt.following
            if task_run.role != "node" or (following and following.began.seq < draining.since.seq):
                continue
            if following or not failed_for_good(task_run, profile):
                yield from retry_enforced(attempt, profile, "retry")
            elif draining.caught(attempt):
                yield from handler_enforced(task_run, profile, "handler")
                if not task_run.due_handler and ended_freely(task_run.scope_run):
                    scope_run = task_run.scope_run
                    expected = f"the error of {task_run.label} is raised"
                    hidden, observed = scope_run.how == "drained", outcome_text(scope_run)
                    yield expect(not hidden, "error-hidden", expected, observed, attempt.stop)


def last_step(trace: Trace, profile: Profile) -> Iterator[Check]:
    """A run that has nothing left to do returns normally, and its control shows the request."""
    for draining in drainings(trace):
        call, step = draining.call, last_superstep(trace, draining.call)
        if not (step and call.ended and call.how in ("returned", "drained")):
            continue
        if leads_on(trace, step) is False:
            expected, observed = "the finished run returns", outcome_text(call.root)
            yield expect(call.how == "returned", "drained", expected, observed, call.ended)
            flag = call.ended.drain_requested
            yield expect(flag, "flag", "drain_requested is set", "it is not", call.ended)


def more_steps(trace: Trace, profile: Profile) -> Iterator[Check]:
    """With supersteps left, the call raises GraphDrained with the reason, and can be resumed.

    A request that falls between two supersteps may let the second one run.
    """
    may_finish = trace.scenario.options.nested and not subgraphs_can_stop(trace)
    next_calls = dict(pairwise(trace.calls))
    for draining in drainings(trace):
        call, step = draining.call, last_superstep(trace, draining.call)
        if not may_finish:
            yield from _stops_at_the_boundary(call.root, draining)
        if call.ended and call.how == "drained":
            reason, expected = call.ended.reason, _reasons(draining.requests)
            holds = gives(reason, draining.requests)
            yield expect(holds, "reason", expected, f"{reason!r}", call.ended)
        if not (step and call.orderly and leads_on(trace, step)):
            continue
        if call.finished:
            yield violation("returned", "GraphDrained", "the call returned", call.ended)
        elif call.how == "drained":
            yield from _resumable(trace, step, next_calls.get(call))


def _reasons(requests: list[Struck]) -> str:
    given = (f"the reason {each.reason!r}" if each.reason else "a reason" for each in requests)
    return " or ".join(given)


def _stops_at_the_boundary(scope_run: ScopeRun, draining: Draining) -> Iterator[Check]:
    if late := overrun(scope_run, draining):
        expected, observed = "no further superstep starts", f"{late.label} started"
        yield violation("ran-on", expected, observed, draining.since, late.began)


def _resumable(trace: Trace, step: Superstep, later: CallView | None) -> Iterator[Check]:
    after = step.scope_run.call.after
    if after is None or after.error:
        return
    yield expect(after.next, "unsaved", "the thread has a next node", "it has none", after)
    log = after.values.get("log", [])
    saved, shown = set(log), f"{log}"
    for attempt in () if trace.scenario.options.nested else step.finals:
        if plainly_succeeded(attempt) and attempt.ended and attempt.ended.writes:
            expected = f"the saved log holds {attempt.token}"
            yield expect(attempt.token in saved, "unsaved", expected, shown, attempt.ended, after)
    if later and later.began.action == "resume" and later.before is after and later.finished:
        yield expect(later.attempts, "no-resume", "the resume goes on", "nothing ran", later.ended)


def subgraph(trace: Trace, profile: Profile) -> Iterator[Check]:
    """A drain stops a subgraph between its supersteps, and then the parent, as no failure.

    A subgraph that saves nothing as it goes (no checkpointer, or under `exit`) may finish first.
    """
    by_call = {draining.call: draining for draining in drainings(trace)}
    for scope_run in trace.scope_runs:
        draining, parent = by_call.get(scope_run.call), scope_run.parent
        if not (draining and parent and scope_run.kind == "subgraph"):
            continue
        if subgraphs_can_stop(trace):
            yield from _stops_at_the_boundary(scope_run, draining)
        if scope_run.how != "drained" or parent.fate != "drained":
            continue
        task_run, outer = parent.task_run, parent.task_run.scope_run
        mistaken = parent.following or (task_run.handler.first if task_run.handler else None)
        if mistaken:
            expected, observed = f"{parent.label} just stops", f"{mistaken.label} ran"
            yield violation("as-failure", expected, observed, scope_run.end, mistaken.began)
        elif ended_freely(outer) and outer.undisturbed:
            moved_on = any(other.task[1] > parent.began.step for other in outer.task_runs)
            at_breakpoint = (
                outer.kind == "root" and outer.how == "returned" and not outer.call.finished
            )
            stopped = (outer.how in ("drained", "paused") or at_breakpoint) and not moved_on
            expected = f"the drain in {parent.label} stops its graph too"
            observed = "it ran another superstep" if moved_on else outcome_text(outer)
            yield expect(stopped, "parent-ran-on", expected, observed, scope_run.end, outer.end)


def runtime(trace: Trace, profile: Profile) -> Iterator[Check]:
    """A node's runtime shows whether a drain has been requested, and why."""
    for draining in drainings(trace):
        call = draining.call
        for attempt in call.attempts:
            ended = attempt.ended
            if not (ended and call.ended and ended.seq < call.ended.seq):
                continue
            if attempt.began.role in ("node", "handler"):
                requests, shown = draining.until(ended), ended.drain_reason
                holds = gives(shown, requests) if requests else shown is None
                expected = f"{attempt.label} sees {_reasons(requests) or 'no drain'}"
                yield expect(holds, "reason", expected, f"{shown!r}", *requests, ended)


CLAUSES = (
    Clause("drain.running-node", "drain", "documented", running_node, ("cut-short",)),
    Clause("drain.retrying", "drain", "documented", retrying, ("retry",)),
    Clause("drain.last-step", "drain", "documented", last_step),
    Clause("drain.more-steps", "drain", "documented", more_steps),
    Clause("drain.subgraph", "drain", "documented", subgraph),
    Clause("drain.runtime", "drain", "documented", runtime),
)

"""An attempt's callers, and what they and the client did around it."""

from collections.abc import Iterator

from ....harness.model.history import Asked, Values
from ....harness.model.memo import once
from ....harness.model.trace import Trace
from ....harness.model.views import Attempt, CallView, TaskKey
from .deadlines import reached_a_deadline
from .retry_rules import attempts_allowed


def ancestors(attempt: Attempt) -> Iterator[Attempt]:
    """The attempts that called this one's subgraph, task or tool, innermost first."""
    while parent := attempt.task_run.scope_run.parent:
        attempt = parent.task_run.attempts[parent.number - 1]
        yield attempt


def in_subgraph(trace: Trace, attempt: Attempt) -> bool:
    scope_runs = (each.task_run.scope_run for each in (attempt, *ancestors(attempt)))
    return trace.scenario.options.nested or any(s.kind == "subgraph" for s in scope_runs)


def was_retried(trace: Trace, attempt: Attempt) -> bool:
    """Whether its task, or that of one of its callers, has had a retry in any call."""
    retries = once(_retries, trace)
    return any(each.task_run.task in retries for each in (attempt, *ancestors(attempt)))


def _retries(trace: Trace) -> dict[TaskKey, list[Attempt]]:
    retries: dict[TaskKey, list[Attempt]] = {}
    for attempt in trace.attempts:
        if attempt.number > 1:
            retries.setdefault(attempt.task_run.task, []).append(attempt)
    return retries


def circumstance(trace: Trace, attempt: Attempt) -> str:
    """A suffix for a violation's kind: bugs below a retry or in a subgraph have other causes."""
    caller = next(ancestors(attempt), None)
    if caller and was_retried(trace, caller):
        return "-under-retry"
    return "-in-subgraph" if in_subgraph(trace, attempt) else ""


def restarted_between(trace: Trace, earlier: Attempt, later: Attempt) -> bool:
    """A caller was retried or timed out in between, which discards the work below it."""
    callers = {ancestor.task_run.task for ancestor in ancestors(later)}
    if not callers:
        return False
    return any(map(_was_given_up, ancestors(earlier))) or any(
        earlier.began.seq < retry.began.seq < later.began.seq
        for caller in callers
        for retry in once(_retries, trace).get(caller, ())
    )


def _was_given_up(attempt: Attempt) -> bool:
    """It timed out, or the call ended before its retry, for which an engine may have cleared up."""
    task_run = attempt.task_run
    if attempt.fate == "timed-out":
        return True
    if attempt.following or task_run.handler or attempt.number >= attempts_allowed(task_run.retry):
        return False
    # A crash in the wait leaves no error by which to tell a timeout from another cancellation.
    overdue = attempt.fate == "cancelled" and reached_a_deadline(attempt)
    return overdue or (attempt.went_wrong and attempt not in task_run.scope_run.culprits)


def tampered_threads(trace: Trace) -> set[str]:
    """Threads whose course the client changed by hand, which only their own clauses can judge."""
    return {
        call.began.thread
        for call in trace.calls
        if call.began.action in ("edit", "update")
        # New input on a thread that could not be read: nobody knows what it builds on.
        or (call.began.action == "start" and call.before and call.before.error)
    }


def specified_log(trace: Trace, values: Values) -> list[str]:
    """The log without the updates of Commands that answer nothing, whose fate is unspecified."""
    updates = (call.began for call in trace.calls if call.began.action == "update")
    unspecified = {token for began in updates for token in began.writes.get("log", ())}
    return [token for token in values.get("log", ()) if token not in unspecified]


def has_rival_commands(trace: Trace) -> bool:
    """What comes of two nodes of one subgraph addressing the parent at once is not specified."""
    leaving = {a.task_run.task for a in trace.attempts if a.ended and a.ended.to_parent}
    return len({task[:2] for task in leaving}) < len(leaving)


def asks_in(call: CallView) -> Iterator[tuple[Attempt, Asked]]:
    for attempt in call.attempts:
        for part in (attempt, attempt.router):
            yield from ((attempt, ask) for ask in (part.asks if part else ()))


def stays_paused(attempt: Attempt) -> bool:
    """The pause went all the way up. That of a task which nobody awaited yet can come later."""
    chain = (attempt, *ancestors(attempt))
    return all(
        each.fate == "paused" and (each is chain[-1] or each.task_run.scope_run.how == "paused")
        for each in chain
    )

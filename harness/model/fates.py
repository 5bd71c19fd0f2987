"""Tell from the history alone why each attempt stopped."""

from .graph import Node
from .history import ErrorView, TimeoutView
from .views import VALID_FORMS, Attempt, Fate, ScopeRun

_ROUNDING_S = 0.002


def settle(scope_run: ScopeRun, *, punctual: bool) -> None:
    """Fill in `stoppable_at`, culprits and fates, from the outside in."""
    lasts = [task_run.last for task_run in scope_run.task_runs if not task_run.handler]
    if scope_run.error:
        scope_run.culprits = _culprits(scope_run.error, lasts, punctual)
    from_within = _stoppable_from_within(scope_run, lasts, punctual)
    scope_run.stoppable_at = min(_stoppable_from_outside(scope_run), from_within)
    culprits = set(scope_run.culprits)
    for task_run in scope_run.task_runs:
        for attempt in task_run.attempts:
            attempt.fate = _fate(attempt, culprits)
            for part in (attempt, *([attempt.router] if attempt.router else [])):
                for child in part.children:
                    settle(child, punctual=punctual)


def _culprits(error: ErrorView, lasts: list[Attempt], punctual: bool) -> list[Attempt]:
    blamed = {attempt for part in unbundled(error) for attempt in _behind(part, lasts, punctual)}
    suspects = [attempt for attempt in lasts if attempt in blamed]
    if error.members or not any(attempt.failure and not attempt.cancelled for attempt in suspects):
        return suspects
    # A timeout that was passed on from a subgraph may name a node that has a namesake here.
    overdue = [a for a in suspects if not error.timeout or _reached_its_limit(a, error.timeout)]
    return [a for a in suspects if a.failure or (_told_to_stop(a) and a in overdue)]


def _behind(error: ErrorView, lasts: list[Attempt], punctual: bool) -> list[Attempt]:
    """A timeout names only a node, which all the Sends to that node share."""
    suspects = [attempt for attempt in lasts if _is_failure_of(error, attempt)]
    if (timeout := error.timeout) is None:
        return suspects
    overdue = [attempt for attempt in suspects if _reached_its_limit(attempt, timeout)]
    if not overdue:
        return suspects  # If the engine is wrong about the limit, that is for the clauses to say.
    stopped = [a for a in overdue if _told_to_stop(a) and _lasted_exactly(a, timeout.elapsed)]
    if punctual and stopped:
        # On a free thread, a function that got to end by itself can have timed out only in a tie.
        ties = {attempt.stop.at for attempt in stopped if attempt.stop}
        overdue = [a for a in overdue if _told_to_stop(a) or (a.stop and a.stop.at in ties)]
    timed_out = set(overdue)
    return [a for a in suspects if a in timed_out or (a.failure and not a.cancelled)]


def _reached_its_limit(attempt: Attempt, timeout: TimeoutView) -> bool:
    policy = attempt.task_run.timeout
    if policy is None:
        return False
    limit_ms = policy.idle_ms if timeout.kind == "idle" else policy.run_ms
    return limit_ms is not None and _lasted(attempt) >= limit_ms / 1e3 - _ROUNDING_S


def _lasted(attempt: Attempt) -> float:
    """In seconds; less than any limit if it never stopped."""
    return (attempt.stop.at - attempt.began.at) / 1e6 if attempt.stop else float("-inf")


def _lasted_exactly(attempt: Attempt, seconds: float | None) -> bool:
    return abs((seconds or 0) - _lasted(attempt)) <= _ROUNDING_S


def _told_to_stop(attempt: Attempt) -> bool:
    return bool(attempt.cancelled or (attempt.router and attempt.router.cancelled))


def origin_of(error: ErrorView) -> int | None:
    """The invocation behind an error, looking through an engine's wrapper."""
    return error.cause.origin if error.origin is None and error.cause else error.origin


def unbundled(error: ErrorView | None) -> list[ErrorView]:
    """The errors that this one stands for: itself, unless it only bundles others."""
    if error is None or not error.members:
        return [error] if error else []
    return [inner for member in error.members for inner in unbundled(member)]


def blames(error: ErrorView, attempt: Attempt) -> bool:
    """Whether `error` can be this attempt's failure, or bundle it with others."""
    return any(_is_failure_of(part, attempt) for part in unbundled(error))


def share_of(error: ErrorView | None, attempt: Attempt) -> ErrorView | None:
    """Of a bundle of errors, the one that is this attempt's; any other error as it is."""
    return next((part for part in unbundled(error) if _is_failure_of(part, attempt)), error)


def _is_failure_of(error: ErrorView, attempt: Attempt) -> bool:
    if attempt.failure and (bundle := attempt.failure.error) and bundle.members:
        # The stopped siblings in any two bundles have errors that look alike.
        members = unbundled(bundle)
        return error in ([m for m in members if m.timeout or origin_of(m) is not None] or members)
    if attempt.failure and (raised := attempt.failure.error) and not attempt.cancelled:
        origin = origin_of(error)
        same_origin = origin is not None and origin == origin_of(raised)
        return same_origin or (error.type, error.message) == (raised.type, raised.message)
    if error.timeout is None or attempt.task_run.timeout is None:
        return False
    named = attempt.began.role != "node" or error.timeout.node == attempt.began.node
    return named and _outlasted(attempt, error.timeout.elapsed)


def _outlasted(attempt: Attempt, seconds: float | None) -> bool:
    """A sibling that had returned in good time is not the one that timed out."""
    stop = attempt.stop
    if stop is None or seconds is None:
        return stop is not None
    return _told_to_stop(attempt) or _lasted(attempt) >= seconds - _ROUNDING_S


def _stoppable_from_outside(scope_run: ScopeRun) -> float:
    peaceful = scope_run.how in ("returned", "paused", "drained")
    if peaceful and scope_run.kind in ("subgraph", "task"):
        return float("inf")  # It got to end by itself, whatever befell its caller at that instant.
    if parent := scope_run.parent:
        stop = parent.cancelled or parent.ended
        return min(parent.task_run.scope_run.stoppable_at, stop.at if stop else float("inf"))
    return scope_run.call.fault_at


def _stoppable_from_within(scope_run: ScopeRun, lasts: list[Attempt], punctual: bool) -> float:
    if scope_run.end and scope_run.how in ("raised", "to-parent"):
        suspects = scope_run.culprits or filter(_could_end_the_run, lasts)
        ends = (_given_up_at(a, scope_run) for a in suspects if a.stop)
        since = min(ends, default=scope_run.end.at)
        return since if punctual else scope_run.call.began.at
    if scope_run.how in (None, "crashed", "aborted", "cancelled"):
        # It may have been winding down after a failure when it was stopped.
        unhandled = (a for a in lasts if not a.task_run.due_handler and _could_end_the_run(a))
        return min((attempt.stop.at for attempt in unhandled if attempt.stop), default=float("inf"))
    return float("inf")


def _given_up_at(attempt: Attempt, scope_run: ScopeRun) -> float:
    """A node hears of its timeout only once its subgraph has wound down, which can take a while."""
    assert attempt.stop
    timeout = scope_run.error and scope_run.error.timeout
    if timeout and timeout.elapsed and attempt.children and attempt in scope_run.culprits:
        is_late = attempt.cancelled and _lasted(attempt) > timeout.elapsed + _ROUNDING_S
        if is_late and _reached_its_limit(attempt, timeout):
            return attempt.began.at + (timeout.elapsed - _ROUNDING_S) * 1e6
    return attempt.stop.at


def _could_end_the_run(attempt: Attempt) -> bool:
    ended = attempt.ended
    if ended is None or attempt.failure or attempt.cancelled:
        return True
    return ended.to_parent or ended.form not in VALID_FORMS


def _fate(attempt: Attempt, culprits: set[Attempt]) -> Fate:
    task_run, stop = attempt.task_run, attempt.stop
    ended = (attempt.router or attempt).ended
    if stop is None:
        return "unfinished"
    blamed = attempt in culprits or _timeout_passed_its_caller(attempt)
    moved_on = bool(attempt.following or task_run.handler or blamed)
    if stop is not ended or ended.how == "cancelled":
        return "timed-out" if moved_on or task_run.scope_run.calm_at(stop.at) else "cancelled"
    if ended.how == "raised":
        return "failed"
    if ended.how in ("paused", "drained"):
        # A pause that ties with a deadline may lose to it.
        return "timed-out" if moved_on and task_run.timeout else ended.how
    if attempt.ended and attempt.ended.form not in VALID_FORMS:
        return "misreturned"
    if moved_on and task_run.timeout:
        return "timed-out"
    return "unfinished" if _router_is_owed(attempt) else "succeeded"


def _timeout_passed_its_caller(task: Attempt) -> bool:
    """An engine may end a graph with a task's timeout, and tell the task's caller only to stop."""
    scope_run, stop = task.task_run.scope_run, task.stop
    if scope_run.kind != "task" or not (task.task_run.timeout and stop):
        return False
    while scope_run.kind in ("task", "tools") and scope_run.parent:
        scope_run = scope_run.parent.task_run.scope_run
    return any(
        task.label.endswith(f":{timeout.node}") and _lasted_exactly(task, timeout.elapsed)
        for timeout in (error.timeout for error in unbundled(scope_run.error))
        if timeout
    )


def _router_is_owed(attempt: Attempt) -> bool:
    script, ended = attempt.script, attempt.ended
    routed = isinstance(script, Node) and script.router is not None
    return routed and attempt.router is None and not (ended and ended.to_parent)


def delegate_of(attempt: Attempt) -> Attempt | None:
    """The subgraph's node whose Command to the parent stands in for this attempt's result."""
    return next((child.delegate for child in attempt.children if child.delegate), None)

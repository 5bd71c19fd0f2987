"""Tasks and entrypoints: their policies, their results, and their errors in the caller."""

from collections.abc import Iterator

from ...harness.model.clause import Check, Clause, Omission, expect, violation
from ...harness.model.fates import share_of, unbundled
from ...harness.model.graph import Spawn, Task
from ...harness.model.history import Received
from ...harness.model.profile import Profile
from ...harness.model.trace import Trace
from ...harness.model.views import Attempt, ScopeRun
from ..shared.checks.deadlines import TIE, deadlines
from ..shared.checks.enforcement import handler_enforced, retry_enforced, timeout_enforced
from ..shared.checks.outcomes import (
    ended_freely,
    error_text,
    failed_for_good,
    judgeable_scope_runs,
    judgeable_task_runs,
    outcome_text,
)


def _task_calls(trace: Trace) -> Iterator[tuple[ScopeRun, Attempt, Spawn]]:
    """Each call of a task, with its caller and the step that made it."""
    for scope_run in judgeable_scope_runs(trace):
        caller = scope_run.parent
        step = caller.script.steps[scope_run.slot] if caller else None
        if caller and isinstance(step, Spawn):
            yield scope_run, caller, step


def timeout(trace: Trace, profile: Profile) -> Iterator[Check]:
    """A task or an entrypoint takes a timeout, and raises NodeTimeoutError as a node does."""
    for task_run in judgeable_task_runs(trace, "task", "node"):
        scope_run = task_run.scope_run
        is_entrypoint = scope_run.kind == "root" and scope_run.graph.entrypoint
        if not (task_run.timeout and (task_run.role == "task" or is_entrypoint)):
            continue
        for attempt in task_run.attempts:
            yield from timeout_enforced(trace, attempt, "limit")
        last, error = task_run.last, share_of(scope_run.error, task_run.last)
        expired = last.cancelled and last.cancelled.at >= deadlines(last)[0] - TIE
        if expired and error and not error.injected and ended_freely(scope_run):
            observed = error_text(error)
            yield expect(
                error.timeout, "error", "NodeTimeoutError", observed, last.stop, scope_run.end
            )


def retry(trace: Trace, profile: Profile) -> Iterator[Check]:
    """A task is retried as its own retry policy says."""
    for task_run in judgeable_task_runs(trace, "task"):
        for attempt in task_run.attempts if task_run.retry else ():
            yield from retry_enforced(attempt, profile, "ignored")


def result(trace: Trace, profile: Profile) -> Iterator[Check]:
    """Awaiting a task gives what that task returned, in plain calls and in streams alike."""
    returned: dict[tuple[int, str], list[object]] = {}
    for attempt in trace.attempts:
        ended, parent = attempt.ended, attempt.task_run.scope_run.parent
        if attempt.began.role == "task" and parent and ended and ended.how == "returned":
            place = _place(attempt.task_run.scope_run, parent)
            returned.setdefault(place, []).append(ended.writes["value"])
    for scope_run, caller, step in _task_calls(trace):
        end = scope_run.end
        if not (isinstance(end, Received) and end.how == "returned"):
            continue
        if scope_run.task_runs:
            ended = scope_run.task_runs[-1].last.ended
            values = [ended.writes["value"]] if ended and ended.how == "returned" else []
        else:
            values = returned.get(_place(scope_run, caller), [])
        if values or not _addresses_the_parent(step.tasks[scope_run.index]):
            expected = " or ".join(map(repr, values)) or "no result, as the task never returned"
            kind = "wrong-value" if scope_run.task_runs else "wrong-saved-value"
            yield expect(end.value in values, kind, expected, repr(end.value), end)


def _place(scope_run: ScopeRun, caller: Attempt) -> tuple[int, str]:
    return scope_run.index, f"{scope_run.slot}:{caller.label}"


def _addresses_the_parent(task: Task) -> bool:
    """A subgraph's Command to its parent ends the task that called it with no value."""
    nested = (getattr(step, "graph", None) for step in task.steps)
    return any(body.result.to_parent for graph in nested if graph for body in graph.bodies())


def reuse_on_retry(trace: Trace, profile: Profile) -> Iterator[Check]:
    """When a node is retried, the tasks that it had finished run again."""
    places = {(s.parent, s.slot, s.index): s for s in trace.scope_runs if s.kind == "task"}
    for scope_run, caller, _ in _task_calls(trace):
        again = caller.following
        if scope_run.how != "returned" or not again or scope_run.call.began.action != "start":
            continue
        rerun = places.get((again, scope_run.slot, scope_run.index))
        if rerun and rerun.how == "returned":
            expected = f"attempt {again.number} of {caller.label} runs its task again"
            yield expect(rerun.task_runs, "reused", expected, "it got the old result", rerun.end)


def fails_in_node(trace: Trace, profile: Profile) -> Iterator[Check]:
    """The error of an awaited task is the node's own: it goes to retry, then to the handler."""
    for scope_run, caller, step in _task_calls(trace):
        task_run = caller.task_run
        if step.catch or task_run.role != "node" or not (task_run.retry or task_run.due_handler):
            continue
        if scope_run.how == "raised" and caller.fate == "failed":
            if task_run.retry:
                yield from retry_enforced(caller, profile, "bypassed")
            if caller is task_run.last:
                yield from handler_enforced(task_run, profile, "bypassed")
        elif _never_delivered(scope_run, caller, profile):
            expected = f"{caller.label} gets the error of its task"
            outer = task_run.scope_run
            yield violation("bypassed", expected, outcome_text(outer), caller.began, outer.end)


def _never_delivered(scope_run: ScopeRun, caller: Attempt, profile: Profile) -> bool:
    """Whether the error of the task being awaited ended the caller's graph behind its back."""
    outer = caller.task_run.scope_run
    if not (scope_run.task_runs and outer.error and ended_freely(outer)) or outer.culprits:
        return False
    task = scope_run.task_runs[-1]
    raised = task.last.failure.error if task.last.failure else None
    answered = [r for r in caller.received if r.slot == scope_run.slot and r.how != "cancelled"]
    awaited = len(answered) == scope_run.index and caller.fate in ("cancelled", "unfinished")
    return awaited and raised in unbundled(outer.error) and failed_for_good(task, profile)


def catch(trace: Trace, profile: Profile) -> Iterator[Check]:
    """A caller that catches a task's error or timeout goes on, and the run does not fail by it."""
    for scope_run, caller, step in _task_calls(trace):
        outer, error = caller.task_run.scope_run, scope_run.error
        if step.catch and error and ended_freely(outer) and not outer.culprits:
            yield expect(
                error not in unbundled(outer.error),
                "timeout" if error.timeout else "error",
                f"{caller.label} caught the error, so the run goes on",
                outcome_text(outer),
                scope_run.end,
                outer.end,
            )
        elif step.catch and _never_delivered(scope_run, caller, profile):
            expected = f"{caller.label} gets the error of its task, and catches it"
            yield violation("error", expected, outcome_text(outer), caller.began, outer.end)


CLAUSES = (
    Clause("func.timeout", "tasks", "documented", timeout),
    Clause("func.retry", "tasks", "documented", retry),
    Clause("task.result", "tasks", "invariant", result),
    Clause("task.reuse-on-retry", "tasks", "observed", reuse_on_retry),
    Clause("task.fails-in-node", "tasks", "documented", fails_in_node),
    Clause("task.catch", "tasks", "observed", catch),
)
OMISSIONS = (
    Omission(
        "func.no-handler",
        "It says that an option does not exist, so no valid graph can put it to the test.",
    ),
)

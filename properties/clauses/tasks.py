"""Tasks and entrypoints: their policies, their results, and their errors in the caller."""

from collections.abc import Iterator

from ...harness.model.clause import Check, Clause, Omission, expect, violation
from ...harness.model.fates import share_of, unbundled
from ...harness.model.graph import Spawn, Task
from ...harness.model.history import Received
from ...harness.model.profile import Profile
from ...harness.model.trace import Trace
from ...harness.model.views import Attempt, Stretch
from .aftermath import (
    ended_freely,
    error_text,
    failed_for_good,
    legible_series,
    legible_stretches,
    outcome_text,
)
from .deadlines import TIE, deadlines
from .enforcement import handler_enforced, retry_enforced, timeout_enforced


def _task_calls(trace: Trace) -> Iterator[tuple[Stretch, Attempt, Spawn]]:
    """Each call of a task, with its caller and the step that made it."""
    for stretch in legible_stretches(trace):
        caller = stretch.parent
        step = caller.script.steps[stretch.slot] if caller else None
        if caller and isinstance(step, Spawn):
            yield stretch, caller, step


def timeout(trace: Trace, profile: Profile) -> Iterator[Check]:
    """A task or an entrypoint takes a timeout, and raises NodeTimeoutError as a node does."""
    for series in legible_series(trace, "task", "node"):
        stretch = series.stretch
        is_entrypoint = stretch.kind == "root" and stretch.graph.entrypoint
        if not (series.timeout and (series.role == "task" or is_entrypoint)):
            continue
        for attempt in series.attempts:
            yield from timeout_enforced(trace, attempt, "limit")
        last, error = series.last, share_of(stretch.error, series.last)
        expired = last.cancelled and last.cancelled.at >= deadlines(last)[0] - TIE
        if expired and error and not error.injected and ended_freely(stretch):
            observed = error_text(error)
            yield expect(
                error.timeout, "error", "NodeTimeoutError", observed, last.stop, stretch.end
            )


def retry(trace: Trace, profile: Profile) -> Iterator[Check]:
    """A task is retried as its own retry policy says."""
    for series in legible_series(trace, "task"):
        for attempt in series.attempts if series.retry else ():
            yield from retry_enforced(attempt, profile, "ignored")


def result(trace: Trace, profile: Profile) -> Iterator[Check]:
    """Awaiting a task gives what that task returned, in plain calls and in streams alike."""
    returned: dict[tuple[int, str], list[object]] = {}
    for attempt in trace.attempts:
        ended, parent = attempt.ended, attempt.series.stretch.parent
        if attempt.began.role == "task" and parent and ended and ended.how == "returned":
            place = _place(attempt.series.stretch, parent)
            returned.setdefault(place, []).append(ended.writes["value"])
    for stretch, caller, step in _task_calls(trace):
        end = stretch.end
        if not (isinstance(end, Received) and end.how == "returned"):
            continue
        if stretch.series:
            ended = stretch.series[-1].last.ended
            values = [ended.writes["value"]] if ended and ended.how == "returned" else []
        else:
            values = returned.get(_place(stretch, caller), [])
        if values or not _addresses_the_parent(step.tasks[stretch.index]):
            expected = " or ".join(map(repr, values)) or "no result, as the task never returned"
            kind = "wrong-value" if stretch.series else "wrong-saved-value"
            yield expect(end.value in values, kind, expected, repr(end.value), end)


def _place(stretch: Stretch, caller: Attempt) -> tuple[int, str]:
    return stretch.index, f"{stretch.slot}:{caller.label}"


def _addresses_the_parent(task: Task) -> bool:
    """A subgraph's Command to its parent ends the task that called it with no value."""
    nested = (getattr(step, "graph", None) for step in task.steps)
    return any(body.result.to_parent for graph in nested if graph for body in graph.bodies())


def reuse_on_retry(trace: Trace, profile: Profile) -> Iterator[Check]:
    """When a node is retried, the tasks that it had finished run again."""
    places = {(s.parent, s.slot, s.index): s for s in trace.stretches if s.kind == "task"}
    for stretch, caller, _ in _task_calls(trace):
        again = caller.following
        if stretch.how != "returned" or not again or stretch.call.began.action != "start":
            continue
        twin = places.get((again, stretch.slot, stretch.index))
        if twin and twin.how == "returned":
            expected = f"attempt {again.number} of {caller.label} runs its task again"
            yield expect(twin.series, "reused", expected, "it got the old result", twin.end)


def fails_in_node(trace: Trace, profile: Profile) -> Iterator[Check]:
    """The error of an awaited task is the node's own: it goes to retry, then to the handler."""
    for stretch, caller, step in _task_calls(trace):
        series = caller.series
        if step.catch or series.role != "node" or not (series.retry or series.due_handler):
            continue
        if stretch.how == "raised" and caller.fate == "failed":
            if series.retry:
                yield from retry_enforced(caller, profile, "bypassed")
            if caller is series.last:
                yield from handler_enforced(series, profile, "bypassed")
        elif _never_delivered(stretch, caller, profile):
            expected = f"{caller.label} gets the error of its task"
            outer = series.stretch
            yield violation("bypassed", expected, outcome_text(outer), caller.began, outer.end)


def _never_delivered(stretch: Stretch, caller: Attempt, profile: Profile) -> bool:
    """Whether the error of the task being awaited ended the caller's graph behind its back."""
    outer = caller.series.stretch
    if not (stretch.series and outer.error and ended_freely(outer)) or outer.culprits:
        return False
    task = stretch.series[-1]
    raised = task.last.failure.error if task.last.failure else None
    answered = [r for r in caller.received if r.slot == stretch.slot and r.how != "cancelled"]
    awaited = len(answered) == stretch.index and caller.fate in ("cancelled", "unfinished")
    return awaited and raised in unbundled(outer.error) and failed_for_good(task, profile)


def catch(trace: Trace, profile: Profile) -> Iterator[Check]:
    """A caller that catches a task's error or timeout goes on, and the run does not fail by it."""
    for stretch, caller, step in _task_calls(trace):
        outer, error = caller.series.stretch, stretch.error
        if step.catch and error and ended_freely(outer) and not outer.culprits:
            yield expect(
                error not in unbundled(outer.error),
                "timeout" if error.timeout else "error",
                f"{caller.label} caught the error, so the run goes on",
                outcome_text(outer),
                stretch.end,
                outer.end,
            )
        elif step.catch and _never_delivered(stretch, caller, profile):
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

"""Bugs in which errors reach a retry policy or a handler, and in what a node is told of its run."""

from ...harness.model.bug import Bug, Seen, Sighting
from ...harness.model.fates import blames, unbundled
from ...harness.model.views import Attempt
from ..shared.checks.retry_rules import error_of, status_of
from .releases import JS, PYTHON, PYTHON_REPO, RELEASES
from .triggers import lineage, node_of

_POLICIES = (
    *("task.fails-in-node", "func.retry", "timeout.retryable", "defaults.handler-retry"),
    *("defaults.apply", "defaults.precedence", "handler.order", "handler.subgraph"),
)
"""These ask whether a retry or a handler followed a failure."""


def _requests_4xx_was_retried(it: Sighting) -> bool:
    if not it.is_of("retry.default-status"):
        return False
    failed = it.attempts[0]
    error = error_of(failed)
    if not (failed.following and error and "requests.exceptions.HTTPError" in error.lineage):
        return False
    return 400 <= (status_of(error) or 0) < 500


def _stopped_by_its_tasks_error(it: Sighting) -> bool:
    """With a crash before the call could raise, that looks like a timeout, and an early one."""
    return it.check.startswith("timeout.") and any(
        caller.cancelled in it.events and caller.cancelled.at == task.failure.at
        for task in it.calls[-1].attempts
        if task.began.role == "task" and task.failure and not task.following
        for caller in lineage(task)[1:]
        if caller.cancelled
    )


def _task_error_ended_the_graph(it: Sighting) -> bool:
    if _stopped_by_its_tasks_error(it):
        return True
    # A caller that is stopped just at its own deadline seems to have timed out with another error.
    of_a_caller = it.is_of(*_POLICIES, "func.timeout/error")
    if not (of_a_caller or it.is_of("run.no-invented-error/AbortError")):
        return False
    tasks = (a for a in it.calls[-1].attempts if a.began.role == "task" and not a.following)
    if of_a_caller:
        below = (task for task in tasks if set(it.attempts) & set(lineage(task)[1:]))
        return any(map(_ended_its_graph, below))
    stopped = (task for task in tasks if any(caller.cancelled for caller in lineage(task)[1:]))
    return any(map(_ended_its_graph, stopped))


def _ended_its_graph(task: Attempt) -> bool:
    """The graph of the node that called it raised the task's own error."""
    error = node_of(task).task_run.scope_run.error
    if error is None or blames(error, task):
        return error is not None
    threw_when_stopped = task.ended is not None and task.ended.how == "cancelled"
    return threw_when_stopped and any(part.type == "AbortError" for part in unbundled(error))


def _no_node_has_a_run_id(it: Sighting) -> bool:
    claims = (attempt.began.claims for attempt in it.trace.attempts)
    return it.is_of("info.run-id/missing") and not any(claim.run_id for claim in claims)


BUGS = (
    Bug(
        id="requests-4xx-retried",
        title="The default retry policy retries a 404, and any other 4xx, from requests",
        harm="repeated effect",
        trigger="A node or task has a `RetryPolicy` without `retry_on`, and raises "
        "`requests.HTTPError` "
        "for a 4xx response.",
        cause="The default rule takes a falsy response for a missing one, and a requests Response "
        "is falsy for every error status.",
        workaround="Give the `RetryPolicy` a `retry_on` function that reads "
        "`error.response.status_code`.",
        seen=(Seen(PYTHON, RELEASES[PYTHON], (f"{PYTHON_REPO}/issues/8840",)),),
        matches=_requests_4xx_was_retried,
    ),
    Bug(
        id="task-error-bypasses-node",
        title="A task's error ends the run, past its node's retry policy and error handler",
        harm="wrong answer",
        trigger="A node with a retry policy or an error handler calls a task that fails, or that "
        "throws when the node times out.",
        cause="The runner takes a failed task for a failed node of the superstep, and ends the "
        "run, whatever the node that awaits the task does with the error.",
        workaround="Catch the error inside the task and return it as a value, then throw it in "
        "the node.",
        seen=(Seen(JS, RELEASES[JS]),),
        matches=_task_error_ended_the_graph,
    ),
    Bug(
        id="run-id-missing",
        title="`executionInfo.runId` is undefined although the call was given a `runId`",
        harm="noise",
        trigger="A call passes `runId` in its config, and a node reads `executionInfo.runId`.",
        cause="`runId` is taken out of the config before the tasks are prepared from it.",
        workaround="Pass the id in configurable too, and read it from there.",
        seen=(Seen(JS, RELEASES[JS]),),
        matches=_no_node_has_a_run_id,
    ),
)

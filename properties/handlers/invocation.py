"""When an error handler runs, what it is told, and what becomes of the failure."""

from collections.abc import Iterator

from ...harness.model.clause import HELD, Check, Clause, Omission, expect, violation
from ...harness.model.profile import Profile
from ...harness.model.trace import Trace
from ...harness.model.views import Attempt, TaskRun
from ..shared.checks.enforcement import handler_enforced, told_the_error
from ..shared.checks.outcomes import (
    broke_down,
    ended_by,
    ended_freely,
    failed_for_good,
    judgeable_task_runs,
    outcome_text,
    passed_over,
    plainly_succeeded,
)
from ..shared.checks.retry_rules import due_a_retry


def order(trace: Trace, profile: Profile) -> Iterator[Check]:
    """A node's handler runs once its retries are spent, refused or absent, and not before."""
    for task_run in judgeable_task_runs(trace, "node"):
        if task_run.handler:
            yield from _not_too_soon(task_run, task_run.handler.first, profile)
        yield from handler_enforced(task_run, profile, "skipped")


def _not_too_soon(task_run: TaskRun, handler: Attempt, profile: Profile) -> Iterator[Check]:
    last, began = task_run.last, handler.began
    if plainly_succeeded(last) and began.seq > last.began.seq:
        expected = f"no handler for {task_run.label}, which succeeded"
        yield violation("needless", expected, "its handler ran", last.stop, began)
    elif began.seq < last.began.seq or (broke_down(last) and due_a_retry(last, profile)):
        tried = sum(attempt.began.seq < began.seq for attempt in task_run.attempts)
        expected = f"{task_run.label} is retried before its handler runs"
        yield violation("early", expected, f"the handler ran after attempt {tried}", began)


def node_error(trace: Trace, profile: Profile) -> Iterator[Check]:
    """A handler that asks for a NodeError gets the failed node's name and its last error, intact.

    A handler that is resumed by a later call is the business of `handler.resume-error`.
    """
    for task_run in judgeable_task_runs(trace, "node"):
        last = task_run.last
        if not (task_run.handler and broke_down(last)):
            continue
        for attempt in task_run.handler.attempts:
            began = attempt.began
            if began.default or not getattr(attempt.script, "ignores_error", False):
                name, told = last.began.node, began.failed_node
                yield expect(told == name, "node", f"node {name!r}", f"node {told!r}", began)
                yield told_the_error(attempt, last, "error")


def absorbs(trace: Trace, profile: Profile) -> Iterator[Check]:
    """A failure that a handler has taken over does not fail the run.

    That holds beside parallel siblings, in subgraphs, and for streams as for plain calls.
    """
    for task_run in judgeable_task_runs(trace, "node"):
        scope_run = task_run.scope_run
        if task_run.handler and not task_run.handler.last.went_wrong and ended_freely(scope_run):
            yield expect(
                not ended_by(scope_run, task_run.last),
                "raised-anyway",
                f"the handled failure of {task_run.label} stays handled",
                outcome_text(scope_run),
                task_run.handler.first.began,
                scope_run.end,
            )


def interrupt(trace: Trace, profile: Profile) -> Iterator[Check]:
    """An interrupt is not a failure and reaches no handler, from a subgraph or task either.

    Nor does a drain that passes through a node.
    """
    for task_run in judgeable_task_runs(trace, "node"):
        last = task_run.last
        if task_run.due_handler and last.fate in ("paused", "drained"):
            yield expect(
                not task_run.handler,
                "interrupt" if last.fate == "paused" else "drain",
                f"no handler for {task_run.label}, which {last.fate}",
                "its handler ran",
                last.stop,
                task_run.handler.first.began if task_run.handler else None,
            )


def throws(trace: Trace, profile: Profile) -> Iterator[Check]:
    """A handler's own error propagates, and the node's own retry policy does not cover it."""
    for task_run in judgeable_task_runs(trace, "handler"):
        scope_run, first, last = task_run.scope_run, task_run.first, task_run.last
        if task_run.retry is None and first.fate == "failed" and first.following:
            expected = f"one attempt at {task_run.label}, as no default policy is set"
            yield violation("retried", expected, "it ran again", first.stop, first.following.began)
        if not (failed_for_good(task_run, profile) and ended_freely(scope_run)):
            continue
        expected = f"the error of {task_run.label} propagates"
        if last in scope_run.culprits:
            yield HELD
        elif passed_over(last):
            yield violation(
                "swallowed", expected, outcome_text(scope_run), last.stop, scope_run.end
            )
        elif task_run.handled and ended_by(scope_run, task_run.handled.last):
            yield violation("replaced", expected, outcome_text(scope_run), last.stop, scope_run.end)


CLAUSES = (
    Clause("handler.order", "handlers", "documented", order),
    Clause("handler.node-error", "handlers", "documented", node_error),
    Clause("handler.absorbs", "handlers", "documented", absorbs),
    Clause("handler.interrupt", "handlers", "documented", interrupt),
    Clause("handler.throws", "handlers", "documented", throws),
)
OMISSIONS = (
    Omission("handler.state-graph-only", "Only LangGraph JS has a base Graph class to try it on."),
)

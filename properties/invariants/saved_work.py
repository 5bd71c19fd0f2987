"""Finished work that was saved is not done again."""

from collections.abc import Iterator

from ...harness.model.clause import EVERY_SUITE, Check, Clause
from ...harness.model.history import Moment
from ...harness.model.profile import Profile
from ...harness.model.trace import Trace
from ...harness.model.views import Attempt
from ..shared.checks.callers import circumstance
from ..shared.checks.saving import acknowledged, finished_attempts, not_redone, promised


def _saved(trace: Trace, attempt: Attempt) -> Moment | None:
    return acknowledged(trace, attempt) or promised(trace, attempt)


def saved_nodes(trace: Trace, profile: Profile) -> Iterator[Check]:
    """A node whose result was saved does not run again.

    A result is saved once the checkpointer has acknowledged it and the checkpoint that it belongs
    to, or once the call has paused or drained in good order. A caller's retry may start a subgraph
    afresh.
    """
    for finished in finished_attempts(trace, "node", "router"):
        attempt = finished.attempt
        failed = attempt.task_run.scope_run.call.how == "raised"
        proof = acknowledged(trace, attempt) if failed else _saved(trace, attempt)
        silent = attempt.ended and not attempt.ended.writes
        kind = "redone" + (circumstance(trace, attempt) or ("-without-writes" if silent else ""))
        yield from not_redone(kind, finished, proof)


def saved_handlers(trace: Trace, profile: Profile) -> Iterator[Check]:
    """An error handler whose result was saved does not run again, however often its unfinished
    superstep is resumed."""
    for finished in finished_attempts(trace, "handler"):
        yield from not_redone("redone", finished, _saved(trace, finished.attempt))


def saved_tasks(trace: Trace, profile: Profile) -> Iterator[Check]:
    """A resume reuses the result of each task that had finished, at any depth."""
    for finished in finished_attempts(trace, "task"):
        kind = "redone" + circumstance(trace, finished.attempt)
        yield from not_redone(kind, finished, _saved(trace, finished.attempt))


CLAUSES = (
    Clause("resume.saved-work", EVERY_SUITE, "invariant", saved_nodes, ("redone-under-retry",)),
    Clause("handler.rerun", EVERY_SUITE, "invariant", saved_handlers),
    Clause("task.reuse", EVERY_SUITE, "documented", saved_tasks, ("redone-under-retry",)),
)

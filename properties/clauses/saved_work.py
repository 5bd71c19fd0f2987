"""Finished work that was saved is not done again."""

from collections.abc import Iterator
from dataclasses import dataclass

from ...harness.model.clause import EVERY_SUITE, Check, Clause, expect
from ...harness.model.history import Moment, Role
from ...harness.model.profile import Profile
from ...harness.model.trace import Trace
from ...harness.model.views import Attempt, TaskKey
from .lineage import circumstance, restarted_between, tampered_threads
from .saving import acknowledged, promised


@dataclass(frozen=True, slots=True)
class _Finished:
    """A successful attempt that a later call might have run again."""

    attempt: Attempt
    again: Attempt | None


def _finished(trace: Trace, *roles: Role) -> Iterator[_Finished]:
    if trace.scenario.store is None:
        return
    tampered = tampered_threads(trace)
    following: dict[TaskKey, Attempt] = {}
    for attempt in reversed(trace.attempts):
        task, call = attempt.task_run.task, attempt.task_run.scope_run.call
        again, following[task] = following.get(task), attempt
        if attempt.began.role not in roles or attempt.fate != "succeeded":
            continue
        resumed = again or (call is not trace.calls[-1] and not call.finished)
        excused = again and restarted_between(trace, attempt, again)
        if resumed and not excused and call.began.thread not in tampered:
            yield _Finished(attempt, again)


def _not_redone(kind: str, finished: _Finished, proof: Moment | None) -> Iterator[Check]:
    attempt, again = finished.attempt, finished.again
    same_call = again and again.task_run is attempt.task_run
    if same_call or (proof and (again is None or proof.seq < again.began.seq)):
        yield expect(
            again is None,
            kind,
            f"{attempt.token} finished and was saved, so {attempt.label} does not run again",
            f"it ran again as {again and again.token}",
            attempt.stop,
            proof,
            again.began if again else None,
        )


def _saved(trace: Trace, attempt: Attempt) -> Moment | None:
    return acknowledged(trace, attempt) or promised(trace, attempt)


def saved_nodes(trace: Trace, profile: Profile) -> Iterator[Check]:
    """A node whose result was saved does not run again.

    A result is saved once the store has acknowledged it and the checkpoint that it belongs to, or
    once the call has paused or drained in good order. A caller's retry may start a subgraph afresh.
    """
    for finished in _finished(trace, "node", "router"):
        attempt = finished.attempt
        failed = attempt.task_run.scope_run.call.how == "raised"
        proof = acknowledged(trace, attempt) if failed else _saved(trace, attempt)
        silent = attempt.ended and not attempt.ended.writes
        kind = "redone" + (circumstance(trace, attempt) or ("-without-writes" if silent else ""))
        yield from _not_redone(kind, finished, proof)


def finished_siblings(trace: Trace, profile: Profile) -> Iterator[Check]:
    """When a failure ends a run, the nodes that had already finished are saved, and a resume does
    not run them again."""
    for finished in _finished(trace, "node"):
        attempt = finished.attempt
        acked_and_redone = finished.again and acknowledged(trace, attempt)
        if attempt.task_run.scope_run.call.how == "raised" and not acked_and_redone:
            kind = "unsaved" + circumstance(trace, attempt)
            yield from _not_redone(kind, finished, promised(trace, attempt))


def saved_handlers(trace: Trace, profile: Profile) -> Iterator[Check]:
    """An error handler whose result was saved does not run again, however often its unfinished
    superstep is resumed."""
    for finished in _finished(trace, "handler"):
        yield from _not_redone("redone", finished, _saved(trace, finished.attempt))


def saved_tasks(trace: Trace, profile: Profile) -> Iterator[Check]:
    """A resume reuses the result of each task that had finished, at any depth."""
    for finished in _finished(trace, "task"):
        kind = "redone" + circumstance(trace, finished.attempt)
        yield from _not_redone(kind, finished, _saved(trace, finished.attempt))


CLAUSES = (
    Clause("resume.saved-work", EVERY_SUITE, "invariant", saved_nodes, ("redone-under-retry",)),
    Clause("handler.rerun", EVERY_SUITE, "invariant", saved_handlers),
    Clause("task.reuse", EVERY_SUITE, "documented", saved_tasks, ("redone-under-retry",)),
    Clause("fail.siblings", "resume", "invariant", finished_siblings),
)

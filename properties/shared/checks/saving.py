"""When an attempt's outcome counts as saved."""

from collections.abc import Iterator
from dataclasses import dataclass

from ....harness.model.clause import Check, expect
from ....harness.model.history import Moment, Role, Stored
from ....harness.model.memo import once
from ....harness.model.trace import Trace
from ....harness.model.views import Attempt, CallView, TaskKey
from .callers import ancestors, restarted_between, tampered_threads


@dataclass(frozen=True, slots=True)
class SavedWrites:
    """The writes that the checkpointer acknowledged."""

    checkpoints: dict[str, Stored]
    by_token: dict[str, Stored]
    """The first checkpoint to hold each token."""
    by_task: dict[str | None, list[tuple[Stored, Stored]]]
    """For each task id, its writes as (issued, applied)."""

    def for_outcome(self, attempt: Attempt) -> Stored | None:
        """The acknowledgement from which the outcome, good or bad, must survive a crash.

        It takes the task's own write or a checkpoint with its token, the checkpoint that the write
        belongs to, and those of all its callers.
        """
        own = self._own_write(attempt)
        chain = [own, self.checkpoints.get(own.checkpoint_id)] if own else [None]
        if not all(chain) and attempt.fate == "succeeded" and attempt.began.role != "task":
            chain = [self.by_token.get(attempt.token)]
        callers = (caller for caller in ancestors(attempt) if caller.began.role != "tool")
        chain += [self.checkpoints.get(c.began.claims.checkpoint_id or "") for c in callers]
        return max(filter(None, chain), key=lambda event: event.seq) if all(chain) else None

    def _own_write(self, attempt: Attempt) -> Stored | None:
        stop, call = attempt.stop, attempt.task_run.scope_run.call
        for issued, applied in self.by_task.get(attempt.began.claims.task_id, ()):
            if stop and issued.seq > stop.seq and applied.seq <= call.stored[-1].seq:
                return applied if _may_hold(applied, attempt) else None
        return None


def _may_hold(write: Stored, attempt: Attempt) -> bool:
    """A Command to the parent is the parent's to save. Its own graph may only note that it left."""
    ended = attempt.ended
    return not (ended and ended.to_parent) or attempt.token in write.tokens


def saved_writes(trace: Trace) -> SavedWrites:
    return once(_saved_writes, trace)


def _saved_writes(trace: Trace) -> SavedWrites:
    found = SavedWrites({}, {}, {})
    issued: dict[int, Stored] = {}
    for event in (event for call in trace.calls for event in call.stored):
        if event.phase == "issued":
            issued[event.number] = event
        elif event.phase == "applied" and event.kind == "writes":
            found.by_task.setdefault(event.task_id, []).append((issued[event.number], event))
        elif event.phase == "applied":
            found.checkpoints.setdefault(event.checkpoint_id, event)
            for token in event.tokens:
                found.by_token.setdefault(token, event)
    return found


def acknowledged(trace: Trace, attempt: Attempt) -> Stored | None:
    scope_run, stop = attempt.task_run.scope_run, attempt.stop
    if stop is None or not scope_run.call.stored or not _outer_graph_is_saved(trace, attempt):
        return None
    write = saved_writes(trace).for_outcome(attempt)
    # For a result that ties with an abort or a sibling's failure, the write may say "cancelled".
    meant = scope_run.calm_at(stop.at) or once(_only_a_crash, scope_run.call)
    return write if meant else None


def _only_a_crash(call: CallView) -> bool:
    lasts = (task_run.last for task_run in {each.task_run: None for each in call.attempts})
    stopped = any(a.cancelled or (a.went_wrong and not a.task_run.handler) for a in lasts)
    return call.how == "crashed" and not call.save_failed and not stopped


def _outer_graph_is_saved(trace: Trace, attempt: Attempt) -> bool:
    """A nested run's outer node does not record its checkpoint, so ask the snapshot."""
    after = attempt.task_run.scope_run.call.after
    return not trace.scenario.options.nested or bool(
        after and after.step is not None and after.step >= 0
    )


def promised(trace: Trace, attempt: Attempt) -> Moment | None:
    """The orderly end of the call, by which every durability mode has saved this outcome."""
    scope_run, stop = attempt.task_run.scope_run, attempt.stop
    if trace.scenario.store is None or not scope_run.call.orderly:
        return None
    if stop is None or not scope_run.calm_at(stop.at):
        return None
    if any(
        caller.fate in ("cancelled", "timed-out", "unfinished") for caller in ancestors(attempt)
    ):
        return None  # A caller that was stopped may simply run again, with all that is below it.
    if attempt.ended and attempt.ended.to_parent and scope_run.how == "raised":
        return None  # The Command lost to a failure, and never reached the graph that saves it.
    # Under `exit`, a subgraph that ran to its end need not be saved apart from its caller.
    scope_runs = (each.task_run.scope_run for each in (attempt, *ancestors(attempt)))
    returned = any(s.kind == "subgraph" and s.how in ("returned", "to-parent") for s in scope_runs)
    return (
        None if returned and trace.scenario.options.durability == "exit" else scope_run.call.ended
    )


@dataclass(frozen=True, slots=True)
class Finished:
    """A successful attempt that a later call might have run again."""

    attempt: Attempt
    again: Attempt | None


def finished_attempts(trace: Trace, *roles: Role) -> Iterator[Finished]:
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
            yield Finished(attempt, again)


def not_redone(kind: str, finished: Finished, proof: Moment | None) -> Iterator[Check]:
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

"""What the modes of durability save wrongly, or too late."""

from collections.abc import Iterator

from ...harness.model.bug import Bug, Seen, Sighting
from ...harness.model.history import Began, Stored
from ...harness.model.views import Attempt, ScopeRun
from ..shared.checks.supersteps import PLAIN, writes_of
from .releases import JS, PYTHON, RELEASES
from .triggers import (
    COMPARISONS,
    MISSING_WORK,
    REDONE,
    WORK_DONE,
    calls_so_far,
    concerns,
    lineage,
    scope_runs_so_far,
    trace_with,
)


def _could_not_apply_its_writes(it: Sighting, scope_run: ScopeRun) -> bool:
    """Under `exit`, it ended with an error of a reducer, or with one about a key's updates."""
    error, trace = scope_run.error, trace_with(it, scope_run.call)
    if error is None or scope_run.culprits or trace.scenario.options.durability != "exit":
        return False
    keys = [key for attempt in trace.attempts for key in writes_of(attempt)]
    clash = any(keys.count(key) > 1 for key in (*PLAIN, "scratch"))
    refused = error.type == "InvalidUpdateError" and clash
    return refused or error.injected == "reducer" or ("messages" in keys and not error.injected)


def _half_a_superstep_was_saved(it: Sighting) -> bool:
    return it.is_of(*WORK_DONE, "run.no-invented-error/InvalidUpdateError") and any(
        _could_not_apply_its_writes(it, each) and concerns(it, each)
        for each in scope_runs_so_far(it)
        if each.call is not it.calls[-1]
    )


def _join_filled_at_a_pause(scope_run: ScopeRun) -> bool:
    """Its last source returned in the superstep that paused, and another one before that."""
    lasts = [run.last for run in scope_run.task_runs]
    if scope_run.how != "paused" or not lasts:
        return False
    step = lasts[-1].began.step
    now = {a.began.node for a in lasts if a.began.step == step and a.ended and a.ended.writes}
    now |= {a.began.node for a in lasts if a.began.step == step and a.fate == "succeeded"}
    return any(set() < now & set(it.sources) < set(it.sources) for it in scope_run.graph.joins)


def _join_was_saved_full(it: Sighting) -> bool:
    return it.is_of(*MISSING_WORK, "store.matches-result/work-left") and any(
        options.durability == "exit" and not options.sync_calls and concerns(it, each)
        for each in filter(_join_filled_at_a_pause, scope_runs_so_far(it))
        for options in [trace_with(it, each.call).scenario.options]
    )


def _saved_again(it: Sighting) -> Iterator[Attempt]:
    """The attempts whose result a later call, under `exit`, gave to the checkpointer once more."""
    done: dict[str | None, Attempt] = {}
    for call in calls_so_far(it):
        trace = trace_with(it, call)
        if call is trace.calls[0]:
            done.clear()  # The comparison run has the same task ids.
        if trace.scenario.options.durability == "exit":
            writes = (event for event in call.stored if event.kind == "writes")
            yield from (done[event.task_id] for event in writes if event.task_id in done)
        done |= {a.began.claims.task_id: a for a in call.attempts if a.fate == "succeeded"}


def _saved_writes_were_doubled(it: Sighting) -> bool:
    """An update then counts twice, a Send starts two tasks, or a task has two results."""
    if it.is_of("run.no-invented-error"):
        errors = (getattr(event, "error", None) for event in it.events)
        if any(error and "multiple returns" in error.message for error in errors):
            return any(attempt.began.role == "task" for attempt in _saved_again(it))
    # The second task of a Send looks like a retry of the first.
    repeated = {a.began.key for a in it.attempts if len(a.task_run.attempts) > 1}
    ends = (part.ended for a in _saved_again(it) for part in (a, a.router) if part and part.ended)
    if any(sent.key in repeated for ended in ends for sent in ended.sends):
        return True
    twice = ("state.reducer/extra", "run.writes-once/twice", "run.writes-once/under-retry")
    return it.is_of(*twice, "run.no-invented-error/InvalidUpdateError", *COMPARISONS) and any(
        concerns(it, attempt.task_run.scope_run) for attempt in _saved_again(it)
    )


def _drained_subgraph_was_not_saved(it: Sighting) -> bool:
    options = it.trace.scenario.options
    redone = it.is_of(*REDONE) and it.attempts
    if not redone or options.durability != "exit":
        return False
    around = (each.task_run.scope_run for each in lineage(it.attempts[0]))
    subgraphs = (each for each in around if each.kind == "subgraph" or options.nested)
    return any(each.kind != "task" and each.how == "drained" for each in subgraphs)


def _ran_ahead_of_a_checkpoint(it: Sighting) -> bool:
    """One that had been handed to the checkpointer had not been acknowledged."""
    if not it.is_of("durability.sync/runs-ahead", "durability.sync/runs-ahead-in-subgraph"):
        return False
    earlier = [e for e in it.calls[-1].stored if e.kind == "checkpoint" and e.seq < it.seq]
    applied = {event.number for event in earlier if event.phase == "applied"}
    return isinstance(it.events[0], Began) and any(e.number not in applied for e in earlier)


def _result_tied_with_the_end(it: Sighting) -> bool:
    """The late write holds the result of a function that returned as the run was failing."""
    late = it.events[-1] if it.kind == "late-write" else None
    if not (isinstance(late, Stored) and late.kind == "writes" and it.calls[-1].how == "raised"):
        return False
    return any(
        attempt.stop and not it.calls[-1].root.calm_at(attempt.stop.at)
        for attempt in it.calls[-1].attempts
        if attempt.token in late.tokens
    )


_NOT_EXIT = 'Use `durability="async"` or `"sync"`.'
_NOT_EXIT_JS = 'Use `durability: "async"` or `"sync"`.'

BUGS = (
    Bug(
        id="exit-pause-blocks-join",
        title="Under exit durability, a pause beside a join's last source blocks the join",
        harm="lost work",
        trigger='In an async run with `durability="exit"`, a join\'s sources finish in different '
        "supersteps, and something calls `interrupt` in that of the last. The run is resumed.",
        cause="The join's set of arrivals is shared with the checkpoint, and the pause adds to it "
        "before that is written. On resume the arrival changes nothing, so the target never runs.",
        workaround=_NOT_EXIT,
        seen=(Seen(PYTHON, RELEASES[PYTHON]),),
        matches=_join_was_saved_full,
    ),
    Bug(
        id="exit-saves-half-a-superstep",
        title="Under exit durability, a resume after clashing updates succeeds with updates lost",
        harm="lost work",
        trigger="Durability is `exit`, and a superstep's updates cannot be applied: two nodes "
        "write a key with no reducer, or a reducer raises. The thread is then used again.",
        cause="Writes are applied to the live checkpoint one key at a time, after the nodes are "
        "marked as done. On the error that half-changed checkpoint is saved.",
        workaround=f"{_NOT_EXIT} A resume then raises the same error.",
        seen=(
            Seen(PYTHON, RELEASES[PYTHON]),
            Seen(
                JS, RELEASES[JS], workaround=f"{_NOT_EXIT_JS} A resume then throws the same error."
            ),
        ),
        matches=_half_a_superstep_was_saved,
    ),
    Bug(
        id="exit-doubles-saved-updates",
        title="Under exit durability, a finished node's update or Send counts twice after resumes",
        harm="repeated effect",
        trigger="Durability is `exit`. A node or task finishes in a superstep that then takes two "
        "more resumes, because a parallel node pauses or fails again.",
        cause="On exit the writes that were loaded are saved again with the new ones. They get "
        "other indexes, so the checkpointer keeps both copies.",
        workaround=_NOT_EXIT,
        seen=(
            Seen(PYTHON, ("1.2.0", "1.2.11")),
            Seen(JS, ("1.4.0", "1.4.8"), workaround=_NOT_EXIT_JS),
        ),
        matches=_saved_writes_were_doubled,
    ),
    Bug(
        id="drain-repeats-subgraph-steps",
        title="A drained subgraph starts over on resume, under exit durability",
        harm="repeated effect",
        trigger="A drain stops a subgraph that does not save as it goes: durability is `exit`, or "
        "it is compiled with `checkpointer=False`.",
        cause="The subgraph stops between its supersteps without saving them, and the resume runs "
        "its parent's node from the start.",
        workaround=f"{_NOT_EXIT} Let the subgraph inherit the checkpointer.",
        seen=(Seen(PYTHON, ("1.2.0", "1.2.11")),),
        matches=_drained_subgraph_was_not_saved,
    ),
    Bug(
        id="sync-durability-does-not-wait",
        title="Under sync durability, a superstep starts before the one before it is saved",
        harm="repeated effect",
        trigger="Durability is `sync`, and the checkpointer takes some time. A crash then loses "
        "supersteps that had finished.",
        cause="The loop waits for the checkpointer only at the end of the run.",
        workaround='Compile with `interruptAfter: "*"`, and call `invoke(null, config)` until '
        "nothing is next. Each call waits for the checkpointer.",
        seen=(Seen(JS, ("1.4.0",)),),
        matches=_ran_ahead_of_a_checkpoint,
    ),
    Bug(
        id="task-saved-after-call-ends",
        title="A task's result is still being saved after the failed call has returned",
        harm="noise",
        trigger="In an async run, a `@task` returns at the moment when a parallel node fails.",
        cause="On exit the executor waits only for the jobs that it had by then. The write that "
        "the task's callback submits afterwards is left running.",
        workaround="Before you close the checkpointer or resume, await the asyncio tasks that the "
        "failed call left behind (`asyncio.all_tasks()`).",
        seen=(Seen(PYTHON, RELEASES[PYTHON]),),
        matches=_result_tied_with_the_end,
    ),
)

"""What goes wrong while tasks wait for a slot under a concurrency limit."""

from ...harness.model.bug import Bug, Seen, Sighting
from ...harness.model.graph import Spawn
from ...harness.model.views import CallView, ScopeRun
from ..shared.checks.supersteps import log_of, writes_of
from .releases import JS, JS_REPO, PYTHON, RELEASES
from .triggers import MISSING_WORK, WORK_DONE, concerns, scope_runs_so_far, trace_with


def _limit(it: Sighting, call: CallView) -> int | None:
    return trace_with(it, call).scenario.options.max_concurrency


def _callers_hold_every_slot(it: Sighting) -> bool:
    if not it.is_of("run.ends/hangs-under-concurrency-limit"):
        return False
    options, call = it.trace.scenario.options, it.calls[-1]
    waiting = (a.router or a for a in call.attempts if a.fate == "unfinished")
    callers = [a for a in waiting if any(isinstance(step, Spawn) for step in a.script.steps)]
    # A sync stream waits for its chunks in a slot too.
    return len(callers) >= max(1, (options.max_concurrency or 0) - options.sync_calls)


def _left_its_last_superstep(scope_run: ScopeRun, is_nested: bool) -> bool:
    """It returned without applying the superstep, in which it had run one task to its end."""
    last = scope_run.task_runs[-1].last if scope_run.task_runs else None
    # A graph that is another's only node may have returned, unseen, before that one was stopped.
    unseen = is_nested and scope_run.kind == "root" and scope_run.how in ("crashed", "aborted")
    if last is None or last.fate != "succeeded" or not (scope_run.how == "returned" or unseen):
        return False
    beside = (run for run in scope_run.task_runs if run.task[1] == last.began.step)
    if len({(run.first.began.node, run.first.began.key) for run in beside}) > 1:
        return False
    written, after = log_of(writes_of(last)), scope_run.call.after
    if unseen:
        return True
    if written and scope_run.value is not None:
        return written[0] not in log_of(scope_run.value)
    saved = after.step if after and scope_run.kind == "root" else None
    return saved is not None and saved < last.began.step


def _applied_its_last_superstep(scope_run: ScopeRun) -> bool:
    """Its result holds the update of the last task that it ran."""
    written = log_of(writes_of(scope_run.task_runs[-1].last))
    return bool(written and scope_run.value and written[0] in log_of(scope_run.value))


def _queue_was_dropped(it: Sighting) -> bool:
    if it.is_of("run.no-skipped-work/left-queued"):
        left = (each for each in it.trace.scope_runs if each.task_runs and each.end in it.events)
        limit = it.trace.scenario.options.max_concurrency
        return limit == 1 and not any(map(_applied_its_last_superstep, left))
    return (it.is_of(*WORK_DONE) or it.kind == "skipped") and any(
        _limit(it, each.call) == 1
        and _left_its_last_superstep(each, trace_with(it, each.call).scenario.options.nested)
        and concerns(it, each)
        for each in scope_runs_so_far(it)
    )


def _saved_a_task_that_never_ran(it: Sighting, scope_run: ScopeRun) -> bool:
    """In the superstep that it was stopped in, with all slots taken."""
    call, limit = scope_run.call, _limit(it, scope_run.call)
    if not (limit and scope_run.task_runs) or scope_run.undisturbed:
        return False
    last = scope_run.task_runs[-1].first.began
    started = sum(run.task[1] == last.step for run in scope_run.task_runs)
    ran = {attempt.began.claims.task_id for attempt in trace_with(it, call).attempts}
    writes = (event for event in call.stored if event.kind == "writes" and not event.tokens)
    unrun = any(
        w.checkpoint_id == last.claims.checkpoint_id and w.task_id not in ran for w in writes
    )
    return started >= limit > 1 and unrun


def _queued_node_was_skipped(it: Sighting) -> bool:
    return it.is_of("run.no-skipped-work/left-queued", *MISSING_WORK) and any(
        _saved_a_task_that_never_ran(it, each) and concerns(it, each)
        for each in scope_runs_so_far(it)
    )


BUGS = (
    Bug(
        id="concurrency-limit-deadlocks-tasks",
        title="Under max_concurrency, a run that awaits a task can hang for ever",
        harm="lost work",
        trigger="`max_concurrency` is set, and that many nodes, entrypoints or tasks each wait "
        "for a `@task` at the same time.",
        cause="A caller keeps its slot while it waits, and its task needs a slot to start.",
        workaround="Leave `max_concurrency` unset, and limit the work with a semaphore of your "
        "own, held only around the calls that need the limit.",
        seen=(Seen(PYTHON, RELEASES[PYTHON]),),
        matches=_callers_hold_every_slot,
    ),
    Bug(
        id="concurrency-one-drops-nodes",
        title="With maxConcurrency 1, only the first parallel node runs, and the run succeeds",
        harm="lost work",
        trigger="`maxConcurrency` is 1, and a superstep has several nodes or Sends.",
        cause="The runner stops once no task is running, though some are still queued. The loop "
        "then ends without applying the superstep.",
        workaround="Leave `maxConcurrency` unset, and have the nodes take turns through a queue "
        "of your own.",
        seen=(Seen(JS, RELEASES[JS], (f"{JS_REPO}/issues/2656",)),),
        matches=_queue_was_dropped,
    ),
    Bug(
        id="queued-node-saved-as-done",
        title="A node that is still queued when the run is stopped is saved as done, and skipped",
        harm="lost work",
        trigger="A superstep has more nodes or Sends than `maxConcurrency`. The run is aborted or "
        "a node fails while some still wait, and the run is then resumed.",
        cause="A queued task is started with the aborted signal. The retry loop leaves before "
        "the first attempt, with no error, and that is saved as a success with no writes.",
        workaround="Leave `maxConcurrency` unset, and have the nodes take turns through a queue "
        "of your own.",
        seen=(Seen(JS, RELEASES[JS]),),
        matches=_queued_node_was_skipped,
    ),
)

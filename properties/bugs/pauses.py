"""A drain, a breakpoint or a task's pause meets other work in its superstep."""

from collections.abc import Iterator

from ...harness.model.bug import Bug, Seen, Sighting
from ...harness.model.fates import unbundled
from ...harness.model.graph import Node, Spawn
from ...harness.model.views import Attempt, ScopeRun
from .releases import JS, PYTHON, RELEASES
from .triggers import (
    WORK_DONE,
    attempts_so_far,
    call_of,
    calls_so_far,
    concerns,
    lineage,
    node_of,
    scope_runs_so_far,
    trace_with,
)


def _pause_outlived_its_node(it: Sighting) -> bool:
    """A call returned with no question, though a task had paused, whose node did not."""
    return it.is_of(*WORK_DONE, "drain.subgraph/parent-ran-on") and any(
        attempt.began.role == "task"
        and attempt.fate == "paused"
        and node_of(attempt).fate != "paused"
        and node_of(attempt).task_run.scope_run is call.root
        for call in calls_so_far(it)
        if call.root.how == "returned" and call not in it.calls[:-1]
        for attempt in call.attempts
    )


def _tasks_were_skipped(it: Sighting, attempt: Attempt) -> bool:
    """The node has a breakpoint after it, and was given a result for a task that never ran."""
    if not (isinstance(attempt.script, Node) and attempt.script.pause_after):
        return False
    runs = trace_with(it, call_of(attempt)).scope_runs
    parts = [part for part in (attempt, attempt.router) if part]
    own = [s for s in runs if s.parent and s.parent.task_run.task == attempt.task_run.task]
    ran = {(each.slot, each.index) for each in own if each.task_runs}
    awaited = (s for part in parts for s in part.children if s.kind == "task")
    unawaited = any(signal.kind == "task" for part in parts for signal in part.signals)
    empty = (s for s in awaited if s.how == "returned" and s.value is None and not s.task_runs)
    return unawaited or any((s.slot, s.index) not in ran or _gives_a_value(s) for s in empty)


def _gives_a_value(call: ScopeRun) -> bool:
    step = call.parent.script.steps[call.slot] if call.parent else None
    return isinstance(step, Spawn) and not step.tasks[call.index].returns_none


def _breakpoint_stopped_a_task(it: Sighting) -> bool:
    if it.is_of("task.result/wrong-saved-value"):
        return _tasks_were_skipped(it, lineage(it.attempts[0])[0])
    return it.is_of(*WORK_DONE) and any(
        _tasks_were_skipped(it, attempt) and concerns(it, attempt.task_run.scope_run)
        for attempt in attempts_so_far(it)
    )


def _drains_after_a_pause(scope_run: ScopeRun) -> Iterator[int]:
    """When a drain or a Command for the parent came up to a runner that had an interrupt."""
    own = [a for a in scope_run.call.attempts if node_of(a).task_run.scope_run is scope_run]
    stops = [(a.fate, a.stop.at) for a in own if a.stop]
    pauses = [at for fate, at in stops if fate == "paused"]
    drains = [at for fate, at in stops if fate == "drained"]
    # One Command that is raised as an error still reaches the parent. Two come in a bundle.
    commands = [a.ended.at for a in own if a.ended and a.ended.to_parent]
    rising = drains + commands if len(drains + commands) > 1 else drains
    return (at for at in rising if pauses and min(pauses) <= at)


def _was_cut_off(attempt: Attempt, scope_run: ScopeRun, at: int) -> bool:
    """It was told to stop then, or had failed and got no retry."""
    if not any(each.task_run.scope_run is scope_run for each in lineage(attempt)):
        return False
    stop = attempt.cancelled or (attempt.router and attempt.router.cancelled)
    return bool(stop and stop.at >= at) or (attempt.went_wrong and not attempt.following)


def _drain_was_taken_for_a_failure(it: Sighting) -> bool:
    for scope_run in scope_runs_so_far(it):
        at = min(_drains_after_a_pause(scope_run), default=None)
        if at is None:
            continue
        bundled = any(
            error.type in ("GraphDrained", "ParentCommand") for error in unbundled(scope_run.error)
        )
        if bundled and it.is_of("run.no-invented-error") and scope_run.call is it.calls[-1]:
            return True
        victims = [a for a in scope_run.call.attempts if _was_cut_off(a, scope_run, at)]
        if any(victim.stop in it.events for victim in victims) and scope_run.call is it.calls[-1]:
            return True
        if victims and it.is_of(*WORK_DONE) and concerns(it, scope_run):
            return True
    return False


def _drained_at_the_breakpoint(it: Sighting) -> bool:
    """The drained thread had the guarded node as its next, and the resume began with it."""
    if not it.is_of("drain.breakpoint/skipped"):
        return False
    before, first = it.calls[-1].before, it.calls[-1].root.task_runs[0].first
    stood_there = it.trace.scenario.options.nested or (
        before and it.attempts[0].began.node in before.next
    )
    return bool(stood_there) and first.began.step == it.attempts[0].began.step


BUGS = (
    Bug(
        id="task-interrupt-ends-run",
        title="A task's interrupt that its node does not pass on ends the run as if finished",
        harm="false success",
        trigger="A node starts several tasks. One calls `interrupt`, but the node ends another "
        "way first: it fails into its error handler, or is drained.",
        cause="The runner raises the interrupt of every task, but only a node's is shown. The "
        "call returns with no `__interrupt__`, and the superstep is left unfinished.",
        workaround="Await a task that calls `interrupt` by itself, before you start the others.",
        seen=(Seen(PYTHON, RELEASES[PYTHON]),),
        matches=_pause_outlived_its_node,
    ),
    Bug(
        id="breakpoint-skips-tasks",
        title="In a node with a breakpoint after it, tasks never run and give undefined",
        harm="lost work",
        trigger="A node that is named in `interruptAfter` calls a `task`.",
        cause="The breakpoint is applied to the call of the task, which returns undefined. The "
        "superstep is then not completed, and the thread reads as finished.",
        workaround="Put the breakpoint before the next node, with `interruptBefore`.",
        seen=(Seen(JS, RELEASES[JS]),),
        matches=_breakpoint_stopped_a_task,
    ),
    Bug(
        id="drain-after-pause-aborts-nodes",
        title="Once a node has paused, a subgraph's drain aborts the nodes that are still running",
        harm="lost work",
        trigger="In one superstep a node or task calls `interrupt`, and then a drain stops a "
        "subgraph, while other nodes are still running or waiting to retry. Two Commands for the "
        "parent graph do the same as the drain.",
        cause="With an interrupt already in hand, the runner takes `GraphDrained` or "
        "`ParentCommand` for a node's error, and aborts the superstep.",
        workaround="Invoke the subgraph with a `control: new RunControl()` of its own, so that it "
        "finishes and only the parent drains.",
        seen=(Seen(JS, RELEASES[JS]),),
        matches=_drain_was_taken_for_a_failure,
    ),
    Bug(
        id="drain-skips-breakpoint",
        title="A run that is drained in front of a breakpoint goes past it on resume",
        harm="wrong answer",
        trigger="A drain is requested in the superstep before a node that has a breakpoint "
        "before it.",
        cause="The loop looks for a drain before it looks for a breakpoint, and every resume "
        "passes the breakpoints of its first superstep.",
        workaround="Pause with `interrupt` at the top of the node, in place of the breakpoint.",
        seen=(Seen(PYTHON, ("1.2.0", "1.2.11")), Seen(JS, ("1.4.0", "1.4.8"))),
        matches=_drained_at_the_breakpoint,
    ),
)

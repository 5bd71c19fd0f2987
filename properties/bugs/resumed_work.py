"""Work that had finished beside an interrupt or a failure runs again on resume."""

from ...harness.model.bug import Bug, Seen, Sighting
from ...harness.model.views import Attempt
from .asking import asks, holder, outdated_questions
from .releases import JS, JS_REPO, PYTHON, PYTHON_REPO, RELEASES
from .triggers import call_of, lineage, node_of


def _left_only_its_answers(it: Sighting, attempt: Attempt) -> bool:
    """It had an answer, and returned nothing to save: no update, and no next node."""
    ends = [part.ended for part in (attempt, attempt.router) if part and part.ended]
    wrote = any(end.writes or end.goto or end.sends for end in ends)
    answered = any(holder(asker) is attempt and ask.answered for asker, ask in asks(it))
    return attempt.fate == "succeeded" and answered and not wrote


def _answered_node_is_not_done(it: Sighting) -> bool:
    redone = it.attempts[:1] if it.is_of("resume.saved-work", "fail.siblings") else ()
    # Python's older `get_state` lists the interrupts of all finished nodes, which is another bug.
    listed = outdated_questions(it) if it.engine == JS else ()
    firsts = (lineage(each)[0] for each in (*redone, *listed))
    return any(_left_only_its_answers(it, attempt) for attempt in firsts)


def _command_lost_to_a_pause(it: Sighting) -> bool:
    sender = it.attempts[0] if it.is_of("resume.saved-work") and it.attempts else None
    if not (sender and sender.ended and sender.ended.to_parent):
        return False
    return sender.task_run.scope_run.how in ("paused", "drained")


def _subgraph_ignored_saved_writes(it: Sighting) -> bool:
    """A resumed subgraph ran again what was saved in the superstep that it had stopped in."""
    redone = ("fail.siblings", "handler.resume", "resume.saved-work", "task.reuse")
    # A handler that runs again without its node is another bug.
    with_its_node = it.is_of("handler.rerun") and it.attempts and it.attempts[-1].task_run.handled
    if not (it.is_of(*redone) or with_its_node) or len(it.attempts) < 2:
        return False
    earlier, again = it.attempts[0], it.attempts[-1]
    node = node_of(earlier)
    scope = node.task_run.scope_run
    if call_of(earlier) is call_of(again) or (earlier.ended and earlier.ended.to_parent):
        return False
    last_step = scope.task_runs[-1].task[1] == node.began.step
    beside = (run.last for run in scope.task_runs if run.task[1] == node.began.step)
    unfinished = last_step and any(each.fate != "succeeded" for each in beside)
    nested = scope.kind == "subgraph" or it.trace.scenario.options.nested
    cut_short = scope.how in ("raised", "cancelled", None) or not scope.call.orderly
    return nested and (unfinished or cut_short)


BUGS = (
    Bug(
        id="answered-node-reruns",
        title="A node that was answered and returned no update runs again",
        harm="repeated effect",
        trigger="A node with no next node gets an answer from `interrupt` and returns no update, "
        "while another node of its superstep pauses or fails. The run is then resumed.",
        cause="A task with no writes is marked as done, but its saved answers count as writes "
        "there. The resume ignores them, and finds no result.",
        workaround="Have the node return an update, even one that changes nothing.",
        seen=(Seen(PYTHON, ("1.2.0", "1.2.11")), Seen(JS, RELEASES[JS])),
        matches=_answered_node_is_not_done,
    ),
    Bug(
        id="parent-command-node-reruns",
        title="A node that returned a Command.PARENT runs again if a node beside it pauses",
        harm="repeated effect",
        trigger="A subgraph's node returns a Command with `graph: Command.PARENT`, and another "
        "node of its superstep then calls `interrupt`. The run is resumed.",
        cause="The interrupt takes the place of the Command, which is saved as the node's error "
        "and not as its result.",
        workaround="Ask first: add an edge from the node that asks to the one with the Command.",
        seen=(Seen(JS, RELEASES[JS]),),
        matches=_command_lost_to_a_pause,
    ),
    Bug(
        id="subgraph-task-reruns",
        title="In a subgraph, finished tasks and parallel nodes run again on resume",
        harm="repeated effect",
        trigger="In a subgraph, a task or node finishes, and its superstep then pauses or fails. "
        "The run is resumed.",
        cause="A subgraph's config always has a `checkpoint_id` key, so each resume is taken for "
        "a replay, which ignores the saved writes of the superstep.",
        workaround="Do the work in a node of its own, in a superstep ahead of the one that can "
        "pause or fail.",
        seen=(
            Seen(PYTHON, ("1.2.0", "1.2.11"), (f"{PYTHON_REPO}/issues/6792",)),
            Seen(JS, ("1.4.0", "1.4.8"), (f"{JS_REPO}/issues/2667",)),
        ),
        matches=_subgraph_ignored_saved_writes,
    ),
)

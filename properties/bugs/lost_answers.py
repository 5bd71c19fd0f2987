"""What a resume brought, its answer or its update, is not there at a later resume."""

from collections.abc import Iterator

from ...harness.model.bug import Bug, Seen, Sighting
from ...harness.model.history import Began, CallEnded
from ...harness.model.views import CallView
from ..shared.checks.callers import asks_in
from .asking import asked_anew, awaits_an_answer, holder, outdated_questions
from .releases import JS, PYTHON, RELEASES
from .triggers import call_of, lineage


def _stopped_between_answers(it: Sighting) -> bool:
    """In between, its task read back only earlier answers, and was stopped or failed."""
    return any(
        stopped.began.claims.task_id == user.began.claims.task_id
        and stopped.task_run.task == user.task_run.task
        and user.began.seq < stopped.began.seq < call_of(again).began.seq
        and stopped.fate not in ("paused", "succeeded")
        and read.answered
        for user, _, again in asked_anew(it)
        for call in it.calls
        for stopped, read in asks_in(call)
    )


def _answered_before_a_breakpoint(it: Sighting) -> bool:
    users = (*(holder(user) for user, _, _ in asked_anew(it)), *outdated_questions(it))
    return any(user.fate == "paused" and not awaits_an_answer(user) for user in users)


def _subgraph_ended_unsaved(it: Sighting) -> bool:
    if it.trace.scenario.options.durability != "exit":
        return False
    scopes = (each.task_run.scope_run for user, _, _ in asked_anew(it) for each in lineage(user))
    return any(scope.kind == "subgraph" and scope.how == "returned" for scope in scopes)


def _updates_at_one_checkpoint(it: Sighting) -> Iterator[tuple[int, list[CallView]]]:
    """For each update that a resume brought: how often the offending state holds it, and the
    other Commands that wrote to the same checkpoint."""
    for event in it.events:
        state = event.seen if isinstance(event, Began) else None
        log = (event.values if isinstance(event, CallEnded) else state) or {}
        commands = [
            (call, (call.began.thread, call.before.step))
            for call in it.calls
            if call.before and call.began.answers and (call.began.writes or not call.began.by_id)
        ]
        for call, checkpoint in commands if "log" in log else ():
            others = [other for other, its in commands if its == checkpoint and other is not call]
            for token in call.began.writes.get("log", ()):
                yield log["log"].count(token), others


def _update_replaced(it: Sighting) -> bool:
    return it.is_of("run.writes-once/input-lost") and any(
        others and not count for count, others in _updates_at_one_checkpoint(it)
    )


def _update_repeated(it: Sighting) -> bool:
    return it.is_of("run.writes-once/input-twice") and any(
        others and count > 1 for count, others in _updates_at_one_checkpoint(it)
    )


_UPDATE_IN_THE_ANSWER = "Put the update into the answer, and have the node return it."
_UPDATE_THEN_RESUME = (
    "A Command carries both `resume` and `update`, the run pauses again in the same superstep, "
    "and another Command resumes it."
)

BUGS = (
    Bug(
        id="stopped-node-loses-answers",
        title="A node that is stopped between two interrupts loses the answers after that point",
        harm="lost work",
        trigger="A node or task has had several answers. On a resume it fails, or a sibling's "
        "failure stops it, before it has passed all of those interrupts again.",
        cause="Each `interrupt` writes only the answers up to its own, and a failed task's writes "
        "replace the saved list.",
        workaround="Call `interrupt` once in each node, and chain those nodes.",
        seen=(Seen(PYTHON, ("1.3.6",)), Seen(JS, ("1.7.5",))),
        matches=_stopped_between_answers,
    ),
    Bug(
        id="breakpoint-loses-answer",
        title="A node loses its answer when a subgraph that it calls stops at a breakpoint",
        harm="lost work",
        trigger="A node gets an answer from `interrupt`, and then calls a subgraph that has a "
        "static breakpoint.",
        cause="A paused task's answers are saved only with a new interrupt, and a breakpoint "
        "raises none.",
        workaround="Ask in a node of its own, ahead of the node that calls the subgraph.",
        seen=(Seen(PYTHON, RELEASES[PYTHON]), Seen(JS, RELEASES[JS])),
        matches=_answered_before_a_breakpoint,
    ),
    Bug(
        id="exit-reruns-finished-subgraph",
        title="Under exit durability, a finished subgraph runs again and takes its caller's answer",
        harm="repeated effect",
        trigger='With `durability="exit"`, a subgraph pauses and is resumed to its end. Its caller '
        "then pauses or fails, and is resumed.",
        cause="Under `exit` a subgraph is saved when it pauses, but not when it finishes. The next "
        "resume finds it still paused, and runs it again from there.",
        workaround='Use the durability "async" or "sync".',
        seen=(Seen(PYTHON, RELEASES[PYTHON]), Seen(JS, RELEASES[JS])),
        matches=_subgraph_ended_unsaved,
    ),
    Bug(
        id="resume-update-lost",
        title="The update sent with an answer is lost if the run pauses again",
        harm="lost work",
        trigger=_UPDATE_THEN_RESUME,
        cause="A Command's writes are pending until the superstep ends, and the next Command's "
        "replace them.",
        workaround=_UPDATE_IN_THE_ANSWER,
        seen=(Seen(JS, RELEASES[JS]),),
        matches=_update_replaced,
    ),
    Bug(
        id="resume-update-applied-twice",
        title="The update sent with an answer is applied twice if the run pauses again",
        harm="wrong answer",
        trigger=_UPDATE_THEN_RESUME,
        cause="A Command's writes are saved together with those of earlier Commands, at positions "
        "that have shifted, so the checkpointer keeps a second copy.",
        workaround=_UPDATE_IN_THE_ANSWER,
        seen=(Seen(PYTHON, ("1.2.0", "1.2.11")),),
        matches=_update_repeated,
    ),
)

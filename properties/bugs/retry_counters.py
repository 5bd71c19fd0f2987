"""A task numbers its subgraphs, tasks and interrupts, and a retry must start each count anew."""

import math
from typing import Literal

from ...harness.model.bug import Bug, Seen, Sighting
from ...harness.model.history import Received
from ...harness.model.trace import Trace
from ...harness.model.views import Attempt, ScopeRun, TaskKey
from .asking import asks, holder, misdelivery, offending_ask
from .releases import JS, PYTHON, RELEASES
from .triggers import COMPARISONS, REDONE, WORK_DONE, attempts_so_far, called_by, lineage

_Callee = Literal["subgraph", "task"]

_OF_RESUMED_WORK = (
    *("resume.saved-work", "task.reuse", "task.result", "fail.siblings", "command.parent"),
    *("handler.resume", "handler.sibling-unhandled", "abort.resume", "input.resume"),
    *("interrupt.answer-kept", "interrupt.duplicate-resume", "interrupt.own-answer"),
    "handler.resume-error/message",
    *WORK_DONE,
)


def _calls_a(kind: _Callee, attempt: Attempt) -> bool:
    """Itself, or through its router or its tools."""
    callers = (callee.parent for callee in called_by(attempt) if callee.kind == kind)
    is_signalled = any(signal.kind == kind for signal in attempt.signals)
    return is_signalled or any(caller and holder(caller) is attempt for caller in callers)


def _renumbered(kind: _Callee, retry: Attempt) -> bool:
    earlier = retry.task_run.attempts[: retry.number - 1]
    return any(_calls_a(kind, each) for each in earlier) and _calls_a(kind, retry)


def _resumed_from_zero(kind: _Callee, trace: Trace, until: float) -> set[TaskKey]:
    """The callers that went on counting in a retry, and were later resumed."""
    renumbered: set[TaskKey] = set()
    resumed: set[TaskKey] = set()
    for attempt in (each for each in trace.attempts if each.began.seq <= until):
        task = attempt.task_run.task
        if attempt.number == 1 and task in renumbered:
            resumed.add(task)
        elif _renumbered(kind, attempt):
            renumbered.add(task)
    return resumed


def _scopes(it: Sighting) -> list[ScopeRun]:
    """Those that the offending events lie in, or that an answer gone astray was meant for."""
    astray = misdelivery(it)
    if astray and (astray.users or not astray.is_fresh):
        return []  # It was used twice, or kept too long, which no counter explains.
    inside = (*it.attempts, *([astray.owner] if astray else ()))
    scopes = [each.task_run.scope_run for attempt in inside for each in lineage(attempt)]
    ends = (event for event in it.events if isinstance(event, Received))
    return scopes + [s for end in ends for s in it.trace.by_id[end.id].children if s.end is end]


def _loses_track_of(kind: _Callee, it: Sighting) -> bool:
    if it.is_of(*COMPARISONS, "run.ends/never-finishes"):
        traces = filter(None, (it.trace, it.trace.twin))
        return any(_resumed_from_zero(kind, trace, math.inf) for trace in traces)
    if not it.is_of(*_OF_RESUMED_WORK) or it.kind == "left-queued":
        return False
    callers = {holder(s.parent).task_run.task for s in _scopes(it) if s.kind == kind and s.parent}
    return bool(callers and callers & _resumed_from_zero(kind, it.trace, it.seq))


def _runs_beside_its_double(it: Sighting) -> bool:
    """A failed attempt's task went on with its answer, while the retry's copy asked for it."""
    found = offending_ask(it) if it.is_of("interrupt.reaches-caller/answered") else None
    if found is None:
        return False
    return any(
        retry.task_run is caller.task_run and retry.number > caller.number
        for asker, ask in asks(it)
        if ask.question == found[1].question and not ask.answered
        for retry in lineage(asker)
        for caller in _callers("task", found[0])
    )


def _callers(kind: _Callee, attempt: Attempt) -> list[Attempt]:
    """Those above it that number a callee of this kind on the way to it."""
    scopes = (each.task_run.scope_run for each in lineage(attempt))
    return [holder(scope.parent) for scope in scopes if scope.kind == kind and scope.parent]


def _copy_takes_an_answer(kind: _Callee, it: Sighting) -> bool:
    """The retry's callee is a new one to the engine, so it asks anew and takes what is there."""
    astray = misdelivery(it)
    if astray is None or not astray.is_fresh or astray.users:
        return False
    return any(_renumbered(kind, caller) for caller in _callers(kind, astray.taker))


def _finishes_beside_its_double(kind: _Callee, it: Sighting) -> bool:
    """A failed attempt's callee was still at work when the retry's copy of it had finished."""
    if not it.is_of(*REDONE) or len(it.attempts) != 2:
        return False
    copy, original = it.attempts
    return copy.began.claims.task_id != original.began.claims.task_id and any(
        retry.task_run is failed.task_run and retry.number > failed.number
        for retry in _callers(kind, copy)
        for failed in _callers(kind, original)
    )


def _mixes_with_its_double(kind: _Callee, it: Sighting) -> bool:
    """Something below a failed attempt began after the retry had, so two copies were at work."""
    named = {caller.task_run for attempt in it.attempts for caller in _callers(kind, attempt)}
    named |= {each.task_run for each in it.attempts}
    return it.is_of(*WORK_DONE) and any(
        caller.following and caller.following.began.seq < late.began.seq
        for late in attempts_so_far(it)
        for caller in _callers(kind, late)
        if caller.task_run in named and caller.fate == "failed"
    )


def _counts_on(kind: _Callee, it: Sighting) -> bool:
    doubles = (_copy_takes_an_answer, _finishes_beside_its_double, _mixes_with_its_double)
    return any(sign(kind, it) for sign in (_loses_track_of, *doubles))


def _command_from_a_numbered_subgraph(it: Sighting) -> bool:
    # A caller that the Command passed through has no result, so a resume runs it again.
    passed = any(each.ended and each.ended.how == "to-parent" for each in it.attempts)
    redone = passed and it.is_of("resume.saved-work", "fail.siblings")
    lost = it.is_of("command.parent", "run.no-invented-error/ParentCommand", *WORK_DONE)
    if not (redone or lost):
        return False
    senders = (a for a in attempts_so_far(it) if a.ended and a.ended.to_parent)
    return any(
        scope.how == "to-parent" and scope.parent and _is_not_the_first(scope, holder(scope.parent))
        for scope in (sender.task_run.scope_run for sender in senders)
    )


def _is_not_the_first(subgraph: ScopeRun, caller: Attempt) -> bool:
    callees = (callee for attempt in caller.task_run.attempts for callee in called_by(attempt))
    own = (s for s in callees if s.parent and holder(s.parent).task_run is caller.task_run)
    return next((each for each in own if each.kind == "subgraph"), subgraph) is not subgraph


def _retry_asks_again(it: Sighting) -> bool:
    """In a retry, an interrupt paused or took the next answer, where the failed attempt had its
    own. The caller's reply to that pause then goes to a later interrupt."""
    of_answers = it.is_of("retry.control-flow/answer-lost", "interrupt.own-answer", "input.resume")
    found = offending_ask(it) if of_answers else None
    if found is None:
        return False
    own = [(holder(a), ask) for a, ask in asks(it) if a.task_run.task == found[0].task_run.task]
    return any(
        retry is failed.following
        and again.question == ask.question
        and ask.answered
        and (again.answered, again.answer) != (True, ask.answer)
        for failed, ask in own
        for retry, again in own
    )


BUGS = (
    Bug(
        id="retry-loses-subgraph",
        title="After a retry, a resume goes back to the failed attempt's subgraph",
        harm="repeated effect",
        trigger="A node or task with a retry policy calls a subgraph, fails, and calls it again in "
        "its retry. The run then pauses or stops before that node is done, and is resumed.",
        cause="A retry does not reset the task's subgraph counter, so its subgraph is saved under "
        "a new namespace. The resume counts from zero and finds the failed attempt's: finished "
        "nodes run again, answers are dropped, and old results come back.",
        workaround="Put the retry policy on the subgraph's own nodes, and not on the node that "
        "calls it. Move other work that needs retries to a node of its own.",
        seen=(Seen(PYTHON, RELEASES[PYTHON]), Seen(JS, RELEASES[JS])),
        matches=lambda it: _counts_on("subgraph", it),
    ),
    Bug(
        id="retry-loses-tasks",
        title="After a retry, a resume runs finished tasks again or returns the failed attempt's",
        harm="repeated effect",
        trigger="A node, entrypoint or task with a retry policy calls a task, fails, and calls "
        "tasks again in its retry. The run then pauses or stops before it is done, and is resumed.",
        cause="A retry does not reset the task's call counter, so the tasks that it calls get new "
        "ids. The resume counts from zero, and finds the failed attempt's results or none.",
        workaround="Move what can fail into a task of its own, `@task(retry_policy=...)`, and take "
        "the retry policy off the function that calls tasks.",
        seen=(
            Seen(PYTHON, RELEASES[PYTHON]),
            Seen(
                JS,
                RELEASES[JS],
                workaround="Move what can fail into a task of its own, `task({ name, retry }, "
                "...)`, and take the retry policy off the function that calls tasks.",
            ),
        ),
        matches=lambda it: _counts_on("task", it) or _runs_beside_its_double(it),
    ),
    Bug(
        id="second-subgraph-loses-command",
        title="A Command.PARENT is dropped if its node has called a subgraph before, as in a retry",
        harm="lost work",
        trigger="A node calls a subgraph for the second time, in a retry or after another "
        "subgraph, and that one returns a Command with `graph: Command.PARENT`.",
        cause="Each subgraph after a task's first has a number in its namespace. The Command is "
        "addressed with that number, so no graph takes it, and the run reports success.",
        workaround="Call each subgraph from a node of its own, and put retry policies on the "
        "subgraph's nodes.",
        seen=(Seen(JS, RELEASES[JS]),),
        matches=_command_from_a_numbered_subgraph,
    ),
    Bug(
        id="retry-asks-again",
        title="A retried node asks again what has just been answered",
        harm="wrong answer",
        trigger="A node or task with a retry policy gets an answer from `interrupt`, and then "
        "fails.",
        cause="A retry does not reset the task's interrupt counter, so its first `interrupt` is "
        "taken for a later one. The second reply then answers the node's next question.",
        workaround="Ask in a node of its own, ahead of the node that is retried.",
        seen=(Seen(PYTHON, ("1.2.0", "1.2.11")), Seen(JS, ("1.4.0", "1.4.8"))),
        matches=_retry_asks_again,
    ),
)

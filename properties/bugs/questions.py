"""The caller, or `get_state`, is told of other interrupts than those that are pending."""

from ...harness.model.bug import Bug, Seen, Sighting
from ...harness.model.graph import START
from ...harness.model.views import Attempt
from .asking import asks, awaits_an_answer, holder, last_to_pause, offending_ask
from .releases import JS, PYTHON, RELEASES
from .triggers import lineage


def _entry_router_paused(it: Sighting) -> bool:
    """The call then looks finished, with nothing done."""
    if not it.is_of("interrupt.reaches-caller", "run.no-skipped-work", "store.matches-result"):
        return False
    root = it.calls[-1].root
    routers = (run.last for run in root.task_runs if run.first.began.node == START)
    return root.how == "returned" and any(router.fate == "paused" for router in routers)


def _hidden_by_a_later_sibling(it: Sighting) -> bool:
    """Of the nodes that paused together in a subgraph, only the last was heard of."""
    hidden = it.check == "interrupt.reaches-caller" and it.kind.startswith("hidden")
    found = offending_ask(it) if hidden else None
    return found is not None and any(
        other.last.fate == "paused" and other is not each.task_run
        for each in lineage(found[0])
        if (scope := each.task_run.scope_run).kind == "subgraph"
        or (scope.kind == "root" and it.trace.scenario.options.nested)
        for other in scope.task_runs
    )


def _refused_for_an_unseen_interrupt(it: Sighting) -> bool:
    """A task that paused has never finished, and is not what the answer is for."""
    if not it.is_of("run.no-invented-error/RuntimeError"):
        return False
    call = it.calls[-1]
    error = call.root.error
    if not (error and "multiple pending interrupts" in error.message) or call.began.by_id:
        return False
    owners = filter(None, (last_to_pause(it, each, it.seq) for each in call.began.answers))
    settled = {each.began.claims.task_id for owner in owners for each in lineage(owner)}
    attempts = [attempt for earlier in it.calls for attempt in earlier.attempts]
    settled |= {a.began.claims.task_id for a in attempts if a.fate == "succeeded"}
    return any(a.fate == "paused" and a.began.claims.task_id not in settled for a in attempts)


def outdated_questions(it: Sighting) -> list[Attempt]:
    """For each question that only `get_state` lists, the last attempt of the node that holds it."""
    call = it.calls[-1] if it.is_of("store.matches-result/question-extra") else None
    if not (call and call.after and call.ended):
        return []
    extra = sorted(set(call.after.questions) - set(call.ended.questions))
    askers = filter(None, (last_to_pause(it, question, it.seq) for question in extra))
    latest = {a.task_run.task: a for earlier in it.calls for a in earlier.attempts}
    return [latest[lineage(asker)[-1].task_run.task] for asker in askers]


def _ended_without_a_question(attempt: Attempt) -> bool:
    """It failed, drained, or stopped at a breakpoint."""
    return attempt.fate != "succeeded" and not awaits_an_answer(attempt)


def _answered_nodes_look_done(it: Sighting) -> bool:
    """`next` is empty, and each node that is still paused has had an answer."""
    # At a subgraph's breakpoint, nothing else tells that the run is not finished.
    if not it.is_of("store.matches-result/nothing-next", "run.no-skipped-work/node-unfinished"):
        return False
    call = it.calls[-1]
    if call.after is None or call.after.next or it.trace.scenario.options.nested:
        return False
    answered = {holder(asker).task_run.task for asker, ask in asks(it) if ask.answered}
    paused = {run.task for run in call.root.task_runs if run.last.fate == "paused"}
    return bool(paused) and paused <= answered


_FROM_THE_RESULT = "Take the open questions from `__interrupt__` in the result of the last call."

BUGS = (
    Bug(
        id="entry-router-interrupt-hidden",
        title="An interrupt in a router on START does not reach the caller",
        harm="false success",
        trigger="A conditional edge from START calls `interrupt`.",
        cause="The router runs in the hidden `__start__` task, whose writes are not streamed. The "
        "call returns as if it had finished, though the thread is paused.",
        workaround="Add a first node that does nothing, and route from that node.",
        seen=(Seen(PYTHON, RELEASES[PYTHON]), Seen(JS, RELEASES[JS])),
        matches=_entry_router_paused,
    ),
    Bug(
        id="unseen-interrupt-blocks-resume",
        title='A resume is refused for "multiple pending interrupts", though only one was shown',
        harm="noise",
        trigger="A task calls `interrupt` and does not finish: another task pauses beside it, or "
        "it fails after its answer. The one question that is shown is answered without its id.",
        cause="The check counts the saved interrupt of every unfinished task, but the caller and "
        "`get_state` are shown only what the task's node raised.",
        workaround="Answer by interrupt id: `Command(resume={interrupt.id: answer})`.",
        seen=(Seen(PYTHON, RELEASES[PYTHON]),),
        matches=_refused_for_an_unseen_interrupt,
    ),
    Bug(
        id="failed-node-keeps-interrupt",
        title="The thread's state still lists the answered interrupt of a node that then failed",
        harm="noise",
        trigger="A paused node is resumed, and then fails into its error handler or is drained, "
        "while another node of its superstep pauses.",
        cause="A saved interrupt counts as pending until its task has a result or a new "
        "interrupt. An error or a drain leaves it in place.",
        workaround=_FROM_THE_RESULT,
        seen=(Seen(PYTHON, RELEASES[PYTHON]), Seen(JS, RELEASES[JS])),
        matches=lambda it: any(map(_ended_without_a_question, outdated_questions(it))),
    ),
    Bug(
        id="finished-node-keeps-interrupt",
        title="The thread's state still lists the answered interrupt of a node that has finished",
        harm="noise",
        trigger="Parallel nodes pause. One is answered and finishes, while another still waits.",
        cause="`get_state` lists every saved interrupt of the superstep, even if its task has a "
        "result.",
        workaround=_FROM_THE_RESULT,
        seen=(Seen(PYTHON, ("1.2.0", "1.2.11")),),
        matches=lambda it: any(a.fate == "succeeded" for a in outdated_questions(it)),
    ),
    Bug(
        id="next-empty-while-paused",
        title="While a node waits at its second interrupt, the thread's `next` is empty",
        harm="false success",
        trigger="A node has had an answer and pauses again, and the application reads `next` from "
        "the thread's state to see whether the run is finished.",
        cause="The state snapshot takes a task's saved answers for its result.",
        workaround="Take a thread for finished only if its state has no `tasks`.",
        seen=(Seen(PYTHON, ("1.2.0", "1.2.11")), Seen(JS, RELEASES[JS])),
        matches=_answered_nodes_look_done,
    ),
    Bug(
        id="subgraph-hides-parallel-interrupts",
        title="Of the nodes that pause together in a subgraph, only the last reaches the caller",
        harm="noise",
        trigger="Two nodes of a subgraph call `interrupt` in the same superstep.",
        cause="The runner raises only the last of a superstep's interrupts to the parent graph.",
        workaround="Read the questions from the subgraph's tasks in "
        "`getState(config, { subgraphs: true })`.",
        seen=(Seen(JS, ("1.4.0", "1.4.8")),),
        matches=_hidden_by_a_later_sibling,
    ),
)

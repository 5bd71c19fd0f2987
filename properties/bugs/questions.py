"""The caller, or `get_state`, is told of other interrupts than those that are pending."""

from ...harness.model.bug import Bug, Seen, Sighting
from ...harness.model.graph import START
from ...harness.model.views import Attempt
from .asking import asks, holder, last_to_pause, offending_ask, outdated_questions
from .releases import JS, PYTHON, RELEASES
from .triggers import WORK_DONE, attempts_so_far, lineage, superstep_of


def _entry_router_paused(it: Sighting) -> bool:
    """The call then looks finished, with nothing done."""
    if not it.is_of("interrupt.reaches-caller", "store.matches-result", *WORK_DONE):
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


def _counted_as_pending(it: Sighting) -> list[Attempt]:
    """If an answer is refused for want of an id: the last attempt of each other task of that
    superstep that had paused."""
    call = it.calls[-1] if it.is_of("run.no-invented-error/RuntimeError") else None
    error = call and call.root.error
    if not (call and error and "multiple pending interrupts" in error.message):
        return []
    owners = filter(None, (last_to_pause(it, each, it.seq) for each in call.began.answers))
    asking = [each for owner in owners for each in lineage(owner)]
    supersteps = {superstep_of(each) for each in asking[-1:]}
    beside = [a for a in attempts_so_far(it) if superstep_of(a) in supersteps]
    latest = {attempt.began.claims.task_id: attempt for attempt in beside}
    paused = {attempt.began.claims.task_id for attempt in beside if attempt.fate == "paused"}
    return [last for id, last in latest.items() if id in paused and last not in asking]


def _failed_node_is_listed(it: Sighting) -> bool:
    return any(node.went_wrong or node.fate == "drained" for node in outdated_questions(it))


def _finished_node_is_listed(it: Sighting) -> bool:
    ends = (*outdated_questions(it), *_counted_as_pending(it))
    return any(attempt.fate == "succeeded" for attempt in ends)


def _answered_nodes_look_done(it: Sighting) -> bool:
    """`next` is empty, and each node that is still paused has had an answer."""
    # At a subgraph's breakpoint, nothing else tells that the run is not finished.
    looks_over = it.is_of(*WORK_DONE) and it.calls[-1].finished
    if not (looks_over or it.is_of("store.matches-result/nothing-next")):
        return False
    call = it.calls[-1]
    if call.after is None or call.after.next or it.trace.scenario.options.nested:
        return False
    answered = {holder(asker).task_run.task for asker, ask in asks(it) if ask.answered}
    nodes = (run for run in call.root.task_runs if run.role == "node")
    paused = {run.task for run in nodes if run.last.fate == "paused"}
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
        matches=lambda it: any(last.fate != "succeeded" for last in _counted_as_pending(it)),
    ),
    Bug(
        id="failed-node-keeps-interrupt",
        title="The thread's state still lists the interrupt of a node that failed or drained",
        harm="noise",
        trigger="A paused node is resumed, and then fails into its error handler or is drained, "
        "while another node of its superstep pauses.",
        cause="A saved interrupt counts as pending until its task has a result or a new "
        "interrupt. An error or a drain leaves it in place.",
        workaround=_FROM_THE_RESULT,
        seen=(
            Seen(PYTHON, RELEASES[PYTHON]),
            Seen(
                JS,
                RELEASES[JS],
                trigger="A node whose subgraph has paused is resumed and drained, while another "
                "node of its superstep pauses.",
            ),
        ),
        matches=_failed_node_is_listed,
    ),
    Bug(
        id="finished-node-keeps-interrupt",
        title="The thread's state still lists the answered interrupt of a node that has finished",
        harm="noise",
        trigger="Parallel nodes pause. One is answered and finishes, while another still waits.",
        cause="Every saved interrupt of the superstep counts as pending, even if its task has a "
        "result. So an answer without an id may be refused, too.",
        workaround=_FROM_THE_RESULT,
        seen=(Seen(PYTHON, ("1.2.0", "1.2.11")),),
        matches=_finished_node_is_listed,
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

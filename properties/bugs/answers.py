"""An answer reaches another question, or none. Mostly it was sent without an interrupt id."""

from ...harness.model.bug import Bug, Seen, Sighting
from .asking import asks, holder, last_to_pause, misdelivery, offending_ask
from .releases import JS, PYTHON, PYTHON_REPO, RELEASES
from .triggers import call_of, lineage

_BY_ID = "Answer by interrupt id: `Command(resume={interrupt.id: answer})`."
_BY_ID_IN_JS = "Answer by interrupt id: `new Command({ resume: { [interrupt.id]: answer } })`."


def _left_from_an_earlier_call(it: Sighting) -> bool:
    """It stays with the checkpoint that it was sent to, so only until that superstep ends."""
    astray = misdelivery(it)
    if astray is None or astray.is_fresh:
        return False
    steps = {lineage(each)[-1].began.step for each in (astray.taker, astray.owner)}
    return it.trace.scenario.options.nested or len(steps) == 1


def _used_by_two_tasks(it: Sighting) -> bool:
    astray = misdelivery(it)
    if astray is None or not astray.is_fresh:
        return False
    # Python's tasks share one copy, until some task has ended and its writes are saved.
    ends = (attempt.ended for attempt in astray.sender.attempts if attempt not in astray.users)
    copied = it.engine == JS or any(end and end.seq < astray.ask.seq for end in ends)
    return bool(astray.users) and copied


def _taken_by_a_newcomer(it: Sighting) -> bool:
    """Another function came to a question of its own first, for which it held no answer."""
    astray = misdelivery(it)
    if astray is None or not astray.is_fresh or astray.users:
        return False
    taker, owner = holder(astray.taker), holder(astray.owner)
    # A drained task's answer is not saved.
    kept = (ask for user, ask in asks(it) if ask.answered and holder(user).fate != "drained")
    is_new = all(ask is astray.ask for ask in kept if ask.question == astray.ask.question)
    # A function that runs again and passes over the one that had asked has lost track of it.
    ran = {each.task_run.task for each in call_of(taker).attempts}
    passed_over = owner.task_run.task not in ran and any(
        mine.task_run.task == its.task_run.task for mine in lineage(taker) for its in lineage(owner)
    )
    # So does a handler, or a cache hit, by right.
    by_right = it.trace.scenario.options.cache or any(a.task_run.handled for a in lineage(taker))
    return is_new and taker.task_run.task != owner.task_run.task and (by_right or not passed_over)


def _taken_within_a_tool_node(it: Sighting) -> bool:
    """The offending interrupt took an answer from, or lost its own to, a tool of the same task."""
    found = offending_ask(it) if it.is_of("interrupt.own-answer", "input.resume") else None
    if found is None:
        return False
    return any(
        found[1].question in (question, ask.question)
        and owner.task_run.task != taker.task_run.task
        and holder(owner).task_run.task == holder(taker).task_run.task
        for call in it.calls
        for question, answer in call.began.answers.items()
        if (owner := last_to_pause(it, question, call.began.seq))
        for taker, ask in asks(it)
        if ask.answered and ask.seq > call.began.seq and repr(ask.answer) == repr(answer)
    )


def _falsy_answer_was_sent(it: Sighting) -> bool:
    if not it.is_of("input.resume", "run.no-invented-error/EmptyInputError"):
        return False
    began = it.calls[-1].began
    return not began.by_id and any(answer in (False, "") for answer in began.answers.values())


BUGS = (
    Bug(
        id="used-answer-answers-next",
        title="An answer that was already used also answers the next question",
        harm="wrong answer",
        trigger="An interrupt is answered without its id, and the run fails, stops or pauses again "
        "in the same superstep. It is then resumed with no answer, or with one by id.",
        cause="The answer is taken off the pending writes in memory only. The checkpointer keeps "
        "it, so the next resume finds it and gives it to the next `interrupt`.",
        workaround=_BY_ID,
        seen=(
            Seen(PYTHON, RELEASES[PYTHON], (f"{PYTHON_REPO}/issues/8837",)),
            Seen(JS, RELEASES[JS], workaround=_BY_ID_IN_JS),
        ),
        matches=_left_from_an_earlier_call,
    ),
    Bug(
        id="one-answer-serves-two",
        title="The answer to a task's or subgraph's question also answers its caller's",
        harm="wrong answer",
        trigger="A task or subgraph calls `interrupt` and is answered without an id. Its caller, "
        "or another task in that superstep, then calls `interrupt` too.",
        cause="Tasks hold copies of an answer that has no id, and using it up removes only one. In "
        "JS each task has its own, and in Python each task that starts after another has ended.",
        workaround=_BY_ID,
        seen=(
            Seen(
                PYTHON,
                RELEASES[PYTHON],
                trigger="A task calls `interrupt` and is answered without an id. On that resume "
                "another task ends before it starts, and its caller then calls `interrupt` too.",
            ),
            Seen(JS, RELEASES[JS], workaround=_BY_ID_IN_JS),
        ),
        matches=_used_by_two_tasks,
    ),
    Bug(
        id="answer-goes-to-other-node",
        title="An answer goes to an error handler's or another node's question that nobody saw",
        harm="wrong answer",
        trigger="An interrupt is answered without its id, and on that resume another function "
        "calls `interrupt` first: the node's error handler, say, or a node beside it.",
        cause="An answer without an id is not tied to the one pending interrupt. The first "
        "`interrupt` of the superstep that has no answer takes it.",
        workaround=_BY_ID,
        seen=(Seen(PYTHON, RELEASES[PYTHON]), Seen(JS, RELEASES[JS], workaround=_BY_ID_IN_JS)),
        matches=_taken_by_a_newcomer,
    ),
    Bug(
        id="tool-takes-other-answer",
        title="A tool gets the answer that was given to another tool's question",
        harm="wrong answer",
        trigger="Several tool calls in one `ToolNode` call `interrupt`, and on the resume they get "
        "there in another order. So does a tool and the node that runs its `ToolNode`.",
        cause="The tools share their node's interrupt id and its list of answers, which is read in "
        "the order of the `interrupt` calls.",
        workaround="Send each tool call to the `ToolNode` by itself, with one `Send` for each, and "
        "keep other interrupts out of that node.",
        seen=(Seen(PYTHON, RELEASES[PYTHON]), Seen(JS, RELEASES[JS])),
        matches=_taken_within_a_tool_node,
    ),
    Bug(
        id="falsy-answer-refused",
        title='An answer of `false`, `0` or `""` is refused as empty input, or ignored',
        harm="noise",
        trigger="An interrupt is answered with a falsy value, without its id.",
        cause="The Command's `resume` is tested for truth, and not for presence.",
        workaround=_BY_ID_IN_JS,
        seen=(Seen(JS, ("1.4.0", "1.4.8")),),
        matches=_falsy_answer_was_sent,
    ),
)

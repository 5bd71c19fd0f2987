"""Every interrupt reaches the caller, and every answer its own interrupt."""

import json
from collections.abc import Iterator

from ...harness.model.clause import EVERY_SUITE, HELD, Check, Clause, Dialect, expect, violation
from ...harness.model.history import Asked, CallBegan
from ...harness.model.profile import Profile
from ...harness.model.trace import Trace
from ...harness.model.views import Attempt, TaskKey
from ..shared.checks.callers import (
    ancestors,
    asks_in,
    circumstance,
    restarted_between,
    stays_paused,
    tampered_threads,
)


def _shares_a_tool_node(attempt: Attempt) -> bool:
    """Parallel tools may raise their interrupts one at a time."""
    scope_runs = (each.task_run.scope_run for each in (attempt, *ancestors(attempt)))
    return any(
        scope_run.kind == "tools" and len(scope_run.task_runs) > 1 for scope_run in scope_runs
    )


def pauses_reach_the_caller(trace: Trace, profile: Profile) -> Iterator[Check]:
    """A call that ends without an error reports every interrupt that paused a function, and none
    that has had its answer.

    A drain that comes up from a subgraph may end the call first. The resume then asks again.
    """
    for call in trace.calls:
        ended = call.ended
        if ended is None or ended.how not in ("returned", "drained"):
            continue
        if ended.how == "drained" and any(a.fate == "drained" for a in call.attempts):
            continue
        latest = {ask.question: (attempt, ask) for attempt, ask in asks_in(call)}
        reported = set(ended.questions)
        observed = f"the call {ended.how} with the interrupts {list(ended.questions)}"
        for question, (attempt, ask) in latest.items():
            if not ask.answered and stays_paused(attempt):
                yield expect(
                    question in reported or (reported and _shares_a_tool_node(attempt)),
                    "hidden-by-drain" if ended.how == "drained" else f"hidden-{attempt.began.role}",
                    f"the caller is asked {question}",
                    observed,
                    ask,
                    ended,
                )
            elif ask.answered and question in reported:
                expected = f"{question} is settled"
                yield violation("answered", expected, "the caller was asked again", ask, ended)


def _deliveries(trace: Trace) -> Iterator[tuple[Asked, list[CallBegan], bool]]:
    """Each answer that a function got, the calls that had sent it, and whether it was its own."""
    if tampered_threads(trace):
        return
    given: set[tuple[str, str, str]] = set()
    senders: dict[str, list[CallBegan]] = {}
    for call in trace.calls:
        thread = call.began.thread
        for question, answer in call.began.answers.items():
            given.add((thread, question, _exact(answer)))
            senders.setdefault(_exact(answer), []).append(call.began)
        for _, ask in asks_in(call):
            if ask.answered:
                value = _exact(ask.answer)
                yield ask, senders.get(value, []), (thread, ask.question, value) in given


def _exact(value: object) -> str:
    """Unlike ==, tells 0 from false."""
    return json.dumps(value, sort_keys=True)


def _is_from_a_repeat(senders: list[CallBegan]) -> bool:
    return all(call.by_id for call in senders) and any(call.action == "repeat" for call in senders)


def own_answer(trace: Trace, profile: Profile) -> Iterator[Check]:
    """`interrupt` returns only a value that the client gave for that very interrupt, unchanged."""
    used: set[str] = set()
    for ask, senders, own in _deliveries(trace):
        if own:
            used.add(_exact(ask.answer))
            yield HELD
        elif not _is_from_a_repeat(senders):
            how = "addressed" if all(call.by_id for call in senders) else "bare"
            what = "reused" if _exact(ask.answer) in used else "misdelivered"
            yield violation(
                f"{how}-answer-{what}" if senders else "altered",
                f"{ask.question} gets an answer that was given to it, or pauses",
                f"it got {ask.answer!r}",
                *senders[-1:],
                ask,
            )


def duplicate_resume(trace: Trace, profile: Profile) -> Iterator[Check]:
    """Sending an answer a second time, by its interrupt id, answers no other interrupt.

    In LangGraph an interrupt id names a task and not one interrupt, so there it answers that task's
    next interrupt.
    """
    if not any(call.began.action == "repeat" and call.began.answers for call in trace.calls):
        return
    tasks = {ask.question: _task_of(asker) for call in trace.calls for asker, ask in asks_in(call)}
    for ask, senders, own in _deliveries(trace):
        if not _is_from_a_repeat(senders):
            continue
        addressed = {
            tasks.get(question)
            for sender in senders
            for question, answer in sender.answers.items()
            if _exact(answer) == _exact(ask.answer)
        }
        if not own and profile.repeated_answer_moves_on and tasks[ask.question] in addressed:
            yield Dialect("an answer that is sent again goes to its task's next interrupt", ask.seq)
        else:
            expected = f"{ask.question} waits for its own answer"
            yield expect(own, "reused", expected, f"it got {ask.answer!r}", senders[-1], ask)


def _task_of(asker: Attempt) -> TaskKey:
    """A tool asks in the name of the task that called it."""
    chain = (asker, *ancestors(asker))
    return next(each for each in chain if each.began.role != "tool").task_run.task


def answers_are_kept(trace: Trace, profile: Profile) -> Iterator[Check]:
    """A function that pauses at a later interrupt keeps its earlier answers for its next run."""
    if trace.scenario.store is None or tampered_threads(trace):
        return
    settled: dict[tuple[str, str], tuple[Attempt, Asked]] = {}
    for call in trace.calls:
        asks = list(asks_in(call))
        for attempt, ask in asks:
            earlier = settled.pop((call.began.thread, ask.question), None)
            if earlier and not restarted_between(trace, earlier[0], attempt):
                kind = "asked-again" + circumstance(trace, earlier[0])
                expected = f"{ask.question} still returns {earlier[1].answer!r}"
                yield expect(ask.answered, kind, expected, "it paused again", earlier[1], ask)
        for attempt, ask in asks:
            if (
                ask.answered
                and call.orderly
                and call.root.how == "paused"
                and stays_paused(attempt)
            ):
                settled[call.began.thread, ask.question] = attempt, ask


CLAUSES = (
    Clause("interrupt.reaches-caller", EVERY_SUITE, "invariant", pauses_reach_the_caller),
    Clause(
        "interrupt.own-answer",
        EVERY_SUITE,
        "invariant",
        own_answer,
        ("bare-answer-misdelivered", "bare-answer-reused"),
    ),
    Clause("interrupt.answer-kept", EVERY_SUITE, "invariant", answers_are_kept),
    Clause("interrupt.duplicate-resume", EVERY_SUITE, "invariant", duplicate_resume, ("reused",)),
)

"""Who asked what, and who got which answer: what the triggers of interrupt bugs share."""

from collections.abc import Iterator
from dataclasses import dataclass

from ...harness.model.bug import Sighting
from ...harness.model.history import Asked
from ...harness.model.views import Attempt, CallView
from ..shared.checks.callers import asks_in
from .triggers import call_of, lineage


def holder(attempt: Attempt) -> Attempt:
    """The attempt whose task keeps this one's answers and counters. Tools use their caller's."""
    return next(each for each in lineage(attempt) if each.began.role != "tool")


def awaits_an_answer(attempt: Attempt) -> bool:
    """It paused for a question, its own or one from below, and not just at a breakpoint."""
    asking = (asker for asker, ask in asks_in(call_of(attempt)) if not ask.answered)
    return attempt.fate == "paused" and any(attempt in lineage(asker) for asker in asking)


def asks(it: Sighting) -> Iterator[tuple[Attempt, Asked]]:
    """Those on the thread of the violation, up to it."""
    thread = it.calls[-1].began.thread
    for call in (call for call in it.calls if call.began.thread == thread):
        yield from ((asker, ask) for asker, ask in asks_in(call) if ask.seq <= it.seq)


def offending_ask(it: Sighting) -> tuple[Attempt, Asked] | None:
    """The last, if there are several."""
    found = [(asker, ask) for asker, ask in asks(it) if ask.seq in it.violation.events]
    return max(found, key=lambda pair: pair[1].seq, default=None)


def last_to_pause(it: Sighting, question: str, before: int) -> Attempt | None:
    paused = (
        asker
        for asker, ask in reversed(list(asks(it)))
        if ask.question == question and not ask.answered and ask.seq < before
    )
    return next(paused, None)


def outdated_questions(it: Sighting) -> list[Attempt]:
    """For each question that only `get_state` lists, the last attempt of the node that holds it."""
    call = it.calls[-1] if it.is_of("store.matches-result/question-extra") else None
    if not (call and call.after and call.ended):
        return []
    extra = sorted(set(call.after.questions) - set(call.ended.questions))
    askers = filter(None, (last_to_pause(it, question, it.seq) for question in extra))
    latest = {a.task_run.task: a for earlier in it.calls for a in earlier.attempts}
    return [latest[lineage(asker)[-1].task_run.task] for asker in askers]


@dataclass(frozen=True, slots=True)
class Misdelivery:
    """An answer that came back from another interrupt than its own."""

    taker: Attempt
    ask: Asked
    sender: CallView
    owner: Attempt
    """The attempt that had paused for it."""
    users: tuple[Attempt, ...]
    """The attempts of other tasks that got it, before, at its own interrupt."""

    @property
    def is_fresh(self) -> bool:
        return self.sender is call_of(self.taker)


def misdelivery(it: Sighting) -> Misdelivery | None:
    """Of an answer that was sent with no interrupt id."""
    found = offending_ask(it) if it.check == "interrupt.own-answer" else None
    if found is None:
        return None
    taker, ask = found
    for call in (call for call in reversed(it.calls) if not call.began.by_id):
        for question, answer in call.began.answers.items():
            owner = last_to_pause(it, question, call.began.seq)
            if owner and repr(answer) == repr(ask.answer):
                users = (
                    user
                    for user, its in asks(it)
                    if its.seq > call.began.seq and its.answered
                    if (its.question, its.answer) == (question, answer)
                    if holder(user).task_run is not holder(taker).task_run
                )
                return Misdelivery(taker, ask, call, owner, tuple(users))
    return None


def asked_anew(it: Sighting) -> Iterator[tuple[Attempt, Asked, Attempt]]:
    """How the violation can follow from a lost answer: the answer's last user and ask, and the
    attempt that then paused there, or took there what was meant for a later interrupt."""
    of_answers = it.is_of("interrupt.answer-kept", "interrupt.own-answer", "input.resume")
    found = offending_ask(it) if of_answers else None
    if found is None:
        return
    suspects = [found]
    if it.check == "input.resume":
        suspects += [(a, ask) for a, ask in asks(it) if call_of(a) is call_of(found[0])]
    for asker, again in suspects:
        earlier = [
            (user, ask)
            for user, ask in asks(it)
            if ask.question == again.question and ask.answered and ask.seq < again.seq
            # A retry's subgraphs and tasks are other tasks to the engine.
            if user.began.claims.task_id == asker.began.claims.task_id
        ]
        if earlier and call_of(earlier[-1][0]) is not call_of(asker):
            yield *earlier[-1], asker

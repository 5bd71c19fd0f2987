"""A resume delivers its answer to the interrupt that waits for it."""

from collections.abc import Iterator
from itertools import pairwise

from ...harness.model.clause import Check, Clause, expect
from ...harness.model.profile import Profile
from ...harness.model.trace import Trace
from ...harness.model.views import Attempt
from ..shared.checks.callers import (
    asks_in,
    circumstance,
    restarted_between,
    stays_paused,
    tampered_threads,
    was_retried,
)


def resume_answers(trace: Trace, profile: Profile) -> Iterator[Check]:
    """`Command(resume=...)` runs the paused function again from its top, and this time `interrupt`
    returns the answer, whatever its value."""
    tampered = tampered_threads(trace)
    for paused, call in pairwise(trace.calls):
        if call.began.action != "resume" or not paused.orderly or call.began.thread in tampered:
            continue
        askers = {ask.question: attempt for attempt, ask in asks_in(paused)}
        firsts = {ask.question: (attempt, ask) for attempt, ask in reversed(list(asks_in(call)))}
        for question in call.began.answers:
            asker = askers.get(question)
            if asker is None or not stays_paused(asker):
                continue
            again = firsts.get(question)
            if again and not restarted_between(trace, asker, again[0]):
                yield expect(
                    again[1].answered,
                    "ignored" + _likely_cause(trace, again[0]),
                    f"{question} returns {call.began.answers[question]!r}",
                    "it paused again",
                    call.began,
                    again[1],
                )


def _likely_cause(trace: Trace, asker: Attempt) -> str:
    if was_retried(trace, asker):
        return "-under-retry"
    exit_only = trace.scenario.options.durability == "exit"
    return "-under-exit" if exit_only else circumstance(trace, asker)


CLAUSES = (Clause("input.resume", "resume", "documented", resume_answers),)

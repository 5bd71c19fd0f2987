"""Failures that no handler takes, beside siblings that are in trouble too."""

from collections.abc import Iterator

from ...harness.model.clause import Check, Clause, expect
from ...harness.model.profile import Profile
from ...harness.model.trace import Trace
from ...harness.model.views import Attempt, CallView
from ..shared.checks.deadlines import TIE
from ..shared.checks.outcomes import (
    broke_down,
    ended_freely,
    failed_for_good,
    in_ms,
    judgeable,
    outcome_text,
    plainly_succeeded,
    supersteps,
)
from ..shared.checks.retry_rules import accepts, attempts_allowed


def multiple(trace: Trace, profile: Profile) -> Iterator[Check]:
    """When several nodes of one superstep fail unhandled, the run raises the error of one."""
    for step in supersteps(trace):
        scope_run = step.scope_run
        failed = [s.last for s in step.nodes if not s.due_handler and failed_for_good(s, profile)]
        if len(failed) < 2 or not ended_freely(scope_run):
            continue
        others = set(step.finals).difference(failed)
        if all(plainly_succeeded(a) or a.fate in ("cancelled", "paused") for a in others):
            expected = f"the error of {' or '.join(attempt.label for attempt in failed)}"
            events = (*(attempt.stop for attempt in failed), scope_run.end)
            yield expect(scope_run.culprits, "other", expected, outcome_text(scope_run), *events)


def sibling_backoff(trace: Trace, profile: Profile) -> Iterator[Check]:
    """An unhandled failure is raised at once, although a sibling is waiting to retry.

    Judged when no other function is running, and the checkpointer answers at once.
    """
    store = trace.scenario.store
    if not trace.punctual or (store and not store.instant):
        return
    for call in trace.calls:
        root = call.root
        if not (len(root.culprits) == 1 and root.end and ended_freely(root) and judgeable(call)):
            continue
        culprit = root.culprits[0]
        failure = culprit.stop
        if failure is None or _busy_after(call, failure.at):
            continue
        if any(_backing_off(attempt, failure.at, profile) for attempt in call.attempts):
            delay, expected = root.end.at - failure.at, f"{culprit.label} fails the call at once"
            yield expect(delay <= TIE, "held", expected, f"{in_ms(delay)} later", failure, root.end)


def _busy_after(call: CallView, time: int) -> bool:
    started = (attempt for attempt in call.attempts if attempt.began.at <= time)
    ends = ((attempt.router or attempt).ended for attempt in started)
    return any(end is None or end.at > time or end.how == "cancelled" for end in ends)


def _backing_off(attempt: Attempt, time: int, profile: Profile) -> bool:
    task_run, following = attempt.task_run, attempt.following
    if task_run.scope_run.kind != "root" or not (attempt.stop and broke_down(attempt)):
        return False
    waiting = attempt.stop.at < time and (following is None or following.began.at > time)
    owed = attempt.number < attempts_allowed(task_run.retry) and accepts(attempt, profile)
    return bool(waiting and owed)


CLAUSES = (
    Clause("fail.multiple", "handlers", "observed", multiple),
    Clause("fail.sibling-backoff", "handlers", "observed", sibling_backoff),
)

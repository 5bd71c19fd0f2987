"""The waits between attempts, and the warnings that go with them."""

from collections.abc import Iterator
from dataclasses import dataclass

from ...harness.model.clause import HELD, Check, Clause, Dialect, expect, violation
from ...harness.model.history import MICROS_PER_MS, Moment
from ...harness.model.policies import Retry
from ...harness.model.profile import Profile
from ...harness.model.trace import Trace
from ...harness.model.views import Attempt
from ..shared.checks.deadlines import TIE, muddled, stopped_at_once, timed_out
from ..shared.checks.retry_rules import (
    MAX_JITTER,
    attempts_allowed,
    backoff,
    cap_of,
    fresh_task_runs,
)

_WAITS_TO_SHOW_JITTER = 3
_ROUNDING = 2
"""In microseconds."""


@dataclass(frozen=True, slots=True)
class _Wait:
    after: Attempt
    retry: Retry
    start: Moment
    end: Moment
    exact: bool
    """Nothing but the policy can have made it longer."""

    @property
    def length(self) -> int:
        return self.end.at - self.start.at

    @property
    def due(self) -> float:
        return backoff(self.retry, self.after.number)

    @property
    def jittered(self) -> bool:
        return self.retry.jitter is not False

    def check(self, holds: bool, kind: str, bound: str, micros: float) -> Check:
        where = f"after attempt {self.after.number} of {self.after.label}"
        expected = f"a wait of {bound} {micros / MICROS_PER_MS:g} ms {where}"
        observed = f"{self.length / MICROS_PER_MS:g} ms"
        return expect(holds, kind, expected, observed, self.start, self.end)


def backoff_grows(trace: Trace, profile: Profile) -> Iterator[Check]:
    """The first wait is the initial interval, and the factor multiplies each next one, up to a cap.

    The defaults are 500 ms, 2 and 128 s. Jitter may lengthen a wait but never shortens it.
    """
    for wait in _waits(trace):
        if wait.length < wait.due - TIE:
            yield wait.check(False, "too-short", "at least", wait.due)
        elif wait.exact and not wait.jittered and wait.due < cap_of(wait.retry):
            yield wait.check(wait.length <= wait.due + TIE, "too-long", "just", wait.due)


def max_interval(trace: Trace, profile: Profile) -> Iterator[Check]:
    """No wait between attempts is longer than the policy's maximum interval.

    Both LangGraphs add their jitter after the cap, so a wait may pass it by up to a second.
    """
    for wait in _waits(trace):
        cap, room = cap_of(wait.retry), MAX_JITTER if wait.jittered else 0
        if not wait.exact or wait.due + room < cap:
            continue
        if not cap + TIE < wait.length <= cap + room + TIE:
            yield wait.check(wait.length <= cap + TIE, "uncapped", "at most", cap)
        elif profile.jitter_passes_cap:
            yield Dialect("jitter is added after the cap")
        else:
            yield wait.check(False, "jitter-past-cap", "at most", cap)


def jitter(trace: Trace, profile: Profile) -> Iterator[Check]:
    """Unless the policy turns it off, jitter lengthens the waits.

    One bare wait can be chance, so this takes three with room to spare under their cap.
    """
    waits = [
        wait
        for wait in _waits(trace)
        if wait.exact and wait.jittered and wait.due + MAX_JITTER <= cap_of(wait.retry)
    ]
    if len(waits) >= _WAITS_TO_SHOW_JITTER:
        yield expect(
            any(abs(wait.length - wait.due) > _ROUNDING for wait in waits),
            "absent",
            "waits that differ from the bare backoff",
            f"{len(waits)} waits with no jitter at all",
            *(wait.end for wait in waits),
        )


def jitter_size(trace: Trace, profile: Profile) -> Iterator[Check]:
    """Jitter adds at most a second to a wait, whatever the interval."""
    for wait in _waits(trace):
        if wait.exact and wait.jittered and wait.due < cap_of(wait.retry):
            most = wait.due + MAX_JITTER
            yield wait.check(wait.length <= most + TIE, "too-large", "at most", most)


def log_warning(trace: Trace, profile: Profile) -> Iterator[Check]:
    """Each retry logs a warning, unless its policy turns that off.

    A warning counts if it speaks of retrying. LangGraph for Python logs retries below that level.
    """
    for call in trace.calls:
        retries = [each for each in call.attempts if each.number > 1 and each.task_run.retry]
        if not retries:
            continue
        warnings = [event for event in call.logged if "retr" in event.message.lower()]
        loud = [each.began for each in retries if _warns(each)]
        # A warning may come before the wait, and so before a retry that never starts.
        most = sum(_warns(each) and _may_be_followed(each) for each in call.attempts)
        observed = f"{len(warnings)} warnings"
        if len(warnings) > (most if profile.warns_on_retry else 0):
            expected = f"at most {most if profile.warns_on_retry else 0} retry warnings"
            yield violation("unwanted", expected, observed, *warnings)
        elif len(warnings) >= len(loud):
            yield HELD
        elif profile.warns_on_retry:
            yield violation(
                "missing", f"a warning for each of {len(loud)} retries", observed, *loud
            )
        else:
            yield Dialect("retries are not logged as warnings")


def _may_be_followed(attempt: Attempt) -> bool:
    """A retry too many is for `retry.max-attempts` to report, and is rightly logged."""
    return bool(attempt.following) or attempt.number < attempts_allowed(attempt.task_run.retry)


def _warns(attempt: Attempt) -> bool:
    retry = attempt.task_run.retry
    return retry is not None and retry.log_warning is not False


def _waits(trace: Trace) -> Iterator[_Wait]:
    unhindered = trace.punctual and trace.scenario.options.max_concurrency is None
    for task_run in fresh_task_runs(trace):
        for attempt in task_run.attempts[:-1]:
            stop, following = attempt.stop, attempt.following
            if not (task_run.retry and stop and following) or muddled(attempt):
                continue
            at_once = stopped_at_once(trace, attempt)
            if attempt.fate == "failed" and (at_once or task_run.timeout is None):
                if trace.punctual or task_run.timeout is None:
                    yield _Wait(
                        attempt, task_run.retry, stop, following.began, unhindered and at_once
                    )
            elif trace.punctual and at_once and timed_out(attempt):
                left = attempt.ended is not None and attempt.ended.at <= stop.at
                yield _Wait(attempt, task_run.retry, stop, following.began, unhindered and left)


CLAUSES = (
    Clause("retry.backoff", "retry", "documented", backoff_grows),
    Clause("retry.max-interval", "retry", "documented", max_interval),
    Clause("retry.jitter", "retry", "documented", jitter),
    Clause("retry.jitter-size", "retry", "observed", jitter_size),
    Clause("retry.log-warning", "retry", "documented", log_warning),
)

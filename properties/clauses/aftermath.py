"""What came of a task: the rest of its superstep, the superstep after, and where its error went."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from ...harness.model.clause import HELD, Check, violation
from ...harness.model.fates import blames
from ...harness.model.graph import NOWHERE
from ...harness.model.history import MICROS_PER_MS, Began, Ended, ErrorView
from ...harness.model.memo import Remembers, once
from ...harness.model.profile import Profile
from ...harness.model.trace import Trace
from ...harness.model.views import Attempt, CallView, Series, Stretch
from .deadlines import TIE, deadlines, interfered_at
from .eligibility import due_a_retry


@dataclass(frozen=True, slots=True)
class Superstep(Remembers):
    """The nodes that one stretch ran together. A resumed superstep may be only a part."""

    stretch: Stretch
    nodes: list[Series]
    handlers: list[Series]
    successors: list[Series] | None
    """All that the next superstep ran; None unless it is known to have started in full."""
    log: list[str] | None
    """The log with this superstep's writes folded in, if anybody saw it."""

    @property
    def finals(self) -> list[Attempt]:
        """The attempt that had the last word for each task."""
        unhandled = [series for series in self.nodes if not series.handler]
        return [series.last for series in (*unhandled, *self.handlers)]


def legible(call: CallView) -> bool:
    """Whether a body that was stopped can only have been stopped by the engine, for a reason.

    A raised cancellation looks like the engine's own to whoever awaits it, and a Command to the
    parent of the root ends the graph without the caller being told.
    """
    for attempt in call.attempts:
        ended = (attempt.router or attempt).ended
        if ended and ended.fault and ended.fault.type == "cancelled":
            return False
        if attempt.ended and attempt.ended.to_parent and attempt.series.stretch is call.root:
            return False
    return True


def legible_stretches(trace: Trace) -> Iterator[Stretch]:
    return iter(once(_legible_stretches, trace))


def _legible_stretches(trace: Trace) -> list[Stretch]:
    calls = {call for call in trace.calls if legible(call)}
    return [stretch for stretch in trace.stretches if stretch.call in calls]


def legible_series(trace: Trace, *roles: str) -> Iterator[Series]:
    every = (series for stretch in legible_stretches(trace) for series in stretch.series)
    return (series for series in every if series.role in roles)


def supersteps(trace: Trace) -> Iterator[Superstep]:
    return iter(once(_supersteps, trace))


def _supersteps(trace: Trace) -> list[Superstep]:
    cached, stretches = trace.scenario.options.cache, legible_stretches(trace)
    return [step for stretch in stretches for step in supersteps_of(stretch, cached=cached)]


def supersteps_of(stretch: Stretch, *, cached: bool) -> Iterator[Superstep]:
    """With a cache, a node may take its turn without running."""
    steps: dict[int, list[Series]] = {}
    for series in stretch.series:
        if series.role in ("node", "handler"):
            steps.setdefault(series.task[1], []).append(series)
    finished = stretch.call.finished if stretch.kind == "root" else stretch.how == "returned"
    for number, members in steps.items():
        following = steps.get(number + 1, [])
        whole = not cached and (finished or number + 2 in steps)
        # The target of a Send sees its payload, not the state.
        views = [series.first.began.seen for series in following if not series.first.began.key]
        state = views[0] if views else stretch.value if finished else None
        yield Superstep(
            stretch,
            nodes=[series for series in members if series.role == "node"],
            handlers=[series for series in members if series.role == "handler"],
            successors=following if whole else None,
            log=state.get("log") if isinstance(state, dict) else None,
        )


def broke_down(attempt: Attempt) -> bool:
    """Whether it raised, or was stopped once its timeout was due."""
    if attempt.fate == "timed-out" and attempt.stop:
        return attempt.stop.at >= deadlines(attempt)[0] - TIE
    return attempt.fate == "failed"


def failed_for_good(series: Series, profile: Profile) -> bool:
    return broke_down(series.last) and due_a_retry(series.last, profile) is False


def stopped_for_nothing(attempt: Attempt) -> bool:
    """Whether it was cancelled with no failure, cut or timeout to account for it."""
    return attempt.fate == "timed-out" and not broke_down(attempt)


def plainly_succeeded(attempt: Attempt) -> bool:
    """Whether it returned a result that no engine can object to."""
    if attempt.fate != "succeeded":
        return False
    ends = endings(attempt)
    return all(
        end.how == "returned"
        and not end.to_parent
        and set(end.writes) <= {"log"}
        and NOWHERE not in destinations(end)
        for end in ends
    )


def endings(attempt: Attempt) -> list[Ended]:
    """Its own end, and its router's."""
    return [part.ended for part in (attempt, attempt.router) if part and part.ended]


def destinations(ended: Ended) -> tuple[str, ...]:
    return (*ended.goto, *(sent.node for sent in ended.sends))


def logged(step: Superstep, token: str, kind: str, expected: str, end: Ended | None) -> Check:
    """That the log after the superstep holds this token."""
    holds = token in once(_tokens_logged, step)
    return HELD if holds else violation(kind, expected, f"{step.log}", end)


def _tokens_logged(step: Superstep) -> set[str]:
    return set(step.log or ())


def successors_by_node(step: Superstep) -> dict[str, Began]:
    return once(_successors_by_node, step)


def _successors_by_node(step: Superstep) -> dict[str, Began]:
    return {after.first.began.node: after.first.began for after in step.successors or ()}


def _started_next(step: Superstep) -> set[tuple[str, str | None]]:
    return {(s.first.began.node, s.first.began.key) for s in step.successors or ()}


def unstarted(ended: Ended, step: Superstep) -> list[str]:
    """The destinations of a Command that the next superstep left out."""
    started = once(_started_next, step)
    wanted = [*((name, None) for name in ended.goto), *((s.node, s.key) for s in ended.sends)]
    graph = step.stretch.graph
    return [name for name, key in wanted if graph.node(name) and (name, key) not in started]


def ended_freely(stretch: Stretch) -> bool:
    """Whether it came to an end of the engine's choosing, with nothing outside stopping it."""
    if not (stretch.end and stretch.series and stretch.call.orderly):
        return False
    return stretch.how != "cancelled" and interfered_at(stretch.series[0].first) == math.inf


def passed_over(attempt: Attempt) -> bool:
    """Whether its stretch went on to a peaceful end, as if it had not failed."""
    stretch = attempt.series.stretch
    return ended_freely(stretch) and stretch.undisturbed and not stretch.error


def ended_by(stretch: Stretch, attempt: Attempt) -> bool:
    """Whether the stretch raised this attempt's error, and nobody else's."""
    others = any(culprit is not attempt for culprit in stretch.culprits)
    error = stretch.error
    return bool(error and blames(error, attempt) and not others and not _may_be_its_own(stretch))


def _may_be_its_own(stretch: Stretch) -> bool:
    """A graph and its subgraph can each meet a clash or the limit, and word it alike."""
    kind = stretch.error.type if stretch.error else None
    steps = [series.first.began.step for series in stretch.series if series.role == "node"]
    had_siblings = bool(steps) and steps.count(steps[-1]) > 1
    return kind == "GraphRecursionError" or (kind == "InvalidUpdateError" and had_siblings)


def error_text(error: ErrorView | None) -> str:
    return f"{error.type}: {error.message}" if error else "no error"


def outcome_text(stretch: Stretch) -> str:
    subject = "the call" if stretch.kind == "root" else f"the {stretch.kind}"
    return f"{subject} {stretch.how}" + (f" {error_text(stretch.error)}" if stretch.error else "")


def in_ms(micros: float) -> str:
    return f"{micros / MICROS_PER_MS:.0f} ms"

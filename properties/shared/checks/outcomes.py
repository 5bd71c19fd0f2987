"""What came of a task: the rest of its superstep, the superstep after, and where its error went."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from ....harness.model.clause import HELD, Check, violation
from ....harness.model.fates import blames
from ....harness.model.graph import NOWHERE
from ....harness.model.history import MICROS_PER_MS, Began, Ended, ErrorView
from ....harness.model.memo import Remembers, once
from ....harness.model.profile import Profile
from ....harness.model.trace import Trace
from ....harness.model.views import Attempt, CallView, ScopeRun, TaskRun
from .deadlines import TIE, deadlines, interfered_at
from .retry_rules import due_a_retry
from .supersteps import finished


@dataclass(frozen=True, slots=True)
class Superstep(Remembers):
    """The nodes that one scope run ran together. A resumed superstep may be only a part."""

    scope_run: ScopeRun
    nodes: list[TaskRun]
    handlers: list[TaskRun]
    successors: list[TaskRun] | None
    """All that the next superstep ran; None unless it is known to have started in full."""
    log: list[str] | None
    """The log with this superstep's writes applied, if anybody saw it."""

    @property
    def finals(self) -> list[Attempt]:
        """The attempt that had the last word for each task."""
        unhandled = [task_run for task_run in self.nodes if not task_run.handler]
        return [task_run.last for task_run in (*unhandled, *self.handlers)]


def judgeable(call: CallView) -> bool:
    """Whether a function that was stopped can only have been stopped by the engine, for a reason.

    A raised cancellation looks like the engine's own to whoever awaits it, and a Command to the
    parent of the root ends the graph without the caller being told.
    """
    for attempt in call.attempts:
        ended = (attempt.router or attempt).ended
        if ended and ended.fault and ended.fault.type == "cancelled":
            return False
        if attempt.ended and attempt.ended.to_parent and attempt.task_run.scope_run is call.root:
            return False
    return True


def judgeable_scope_runs(trace: Trace) -> Iterator[ScopeRun]:
    return iter(once(_judgeable_scope_runs, trace))


def _judgeable_scope_runs(trace: Trace) -> list[ScopeRun]:
    calls = {call for call in trace.calls if judgeable(call)}
    return [scope_run for scope_run in trace.scope_runs if scope_run.call in calls]


def judgeable_task_runs(trace: Trace, *roles: str) -> Iterator[TaskRun]:
    every = (
        task_run for scope_run in judgeable_scope_runs(trace) for task_run in scope_run.task_runs
    )
    return (task_run for task_run in every if task_run.role in roles)


def supersteps(trace: Trace) -> Iterator[Superstep]:
    return iter(once(_supersteps, trace))


def _supersteps(trace: Trace) -> list[Superstep]:
    cached, scope_runs = trace.scenario.options.cache, judgeable_scope_runs(trace)
    return [step for scope_run in scope_runs for step in supersteps_of(scope_run, cached=cached)]


def supersteps_of(scope_run: ScopeRun, *, cached: bool) -> Iterator[Superstep]:
    """With a cache, a node may take its turn without running."""
    steps: dict[int, list[TaskRun]] = {}
    for task_run in scope_run.task_runs:
        if task_run.role in ("node", "handler"):
            steps.setdefault(task_run.task[1], []).append(task_run)
    for number, members in steps.items():
        following = steps.get(number + 1, [])
        whole = not cached and (finished(scope_run) or number + 2 in steps)
        # The target of a Send sees its payload, not the state.
        views = [
            task_run.first.began.seen for task_run in following if not task_run.first.began.key
        ]
        state = views[0] if views else scope_run.value if finished(scope_run) else None
        yield Superstep(
            scope_run,
            nodes=[task_run for task_run in members if task_run.role == "node"],
            handlers=[task_run for task_run in members if task_run.role == "handler"],
            successors=following if whole else None,
            log=state.get("log") if isinstance(state, dict) else None,
        )


def broke_down(attempt: Attempt) -> bool:
    """Whether it raised, or was stopped once its timeout was due."""
    if attempt.fate == "timed-out" and attempt.stop:
        return attempt.stop.at >= deadlines(attempt)[0] - TIE
    return attempt.fate == "failed"


def failed_for_good(task_run: TaskRun, profile: Profile) -> bool:
    return broke_down(task_run.last) and due_a_retry(task_run.last, profile) is False


def stopped_for_nothing(attempt: Attempt) -> bool:
    """Whether it was cancelled with no failure, fault or timeout to account for it."""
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
    graph = step.scope_run.graph
    return [name for name, key in wanted if graph.node(name) and (name, key) not in started]


def ended_freely(scope_run: ScopeRun) -> bool:
    """Whether it came to an end of the engine's choosing, with nothing outside stopping it."""
    if not (scope_run.end and scope_run.task_runs and scope_run.call.orderly):
        return False
    return scope_run.how != "cancelled" and interfered_at(scope_run.task_runs[0].first) == math.inf


def passed_over(attempt: Attempt) -> bool:
    """Whether its scope run went on to a peaceful end, as if it had not failed."""
    scope_run = attempt.task_run.scope_run
    return ended_freely(scope_run) and scope_run.undisturbed and not scope_run.error


def ended_by(scope_run: ScopeRun, attempt: Attempt) -> bool:
    """Whether the scope run raised this attempt's error, and nobody else's."""
    others = any(culprit is not attempt for culprit in scope_run.culprits)
    error = scope_run.error
    return bool(error and blames(error, attempt) and not others and not _may_be_its_own(scope_run))


def _may_be_its_own(scope_run: ScopeRun) -> bool:
    """A graph and its subgraph can each meet a clash or the limit, and word it alike."""
    kind = scope_run.error.type if scope_run.error else None
    steps = [
        task_run.first.began.step for task_run in scope_run.task_runs if task_run.role == "node"
    ]
    had_siblings = bool(steps) and steps.count(steps[-1]) > 1
    return kind == "GraphRecursionError" or (kind == "InvalidUpdateError" and had_siblings)


def error_text(error: ErrorView | None) -> str:
    return f"{error.type}: {error.message}" if error else "no error"


def outcome_text(scope_run: ScopeRun) -> str:
    subject = "the call" if scope_run.kind == "root" else f"the {scope_run.kind}"
    return f"{subject} {scope_run.how}" + (
        f" {error_text(scope_run.error)}" if scope_run.error else ""
    )


def in_ms(micros: float) -> str:
    return f"{micros / MICROS_PER_MS:.0f} ms"

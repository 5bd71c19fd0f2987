"""Nothing lost, nothing twice, nothing skipped: the invariants that follow tokens and triggers."""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from ...harness.model.clause import EVERY_SUITE, HELD, Check, Clause, Violation, violation
from ...harness.model.graph import Graph, Node
from ...harness.model.history import Role
from ...harness.model.memo import once
from ...harness.model.profile import Profile
from ...harness.model.trace import Trace
from ...harness.model.views import Attempt
from ..shared.checks.callers import was_retried
from ..shared.checks.supersteps import author
from .work_done import ENTRY_STEP, StepWork, TaskName, Work, WorkAt, results_of, work_over_time


def writes_apply_once(trace: Trace, profile: Profile) -> Iterator[Check]:
    """What a node reads, and what a run returns, holds each earlier superstep's writes exactly
    once, and nothing from an attempt that failed or was replaced.

    Every invocation appends its own token to a list, so a lost, repeated or leaked write shows
    directly in what later nodes read.
    """
    for point in work_over_time(trace):
        log = _log_at(point)
        if log is not None:
            yield _verdict(trace, point, _audit(trace, point, log))


def _log_at(point: WorkAt) -> list[str] | None:
    if attempt := point.attempt:
        reads_state = attempt.began.key is None and attempt.began.role != "router"
        return attempt.began.seen.get("log", []) if reads_state else None
    if not point.finished or point.scope_run.value is None:
        return None
    log: list[str] = point.scope_run.value.get("log", [])
    return log


def _audit(trace: Trace, point: WorkAt, log: list[str]) -> Violation | None:
    done, reader = point.done, point.attempt
    who = f"{reader.label} read" if reader else "the result holds"
    left = Counter(log)
    for token, count in left.items():
        if count > 1:
            kind = "twice" if author(trace, token) else "input-twice"
            return violation(kind, f"{token} once", f"{who} {log}", point.moment)
    works = done.relevant_before(reader.began.step if reader else math.inf)
    # An entrypoint that never finished has returned nothing, its input included.
    for token in done.certain if log or all(work.winners for work in works) else ():
        if not left.pop(token, 0):
            return violation("input-lost", f"{token} kept", f"{who} {log}", point.moment)
    for work in works:
        tokens = work.tokens
        if not tokens and not work.winners:
            return None  # unfinished work is for `run.no-skipped-work` to report
        if tokens and not any(left.pop(token, 0) for token in reversed(tokens)):
            events = (work.winners[-1].ended, point.moment)
            return violation("lost", f"{tokens[-1]} applied", f"{who} {log}", *events)
        for ended in (ended for attempt in work.half_done for ended in results_of(attempt)):
            for token in ended.writes.get("log", ()):
                left.pop(token, 0)
    possible = set(done.possible)
    stray = next((token for token in left if token not in possible), None)
    if stray is None:
        return None
    writer = author(trace, stray)
    stop = writer.stop if writer else None
    return violation("leaked", f"no trace of {stray}", f"{who} {log}", stop, point.moment)


def _verdict(trace: Trace, point: WorkAt, found: Violation | None) -> Check:
    """Below a caller that was retried, any symptom has one cause: two goes were mixed up."""
    if found is None:
        return HELD
    parent = point.scope_run.parent
    return replace(found, kind="under-retry") if parent and was_retried(trace, parent) else found


@dataclass(slots=True)
class _Triggers:
    """The tasks that one superstep's results call for."""

    due: set[TaskName] = field(default_factory=set)
    allowed: set[TaskName] = field(default_factory=set)
    cut_short: bool = False
    """A router returned just as the run was being stopped."""


def _triggered_by(attempt: Attempt, graph: Graph) -> set[TaskName]:
    names = list(attempt.script.next) if isinstance(attempt.script, Node) else []
    sends: list[TaskName] = []
    for ended in results_of(attempt):
        names += ended.goto
        sends += [(sent.node, sent.key) for sent in ended.sends]
    return {task for task in (*((name, None) for name in names), *sends) if graph.node(task[0])}


def _routed_too_late(attempt: Attempt) -> bool:
    routed = attempt.router or attempt.began.role == "router"
    return bool(routed and attempt.stop and not attempt.task_run.scope_run.calm_at(attempt.stop.at))


@dataclass(frozen=True, slots=True)
class _Course:
    """How a graph got past one superstep of its work."""

    triggers: _Triggers
    arrived: tuple[frozenset[str], ...]
    """At each join."""
    joins_are_known: bool
    entry: dict[TaskName, Work] = field(default_factory=dict)
    supersteps: tuple[tuple[_Triggers, dict[TaskName, Work]], ...] = ()
    """With what called for each: the latest, and those before it that were not in order."""


def _courses(trace: Trace) -> dict[StepWork, _Course]:
    """Filled in as they are needed, so that no resume goes through earlier supersteps again."""
    return {}


def _course(trace: Trace, point: WorkAt) -> _Course:
    graph, done, known = point.scope_run.graph, point.done, once(_courses, trace)
    step_work, unread = done.last, []
    while step_work and step_work not in known:
        unread.append(step_work)
        step_work = step_work.previous
    if step_work:
        course = known[step_work]
    else:
        triggers = _Triggers({(name, None) for name in graph.entry})
        # A join keeps its arrivals from earlier turns, which this turn's work does not show.
        course = _Course(triggers, (frozenset(),) * len(graph.joins), done.first_turn)
    for step_work in reversed(unread):
        course = known[step_work] = _past(step_work, course, graph)
    return course


def _past(step_work: StepWork, course: _Course, graph: Graph) -> _Course:
    entry, supersteps, before = course.entry, course.supersteps, course.triggers
    if step_work.step == ENTRY_STEP:
        entry = step_work.tasks
        triggers = _Triggers({*before.due}, {*before.allowed}, before.cut_short)
    else:
        sound = supersteps and _in_order(*supersteps[-1])
        supersteps = (*(supersteps[:-1] if sound else supersteps), (before, step_work.tasks))
        triggers = _Triggers()
    finished, joins_are_known = set(), course.joins_are_known
    for work in step_work.tasks.values():
        for winner in work.winners[-1:]:
            triggers.due |= _triggered_by(winner, graph)
            triggers.cut_short |= _routed_too_late(winner)
            finished |= {winner.began.node} if winner.began.role == "node" else set()
        for attempt in work.half_done:
            triggers.allowed |= _triggered_by(attempt, graph)
            joins_are_known = False
    arrived = []
    for join, sources in zip(graph.joins, course.arrived, strict=True):
        sources |= finished.intersection(join.sources)
        if not joins_are_known:
            triggers.allowed.add((join.target, None))
        elif sources == set(join.sources):
            triggers.due.add((join.target, None))
            sources = frozenset()
        arrived.append(sources)
    return _Course(triggers, tuple(arrived), joins_are_known, entry, supersteps)


def _in_order(triggers: _Triggers, tasks: dict[TaskName, Work]) -> bool:
    called_for = triggers.due <= tasks.keys() <= triggers.due | triggers.allowed
    return called_for and all(work.winners for work in tasks.values())


def no_skipped_work(trace: Trace, profile: Profile) -> Iterator[Check]:
    """A graph neither moves on nor reports success until every triggered task has finished, by its
    own result or by its handler's. A concurrency limit only makes a task wait."""
    for point in work_over_time(trace):
        if point.attempt:
            continue
        last = point.done.last
        if queued := _left_queued(trace, point):
            yield queued
        elif point.finished or (last and last.previous):
            yield _verdict(trace, point, _skipped(point, _course(trace, point)))


def _left_queued(trace: Trace, point: WorkAt) -> Violation | None:
    """The graph returned from a superstep that had filled its slots and had tasks still waiting."""
    limit, scope_run = trace.scenario.options.max_concurrency, point.scope_run
    if not (limit and scope_run.task_runs and scope_run.how == "returned"):
        return None
    last = scope_run.task_runs[-1].task[1]
    ran = {
        (s.first.began.node, s.first.began.key) for s in scope_run.task_runs if s.task[1] == last
    }
    supersteps = _course(trace, point).supersteps
    if len(ran) < limit or not supersteps:
        return None
    triggers, tasks = supersteps[-1]
    # Work that was lost with a router in an earlier call was never in this call's queue.
    done = {name for name, work in tasks.items() if work.winners or _owing(work) == "router"}
    waiting = triggers.due - ran - done
    if not waiting or triggers.cut_short:
        return None
    expected = f"{min(node for node, _ in waiting)} runs once a slot is free"
    found = violation("left-queued", expected, "its graph returned without it", point.moment)
    return replace(found, eclipses=True)


def _skipped(point: WorkAt, course: _Course) -> Violation | None:
    end = point.moment
    went_on = "the run reported success" if point.finished else "the next superstep began"
    supersteps = [(_Triggers(), course.entry), *course.supersteps, (course.triggers, {})]
    for triggers, tasks in supersteps if point.finished else supersteps[:-2]:
        for node, _ in sorted(triggers.due - set(tasks), key=str):
            kind = "router-unfinished" if triggers.cut_short else "never-started"
            return violation(kind, f"{node} runs", f"{went_on} without it", end)
        for work in tasks.values():
            if not work.winners:
                last = work.latest.router or work.latest
                kind = f"{_owing(work)}-unfinished"
                observed = f"it {_last_seen(last)}, yet {went_on}"
                return violation(kind, f"{last.label} finishes", observed, last.stop, end)
    return None


def _owing(work: Work) -> Role:
    """The part of an unfinished task that it stopped at."""
    last = work.latest.router or work.latest
    return "router" if last.ended and last.ended.how == "returned" else last.began.role


def _last_seen(attempt: Attempt) -> str:
    how = attempt.ended.how if attempt.ended else None
    endings = {None: "never ended", "cancelled": "was cancelled", "returned": "was not routed"}
    return endings.get(how, str(how))


def no_extra_work(trace: Trace, profile: Profile) -> Iterator[Check]:
    """A node starts only if an edge, a route, a Send or a full join of the superstep before calls
    for it."""
    for point in work_over_time(trace):
        if point.attempt is None and (last := point.done.last):
            yield _verdict(trace, point, _extra(trace, point, last))


def _extra(trace: Trace, point: WorkAt, last: StepWork) -> Violation | None:
    if any(not work.winners for work in point.done.relevant_before(last.step)):
        return None  # unfinished work is for `run.no-skipped-work` to report
    for triggers, tasks in _course(trace, point).supersteps:
        for name, work in tasks.items():
            if name not in triggers.due and name not in triggers.allowed:
                due = sorted(node for node, _ in triggers.due)
                kind = "untriggered"
                return violation(kind, f"only {due} run", f"{name[0]} ran", work.latest.began)
        if triggers.due - set(tasks):
            return None  # It may yet run late, which is for `run.no-skipped-work` to report.
    return None


CLAUSES = (
    Clause("run.writes-once", EVERY_SUITE, "invariant", writes_apply_once, ("under-retry",)),
    Clause(
        "run.no-skipped-work",
        EVERY_SUITE,
        "invariant",
        no_skipped_work,
        ("router-unfinished", "under-retry"),
    ),
    Clause("run.no-extra-work", EVERY_SUITE, "invariant", no_extra_work),
)


def went_astray(twin: Trace, profile: Profile) -> bool:
    """A comparison run that lost or skipped work is no standard. That is reported elsewhere."""
    checks = (check for clause in CLAUSES for check in clause.judge(twin, profile))
    return any(isinstance(check, Violation) for check in checks)

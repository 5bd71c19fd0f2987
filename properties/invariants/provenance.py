"""Nothing lost, nothing twice, nothing skipped: the invariants that follow tokens and triggers."""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from ...harness.model.clause import EVERY_SUITE, HELD, Check, Clause, Violation, violation
from ...harness.model.graph import Graph, Node
from ...harness.model.history import Role, token_number
from ...harness.model.memo import once
from ...harness.model.profile import Profile
from ...harness.model.trace import Trace
from ...harness.model.views import Attempt
from ..shared.checks.callers import was_retried
from .work_done import ENTRY_STEP, Page, Standing, TaskName, Work, results_of, standings


def writes_apply_once(trace: Trace, profile: Profile) -> Iterator[Check]:
    """What a node reads, and what a run returns, holds each earlier superstep's writes exactly
    once, and nothing from an attempt that failed or was replaced.

    Every invocation appends its own token to a list, so a lost, repeated or leaked write shows
    directly in what later nodes read.
    """
    for standing in standings(trace):
        log = _log_at(standing)
        if log is not None:
            yield _verdict(trace, standing, _audit(trace, standing, log))


def _log_at(standing: Standing) -> list[str] | None:
    if attempt := standing.attempt:
        reads_state = attempt.began.key is None and attempt.began.role != "router"
        return attempt.began.seen.get("log", []) if reads_state else None
    if not standing.finished or standing.scope_run.value is None:
        return None
    log: list[str] = standing.scope_run.value.get("log", [])
    return log


def _audit(trace: Trace, standing: Standing, log: list[str]) -> Violation | None:
    ledger, reader = standing.ledger, standing.attempt
    who = f"{reader.label} read" if reader else "the result holds"
    left = Counter(log)
    for token, count in left.items():
        if count > 1:
            kind = "twice" if _writer(trace, token) else "input-twice"
            return violation(kind, f"{token} once", f"{who} {log}", standing.moment)
    works = ledger.telling_before(reader.began.step if reader else math.inf)
    # An entrypoint that never finished has returned nothing, its input included.
    for token in ledger.certain if log or all(work.winners for work in works) else ():
        if not left.pop(token, 0):
            return violation("input-lost", f"{token} kept", f"{who} {log}", standing.moment)
    for work in works:
        tokens = work.tokens
        if not tokens and not work.winners:
            return None  # unfinished work is for `run.no-skipped-work` to report
        if tokens and not any(left.pop(token, 0) for token in reversed(tokens)):
            events = (work.winners[-1].ended, standing.moment)
            return violation("lost", f"{tokens[-1]} applied", f"{who} {log}", *events)
        for attempt in work.half_done:
            left.pop(attempt.token, 0)
    possible = set(ledger.possible)
    stray = next((token for token in left if token not in possible), None)
    if stray is None:
        return None
    writer = _writer(trace, stray)
    stop = writer.stop if writer else None
    return violation("leaked", f"no trace of {stray}", f"{who} {log}", stop, standing.moment)


def _writer(trace: Trace, token: str) -> Attempt | None:
    return trace.by_id.get(token_number(token) or 0)


def _verdict(trace: Trace, standing: Standing, found: Violation | None) -> Check:
    """Below a caller that was retried, any symptom has one cause: two goes were mixed up."""
    if found is None:
        return HELD
    parent = standing.scope_run.parent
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
    """How a graph got past one page of its ledger."""

    triggers: _Triggers
    arrived: tuple[frozenset[str], ...]
    """At each join."""
    joins_are_known: bool
    entry: dict[TaskName, Work] = field(default_factory=dict)
    supersteps: tuple[tuple[_Triggers, dict[TaskName, Work]], ...] = ()
    """With what called for each: the latest, and those before it that were not in order."""


def _courses(trace: Trace) -> dict[Page, _Course]:
    """Filled in as they are needed, so that no resume goes through earlier supersteps again."""
    return {}


def _course(trace: Trace, standing: Standing) -> _Course:
    graph, ledger, known = standing.scope_run.graph, standing.ledger, once(_courses, trace)
    page, unread = ledger.last, []
    while page and page not in known:
        unread.append(page)
        page = page.previous
    if page:
        course = known[page]
    else:
        triggers = _Triggers({(name, None) for name in graph.entry})
        # A join keeps its arrivals from earlier turns, which this ledger does not know.
        course = _Course(triggers, (frozenset(),) * len(graph.joins), ledger.first_turn)
    for page in reversed(unread):
        course = known[page] = _past(page, course, graph)
    return course


def _past(page: Page, course: _Course, graph: Graph) -> _Course:
    entry, supersteps, before = course.entry, course.supersteps, course.triggers
    if page.step == ENTRY_STEP:
        entry, triggers = page.tasks, _Triggers({*before.due}, {*before.allowed}, before.cut_short)
    else:
        sound = supersteps and _in_order(*supersteps[-1])
        supersteps = (*(supersteps[:-1] if sound else supersteps), (before, page.tasks))
        triggers = _Triggers()
    finished, joins_are_known = set(), course.joins_are_known
    for work in page.tasks.values():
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
    for standing in standings(trace):
        if standing.attempt:
            continue
        last = standing.ledger.last
        if queued := _left_queued(trace, standing):
            yield queued
        elif standing.finished or (last and last.previous):
            yield _verdict(trace, standing, _skipped(standing, _course(trace, standing)))


def _left_queued(trace: Trace, standing: Standing) -> Violation | None:
    """The graph returned from a superstep that had filled its slots and had tasks still waiting."""
    limit, scope_run = trace.scenario.options.max_concurrency, standing.scope_run
    if not (limit and scope_run.task_runs and scope_run.how == "returned"):
        return None
    last = scope_run.task_runs[-1].task[1]
    ran = {
        (s.first.began.node, s.first.began.key) for s in scope_run.task_runs if s.task[1] == last
    }
    supersteps = _course(trace, standing).supersteps
    if len(ran) < limit or not supersteps:
        return None
    triggers, tasks = supersteps[-1]
    # Work that was lost with a router in an earlier call was never in this call's queue.
    done = {name for name, work in tasks.items() if work.winners or _owing(work) == "router"}
    waiting = triggers.due - ran - done
    if not waiting or triggers.cut_short:
        return None
    expected = f"{min(node for node, _ in waiting)} runs once a slot is free"
    found = violation("left-queued", expected, "its graph returned without it", standing.moment)
    return replace(found, eclipses=True)


def _skipped(standing: Standing, course: _Course) -> Violation | None:
    end = standing.moment
    went_on = "the run reported success" if standing.finished else "the next superstep began"
    supersteps = [(_Triggers(), course.entry), *course.supersteps, (course.triggers, {})]
    for triggers, tasks in supersteps if standing.finished else supersteps[:-2]:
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
    for standing in standings(trace):
        if standing.attempt is None and (last := standing.ledger.last):
            yield _verdict(trace, standing, _extra(trace, standing, last))


def _extra(trace: Trace, standing: Standing, last: Page) -> Violation | None:
    if any(not work.winners for work in standing.ledger.telling_before(last.step)):
        return None  # unfinished work is for `run.no-skipped-work` to report
    for triggers, tasks in _course(trace, standing).supersteps:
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
    """A twin that lost or skipped work is no standard. Its own invariant reports that elsewhere."""
    checks = (check for clause in CLAUSES for check in clause.judge(twin, profile))
    return any(isinstance(check, Violation) for check in checks)

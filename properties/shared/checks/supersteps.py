"""Regroup each scope run by superstep, with the state before and after, for clauses to share."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from ....harness.model.clause import Check, expect, violation
from ....harness.model.graph import Node
from ....harness.model.history import ErrorView, Moment, Sent, Values, token_number
from ....harness.model.memo import Remembers, once
from ....harness.model.trace import Trace
from ....harness.model.views import Attempt, CallView, ScopeRun, TaskRun
from .callers import ancestors

PLAIN = ("note", "private")
UNTRACKED = ("scratch", "loose")


@dataclass(frozen=True, slots=True)
class Reading:
    """The state as a node, a caller or `get_state` found it."""

    values: Values
    event: Moment
    hidden: tuple[str, ...] = ()
    """Keys that this reader is not due to see as they are."""
    only_log: bool = False

    @property
    def log(self) -> list[str]:
        return log_of(self.values)

    def shows(self, key: str) -> bool:
        return key == "log" if self.only_log else key not in self.hidden


@dataclass(slots=True, eq=False)
class Superstep(Remembers):
    """What one scope run ran of one superstep. An entry router makes a superstep of its own."""

    scope_run: ScopeRun
    number: int
    tasks: list[TaskRun]
    """A handler is reached through its node, unless it was resumed without it."""
    writers: list[Attempt]
    """The attempt that ended each task well, where there plainly is one."""
    whole: bool
    """No part of it ran in an earlier scope run."""
    following: Superstep | None = None
    completed: bool = False
    """The engine went on from it, or reported the run complete."""
    after: Reading | None = None
    applied_by: list[Attempt] | None = None
    """Kept here by the function `applied_by`, once a clause has asked."""

    @property
    def settled(self) -> bool:
        return len(self.writers) == len(self.tasks)

    @property
    def readers(self) -> list[Attempt]:
        """The invocations that were handed the state, and not a Send's payload."""
        return once(_readers, self)

    @property
    def before(self) -> Reading | None:
        return once(_before, self)

    @property
    def error(self) -> ErrorView | None:
        """The engine's own error, if that is what ended the scope run at this superstep."""
        error = self.scope_run.error
        return error if error and not error.injected and not self.following else None

    def writing(self, key: str) -> list[Attempt]:
        return once(_writers_by_key, self).get(key, [])

    def holds(self, attempt: Attempt) -> bool:
        """Whether the attempt belongs to this superstep, in this scope run or another."""
        return attempt.task_run.task[:2] == self.tasks[0].task[:2]


def _readers(step: Superstep) -> list[Attempt]:
    runs = (*step.tasks, *(task.handler for task in step.tasks if task.handler))
    attempts = (attempt for one in runs if one.role != "router" for attempt in one.attempts)
    return [attempt for attempt in attempts if attempt.began.key is None]


def _before(step: Superstep) -> Reading | None:
    return next((Reading(a.began.seen, a.began) for a in step.readers), None)


def _writers_by_key(step: Superstep) -> dict[str, list[Attempt]]:
    writers: dict[str, list[Attempt]] = {}
    for writer in step.writers:
        for key in writes_of(writer):
            writers.setdefault(key, []).append(writer)
    return writers


def supersteps(trace: Trace) -> tuple[Superstep, ...]:
    """There are none under a node cache, whose hits are tasks that the harness cannot see."""
    return once(_supersteps, trace)


def _supersteps(trace: Trace) -> tuple[Superstep, ...]:
    if caching(trace):
        return ()
    begun: set[tuple[str, int]] = set()
    found: list[Superstep] = []
    for scope_run in trace.scope_runs:
        if scope_run.kind in ("root", "subgraph") and not scope_run.graph.entrypoint:
            found += _supersteps_of(trace, scope_run, begun)
            begun.update(task_run.task[:2] for task_run in scope_run.task_runs)
    return tuple(found)


def _supersteps_of(
    trace: Trace, scope_run: ScopeRun, begun: set[tuple[str, int]]
) -> list[Superstep]:
    grouped: dict[tuple[str, int], list[TaskRun]] = defaultdict(list)
    for task_run in scope_run.task_runs:
        if not task_run.handled:
            grouped[task_run.task[:2]].append(task_run)
    steps = [
        Superstep(
            scope_run, key[1], tasks, [w for t in tasks if (w := _writer(t))], key not in begun
        )
        for key, tasks in grouped.items()
    ]
    for step, following in pairwise(steps):
        step.following, step.completed, step.after = following, True, following.before
    if steps and finished(scope_run):
        steps[-1].completed, steps[-1].after = True, result_of(trace, scope_run)
    return steps


def _writer(task: TaskRun) -> Attempt | None:
    if task.handler and task.last.router:
        return None  # Engines may keep the node's update beside its handler's.
    last = (task.handler or task).last
    ended = last.ended
    plain = ended and ended.how == "returned" and not ended.to_parent
    return last if plain and last.fate == "succeeded" else None


def caching(trace: Trace) -> bool:
    graphs = trace.scenario.graph.all_graphs()
    owners = (owner for graph in graphs for owner in (graph.defaults, *graph.nodes))
    return trace.scenario.options.cache and any(owner.cache for owner in owners)


def finished(scope_run: ScopeRun) -> bool:
    return scope_run.call.finished if scope_run.kind == "root" else scope_run.how == "returned"


def result_of(trace: Trace, scope_run: ScopeRun) -> Reading | None:
    """The state that a finished scope run ended with."""
    options, call = trace.scenario.options, scope_run.call
    hidden: tuple[str, ...] = ("private",) if scope_run.graph.narrow_io else ()
    if scope_run.kind == "root" and options.nested:
        hidden += ("echo",)
    if scope_run.end and isinstance(scope_run.value, dict):
        only_log = options.only_log and scope_run.kind == "root"
        return Reading(scope_run.value, scope_run.end, hidden, only_log)
    if scope_run.kind == "root" and call.after and not call.after.error:
        return Reading(call.after.values, call.after, (*hidden, *UNTRACKED))
    return None


def starts_afresh(call: CallView) -> bool:
    """Plain input, on a thread that nothing has touched."""
    return call.began.action == "start" and call.before is None


def writes_of(attempt: Attempt) -> Values:
    return attempt.ended.writes if attempt.ended else {}


def log_of(values: Values | None) -> list[str]:
    return list((values or {}).get("log") or ())


def author(trace: Trace, value: object) -> Attempt | None:
    """The invocation whose token ends this value. What a client wrote has none."""
    return trace.by_id.get(token_number(value) or 0) if isinstance(value, str) else None


def applied_by(trace: Trace, step: Superstep) -> list[Attempt]:
    """Whose tokens the superstep added to the log, in order, those saved before a resume too."""
    if step.applied_by is None:
        authors = (author(trace, token) for token in (step.after.log if step.after else ()))
        step.applied_by = [attempt for attempt in authors if attempt and step.holds(attempt)]
    return step.applied_by


def strings_in(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, Mapping):
        for key, item in value.items():
            yield key
            yield from strings_in(item)
    elif isinstance(value, list | tuple):
        for item in value:
            yield from strings_in(item)


def has_code(error: ErrorView, code: str) -> bool:
    return code in error.message or code in error.attributes.values()


def edges_of(writer: Attempt) -> tuple[str, ...]:
    """The static edges that fire with this writer. A handler fires none."""
    if writer.began.role == "router":
        return writer.task_run.scope_run.graph.entry
    return writer.script.next if isinstance(writer.script, Node) else ()


def gotos_of(writer: Attempt) -> tuple[str, ...]:
    """The names that its Command and its router chose."""
    ends = (part.ended for part in (writer, writer.router) if part)
    return tuple(name for ended in ends if ended for name in ended.goto)


def sends_of(writer: Attempt) -> tuple[Sent, ...]:
    ends = (part.ended for part in (writer, writer.router) if part)
    return tuple(sent for ended in ends if ended for sent in ended.sends)


def triggered(step: Superstep) -> set[tuple[str, str | None]]:
    """The tasks that its writers called for, joins aside, as a node and a Send's key."""
    return once(_triggered, step)


def _triggered(step: Superstep) -> set[tuple[str, str | None]]:
    tasks: set[tuple[str, str | None]] = set()
    for writer in step.writers:
        tasks.update((name, None) for name in (*edges_of(writer), *gotos_of(writer)))
        tasks.update((sent.node, sent.key) for sent in sends_of(writer))
    return {task for task in tasks if step.scope_run.graph.node(task[0])}


def started_next(step: Superstep) -> set[tuple[str, str | None]] | None:
    """The tasks of the next superstep; None unless all of them had their chance to start."""
    return once(_started_next, step)


def _started_next(step: Superstep) -> set[tuple[str, str | None]] | None:
    if step.following is None:
        # A run that a stray pause stopped is `run.no-skipped-work`'s, whatever routed the rest.
        stopped = step.tasks[0].task[:2] in once(_steps_above_pauses, step.scope_run.call)
        return set() if step.completed and not stopped else None
    firsts = (task.first.began for task in step.following.tasks)
    return {(began.node, began.key) for began in firsts} if step.following.completed else None


def _steps_above_pauses(call: CallView) -> set[tuple[str, int]]:
    paused = (attempt for attempt in call.attempts if attempt.fate == "paused")
    return {caller.task_run.task[:2] for attempt in paused for caller in ancestors(attempt)}


def clash_is_refused(trace: Trace, step: Superstep, key: str, code: str = "") -> Iterator[Check]:
    by_task = {attempt.label: attempt for attempt in (*applied_by(trace, step), *step.writers)}
    rivals = [attempt.ended for attempt in by_task.values() if key in writes_of(attempt)]
    if len(rivals) < 2:
        return
    expected, error = f"{len(rivals)} writes to {key} raise {code or 'an error'}", step.error
    if step.completed:
        yield violation("accepted", expected, "the run went on", *rivals)
    elif error and step.settled and not _may_fail_otherwise(step):
        refused = error.type == "InvalidUpdateError" and has_code(error, code)
        observed = f"{error.type}: {error.message}"
        yield expect(refused, "wrong-error", expected, observed, *rivals, step.scope_run.end)


def _may_fail_otherwise(step: Superstep) -> bool:
    scratch_and_plain = len(step.writing("scratch")) > 1 and any(map(step.writing, PLAIN))
    refusable = any(map(step.writing, ("mistyped", "messages")))
    return scratch_and_plain or refusable or not step.whole or bool(step.scope_run.culprits)

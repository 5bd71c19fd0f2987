"""Which work counts in each graph at each moment of a history.

A crash may lose supersteps, which then run again and may go another way. One local rule sorts
that out: work that starts in a superstep voids all later supersteps of its graph, and a node's
new attempt replaces what its handler did before. It may also lose a caller's whole retry, and then
nothing tells which of the caller's attempts its subgraph goes on from.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

from ...harness.model.fates import delegate_of
from ...harness.model.graph import START
from ...harness.model.history import Ended, Moment, token_label
from ...harness.model.memo import once
from ...harness.model.trace import Trace
from ...harness.model.views import Attempt, CallView, ScopeRun, TaskKey
from ..shared.checks.callers import ancestors, has_rival_commands, tampered_threads
from ..shared.checks.supersteps import author, caching, finished

TaskName = tuple[str, str | None]
"""A node, and the key of the Send that started it."""

Scope = str | tuple[TaskKey, str, int]
"""A thread, or the task, role and slot that call a subgraph."""

ENTRY_STEP = -1


@dataclass(frozen=True, slots=True)
class Work:
    """The attempts at one task that have not been voided."""

    nodes: tuple[Attempt, ...] = ()
    handlers: tuple[Attempt, ...] = ()

    @property
    def latest(self) -> Attempt:
        return (self.handlers or self.nodes)[-1]

    @property
    def winners(self) -> tuple[Attempt, ...]:
        """The attempts of which exactly one must count. Empty while the task is unfinished."""
        if not self.handlers and not _delivered(self.nodes[-1]):
            return ()
        return tuple(attempt for attempt in self.handlers or self.nodes if _delivered(attempt))

    @property
    def half_done(self) -> tuple[Attempt, ...]:
        """Handled attempts that returned before their router failed. Their update may count."""
        return tuple(attempt for attempt in self.nodes if attempt.router and self.handlers)

    @property
    def tokens(self) -> list[str]:
        ends = (ended for winner in self.winners for ended in results_of(winner))
        return [token for ended in ends for token in ended.writes.get("log", ())]


def results_of(attempt: Attempt) -> Iterator[Ended]:
    """What the attempt handed to its graph: its own result or its subgraph's, and its router's."""
    parts = (delegate_of(attempt) or attempt, attempt.router)
    return (part.ended for part in parts if part and part.ended)


def _delivered(attempt: Attempt) -> bool:
    # An engine may keep the result of a function that outlived a sibling's failure.
    outlived = attempt.fate == "cancelled" and attempt.ended and attempt.ended.how == "returned"
    return attempt.fate == "succeeded" or bool(outlived)


@dataclass(slots=True, eq=False)
class StepWork:
    """One superstep's work. Several `WorkDone` share it, so it is sealed before it is read."""

    step: int
    tasks: dict[TaskName, Work]
    previous: StepWork | None
    relevant: tuple[Work, ...] | None = None
    """Once sealed: the work so far, less what finished and can have left no token."""

    def seal(self) -> None:
        if self.relevant is None:
            own = (w for w in self.tasks.values() if w.tokens or w.half_done or not w.winners)
            self.relevant = ((self.previous and self.previous.relevant) or ()) + tuple(own)


@dataclass(frozen=True, slots=True)
class WorkDone:
    """The work that counts in one graph's current turn."""

    last: StepWork | None = None
    certain: tuple[str, ...] = ()
    """Tokens from the client and from earlier turns that the log must hold."""
    possible: tuple[str, ...] = ()
    first_turn: bool = True

    def with_attempt(self, attempt: Attempt) -> WorkDone:
        began = attempt.began
        step_work = self._open_step(ENTRY_STEP if began.node == START else began.step)
        name = (began.node, began.key)
        work = step_work.tasks.get(name, _NO_WORK)
        if began.role == "handler":
            step_work.tasks[name] = Work(work.nodes, (*work.handlers, attempt))
        else:
            step_work.tasks[name] = Work((*work.nodes, attempt))
        if step_work is self.last:
            return self
        return WorkDone(step_work, self.certain, self.possible, self.first_turn)

    def relevant_before(self, step: float) -> tuple[Work, ...]:
        step_work = self._last_before(step)
        return (step_work and step_work.relevant) or ()

    def _open_step(self, step: int) -> StepWork:
        step_work = self._last_before(step + 1)
        if step_work and step_work.step == step:
            if step_work.relevant is None:
                return step_work
            return StepWork(step, dict(step_work.tasks), step_work.previous)
        if step_work:
            step_work.seal()
        return StepWork(step, {}, step_work)

    def _last_before(self, step: float) -> StepWork | None:
        step_work = self.last
        while step_work and step_work.step >= step:
            step_work = step_work.previous
        return step_work


_NO_WORK = Work()
_EMPTY = WorkDone()


@dataclass(frozen=True, slots=True)
class WorkAt:
    """The work as one scope run left it, or its earlier supersteps as one attempt found them."""

    done: WorkDone
    scope_run: ScopeRun
    attempt: Attempt | None = None

    @property
    def finished(self) -> bool:
        return finished(self.scope_run) and self.attempt is None

    @property
    def moment(self) -> Moment | None:
        return self.attempt.began if self.attempt else self.scope_run.end


def work_over_time(trace: Trace) -> tuple[WorkAt, ...]:
    return once(_work_over_time, trace)


def _work_over_time(trace: Trace) -> tuple[WorkAt, ...]:
    if not _provenance_is_visible(trace):
        return ()
    tampered = tampered_threads(trace)
    done_by_scope: dict[Scope, WorkDone] = {}
    found: list[WorkAt] = []
    in_doubt: set[Scope] = set()
    for call in trace.calls:
        if (thread := call.began.thread) not in tampered:
            done_by_scope[thread] = _after_request(trace, done_by_scope.get(thread, _EMPTY), call)
            during = list(_during(call, done_by_scope))
            found += (each for each in during if _scope_name(each.scope_run) not in in_doubt)
            in_doubt |= _unsaved_retries(call, during)
    return tuple(found)


def _unsaved_retries(call: CallView, during: list[WorkAt]) -> set[Scope]:
    """The subgraphs that a retry started over, in a call that a fault kept from saving that."""
    if call.orderly:
        return set()
    applied = (event for event in call.stored if event.phase == "applied")
    saved = {event.checkpoint_id for event in applied if event.kind == "checkpoint"}
    latest = {_scope_name(each.scope_run): each.scope_run for each in during if each.attempt}
    return {
        scope
        for scope, scope_run in latest.items()
        if any(caller.number > 1 for caller in ancestors(scope_run.task_runs[0].first))
        and not any(
            task_run.first.began.claims.checkpoint_id in saved for task_run in scope_run.task_runs
        )
    }


def _during(call: CallView, done_by_scope: dict[Scope, WorkDone]) -> Iterator[WorkAt]:
    scope_runs = [call.root]
    moments: list[tuple[int, ScopeRun, Attempt | None]] = []
    for attempt in call.attempts:
        if attempt.began.role not in ("task", "tool"):
            moments.append((attempt.began.seq, attempt.task_run.scope_run, attempt))
        for part in (attempt, attempt.router):
            scope_runs += [s for s in part.children if s.kind == "subgraph"] if part else []
    moments += [(scope_run.end.seq, scope_run, None) for scope_run in scope_runs if scope_run.end]
    for _, scope_run, starting in sorted(moments, key=lambda moment: moment[0]):
        scope = _scope_name(scope_run)
        done = done_by_scope.get(scope, _EMPTY)
        if starting:
            done = done_by_scope[scope] = done.with_attempt(starting)
        elif done.last:
            done.last.seal()
        yield WorkAt(done, scope_run, starting)


def _scope_name(scope_run: ScopeRun) -> Scope:
    if parent := scope_run.parent:
        return parent.task_run.task, parent.began.role, scope_run.slot
    return scope_run.call.began.thread


def _after_request(trace: Trace, done: WorkDone, call: CallView) -> WorkDone:
    sent = tuple(call.began.writes.get("log", ()))
    if call.began.action != "start":
        refused = call.how == "raised" and not call.attempts
        certain, possible = (sent, ()) if call.orderly and not refused else ((), sent)
        return replace(done, certain=done.certain + certain, possible=done.possible + possible)
    if call.before is None or call.before.step is None:
        return WorkDone(certain=sent)
    # New input may drop what was pending in an unfinished superstep.
    earlier = call.before.values.get("log", ())
    over = any(other.finished and other.after is call.before for other in trace.calls)
    settled = {token for token in earlier if _is_settled(trace, token, call.before.step, over)}
    kept = tuple(token for token in earlier if token in settled)
    possible = tuple(token for token in earlier if token not in settled)
    return WorkDone(None, kept + sent, possible, first_turn=False)


def _is_settled(trace: Trace, token: str, saved_step: int, over: bool) -> bool:
    writer = author(trace, token)
    if writer is None:
        return token_label(token) == "input" and over
    outermost = writer
    while outermost.task_run.scope_run.parent:
        outermost = outermost.task_run.scope_run.parent
    return outermost.began.step <= saved_step


def _provenance_is_visible(trace: Trace) -> bool:
    """False where work can count without a recorded invocation, or a dialect decides its fate."""
    scenario = trace.scenario
    for attempt in trace.attempts:
        at_root = attempt.task_run.scope_run.kind == "root"
        if attempt.fate == "misreturned" or (at_root and attempt.ended and attempt.ended.to_parent):
            return False
    if has_rival_commands(trace) or any(call.same_input for call in scenario.calls):
        return False
    graphs = list(scenario.graph.all_graphs())
    if caching(trace):
        # A cache answers for a node that meets the same input twice.
        nested = scenario.options.nested or len(graphs) > 1
        return not nested and not any(b.result.silent for graph in graphs for b in graph.bodies())
    return True

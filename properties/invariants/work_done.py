"""Which work stands in each graph at each moment of a history.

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
from ...harness.model.history import Ended, Moment, token_label, token_number
from ...harness.model.memo import once
from ...harness.model.trace import Trace
from ...harness.model.views import Attempt, CallView, ScopeRun, TaskKey
from ..shared.checks.callers import ancestors, has_rival_commands, tampered_threads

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
    # An engine may keep the result of a body that outlived a sibling's failure.
    outlived = attempt.fate == "cancelled" and attempt.ended and attempt.ended.how == "returned"
    return attempt.fate == "succeeded" or bool(outlived)


@dataclass(slots=True, eq=False)
class Page:
    """One superstep's work. Ledgers share their pages, so each is sealed before it is read."""

    step: int
    tasks: dict[TaskName, Work]
    previous: Page | None
    telling: tuple[Work, ...] | None = None
    """Once sealed: the work so far, less what finished and can have left no token."""

    def seal(self) -> None:
        if self.telling is None:
            own = (w for w in self.tasks.values() if w.tokens or w.half_done or not w.winners)
            self.telling = ((self.previous and self.previous.telling) or ()) + tuple(own)


@dataclass(frozen=True, slots=True)
class Ledger:
    """The standing work of one graph in its current turn."""

    last: Page | None = None
    certain: tuple[str, ...] = ()
    """Tokens from the client and from earlier turns that the log must hold."""
    possible: tuple[str, ...] = ()
    first_turn: bool = True

    def with_attempt(self, attempt: Attempt) -> Ledger:
        began = attempt.began
        page = self._open_page(ENTRY_STEP if began.node == START else began.step)
        name = (began.node, began.key)
        work = page.tasks.get(name, _NO_WORK)
        if began.role == "handler":
            page.tasks[name] = Work(work.nodes, (*work.handlers, attempt))
        else:
            page.tasks[name] = Work((*work.nodes, attempt))
        if page is self.last:
            return self
        return Ledger(page, self.certain, self.possible, self.first_turn)

    def telling_before(self, step: float) -> tuple[Work, ...]:
        page = self._last_before(step)
        return (page and page.telling) or ()

    def _open_page(self, step: int) -> Page:
        page = self._last_before(step + 1)
        if page and page.step == step:
            return page if page.telling is None else Page(step, dict(page.tasks), page.previous)
        if page:
            page.seal()
        return Page(step, {}, page)

    def _last_before(self, step: float) -> Page | None:
        page = self.last
        while page and page.step >= step:
            page = page.previous
        return page


_NO_WORK = Work()
_EMPTY = Ledger()


@dataclass(frozen=True, slots=True)
class Standing:
    """The ledger as one stretch left it, or its earlier supersteps as one attempt found them."""

    ledger: Ledger
    scope_run: ScopeRun
    attempt: Attempt | None = None

    @property
    def finished(self) -> bool:
        scope_run = self.scope_run
        done = scope_run.call.finished if scope_run.kind == "root" else scope_run.how == "returned"
        return done and self.attempt is None

    @property
    def moment(self) -> Moment | None:
        return self.attempt.began if self.attempt else self.scope_run.end


def standings(trace: Trace) -> tuple[Standing, ...]:
    return once(_standings, trace)


def _standings(trace: Trace) -> tuple[Standing, ...]:
    if not _provenance_is_visible(trace):
        return ()
    tampered = tampered_threads(trace)
    ledgers: dict[Scope, Ledger] = {}
    found: list[Standing] = []
    in_doubt: set[Scope] = set()
    for call in trace.calls:
        if (thread := call.began.thread) not in tampered:
            ledgers[thread] = _after_request(trace, ledgers.get(thread, _EMPTY), call)
            during = list(_during(call, ledgers))
            found += (each for each in during if _scope_name(each.scope_run) not in in_doubt)
            in_doubt |= _unsaved_retries(call, during)
    return tuple(found)


def _unsaved_retries(call: CallView, during: list[Standing]) -> set[Scope]:
    """The subgraphs that a retry started over, in a call that was cut before it saved that."""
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


def _during(call: CallView, ledgers: dict[Scope, Ledger]) -> Iterator[Standing]:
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
        ledger = ledgers.get(scope, _EMPTY)
        if starting:
            ledger = ledgers[scope] = ledger.with_attempt(starting)
        elif ledger.last:
            ledger.last.seal()
        yield Standing(ledger, scope_run, starting)


def _scope_name(scope_run: ScopeRun) -> Scope:
    if parent := scope_run.parent:
        return parent.task_run.task, parent.began.role, scope_run.slot
    return scope_run.call.began.thread


def _after_request(trace: Trace, ledger: Ledger, call: CallView) -> Ledger:
    sent = tuple(call.began.writes.get("log", ()))
    if call.began.action != "start":
        refused = call.how == "raised" and not call.attempts
        certain, possible = (sent, ()) if call.orderly and not refused else ((), sent)
        return replace(
            ledger, certain=ledger.certain + certain, possible=ledger.possible + possible
        )
    if call.before is None or call.before.step is None:
        return Ledger(certain=sent)
    # New input may drop what was pending in an unfinished superstep.
    earlier = call.before.values.get("log", ())
    finished = any(other.finished and other.after is call.before for other in trace.calls)
    settled = {token for token in earlier if _is_settled(trace, token, call.before.step, finished)}
    kept = tuple(token for token in earlier if token in settled)
    possible = tuple(token for token in earlier if token not in settled)
    return Ledger(None, kept + sent, possible, first_turn=False)


def _is_settled(trace: Trace, token: str, saved_step: int, finished: bool) -> bool:
    writer = trace.by_id.get(token_number(token) or 0)
    if writer is None:
        return token_label(token) == "input" and finished
    outermost = writer
    while outermost.task_run.scope_run.parent:
        outermost = outermost.task_run.scope_run.parent
    return outermost.began.step <= saved_step


def _provenance_is_visible(trace: Trace) -> bool:
    """False where work can count without a witnessed invocation, or a dialect decides its fate."""
    scenario = trace.scenario
    for attempt in trace.attempts:
        at_root = attempt.task_run.scope_run.kind == "root"
        if attempt.fate == "misreturned" or (at_root and attempt.ended and attempt.ended.to_parent):
            return False
    if has_rival_commands(trace) or any(call.same_input for call in scenario.calls):
        return False
    graphs = list(scenario.graph.all_graphs())
    owners = (owner for graph in graphs for owner in (graph.defaults, *graph.nodes))
    if scenario.options.cache and any(owner.cache for owner in owners):
        # A cache answers for a node that meets the same input twice.
        nested = scenario.options.nested or len(graphs) > 1
        return not nested and not any(b.result.silent for graph in graphs for b in graph.bodies())
    return True

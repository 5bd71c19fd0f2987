"""Which work stands in each graph at each moment of a history.

A crash may lose supersteps, which then run again and may go another way. One local rule sorts
that out: work that starts in a superstep voids all later supersteps of its graph, and a node's
new attempt replaces what its handler did before. It may also lose a caller's whole retry, and then
nothing tells which of the caller's attempts its subgraph goes on from.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache

from ...harness.model.graph import START
from ...harness.model.history import Moment, token_label, token_number
from ...harness.model.trace import Trace
from ...harness.model.views import Attempt, CallView, Stretch
from .lineage import ancestors, has_rival_commands, tampered_threads

TaskName = tuple[str, str | None]
"""A node, and the key of the Send that started it."""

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


def _delivered(attempt: Attempt) -> bool:
    # An engine may keep the result of a body that outlived a sibling's failure.
    outlived = attempt.fate == "cancelled" and attempt.ended and attempt.ended.how == "returned"
    return attempt.fate == "succeeded" or bool(outlived)


@dataclass(frozen=True, slots=True)
class Ledger:
    """The standing work of one graph in its current turn."""

    steps: dict[int, dict[TaskName, Work]] = field(default_factory=dict)
    certain: tuple[str, ...] = ()
    """Tokens from the client and from earlier turns that the log must hold."""
    possible: tuple[str, ...] = ()
    first_turn: bool = True

    def with_attempt(self, attempt: Attempt) -> Ledger:
        began = attempt.began
        step = ENTRY_STEP if began.node == START else began.step
        name = (began.node, began.key)
        work = self.steps.get(step, {}).get(name, Work())
        if began.role == "handler":
            work = Work(work.nodes, (*work.handlers, attempt))
        else:
            work = Work((*work.nodes, attempt))
        steps = {number: tasks for number, tasks in self.steps.items() if number < step}
        steps[step] = {**self.steps.get(step, {}), name: work}
        return Ledger(steps, self.certain, self.possible, self.first_turn)

    def works_before(self, step: float) -> Iterator[Work]:
        for number, tasks in self.steps.items():
            if number < step:
                yield from tasks.values()


@dataclass(frozen=True, slots=True)
class Standing:
    """The ledger as one attempt found it, or as one stretch left it."""

    ledger: Ledger
    stretch: Stretch
    attempt: Attempt | None = None

    @property
    def finished(self) -> bool:
        stretch = self.stretch
        done = stretch.call.finished if stretch.kind == "root" else stretch.how == "returned"
        return done and self.attempt is None

    @property
    def moment(self) -> Moment | None:
        return self.attempt.began if self.attempt else self.stretch.end


@lru_cache(maxsize=1)
def standings(trace: Trace) -> tuple[Standing, ...]:
    if not _provenance_is_visible(trace):
        return ()
    tampered = tampered_threads(trace)
    ledgers: dict[str, Ledger] = {}
    found: list[Standing] = []
    in_doubt: set[str] = set()
    for call in trace.calls:
        if (thread := call.began.thread) not in tampered:
            ledgers[thread] = _after_request(trace, ledgers.get(thread, Ledger()), call)
            during = list(_during(call, ledgers))
            found += (each for each in during if _scope_name(each.stretch) not in in_doubt)
            in_doubt |= _unsaved_retries(call, during)
    return tuple(found)


def _unsaved_retries(call: CallView, during: list[Standing]) -> set[str]:
    """The subgraphs that a retry started over, in a call that was cut before it saved that."""
    if call.orderly:
        return set()
    applied = (event for event in call.stored if event.phase == "applied")
    saved = {event.checkpoint_id for event in applied if event.kind == "checkpoint"}
    latest = {_scope_name(each.stretch): each.stretch for each in during if each.attempt}
    return {
        scope
        for scope, stretch in latest.items()
        if any(caller.number > 1 for caller in ancestors(stretch.series[0].first))
        and not any(series.first.began.claims.checkpoint_id in saved for series in stretch.series)
    }


def _during(call: CallView, ledgers: dict[str, Ledger]) -> Iterator[Standing]:
    stretches = [call.root]
    moments: list[tuple[int, Stretch, Attempt | None]] = []
    for attempt in call.attempts:
        if attempt.began.role not in ("task", "tool"):
            moments.append((attempt.began.seq, attempt.series.stretch, attempt))
        for part in (attempt, attempt.router):
            stretches += [s for s in part.children if s.kind == "subgraph"] if part else []
    moments += [(stretch.end.seq, stretch, None) for stretch in stretches if stretch.end]
    for _, stretch, starting in sorted(moments, key=lambda moment: moment[0]):
        scope = _scope_name(stretch)
        ledger = ledgers.get(scope, Ledger())
        if starting:
            ledger = ledgers[scope] = ledger.with_attempt(starting)
        yield Standing(ledger, stretch, starting)


def _scope_name(stretch: Stretch) -> str:
    if parent := stretch.parent:
        return repr((parent.series.task, parent.began.role, stretch.slot))
    return stretch.call.began.thread


def _after_request(trace: Trace, ledger: Ledger, call: CallView) -> Ledger:
    sent = tuple(call.began.writes.get("log", ()))
    if call.began.action != "start":
        refused = call.how == "raised" and not call.attempts
        certain, possible = (sent, ()) if call.orderly and not refused else ((), sent)
        return Ledger(
            ledger.steps, ledger.certain + certain, ledger.possible + possible, ledger.first_turn
        )
    if call.before is None or call.before.step is None:
        return Ledger(certain=sent)
    # New input may drop what was pending in an unfinished superstep.
    earlier = call.before.values.get("log", ())
    kept = tuple(token for token in earlier if _is_settled(trace, token, call))
    return Ledger({}, kept + sent, tuple(t for t in earlier if t not in kept), first_turn=False)


def _is_settled(trace: Trace, token: str, call: CallView) -> bool:
    assert call.before and call.before.step is not None
    writer = trace.by_id.get(token_number(token) or 0)
    if writer is None:
        finished = any(earlier.finished and earlier.after is call.before for earlier in trace.calls)
        return token_label(token) == "input" and finished
    outermost = writer
    while outermost.series.stretch.parent:
        outermost = outermost.series.stretch.parent
    return outermost.began.step <= call.before.step


def _provenance_is_visible(trace: Trace) -> bool:
    """False where work can count without a witnessed invocation, or a dialect decides its fate."""
    scenario = trace.scenario
    for attempt in trace.attempts:
        at_root = attempt.series.stretch.kind == "root"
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

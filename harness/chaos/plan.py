"""Lists the fault points of a run."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

from .faults import CALL, Fault, Kind, Point
from .judge.progress import exchanges_under
from .log import Attempt, Exchange, Log
from .wire.messages import ACTIONS, Action

T = TypeVar("T")

_ONCE: tuple[Kind, ...] = ("lost", "hang", "truncated", "reset", "503", "429", "401")
_LASTING: tuple[Kind, ...] = ("503", "429", "401", "lost", "hang")
_STOPS: tuple[Kind, ...] = ("drain", "abort", "crash")
_SLOW_SECONDS = 2
_FEW = 4
_STORE_WRITES = 24
_FEWEST_STEADY_EVENTS = 3
"""With fewer, each would have to take more than half of the idle limit."""
_PAST_THE_LIMIT = 1.25


def ground_of(log: Log) -> frozenset[tuple[str, str]]:
    """The nodes that ran, and the endpoints that each called."""
    calls = ((sent.attempt.node, sent.endpoint) for sent in log.exchanges)
    return frozenset((*((attempt.node, "") for attempt in log.attempts), *calls))


@dataclass(slots=True)
class Planner:
    all_points: bool
    skipped: int = 0
    """How many repeats of a node, a request or a store write were left out."""

    def points(self, log: Log, known: frozenset[tuple[str, str]]) -> list[Point]:
        """The points of this trial that lie off the `known` ground."""
        attempts = [a for a in log.attempts if (a.node, "") not in known]
        exchanges = [s for s in log.exchanges if (s.attempt.node, s.endpoint) not in known]
        faults = [
            *self._at_requests(exchanges),
            *_paces(attempts, log),
            *_outages(exchanges),
            *self._at_nodes(attempts, log),
            *(() if known else self._at_store(log)),
        ]
        return [Point(faults=(*log.point.faults, fault)) for fault in dict.fromkeys(faults)]

    def _at_requests(self, exchanges: list[Exchange]) -> Iterator[Fault]:
        groups = defaultdict(list)
        for sent in exchanges:
            groups[sent.attempt.node, sent.endpoint].append(sent)
        for (node, endpoint), alike in groups.items():
            for sent in self._some(alike):
                fault = partial(
                    Fault, moment="request", nodes=(node,), endpoint=endpoint, nth=sent.nth
                )
                once, lasting = _ONCE, _LASTING
                stops = _STOPS
                if isinstance(sent.request, Action):  # Nothing waits for it, or answers it.
                    once, lasting, stops = ("error",), ("error",), ("drain", "crash")
                elif sent.request.method == CALL:
                    once = lasting = ("lost", "error")
                elif sent.request.method in ("GET", "HEAD"):  # To lose these is to reset them.
                    once, lasting = _ONCE[1:], _LASTING[:3]
                yield from (fault(kind=kind) for kind in once)
                yield from (fault(kind=kind, lasting=True) for kind in lasting)
                yield from (fault(kind=kind) for kind in stops)

    def _at_nodes(self, attempts: list[Attempt], log: Log) -> Iterator[Fault]:
        parents = {attempt.parent.node for attempt in log.attempts if attempt.parent}
        groups = defaultdict(list)
        for attempt in attempts:
            groups[attempt.node].append(attempt)
        for node, alike in groups.items():
            for attempt in self._some(alike):
                start = partial(Fault, moment="start", nodes=(node,), nth=attempt.nth)
                end = partial(start, moment="end")
                faults = [start(kind="error"), start(kind="error", lasting=True), end(kind="error")]
                faults = [] if node in parents else faults  # It fails when one of its parts does.
                faults += [start(kind="drain"), start(kind="abort"), start(kind="crash")]
                faults += [end(kind="crash"), end(kind="crash", slow_store=True)]
                yield from (f for f in faults if f.moment == "start" or attempt.how == "returned")

    def _at_store(self, log: Log) -> Iterator[Fault]:
        writes = range(1, log.counts["store",] + 1)
        # An odd stride meets both kinds of write, which tend to alternate.
        stride = (
            1
            if self.all_points or len(writes) <= _STORE_WRITES
            else len(writes) // _STORE_WRITES | 1
        )
        self.skipped += len(writes) - len(writes[::stride])
        for nth in writes[::stride]:
            for slow_store in (False, True):
                yield Fault(kind="crash", moment="store", nth=nth, slow_store=slow_store)

    def _some(self, repeats: Sequence[T]) -> Sequence[T]:
        if self.all_points or len(repeats) <= _FEW:
            return repeats
        self.skipped += len(repeats) - _FEW
        return [*repeats[:2], repeats[len(repeats) // 2], repeats[-1]]


def _paces(attempts: list[Attempt], log: Log) -> Iterator[Fault]:
    fault = partial(Fault, moment="throughout", lasting=True)
    paces: dict[str, float] = {}
    for attempt in attempts:
        if attempt.idle_limit:
            # Requests that leave together take the time of one.
            sent = [s for s in exchanges_under(attempt, log) if not isinstance(s.request, Action)]
            waves = {s.sent: len(s.answer.events()) for s in sent if s.answer}
            if (events := sum(waves.values())) >= _FEWEST_STEADY_EVENTS:
                pace = _PAST_THE_LIMIT * attempt.idle_limit / events
                paces[attempt.node] = min(pace, paces.get(attempt.node, pace))
    yield from (fault(kind="steady", nodes=(node,), seconds=pace) for node, pace in paces.items())
    callers = {s.attempt for s in log.exchanges if s.request.method not in (CALL, *ACTIONS)}
    for attempt in filter(callers.__contains__, attempts):
        yield fault(kind="slow", nodes=(attempt.node,), seconds=_SLOW_SECONDS)


def _outages(exchanges: list[Exchange]) -> Iterator[Fault]:
    """Some bugs need two parallel tasks to fail in the same step."""
    steps: dict[object, dict[str, str]] = defaultdict(dict)
    for sent in exchanges:
        for attempt in sent.attempt.lineage():
            steps[attempt.parent, attempt.step][attempt.task] = attempt.node
    for tasks in steps.values():
        if len(tasks) > 1:
            nodes = tuple(sorted(set(tasks.values())))
            yield Fault(kind="outage", moment="throughout", nodes=nodes, lasting=True)

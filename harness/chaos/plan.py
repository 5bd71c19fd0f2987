"""Lists the fault points of a run."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

from ..model.record import changed
from . import model_faults
from .faults import KINDS, Fault, Point, Site
from .log import Attempt, Exchange, Log
from .values import grouped
from .wire.messages import ACTIONS, CALL, Action
from .wire.operations import STDIO

T = TypeVar("T")
Reached = frozenset[tuple[str, str]]
"""The nodes that ran, and the endpoints that each called."""

_SITES: dict[str, Site] = {"GET": "get", "HEAD": "get", CALL: "call", STDIO: "pipe"}
_SLOW_SECONDS = 2
_FEW = 4
_CHECKPOINT_WRITES = 24
_FEWEST_STEADY_EVENTS = 3
"""With fewer, each would have to take more than half of the idle limit."""
_PAST_THE_LIMIT = 1.25


def reached_in(log: Log) -> Reached:
    calls = ((sent.attempt.node, sent.endpoint) for sent in log.exchanges)
    return frozenset((*((attempt.node, "") for attempt in log.attempts), *calls))


@dataclass(slots=True)
class Planner:
    all_points: bool
    skipped: int = 0
    """How many repeats of a node, a request or a checkpoint write were left out."""

    def points(self, log: Log, known: Reached) -> list[Point]:
        """The points of this trial at nodes and endpoints that are not `known`."""
        attempts = [a for a in log.attempts if (a.node, "") not in known]
        exchanges = [s for s in log.exchanges if (s.attempt.node, s.endpoint) not in known]
        faults = [
            *self._at_requests(exchanges),
            *self._at_models(exchanges, log),
            *(() if log.point.faults else model_faults.reworded(exchanges, log).values()),
            *_paces(attempts, log),
            *_outages(exchanges),
            *self._at_nodes(attempts, log),
            *(() if known else self._at_checkpoints(log)),
        ]
        return [log.point.with_faults(*log.point.faults, fault) for fault in dict.fromkeys(faults)]

    def _at_requests(self, exchanges: list[Exchange]) -> Iterator[Fault]:
        for sent in self.some(((it.attempt.node, it.endpoint), it) for it in exchanges):
            is_action = isinstance(sent.request, Action)
            site = "action" if is_action else _SITES.get(sent.request.method, "send")
            place = {"nodes": (sent.attempt.node,), "endpoint": sent.endpoint, "nth": sent.nth}
            yield from _failures(site, moment="request", **place)
            yield from _stops(site, moment="request", **place)

    def _at_models(self, exchanges: list[Exchange], log: Log) -> Iterator[Fault]:
        """A loop may have one call among many texts, so each kind has repeats of its own."""
        faults = model_faults.bad_answers(exchanges, log)
        yield from self.some((changed(it, nth=0), it) for it in faults)

    def _at_nodes(self, attempts: list[Attempt], log: Log) -> Iterator[Fault]:
        parents = {attempt.parent.node for attempt in log.attempts if attempt.parent}
        for attempt in self.some((it.node, it) for it in attempts):
            sites: list[Site] = ["start", "end"] if attempt.how == "returned" else ["start"]
            # A parent fails when one of its parts does.
            for faults_at in [_stops] if attempt.node in parents else [_failures, _stops]:
                for site in sites:
                    yield from faults_at(site, moment=site, nodes=(attempt.node,), nth=attempt.nth)

    def _at_checkpoints(self, log: Log) -> Iterator[Fault]:
        writes = range(1, log.counts["store",] + 1)
        # An odd stride meets both kinds of write, which tend to alternate.
        stride = 1 if self.all_points else len(writes) // _CHECKPOINT_WRITES | 1
        self.skipped += len(writes) - len(writes[::stride])
        for nth in writes[::stride]:
            yield from _stops("store", moment="store", nth=nth)

    def some(self, keyed: Iterable[tuple[object, T]]) -> Iterator[T]:
        """Of each key's repeats, the first two, the middle one and the last."""
        for repeats in grouped(keyed).values():
            if not self.all_points and len(repeats) > _FEW:
                self.skipped += len(repeats) - _FEW
                repeats = [*repeats[:2], repeats[len(repeats) // 2], repeats[-1]]
            yield from repeats


def _failures(site: Site, **place: Any) -> Iterator[Fault]:
    kinds = [kind for kind in KINDS.values() if not kind.stops]
    yield from (Fault(kind=kind.name, **place) for kind in kinds if site in kind.once)
    kinds.sort(key=lambda kind: not kind.status)  # A refusal is the likeliest to last.
    yield from (Fault(kind=it.name, lasting=True, **place) for it in kinds if site in it.lasting)


def _stops(site: Site, **place: Any) -> Iterator[Fault]:
    for kind in KINDS.values():
        if kind.stops and site in kind.once:
            yield Fault(kind=kind.name, **place)
            if site in ("end", "store"):  # What was just done may not have been saved yet.
                yield Fault(kind=kind.name, slow_store=True, **place)


def _paces(attempts: list[Attempt], log: Log) -> Iterator[Fault]:
    fault = partial(Fault, moment="throughout", lasting=True)
    paces: dict[str, float] = {}
    for attempt in attempts:
        if attempt.idle_limit:
            # Requests that leave together take the time of one.
            sent = [s for s in log.exchanges_under(attempt) if not isinstance(s.request, Action)]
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


def by_route(log: Log) -> Point:
    """The trial's point, with each request named by its path alone."""
    faults = list(log.point.faults)
    for index, struck in log.fired.items():
        if isinstance(struck, Exchange) and faults[index].moment == "request":
            place = {"endpoint": struck.route, "nth": struck.nth_on_route}
            faults[index] = faults[index].model_copy(update=place)
    return log.point.with_faults(*faults)


def on_routes(points: list[Point], log: Log) -> Iterator[Point]:
    """The points of this trial that strike an operation, with each named by its path alone."""
    for sent in (sent for sent in log.exchanges if sent.route != sent.endpoint):
        for point in points:
            last = point.faults[-1]
            if (last.nodes, last.endpoint) == ((sent.attempt.node,), sent.endpoint):
                last = last.model_copy(update={"endpoint": sent.route, "nth": sent.nth_on_route})
                yield point.with_faults(*point.faults[:-1], last)

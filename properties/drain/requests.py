"""Which calls were asked to drain, and whether a graph still had work when it stopped."""

from collections.abc import Iterator
from dataclasses import dataclass

from ...harness.model.calls import Anchor
from ...harness.model.graph import Node
from ...harness.model.history import Moment, Struck
from ...harness.model.trace import Trace
from ...harness.model.views import Attempt, CallView, ScopeRun
from ..shared.checks.outcomes import (
    Superstep,
    destinations,
    endings,
    judgeable,
    plainly_succeeded,
    supersteps_of,
)


@dataclass(frozen=True, slots=True)
class Draining:
    """A call whose control was asked to drain before the call ended."""

    call: CallView
    requests: list[Struck]
    """In order, starting with those that a reused control brought along."""

    @property
    def since(self) -> Struck:
        return self.requests[0]

    @property
    def beforehand(self) -> bool:
        cut = self.call.spec.cut if self.call.spec else None
        at_once = cut is not None and cut.kind == "drain" and cut.at == Anchor()
        return at_once or self.since.seq < self.call.began.seq

    def until(self, moment: Moment) -> list[Struck]:
        return [request for request in self.requests if request.seq < moment.seq]

    def caught(self, attempt: Attempt) -> bool:
        """Whether the drain was requested before this attempt stopped."""
        return attempt.stop is None or self.since.seq < attempt.stop.seq


def drainings(trace: Trace) -> Iterator[Draining]:
    carried: list[Struck] = []
    for call in trace.calls:
        if not (call.spec and call.spec.same_control):
            carried = []
        carried = [*carried, *(event for event in call.struck if event.kind == "drain")]
        requests = [event for event in carried if call.ended and event.seq < call.ended.seq]
        if requests and judgeable(call):
            yield Draining(call, requests)
        if call.how == "crashed":
            carried = []


def gives(reason: str | None, requests: list[Struck]) -> bool:
    """Whether `reason` is that of one of the requests. Without one the engine picks the words."""
    return reason is not None and any(not r.reason or r.reason == reason for r in requests)


def subgraphs_can_stop(trace: Trace) -> bool:
    """A subgraph that saves nothing as it goes may finish, since a resume would repeat it."""
    scenario = trace.scenario
    return scenario.store is not None and scenario.options.durability != "exit"


def overrun(scope_run: ScopeRun, draining: Draining) -> Attempt | None:
    """A function that started in a later superstep than one that ended after the request."""
    lasts = [task_run.last for task_run in scope_run.task_runs]
    caught = [a.began.step for a in lasts if a.fate == "succeeded" and draining.caught(a)]
    boundary = min(caught, default=None)
    firsts = (task_run.first for task_run in scope_run.task_runs)
    return next((a for a in firsts if boundary is not None and a.began.step > boundary), None)


def last_superstep(trace: Trace, call: CallView) -> Superstep | None:
    steps = list(supersteps_of(call.root, cached=trace.scenario.options.cache))
    return steps[-1] if steps else None


def leads_on(trace: Trace, step: Superstep) -> bool | None:
    """Whether the superstep finished and triggered another; None if that cannot be told."""
    finals, graph, call = step.finals, step.scope_run.graph, step.scope_run.call
    if trace.scenario.options.cache or not all(map(plainly_succeeded, finals)):
        return None
    routed = [name for a in finals for ended in endings(a) for name in destinations(ended)]
    wired = [name for a in finals if isinstance(a.script, Node) for name in a.script.next]
    if any(graph.node(name) for name in (*routed, *wired)):
        return True
    number = finals[0].began.step
    whole = call.began.action == "start" or step.scope_run.task_runs[0].task[1] < number
    routers_failed = any(task_run.handler and task_run.last.router for task_run in step.nodes)
    return False if whole and not graph.joins and not routers_failed else None

"""A toy engine with a planted bug, and the clauses and suites that find it."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import count

from stepstorm.harness.conformance.plan import Plan
from stepstorm.harness.model import history as h
from stepstorm.harness.model.clause import EVERY_SUITE, HELD, Clause, Dialect, expect
from stepstorm.harness.model.graph import Body, Fail, Graph, Node, Result, Sleep
from stepstorm.harness.model.policies import ErrorSpec, Retry
from stepstorm.harness.model.profile import Profile
from stepstorm.harness.model.scenario import Scenario, Store
from stepstorm.harness.model.suite import Drawn, Suite
from stepstorm.properties.shared.generators.choices import Choices, drawn_from


@dataclass
class Toy:
    """Runs the nodes once each, in the order listed. If buggy, it carries on past a 404."""

    name: str = "toy"
    version: str = "1.0"
    buggy: bool = True
    played: list[Scenario] = field(default_factory=list)

    def run(self, scenario: Scenario) -> h.History:
        self.played.append(scenario)
        return tuple(self._events(scenario))

    def _events(self, scenario: Scenario) -> Iterator[h.Event]:
        seq, now, cut = count(), 0, scenario.calls[0].cut
        yield h.CallBegan(seq=next(seq), at=now, action="start", scripted=0, thread="t")
        for number, node in enumerate(scenario.graph.nodes, 1):
            who = {"id": number, "label": node.name, "node": node.name}
            yield h.Began(seq=next(seq), at=now, role="node", scope="t", step=number, **who)
            if cut and cut.at.label == node.name:
                yield h.Struck(seq=next(seq), at=now, kind=cut.kind)
                yield h.CallEnded(seq=next(seq), at=now, how="crashed")
                return
            now += 1000 * sum(step.ms for step in node.steps if isinstance(step, Sleep))
            fault = _fault(node)
            how = "raised" if fault else "returned"
            yield h.Ended(seq=next(seq), at=now, id=number, how=how, fault=fault)
            if fault and not (self.buggy and fault.status == 404):
                yield h.CallEnded(seq=next(seq), at=now, how="raised")
                return
        yield h.CallEnded(seq=next(seq), at=now, how="returned")


def _fault(body: Body) -> ErrorSpec | None:
    return next((step.error for step in body.steps if isinstance(step, Fail)), None)


def failure_surfaces(trace, profile):
    """A node's failure ends the run.

    Nothing may swallow it.
    """
    for attempt in trace.attempts:
        if attempt.failure:
            call = trace.calls[0]
            observed = f"the call {call.how} after {attempt.failure.fault.message!r}"
            yield expect(
                call.how != "returned", "swallowed", "an error", observed, attempt.ended, call.ended
            )


def call_ends(trace, profile):
    """Every call ends."""
    yield HELD


def never(trace, profile):
    """Its precondition never holds."""
    return ()


def in_dialect(trace, profile):
    """It is done another way."""
    yield Dialect("the toy's own way")


SURFACES = Clause("toy.surfaces", "errors", "documented", failure_surfaces)
ENDS = Clause("toy.ends", EVERY_SUITE, "invariant", call_ends)
CLAUSES = (
    SURFACES,
    Clause("toy.never", "errors", "documented", never),
    Clause("toy.dialect", "calm", "documented", in_dialect),
    ENDS,
)


def chain(*nodes: Node, **fields) -> Graph:
    following = [(node.name,) for node in nodes[1:]] + [()]
    linked = (n.model_copy(update={"next": to}) for n, to in zip(nodes, following, strict=True))
    return Graph(nodes=tuple(linked), entry=(nodes[0].name,), **fields)


def http(status: int, message: str = "") -> Fail:
    return Fail(error=ErrorSpec(type="http", status=status, message=message))


def _node(draw: Choices, name: str, failing: int) -> Node:
    steps = draw.several(0, 2, lambda: Sleep(ms=draw.between(1, 5000)))
    fail = (http(draw.one(503, 404), draw.text()),) if draw.chance(failing) else ()
    retry = draw.maybe(50, lambda: Retry(max_attempts=draw.between(1, 5)))
    return Node(name=name, steps=steps + fail, retry=retry, result=Result(text=draw.text()))


def _scenario(draw: Choices, failing: int) -> Scenario:
    names = ("fetch", "plan", "act", "log")[: draw.between(2, 4)]
    graph = chain(*(_node(draw, name, failing) for name in names))
    return Scenario(graph=graph, store=Store(), seed=draw.seed())


ERRORS = Suite(
    "errors", "Nodes that fail.", drawn_from(lambda draw: Drawn(_scenario(draw, 40))), 40
)
CALM = Suite(
    "calm",
    "Nodes that do not.",
    drawn_from(lambda draw: Drawn(_scenario(draw, 0), faults=("crash",), points=2, schedules=1)),
    20,
)


def plan(**changes) -> Plan:
    fields = {"target": Toy(), "profile": Profile(name="spec"), "suites": (ERRORS, CALM)}
    return Plan(**fields | {"clauses": CLAUSES, "seed": 1, "texts": ("", "naïve 文")} | changes)

"""Valid scenarios whose histories grow in step with one number, each along another dimension."""

from collections.abc import Callable
from dataclasses import dataclass

from stepstorm.harness.model import graph as g
from stepstorm.harness.model.calls import Anchor, Call, Cut, Options
from stepstorm.harness.model.policies import Retry, Timeout
from stepstorm.harness.model.scenario import Scenario, Store

# Each node records the state that it reads. If a long run kept appending to the log, its history
# would grow with the square of its length, and no check could be linear in the number of events.
_SILENT = g.Result(silent=True)


@dataclass(frozen=True)
class Workload:
    name: str
    size: int
    """The smaller of the two sizes. The other is ten times as much."""
    scenario: Callable[[int], Scenario]


def _fan_out(count, **worker):
    sends = g.Route(sends=(g.Dispatch(node="worker"),) * count)
    nodes = (
        g.Node(name="split", router=g.Router(routes=(sends,))),
        g.Node(name="worker", next=("gather",), **worker),
        g.Node(name="gather"),
    )
    return g.Graph(nodes=nodes, entry=("split",))


def sends(count):
    return Scenario(graph=_fan_out(count), store=Store())


def supersteps(count):
    """A scenario's recursion limit is at most 1,000, so the loop spans ten calls.

    Its last superstep leaves by a handler.
    """
    fail = g.Fail(skip=count - 3)
    loop = g.Node(name="loop", steps=(fail,), result=_SILENT, next=("loop",), handler=g.Handler())
    return Scenario(
        graph=g.Graph(nodes=(loop,), entry=("loop",)),
        calls=(Call(), *(Call(action="resume"),) * 9),
        store=Store(),
        options=Options(recursion_limit=count // 10),
    )


def chain(count):
    names = [f"n{number}" for number in range(count)]
    nodes = tuple(
        g.Node(name=name, result=_SILENT, next=tuple(names[number + 1 : number + 2]))
        for number, name in enumerate(names)
    )
    graph = g.Graph(nodes=nodes, entry=("n0",))
    return Scenario(graph=graph, store=Store(), options=Options(recursion_limit=count + 10))


def retries(attempts):
    retry = Retry(max_attempts=attempts, initial_ms=10, factor=1, retry_on="always")
    graph = _fan_out(50, steps=(g.Fail(times=attempts - 1),), retry=retry)
    return Scenario(graph=graph, store=Store())


def calls(count):
    graph = _fan_out(50, result=_SILENT)
    return Scenario(graph=graph, calls=(Call(new_thread=True),) * count, store=Store())


def pauses(count):
    loop = g.Node(name="loop", steps=(g.Ask(),), result=_SILENT, next=("loop",))
    turns = (Call(), *(Call(action="resume"),) * (count - 1))
    return Scenario(graph=g.Graph(nodes=(loop,), entry=("loop",)), calls=turns, store=Store())


def handled_timeouts(count):
    worker = {"steps": (g.Hang(),), "timeout": Timeout(run_ms=50), "retry": Retry(max_attempts=2)}
    handler = g.Handler(result=g.Result(goto=(g.Route(to=("gather",)),)))
    return Scenario(graph=_fan_out(count, handler=handler, **worker), store=Store())


def resumed_sends(count):
    graph = _fan_out(count, steps=(g.Sleep(ms=10),))
    crash = Cut(at=Anchor(label="split:router", edge="end", delay_ms=35))
    options = Options(stagger=1)
    return Scenario(
        graph=graph, calls=(Call(cut=crash),), store=Store(), heal=True, options=options
    )


def interrupts(count):
    return Scenario(graph=_fan_out(count, steps=(g.Ask(),)), store=Store(), heal=True)


def subgraphs(count):
    inner = g.Graph(nodes=(g.Node(name="inner"),), entry=("inner",))
    return Scenario(graph=_fan_out(count, steps=(g.Nest(graph=inner),)), store=Store())


def tasks(count):
    node = g.Node(name="caller", steps=(g.Spawn(tasks=(g.Task(),) * count), g.Ask()))
    return Scenario(graph=g.Graph(nodes=(node,), entry=("caller",)), store=Store(), heal=True)


WORKLOADS = (
    Workload("Sends", 1000, sends),
    Workload("supersteps", 1000, supersteps),
    Workload("nodes in a chain", 99, chain),
    Workload("attempts at each of 50 tasks", 10, retries),
    Workload("calls of 50 Sends each", 10, calls),
    Workload("calls that each answer a pause", 10, pauses),
    Workload("Sends that time out and are handled", 200, handled_timeouts),
    Workload("Sends across a crash", 200, resumed_sends),
    Workload("Sends that each pause", 200, interrupts),
    Workload("Sends that each call a subgraph", 200, subgraphs),
    Workload("tasks of one node", 200, tasks),
)

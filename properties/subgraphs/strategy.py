"""Subgraphs that fail, pause, drain or send Commands up, under parents with policies."""

from ...harness.model import graph as g
from ...harness.model.calls import Call
from ...harness.model.scenario import Scenario
from ...harness.model.suite import Drawn, Suite
from ..shared.generators.choices import Choices, drawn_from
from ..shared.generators.parts import (
    any_checkpointer,
    any_options,
    chain,
    failure,
    good_handler,
    limit,
    overrun,
    retries,
    some_failure,
    work,
)


def _drawn(draw: Choices, graph: g.Graph, call: Call | None = None, **options: object) -> Drawn:
    stops = any(isinstance(step, g.Ask | g.Drain) for step in graph.all_steps())
    scenario = Scenario(
        graph=graph,
        calls=(call or Call(),),
        store=draw.maybe(100 if stops else 60, lambda: any_checkpointer(draw)),
        heal=stops,
        options=any_options(draw, **options),
        seed=draw.seed(),
    )
    return Drawn(scenario)


def _opening(draw: Choices) -> g.Node:
    """A subgraph's first node, at which the run may pause or drain."""
    stop: g.Step = g.Drain(times=1) if draw.chance(50) else g.Ask(text=draw.text())
    return g.Node(name="x", steps=(*work(draw), *((stop,) * draw.chance(25))))


def failing_child(draw: Choices) -> Drawn:
    """The subgraph raises, times out or loops without end, perhaps two levels down."""
    retry = draw.maybe(60, lambda: retries(draw))
    inner = chain(
        # A retry asks again and a resume renews the retries, so together they would never end.
        g.Node(name="x", steps=work(draw)) if retry else _opening(draw),
        draw.one(
            g.Node(name="y", steps=(some_failure(draw),)),
            g.Node(name="y", steps=(*work(draw), failure(draw)), retry=retries(draw)),
            g.Node(name="y", steps=(overrun(draw),), timeout=limit(draw)),
            g.Node(name="y", next=("y",)),
        ),
    )
    if draw.chance(20):
        inner = chain(g.Node(name="m", steps=(g.Nest(graph=inner),)))
    wrapper = g.Node(
        name="a",
        steps=(g.Nest(graph=inner),),
        retry=retry,
        handler=draw.maybe(80, lambda: good_handler(draw, "z")),
        next=("z",),
    )
    peers = draw.several(0, 1, lambda: g.Node(name="b", steps=work(draw)))
    graph = g.Graph(
        nodes=(wrapper, *peers, g.Node(name="z")), entry=("a", *(p.name for p in peers))
    )
    return _drawn(draw, graph, recursion_limit=5)


def under_defaults(draw: Choices) -> Drawn:
    """The child is slower than the parent's default timeout allows, or fails."""
    steps: tuple[g.Step, ...] = draw.one(
        (some_failure(draw),), (overrun(draw),), (overrun(draw), some_failure(draw))
    )
    inner = chain(g.Node(name="x", steps=work(draw)), g.Node(name="y", steps=steps))
    roomy = draw.maybe(80, lambda: limit(draw, (9050,)))
    defaults = g.Defaults(
        retry=draw.maybe(70, lambda: retries(draw)),
        timeout=draw.maybe(70, lambda: limit(draw)),
        handler=draw.maybe(70, lambda: good_handler(draw)),
        order=draw.one("first", "last", "split"),
    )
    wrapper = g.Node(name="a", steps=(g.Nest(graph=inner),), timeout=roomy)
    return _drawn(draw, g.Graph(nodes=(wrapper,), entry=("a",), defaults=defaults))


def handing_over(draw: Choices) -> Drawn:
    """One or two subgraphs end in a Command to the parent, sent by a node or by its handler."""
    keys: tuple[g.Key, ...] = ("note",) if draw.chance(40) else ()

    def wrapper(name: str) -> g.Node:
        sends = draw.several(0, 1, lambda: g.Dispatch(node="t", text=draw.text()))
        result = g.Result(keys=keys, goto=(g.Route(to=("t",), sends=sends),), to_parent=True)
        sender = g.Node(name="y", steps=work(draw), result=result)
        if draw.chance(20):
            handler = good_handler(draw).model_copy(update={"result": result})
            sender = g.Node(name="y", steps=(failure(draw),), handler=handler)
        return g.Node(
            name=name,
            steps=(g.Nest(graph=chain(_opening(draw), sender)),),
            next=("z",) if name == "a" else (),
            retry=draw.maybe(30, lambda: retries(draw)),
            handler=draw.maybe(30, lambda: good_handler(draw)),
        )

    names = ("a", "b")[: draw.between(1, 2)]
    nodes = (*map(wrapper, names), g.Node(name="t", steps=(g.Sleep(ms=100),)), g.Node(name="z"))
    return _drawn(draw, g.Graph(nodes=nodes, entry=names))


def sharing_a_list(draw: Choices) -> Drawn:
    """The whole graph is the one node of an outer graph that has the same appending reducer."""
    writer = g.Node(name="y", result=g.Result(keys=draw.one(("echo",), ()), text=draw.text()))
    call = Call(keys=("echo",), text=draw.text())
    return _drawn(draw, chain(_opening(draw), writer), call, nested=True)


SUITE = Suite(
    "subgraphs",
    "Failures, defaults and Commands at the border of a subgraph",
    drawn_from(failing_child, failing_child, under_defaults, handing_over, sharing_a_list),
    examples=180,
)

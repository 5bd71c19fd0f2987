"""Runs that are asked to drain: by the client at any moment, or by one of their own nodes."""

from ...harness.model import graph as g
from ...harness.model.calls import Anchor, Call, Cut
from ...harness.model.scenario import Scenario, Store
from ...harness.model.suite import Drawn, Suite
from ..shared.generators.choices import Choices, drawn_from
from ..shared.generators.parts import (
    any_checkpointer,
    any_options,
    chain,
    good_handler,
    retries,
    some_failure,
    work,
)


def _reason(draw: Choices) -> str | None:
    return draw.maybe(70, draw.text)


def _request(draw: Choices) -> g.Drain:
    return g.Drain(reason=_reason(draw), times=1)


def _busy(draw: Choices, asks: bool) -> tuple[g.Step, ...]:
    """A function that takes a while, and `asks` for the drain in the middle of it."""
    return (*work(draw), *((_request(draw),) * asks), g.Sleep(ms=100))


def _drawn(draw: Choices, graph: g.Graph, cut: Cut | None = None, **options: object) -> Drawn:
    needed = Store() if graph.interrupts() else None
    store = draw.maybe(85, lambda: any_checkpointer(draw)) or needed
    scenario = Scenario(
        graph=graph,
        calls=(Call(cut=cut),),
        store=store,
        heal=store is not None,
        options=any_options(draw, **options),
        seed=draw.seed(),
    )
    return Drawn(scenario)


def _during(draw: Choices, label: str) -> Cut:
    at = Anchor(label=label, delay_ms=draw.one(0, 50))
    return Cut(kind="drain", at=at, reason=_reason(draw))


def at_any_moment(draw: Choices) -> Drawn:
    """The client drains a small graph at moments drawn from a quiet run of it."""
    steps = (*work(draw), some_failure(draw))
    flaky = g.Node(name="b", steps=steps, retry=retries(draw), handler=good_handler(draw))
    nodes = (
        g.Node(name="a", steps=work(draw), next=("b", "c")),
        flaky,
        g.Node(name="c", steps=work(draw), router=g.Router(routes=(g.Route(to=("d",)),))),
        g.Node(name="d", steps=work(draw)),
    )
    drawn = _drawn(draw, g.Graph(nodes=nodes, entry=("a",)), nested=draw.chance(15))
    return Drawn(drawn.scenario, faults=("drain",), points=3)


def along_a_chain(draw: Choices) -> Drawn:
    """One step of a chain, often the last, is running. A parallel node may ask as well."""
    names = ("a", "b", "c")[: draw.between(1, 3)]
    caught, inside = draw.pick(names), draw.chance(50)
    graph = chain(*(g.Node(name=n, steps=_busy(draw, inside and n == caught)) for n in names))
    if draw.chance(40):
        peer = g.Node(name="p", steps=_busy(draw, draw.chance(50)))
        graph = g.Graph(nodes=(*graph.nodes, peer), entry=("a", "p"))
    return _drawn(draw, graph, None if inside else _during(draw, caught))


def while_retrying(draw: Choices) -> Drawn:
    """The request comes during a failing attempt, or in the wait after it."""
    inside = draw.chance(50)
    handler = draw.maybe(50, lambda: good_handler(draw, "b"))
    steps = (*_busy(draw, inside), some_failure(draw))
    graph = chain(
        g.Node(name="a", steps=steps, retry=retries(draw), handler=handler), g.Node(name="b")
    )
    cut = Cut(kind="drain", at=Anchor(label="a", edge=draw.one("start", "end"), delay_ms=50))
    return _drawn(draw, graph, None if inside else cut)


def in_a_subgraph(draw: Choices) -> Drawn:
    """The wrapping node has policies that must stay out of it, and may have a sibling."""
    inside = draw.chance(60)
    inner = chain(g.Node(name="x", steps=_busy(draw, inside)), g.Node(name="y", steps=work(draw)))
    deep = draw.chance(25)
    if deep:
        inner = chain(g.Node(name="m", steps=(g.Nest(graph=inner),)), g.Node(name="n"))
    wrapper = g.Node(
        name="a",
        steps=(g.Nest(graph=inner),),
        next=("z",),
        retry=draw.maybe(40, lambda: retries(draw)),
    )
    peers = draw.several(0, 1, lambda: g.Node(name="p", steps=(g.Sleep(ms=draw.one(200, 900)),)))
    graph = g.Graph(
        nodes=(wrapper, *peers, g.Node(name="z")),
        entry=("a", *(peer.name for peer in peers)),
        defaults=g.Defaults(handler=draw.maybe(50, g.Handler)),
    )
    return _drawn(draw, graph, None if inside else _during(draw, "a|m|x" if deep else "a|x"))


def beforehand(draw: Choices) -> Drawn:
    """The control is already draining when a call is made."""
    graph = chain(g.Node(name="a", steps=work(draw)), g.Node(name="b"), g.Node(name="c"))
    at = draw.one(Anchor(), Anchor(label="a"))
    first = Call(cut=Cut(kind="drain", at=at, reason=_reason(draw)))
    again = draw.several(0, 1, lambda: Call(action="resume", same_control=True))
    options = any_options(draw)
    return Drawn(
        Scenario(graph=graph, calls=(first, *again), store=Store(), heal=True, options=options)
    )


def against_another_stop(draw: Choices) -> Drawn:
    """The drain meets an interrupt, a breakpoint, the recursion limit or an entrypoint's tasks."""
    asks, ask = g.Node(name="a", steps=_busy(draw, True)), g.Ask(text=draw.text())
    match draw.below(6):
        case 0:
            peer = g.Node(name="p", steps=(*work(draw), ask))
            inner = g.Node(name="s", steps=(g.Nest(graph=chain(asks, g.Node(name="b"))),))
            nodes = draw.one(chain(asks, g.Node(name="b")).nodes, (inner,))
            return _drawn(draw, g.Graph(nodes=(*nodes, peer), entry=(nodes[0].name, "p")))
        case 1:
            return _drawn(draw, chain(g.Node(name="a", steps=(*asks.steps, ask)), g.Node(name="b")))
        case 2:
            return _drawn(draw, chain(g.Node(name="o"), asks, g.Node(name="b")), recursion_limit=2)
        case 3:
            tasks = (
                g.Spawn(tasks=(g.Task(steps=_busy(draw, asking)),)) for asking in (True, False)
            )
            node = g.Node(name="a", steps=tuple(tasks))
            return _drawn(draw, g.Graph(nodes=(node,), entry=("a",), entrypoint=True))
    return _drawn(draw, chain(asks, g.Node(name="b", pause_before=True)))


SUITE = Suite(
    "drain",
    "Graceful shutdown between supersteps, and the resume after it",
    drawn_from(
        *(along_a_chain, at_any_moment, while_retrying, in_a_subgraph, beforehand),
        *(against_another_stop, against_another_stop),
    ),
    examples=200,
)

"""Runs that are asked to drain: by the client at any moment, or by one of their own bodies."""

from ...harness.model.graph import (
    Ask,
    Defaults,
    Drain,
    Graph,
    Handler,
    Nest,
    Node,
    Route,
    Router,
    Sleep,
    Spawn,
    Step,
    Task,
)
from ...harness.model.scenario import Anchor, Call, Cut, Scenario, Store
from ...harness.model.suite import Case, Suite
from ..shared.generators.choices import Dice, rolled
from ..shared.generators.parts import any_options, any_store, chain, rescuer, retries, trouble, work


def _reason(dice: Dice) -> str | None:
    return dice.maybe(70, dice.text)


def _request(dice: Dice) -> Drain:
    return Drain(reason=_reason(dice), times=1)


def _busy(dice: Dice, asks: bool) -> tuple[Step, ...]:
    """A body that takes a while, and `asks` for the drain in the middle of it."""
    return (*work(dice), *((_request(dice),) * asks), Sleep(ms=100))


def _case(dice: Dice, graph: Graph, cut: Cut | None = None, **options: object) -> Case:
    store = dice.maybe(85, lambda: any_store(dice)) or (Store() if graph.interrupts() else None)
    scenario = Scenario(
        graph=graph,
        calls=(Call(cut=cut),),
        store=store,
        heal=store is not None,
        options=any_options(dice, **options),
        seed=dice.seed(),
    )
    return Case(scenario)


def _during(dice: Dice, label: str) -> Cut:
    at = Anchor(label=label, delay_ms=dice.one(0, 50))
    return Cut(kind="drain", at=at, reason=_reason(dice))


def at_any_moment(dice: Dice) -> Case:
    """The client drains a small graph at moments drawn from a quiet run of it."""
    flaky = Node(
        name="b", steps=(*work(dice), trouble(dice)), retry=retries(dice), handler=rescuer(dice)
    )
    nodes = (
        Node(name="a", steps=work(dice), next=("b", "c")),
        flaky,
        Node(name="c", steps=work(dice), router=Router(routes=(Route(to=("d",)),))),
        Node(name="d", steps=work(dice)),
    )
    case = _case(dice, Graph(nodes=nodes, entry=("a",)), nested=dice.chance(15))
    return Case(case.scenario, cuts=("drain",), points=3)


def along_a_chain(dice: Dice) -> Case:
    """One step of a chain, often the last, is running. A parallel node may ask as well."""
    names = ("a", "b", "c")[: dice.between(1, 3)]
    caught, inside = dice.pick(names), dice.chance(50)
    graph = chain(*(Node(name=n, steps=_busy(dice, inside and n == caught)) for n in names))
    if dice.chance(40):
        peer = Node(name="p", steps=_busy(dice, dice.chance(50)))
        graph = Graph(nodes=(*graph.nodes, peer), entry=("a", "p"))
    return _case(dice, graph, None if inside else _during(dice, caught))


def while_retrying(dice: Dice) -> Case:
    """The request comes during a failing attempt, or in the wait after it."""
    inside = dice.chance(50)
    handler = dice.maybe(50, lambda: rescuer(dice, "b"))
    steps = (*_busy(dice, inside), trouble(dice))
    graph = chain(Node(name="a", steps=steps, retry=retries(dice), handler=handler), Node(name="b"))
    cut = Cut(kind="drain", at=Anchor(label="a", edge=dice.one("start", "end"), delay_ms=50))
    return _case(dice, graph, None if inside else cut)


def in_a_subgraph(dice: Dice) -> Case:
    """The wrapping node has policies that must stay out of it, and may have a sibling."""
    inside = dice.chance(60)
    inner = chain(Node(name="x", steps=_busy(dice, inside)), Node(name="y", steps=work(dice)))
    deep = dice.chance(25)
    if deep:
        inner = chain(Node(name="m", steps=(Nest(graph=inner),)), Node(name="n"))
    wrapper = Node(
        name="a",
        steps=(Nest(graph=inner),),
        next=("z",),
        retry=dice.maybe(40, lambda: retries(dice)),
    )
    peers = dice.several(0, 1, lambda: Node(name="p", steps=(Sleep(ms=dice.one(200, 900)),)))
    graph = Graph(
        nodes=(wrapper, *peers, Node(name="z")),
        entry=("a", *(peer.name for peer in peers)),
        defaults=Defaults(handler=dice.maybe(50, Handler)),
    )
    return _case(dice, graph, None if inside else _during(dice, "a|m|x" if deep else "a|x"))


def beforehand(dice: Dice) -> Case:
    """The control is already draining when a call is made."""
    graph = chain(Node(name="a", steps=work(dice)), Node(name="b"), Node(name="c"))
    at = dice.one(Anchor(), Anchor(label="a"))
    first = Call(cut=Cut(kind="drain", at=at, reason=_reason(dice)))
    again = dice.several(0, 1, lambda: Call(action="resume", same_control=True))
    options = any_options(dice)
    return Case(
        Scenario(graph=graph, calls=(first, *again), store=Store(), heal=True, options=options)
    )


def against_another_stop(dice: Dice) -> Case:
    """The drain meets an interrupt, a breakpoint, the recursion limit or an entrypoint's tasks."""
    asks, question = Node(name="a", steps=_busy(dice, True)), Ask(text=dice.text())
    match dice.below(6):
        case 0:
            peer = Node(name="p", steps=(*work(dice), question))
            inner = Node(name="s", steps=(Nest(graph=chain(asks, Node(name="b"))),))
            nodes = dice.one(chain(asks, Node(name="b")).nodes, (inner,))
            return _case(dice, Graph(nodes=(*nodes, peer), entry=(nodes[0].name, "p")))
        case 1:
            return _case(dice, chain(Node(name="a", steps=(*asks.steps, question)), Node(name="b")))
        case 2:
            return _case(dice, chain(Node(name="o"), asks, Node(name="b")), recursion_limit=2)
        case 3:
            tasks = (Spawn(tasks=(Task(steps=_busy(dice, asking)),)) for asking in (True, False))
            node = Node(name="a", steps=tuple(tasks))
            return _case(dice, Graph(nodes=(node,), entry=("a",), entrypoint=True))
    return _case(dice, chain(asks, Node(name="b", pause_before=True)))


SUITE = Suite(
    "drain",
    "Graceful shutdown between supersteps, and the resume after it",
    rolled(
        *(along_a_chain, at_any_moment, while_retrying, in_a_subgraph, beforehand),
        *(against_another_stop, against_another_stop),
    ),
    examples=200,
)

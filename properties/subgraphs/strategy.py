"""Subgraphs that fail, pause, drain or send Commands up, under parents with policies."""

from ...harness.model.graph import (
    Ask,
    Defaults,
    Dispatch,
    Drain,
    Graph,
    Key,
    Nest,
    Node,
    Result,
    Route,
    Sleep,
    Step,
)
from ...harness.model.scenario import Call, Scenario
from ...harness.model.suite import Case, Suite
from ..shared.generators.choices import Dice, rolled
from ..shared.generators.parts import (
    any_options,
    any_store,
    chain,
    failure,
    limit,
    overrun,
    rescuer,
    retries,
    trouble,
    work,
)


def _case(dice: Dice, graph: Graph, call: Call | None = None, **options: object) -> Case:
    stops = any(isinstance(step, Ask | Drain) for step in graph.all_steps())
    scenario = Scenario(
        graph=graph,
        calls=(call or Call(),),
        store=dice.maybe(100 if stops else 60, lambda: any_store(dice)),
        heal=stops,
        options=any_options(dice, **options),
        seed=dice.seed(),
    )
    return Case(scenario)


def _opening(dice: Dice) -> Node:
    """A subgraph's first node, at which the run may pause or drain."""
    stop: Step = Drain(times=1) if dice.chance(50) else Ask(text=dice.text())
    return Node(name="x", steps=(*work(dice), *((stop,) * dice.chance(25))))


def failing_child(dice: Dice) -> Case:
    """The subgraph raises, times out or loops without end, perhaps two levels down."""
    retry = dice.maybe(60, lambda: retries(dice))
    inner = chain(
        # A retry asks again and a resume renews the retries, so together they would never end.
        Node(name="x", steps=work(dice)) if retry else _opening(dice),
        dice.one(
            Node(name="y", steps=(trouble(dice),)),
            Node(name="y", steps=(*work(dice), failure(dice)), retry=retries(dice)),
            Node(name="y", steps=(overrun(dice),), timeout=limit(dice)),
            Node(name="y", next=("y",)),
        ),
    )
    if dice.chance(20):
        inner = chain(Node(name="m", steps=(Nest(graph=inner),)))
    wrapper = Node(
        name="a",
        steps=(Nest(graph=inner),),
        retry=retry,
        handler=dice.maybe(80, lambda: rescuer(dice, "z")),
        next=("z",),
    )
    peers = dice.several(0, 1, lambda: Node(name="b", steps=work(dice)))
    graph = Graph(nodes=(wrapper, *peers, Node(name="z")), entry=("a", *(p.name for p in peers)))
    return _case(dice, graph, recursion_limit=5)


def under_defaults(dice: Dice) -> Case:
    """The child is slower than the parent's default timeout allows, or fails."""
    steps: tuple[Step, ...] = dice.one(
        (trouble(dice),), (overrun(dice),), (overrun(dice), trouble(dice))
    )
    inner = chain(Node(name="x", steps=work(dice)), Node(name="y", steps=steps))
    roomy = dice.maybe(80, lambda: limit(dice, (9050,)))
    defaults = Defaults(
        retry=dice.maybe(70, lambda: retries(dice)),
        timeout=dice.maybe(70, lambda: limit(dice)),
        handler=dice.maybe(70, lambda: rescuer(dice)),
        order=dice.one("first", "last", "split"),
    )
    wrapper = Node(name="a", steps=(Nest(graph=inner),), timeout=roomy)
    return _case(dice, Graph(nodes=(wrapper,), entry=("a",), defaults=defaults))


def handing_over(dice: Dice) -> Case:
    """One or two subgraphs end in a Command to the parent, sent by a node or by its handler."""
    keys: tuple[Key, ...] = ("note",) if dice.chance(40) else ()

    def wrapper(name: str) -> Node:
        sends = dice.several(0, 1, lambda: Dispatch(node="t", text=dice.text()))
        result = Result(keys=keys, goto=(Route(to=("t",), sends=sends),), to_parent=True)
        sender = Node(name="y", steps=work(dice), result=result)
        if dice.chance(20):
            handler = rescuer(dice).model_copy(update={"result": result})
            sender = Node(name="y", steps=(failure(dice),), handler=handler)
        return Node(
            name=name,
            steps=(Nest(graph=chain(_opening(dice), sender)),),
            next=("z",) if name == "a" else (),
            retry=dice.maybe(30, lambda: retries(dice)),
            handler=dice.maybe(30, lambda: rescuer(dice)),
        )

    names = ("a", "b")[: dice.between(1, 2)]
    nodes = (*map(wrapper, names), Node(name="t", steps=(Sleep(ms=100),)), Node(name="z"))
    return _case(dice, Graph(nodes=nodes, entry=names))


def sharing_a_list(dice: Dice) -> Case:
    """The whole graph is the one node of an outer graph that has the same appending reducer."""
    writer = Node(name="y", result=Result(keys=dice.one(("echo",), ()), text=dice.text()))
    call = Call(keys=("echo",), text=dice.text())
    return _case(dice, chain(_opening(dice), writer), call, nested=True)


SUITE = Suite(
    "subgraphs",
    "Failures, defaults and Commands at the border of a subgraph",
    rolled(failing_child, failing_child, under_defaults, handing_over, sharing_a_list),
    examples=180,
)

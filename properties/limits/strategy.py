"""Loops that end near the recursion limit, and calls that repeat an input to a node cache."""

from ...harness.model.graph import Ask, Defaults, Fail, Graph, Handler, Node, Result, Route, Router
from ...harness.model.policies import Cache
from ...harness.model.scenario import Call, Options, Scenario, Store
from ...harness.model.suite import Case, Suite
from ..shared.generators.choices import Dice, rolled
from ..shared.generators.layers import changed, layered


def _taking(dice: Dice, supersteps: int) -> Graph:
    """A short chain into a node that loops, by a router or a Command, for the rest of the way."""
    names = [*(f"s{n}" for n in range(dice.below(min(supersteps, 3)))), "loop"]
    laps = supersteps - len(names)
    routes = (Route(to=("loop",), laps=laps),) if laps else ()
    by_router = dice.chance(50)
    loop = Node(
        name="loop",
        router=Router(routes=routes) if by_router else None,
        result=Result(goto=() if by_router else routes),
    )
    chain = (Node(name=name, next=(names[place + 1],)) for place, name in enumerate(names[:-1]))
    beside = (Node(name="beside"),) if dice.chance(30) else ()
    return Graph(nodes=(*chain, loop, *beside), entry=(names[0], *(node.name for node in beside)))


def _near_the_limit(dice: Dice) -> Case:
    limit = dice.between(2, 6)
    graph = _taking(dice, limit + dice.one(0, 0, 1, 3, -1))
    calls = (Call(),) * dice.one(1, 1, 2)
    options = Options(recursion_limit=limit)
    return Case(Scenario(graph=graph, calls=calls, options=options, store=dice.maybe(40, Store)))


def _near_the_default(dice: Dice) -> Case:
    graph = _taking(dice, dice.between(26, 30))
    return Case(Scenario(graph=graph, options=Options(recursion_limit=None)))


def _resumed(dice: Dice) -> Case:
    limit = dice.between(1, 4)
    graph = _taking(dice, 2 * limit + dice.between(3, 5))
    calls = (Call(), *(Call(action="resume"),) * dice.between(1, 2))
    options = Options(recursion_limit=limit, durability=dice.one(None, "sync", "exit"))
    return Case(Scenario(graph=graph, calls=calls, store=Store(), options=options))


def _misconfigured(dice: Dice) -> Case:
    misplaced = dice.chance(50)
    limit = dice.between(1, 4) if misplaced else 0
    options = Options(recursion_limit=limit, misplace_limit=misplaced)
    return Case(Scenario(graph=_taking(dice, limit + dice.between(1, 3)), options=options))


def _cached(dice: Dice) -> Case:
    policy, by_default = Cache(ttl_s=dice.one(None, 2, 60)), dice.chance(30)

    def node(name: str) -> Node:
        own = policy if not by_default and dice.chance(80) else None
        return Node(name=name, cache=own, result=Result(keys=("tally",), text=dice.text()))

    graph = layered(dice, node, depth=2).model_copy(
        update={"state": "typed-dict", "defaults": Defaults(cache=policy if by_default else None)}
    )
    stumble = dice.one(None, None, None, Fail(times=1), Ask())
    if stumble:
        graph = changed(graph, graph.entry[0], steps=(stumble,))
    return _repeated(dice, graph, cache=dice.chance(85), stored=stumble is not None)


def _handled(dice: Dice) -> Case:
    handler, by_default = Handler(result=Result(keys=("note",), text=dice.text())), dice.chance(50)
    node = Node(name="a", steps=(Fail(),), handler=None if by_default else handler)
    defaults = Defaults(
        cache=Cache(ttl_s=dice.one(None, 60)),
        handler=handler if by_default else None,
        order=dice.one("first", "last", "split"),
    )
    graph = Graph(nodes=(node,), entry=("a",), defaults=defaults)
    return _repeated(dice, graph, cache=True, stored=False)


def _repeated(dice: Dice, graph: Graph, *, cache: bool, stored: bool) -> Case:
    def again() -> Call:
        return Call(
            new_thread=True,
            same_input=dice.chance(80),
            context=dice.chance(25),
            wait_ms=dice.one(0, 0, 1000, 5000),
        )

    calls = (Call(keys=dice.one((), ("note",)), text=dice.text()), *dice.several(1, 3, again))
    store = Store() if stored or dice.chance(30) else None
    return Case(Scenario(graph=graph, calls=calls, store=store, options=Options(cache=cache)))


SUITE = Suite(
    "limits",
    "The recursion limit, step numbers and the node cache.",
    rolled(
        *(_near_the_limit, _cached, _misconfigured) * 2,
        _cached,
        _resumed,
        _handled,
        _near_the_default,
    ),
    examples=120,
)

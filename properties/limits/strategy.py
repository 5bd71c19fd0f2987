"""Loops that end near the recursion limit, and calls that repeat an input to a node cache."""

from ...harness.model.calls import Call, Options
from ...harness.model.graph import Ask, Defaults, Fail, Graph, Handler, Node, Result, Route, Router
from ...harness.model.policies import Cache
from ...harness.model.scenario import Scenario, Store
from ...harness.model.suite import Drawn, Suite
from ..shared.generators.choices import Choices, drawn_from
from ..shared.generators.layers import changed, layered


def _taking(draw: Choices, supersteps: int) -> Graph:
    """A short chain into a node that loops, by a router or a Command, for the rest of the way."""
    names = [*(f"s{n}" for n in range(draw.below(min(supersteps, 3)))), "loop"]
    laps = supersteps - len(names)
    routes = (Route(to=("loop",), laps=laps),) if laps else ()
    by_router = draw.chance(50)
    loop = Node(
        name="loop",
        router=Router(routes=routes) if by_router else None,
        result=Result(goto=() if by_router else routes),
    )
    chain = (Node(name=name, next=(names[place + 1],)) for place, name in enumerate(names[:-1]))
    beside = (Node(name="beside"),) if draw.chance(30) else ()
    return Graph(nodes=(*chain, loop, *beside), entry=(names[0], *(node.name for node in beside)))


def _near_the_limit(draw: Choices) -> Drawn:
    limit = draw.between(2, 6)
    graph = _taking(draw, limit + draw.one(0, 0, 1, 3, -1))
    calls = (Call(),) * draw.one(1, 1, 2)
    options = Options(recursion_limit=limit)
    return Drawn(Scenario(graph=graph, calls=calls, options=options, store=draw.maybe(40, Store)))


def _near_the_default(draw: Choices) -> Drawn:
    graph = _taking(draw, draw.between(26, 30))
    return Drawn(Scenario(graph=graph, options=Options(recursion_limit=None)))


def _resumed(draw: Choices) -> Drawn:
    limit = draw.between(1, 4)
    graph = _taking(draw, 2 * limit + draw.between(3, 5))
    calls = (Call(), *(Call(action="resume"),) * draw.between(1, 2))
    options = Options(recursion_limit=limit, durability=draw.one(None, "sync", "exit"))
    return Drawn(Scenario(graph=graph, calls=calls, store=Store(), options=options))


def _misconfigured(draw: Choices) -> Drawn:
    misplaced = draw.chance(50)
    limit = draw.between(1, 4) if misplaced else 0
    options = Options(recursion_limit=limit, misplace_limit=misplaced)
    return Drawn(Scenario(graph=_taking(draw, limit + draw.between(1, 3)), options=options))


def _cached(draw: Choices) -> Drawn:
    policy, by_default = Cache(ttl_s=draw.one(None, 2, 60)), draw.chance(30)

    def node(name: str) -> Node:
        own = policy if not by_default and draw.chance(80) else None
        return Node(name=name, cache=own, result=Result(keys=("tally",), text=draw.text()))

    graph = layered(draw, node, depth=2).model_copy(
        update={"state": "typed-dict", "defaults": Defaults(cache=policy if by_default else None)}
    )
    stop = draw.one(None, None, None, Fail(times=1), Ask())
    if stop:
        graph = changed(graph, graph.entry[0], steps=(stop,))
    return _repeated(draw, graph, cache=draw.chance(85), stored=stop is not None)


def _handled(draw: Choices) -> Drawn:
    handler, by_default = Handler(result=Result(keys=("note",), text=draw.text())), draw.chance(50)
    node = Node(name="a", steps=(Fail(),), handler=None if by_default else handler)
    defaults = Defaults(
        cache=Cache(ttl_s=draw.one(None, 60)),
        handler=handler if by_default else None,
        order=draw.one("first", "last", "split"),
    )
    graph = Graph(nodes=(node,), entry=("a",), defaults=defaults)
    return _repeated(draw, graph, cache=True, stored=False)


def _repeated(draw: Choices, graph: Graph, *, cache: bool, stored: bool) -> Drawn:
    def again() -> Call:
        return Call(
            new_thread=True,
            same_input=draw.chance(80),
            context=draw.chance(25),
            wait_ms=draw.one(0, 0, 1000, 5000),
        )

    calls = (Call(keys=draw.one((), ("note",)), text=draw.text()), *draw.several(1, 3, again))
    store = Store() if stored or draw.chance(30) else None
    return Drawn(Scenario(graph=graph, calls=calls, store=store, options=Options(cache=cache)))


SUITE = Suite(
    "limits",
    "The recursion limit, step numbers and the node cache.",
    drawn_from(
        *(_near_the_limit, _cached, _misconfigured) * 2,
        _cached,
        _resumed,
        _handled,
        _near_the_default,
    ),
    examples=120,
)

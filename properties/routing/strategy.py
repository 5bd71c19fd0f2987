"""Graphs wired in every way, and clients that come back to a thread."""

from ...harness.model import graph as g
from ...harness.model.calls import Call, Options
from ...harness.model.scenario import Scenario, Store
from ...harness.model.suite import Drawn, Suite
from ..shared.generators.choices import Choices, drawn_from
from ..shared.generators.layers import changed, layered

_NAMES = ("a", "b", "C", "d", "é", "节点")
_STEPS: tuple[g.Step, ...] = (g.Sleep(ms=20), g.Sleep(ms=50), g.Signal(kind="stream"))


def _worker(draw: Choices, name: str) -> g.Node:
    steps = draw.several(0, 3, lambda: draw.pick(_STEPS))
    result = g.Result(keys=draw.one((), ("tally",)), text=draw.text())
    return g.Node(name=name, steps=steps, result=result)


def _route(draw: Choices, onward: tuple[str, ...]) -> g.Route:
    sends = draw.several(1, 3, lambda: g.Dispatch(node=draw.pick(onward), text=draw.text()))
    to = draw.sample((*onward, g.END), draw.between(1, 2))
    return g.Route(
        to=(*to, g.NOWHERE) if draw.chance(15) else to,
        sends=sends if draw.chance(35) else (),
    )


def _wired(draw: Choices, name: str, onward: tuple[str, ...]) -> g.Node:
    node = _worker(draw, name)
    if not onward:
        return node
    ways = draw.sample(("edge", "goto", "router"), draw.one(1, 2, 2, 3))
    goto = (_route(draw, onward),) if "goto" in ways else ()
    result = {"goto": goto, "form": draw.one("update", "update", "commands")}
    wiring = {
        "next": draw.sample(onward, draw.between(1, 2)) if "edge" in ways else (),
        "result": node.result.model_copy(update=result),
        "router": g.Router(routes=(_route(draw, onward),)) if "router" in ways else None,
        "undeclared": bool(goto) and draw.chance(40),
    }
    return node.model_copy(update=wiring)


def _options(draw: Choices) -> Options:
    return Options(
        stream=draw.one((), ("values",), ("updates", "custom"), ("values", "updates", "custom")),
        max_concurrency=draw.one(None, None, 1, 2),
    )


def _routed(draw: Choices) -> Drawn:
    """Every route leads to a later node, so the run ends."""
    names = draw.sample(_NAMES, draw.one(2, 3, 4, 4, 5))
    nodes = tuple(_wired(draw, name, names[place + 1 :]) for place, name in enumerate(names))
    chooser = draw.maybe(25, lambda: g.Router(routes=(_route(draw, names),)))
    graph = g.Graph(nodes=nodes, entry=() if chooser else names[:1], entry_router=chooser)
    return Drawn(Scenario(graph=graph, options=_options(draw), seed=draw.seed()))


def _joined(draw: Choices) -> Drawn:
    """Chains of unequal length meet in a join, perhaps across a pause or failure, or twice."""
    lengths = draw.several(2, 3, lambda: draw.between(1, 3))
    chains = [
        [f"{name}{n}" for n in range(size)] for name, size in zip("xyz", lengths, strict=False)
    ]
    nodes = [
        _worker(draw, name).model_copy(update={"next": tuple(chain[place + 1 : place + 2])})
        for chain in chains
        for place, name in enumerate(chain)
    ]
    heads, tails = (tuple(chain[end] for chain in chains) for end in (0, -1))
    again = draw.maybe(60, lambda: g.Router(routes=(g.Route(to=heads, laps=1),)))
    graph = g.Graph(
        nodes=(*nodes, g.Node(name="meet", router=again)),
        entry=heads,
        joins=(g.Join(sources=tails, target="meet"),),
    )
    if draw.chance(30):
        return Drawn(Scenario(graph=graph, options=_options(draw), seed=draw.seed()))
    stop = draw.one(g.Ask(text=draw.text()), g.Fail(times=1))
    graph = changed(graph, draw.pick(nodes).name, steps=(stop,))
    scenario = Scenario(graph=graph, store=Store(), heal=True, options=_options(draw))
    return Drawn(scenario, faults=("crash",), points=1)


def _with_breakpoints(draw: Choices) -> Drawn:
    graph = layered(draw, lambda name: _worker(draw, name), depth=4)
    for node in draw.sample(graph.nodes, draw.between(2, 4)):
        graph = changed(graph, node.name, **{draw.one("pause_before", "pause_after"): True})
    return Drawn(Scenario(graph=graph, store=Store(), heal=True, options=_options(draw)))


def _revisited(draw: Choices) -> Drawn:
    graph = layered(draw, lambda name: _worker(draw, name), depth=2)

    def later() -> Call:
        action = draw.one("start", "update", "update", "edit", "edit")
        # As the last node, an edit leaves the thread finished.
        goto = {
            "edit": graph.nodes[-1].name,
            "update": draw.one(None, None, draw.pick(graph.nodes).name),
        }
        keys = draw.one((), ("tally",), ("note",))
        return Call(action=action, goto=goto.get(action), keys=keys, text=draw.text())

    calls = (Call(action=draw.one("start", "start", "update")), *draw.several(2, 4, later))
    options = Options(durability=draw.one(None, None, "sync", "exit"))
    return Drawn(Scenario(graph=graph, calls=calls, store=Store(), options=options))


def _orphaned(draw: Choices) -> Drawn:
    graph = layered(draw, lambda name: _worker(draw, name), depth=2)
    graph = changed(graph, draw.pick(graph.nodes).name, result=g.Result(to_parent=True))
    return Drawn(Scenario(graph=graph, store=draw.maybe(70, Store)))


SUITE = Suite(
    "routing",
    "Edges, routers, Sends, Commands, joins, breakpoints, later turns and streams.",
    drawn_from(*(_routed,) * 5, *(_revisited,) * 3, *(_joined, _with_breakpoints) * 2, _orphaned),
    examples=240,
)

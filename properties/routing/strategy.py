"""Graphs wired in every way, and clients that come back to a thread."""

from ...harness.model.graph import (
    END,
    NOWHERE,
    Ask,
    Dispatch,
    Fail,
    Graph,
    Join,
    Node,
    Result,
    Route,
    Router,
    Signal,
    Sleep,
    Step,
)
from ...harness.model.scenario import Call, Options, Scenario, Store
from ...harness.model.suite import Case, Suite
from ..shared.generators.choices import Dice, rolled
from ..shared.generators.layers import changed, layered

_NAMES = ("a", "b", "C", "d", "é", "节点")
_STEPS: tuple[Step, ...] = (Sleep(ms=20), Sleep(ms=50), Signal(kind="stream"))


def _worker(dice: Dice, name: str) -> Node:
    steps = dice.several(0, 3, lambda: dice.pick(_STEPS))
    result = Result(keys=dice.one((), ("tally",)), text=dice.text())
    return Node(name=name, steps=steps, result=result)


def _route(dice: Dice, onward: tuple[str, ...]) -> Route:
    sends = dice.several(1, 3, lambda: Dispatch(node=dice.pick(onward), text=dice.text()))
    to = dice.sample((*onward, END), dice.between(1, 2))
    return Route(
        to=(*to, NOWHERE) if dice.chance(15) else to,
        sends=sends if dice.chance(35) else (),
    )


def _wired(dice: Dice, name: str, onward: tuple[str, ...]) -> Node:
    node = _worker(dice, name)
    if not onward:
        return node
    ways = dice.sample(("edge", "goto", "router"), dice.one(1, 2, 2, 3))
    goto = (_route(dice, onward),) if "goto" in ways else ()
    result = {"goto": goto, "form": dice.one("update", "update", "commands")}
    wiring = {
        "next": dice.sample(onward, dice.between(1, 2)) if "edge" in ways else (),
        "result": node.result.model_copy(update=result),
        "router": Router(routes=(_route(dice, onward),)) if "router" in ways else None,
        "undeclared": bool(goto) and dice.chance(40),
    }
    return node.model_copy(update=wiring)


def _options(dice: Dice) -> Options:
    return Options(
        stream=dice.one((), ("values",), ("updates", "custom"), ("values", "updates", "custom")),
        max_concurrency=dice.one(None, None, 1, 2),
    )


def _routed(dice: Dice) -> Case:
    """Every route leads to a later node, so the run ends."""
    names = dice.sample(_NAMES, dice.one(2, 3, 4, 4, 5))
    nodes = tuple(_wired(dice, name, names[place + 1 :]) for place, name in enumerate(names))
    chooser = dice.maybe(25, lambda: Router(routes=(_route(dice, names),)))
    graph = Graph(nodes=nodes, entry=() if chooser else names[:1], entry_router=chooser)
    return Case(Scenario(graph=graph, options=_options(dice), seed=dice.seed()))


def _joined(dice: Dice) -> Case:
    """Chains of unequal length meet in a join, perhaps across a pause or failure, or twice."""
    lengths = dice.several(2, 3, lambda: dice.between(1, 3))
    chains = [
        [f"{name}{n}" for n in range(size)] for name, size in zip("xyz", lengths, strict=False)
    ]
    nodes = [
        _worker(dice, name).model_copy(update={"next": tuple(chain[place + 1 : place + 2])})
        for chain in chains
        for place, name in enumerate(chain)
    ]
    heads, tails = (tuple(chain[end] for chain in chains) for end in (0, -1))
    again = dice.maybe(60, lambda: Router(routes=(Route(to=heads, laps=1),)))
    graph = Graph(
        nodes=(*nodes, Node(name="meet", router=again)),
        entry=heads,
        joins=(Join(sources=tails, target="meet"),),
    )
    if dice.chance(30):
        return Case(Scenario(graph=graph, options=_options(dice), seed=dice.seed()))
    setback = dice.one(Ask(text=dice.text()), Fail(times=1))
    graph = changed(graph, dice.pick(nodes).name, steps=(setback,))
    scenario = Scenario(graph=graph, store=Store(), heal=True, options=_options(dice))
    return Case(scenario, cuts=("crash",), points=1)


def _with_breakpoints(dice: Dice) -> Case:
    graph = layered(dice, lambda name: _worker(dice, name), depth=4)
    for node in dice.sample(graph.nodes, dice.between(2, 4)):
        graph = changed(graph, node.name, **{dice.one("pause_before", "pause_after"): True})
    return Case(Scenario(graph=graph, store=Store(), heal=True, options=_options(dice)))


def _revisited(dice: Dice) -> Case:
    graph = layered(dice, lambda name: _worker(dice, name), depth=2)

    def later() -> Call:
        action = dice.one("start", "update", "update", "edit", "edit")
        # As the last node, an edit leaves the thread finished.
        goto = {
            "edit": graph.nodes[-1].name,
            "update": dice.one(None, None, dice.pick(graph.nodes).name),
        }
        keys = dice.one((), ("tally",), ("note",))
        return Call(action=action, goto=goto.get(action), keys=keys, text=dice.text())

    calls = (Call(action=dice.one("start", "start", "update")), *dice.several(2, 4, later))
    options = Options(durability=dice.one(None, None, "sync", "exit"))
    return Case(Scenario(graph=graph, calls=calls, store=Store(), options=options))


def _orphaned(dice: Dice) -> Case:
    graph = layered(dice, lambda name: _worker(dice, name), depth=2)
    graph = changed(graph, dice.pick(graph.nodes).name, result=Result(to_parent=True))
    return Case(Scenario(graph=graph, store=dice.maybe(70, Store)))


SUITE = Suite(
    "routing",
    "Edges, routers, Sends, Commands, joins, breakpoints, later turns and streams.",
    rolled(*(_routed,) * 5, *(_revisited,) * 3, *(_joined, _with_breakpoints) * 2, _orphaned),
    examples=240,
)

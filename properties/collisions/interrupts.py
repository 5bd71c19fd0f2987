"""Several interrupts, side by side or at several depths, with failures in between."""

from ...harness.model import graph as g
from ...harness.model.calls import Call
from ...harness.model.suite import Drawn
from ..shared.generators.choices import Choices
from ..shared.generators.parts import chain, fails_once, good_handler, resumed, side_by_side, work


def _ask(draw: Choices) -> g.Ask:
    return g.Ask(text=draw.text())


def _asks(draw: Choices, count: int, *aside: g.Step, after: int = 1) -> tuple[g.Step, ...]:
    """`count` interrupts, with the steps of `aside` following the first `after` of them."""
    asks = draw.several(count, count, lambda: _ask(draw))
    return (*asks[:after], *aside, *asks[after:])


def uneven_interrupts(draw: Choices) -> Drawn:
    """One node is done after its answer, while its sibling goes on to ask again or to fail."""
    stop = (g.Sleep(ms=100), fails_once(draw))
    handler = draw.maybe(25, lambda: good_handler(draw))
    brief = g.Node(
        name="a",
        steps=_asks(draw, 1, *stop[1:] if handler else ()),
        result=g.Result(silent=draw.chance(75)),
        handler=handler,
    )
    steps = _asks(draw, 1, *stop) if draw.chance(35) else _asks(draw, draw.between(2, 3))
    graph = side_by_side(brief, g.Node(name="b", steps=steps))
    return resumed(draw, graph, nested=draw.chance(35))


def answered_in_part(draw: Choices) -> Drawn:
    """The client answers one of two waiting nodes, and may then send that answer again."""
    askers = (g.Node(name=name, steps=_asks(draw, draw.one(1, 2, 2))) for name in "ab")
    partial = Call(action="resume", answer=draw.one("first", "last"))
    calls = (Call(), partial, *(Call(action="repeat"),) * draw.chance(80))
    return resumed(draw, side_by_side(*askers), calls, nested=draw.chance(20))


def failure_between_interrupts(draw: Choices) -> Drawn:
    """A sibling's failure stops a node between two interrupts, once it holds several answers."""
    count = draw.one(2, 3, 3, 3, 4)
    steps = _asks(draw, count, g.Sleep(ms=100), after=draw.one(1, 1, 1, count - 1))
    slow = g.Node(
        name="a", steps=(g.Spawn(tasks=(g.Task(steps=steps),)),) if draw.chance(50) else steps
    )
    failing = g.Node(
        name="b", steps=_asks(draw, count, fails_once(draw), after=draw.one(count, count, count, 1))
    )
    return resumed(draw, side_by_side(slow, failing), nested=draw.chance(50))


def _asked_below(draw: Choices, deeper: int = 20) -> g.Step:
    """A task or a subgraph that pauses, `deeper` times in a hundred in one of its own."""
    pause = _asked_below(draw, 0) if draw.chance(deeper) else _ask(draw)
    steps = (*work(draw), pause, *draw.one((), (), (_ask(draw),)))
    if draw.chance(45):
        return g.Spawn(tasks=(g.Task(steps=steps),))
    halting = g.Node(name="x", pause_before=True)
    return g.Nest(graph=chain(halting if draw.chance(15) else g.Node(name="x", steps=steps)))


def _steady_client(draw: Choices) -> tuple[Call, ...]:
    """One that always says yes hides a misdelivered answer, and so shows what comes after it."""
    agreeing, addressing = Call(action="resume", values=(True,)), Call(action="resume", by_id=True)
    return (Call(), *draw.one((), (addressing,), (agreeing,), (agreeing,)) * 3)


def at_several_depths(draw: Choices) -> Drawn:
    """A node interrupts after, or before, a task or subgraph below it does."""
    steps = (_asked_below(draw), _ask(draw))[:: draw.one(1, 1, 1, -1)]
    peers = (g.Node(name="b", steps=(_asked_below(draw),)),) * draw.chance(20)
    graph = side_by_side(g.Node(name="a", steps=steps), *peers)
    durability = draw.one(None, "sync", "exit", "exit", "exit")
    return resumed(draw, graph, _steady_client(draw), nested=draw.chance(15), durability=durability)


def answered_with_updates(draw: Choices) -> Drawn:
    """Answers come with updates, which must outlast the pauses that follow."""
    asker = g.Node(name="x", steps=_asks(draw, draw.between(2, 3)))
    graph = chain(
        g.Node(name="a", steps=(g.Nest(graph=chain(asker)),)) if draw.chance(65) else asker
    )
    later = draw.several(1, 2, lambda: Call(action="resume", with_update=draw.chance(75)))
    return resumed(draw, graph, (Call(), *later))


def from_a_router(draw: Choices) -> Drawn:
    """A router asks or fails: the one at the entry, or that of a node whose sibling asks too."""
    router = g.Router(steps=(draw.one(_ask, _ask, fails_once)(draw),), routes=(g.Route(to=("z",)),))
    if draw.chance(65):
        target = g.Node(name="z", pause_before=draw.chance(60))
        return resumed(draw, g.Graph(nodes=(target,), entry_router=router))
    nodes = (
        g.Node(name="a", router=router),
        g.Node(name="b", steps=(_ask(draw),)),
        g.Node(name="z"),
    )
    return resumed(draw, g.Graph(nodes=nodes, entry=("a", "b")))

"""Bodies that ask several questions, side by side or at several depths, and stumble in between."""

from ...harness.model.graph import (
    Ask,
    Graph,
    Nest,
    Node,
    Result,
    Route,
    Router,
    Sleep,
    Spawn,
    Step,
    Task,
)
from ...harness.model.scenario import Call
from ...harness.model.suite import Case
from ..shared.generators.choices import Dice
from ..shared.generators.parts import chain, healed, rescuer, side_by_side, stumble, work


def _ask(dice: Dice) -> Ask:
    return Ask(text=dice.text())


def _asks(dice: Dice, count: int, *aside: Step, after: int = 1) -> tuple[Step, ...]:
    """`count` questions, with the steps of `aside` following the first `after` of them."""
    asks = dice.several(count, count, lambda: _ask(dice))
    return (*asks[:after], *aside, *asks[after:])


def uneven_interviews(dice: Dice) -> Case:
    """One node is done after its answer, while its sibling goes on to ask again or to fail."""
    setback = (Sleep(ms=100), stumble(dice))
    handler = dice.maybe(25, lambda: rescuer(dice))
    brief = Node(
        name="a",
        steps=_asks(dice, 1, *setback[1:] if handler else ()),
        result=Result(silent=dice.chance(75)),
        handler=handler,
    )
    steps = _asks(dice, 1, *setback) if dice.chance(35) else _asks(dice, dice.between(2, 3))
    graph = side_by_side(brief, Node(name="b", steps=steps))
    return healed(dice, graph, nested=dice.chance(35))


def answered_in_part(dice: Dice) -> Case:
    """The client answers one of two waiting nodes, and may then send that answer again."""
    askers = (Node(name=name, steps=_asks(dice, dice.one(1, 2, 2))) for name in "ab")
    partial = Call(action="resume", answer=dice.one("first", "last"))
    calls = (Call(), partial, *(Call(action="repeat"),) * dice.chance(80))
    return healed(dice, side_by_side(*askers), calls, nested=dice.chance(20))


def interrupted_interview(dice: Dice) -> Case:
    """A sibling's failure stops a node between two questions, once it holds several answers."""
    count = dice.one(2, 3, 3, 3, 4)
    steps = _asks(dice, count, Sleep(ms=100), after=dice.one(1, 1, 1, count - 1))
    slow = Node(name="a", steps=(Spawn(tasks=(Task(steps=steps),)),) if dice.chance(50) else steps)
    failing = Node(
        name="b", steps=_asks(dice, count, stumble(dice), after=dice.one(count, count, count, 1))
    )
    return healed(dice, side_by_side(slow, failing), nested=dice.chance(50))


def _asked_below(dice: Dice, deeper: int = 20) -> Step:
    """A task or a subgraph that pauses, `deeper` times in a hundred in one of its own."""
    pause = _asked_below(dice, 0) if dice.chance(deeper) else _ask(dice)
    steps = (*work(dice), pause, *dice.one((), (), (_ask(dice),)))
    if dice.chance(45):
        return Spawn(tasks=(Task(steps=steps),))
    halting = Node(name="x", pause_before=True)
    return Nest(graph=chain(halting if dice.chance(15) else Node(name="x", steps=steps)))


def _steady_client(dice: Dice) -> tuple[Call, ...]:
    """One that always says yes hides a misdelivered answer, and so shows what comes after it."""
    agreeing, addressing = Call(action="resume", values=(True,)), Call(action="resume", by_id=True)
    return (Call(), *dice.one((), (addressing,), (agreeing,), (agreeing,)) * 3)


def at_several_depths(dice: Dice) -> Case:
    """A body asks for itself after, or before, something below it has asked."""
    steps = (_asked_below(dice), _ask(dice))[:: dice.one(1, 1, 1, -1)]
    peers = (Node(name="b", steps=(_asked_below(dice),)),) * dice.chance(20)
    graph = side_by_side(Node(name="a", steps=steps), *peers)
    durability = dice.one(None, "sync", "exit", "exit", "exit")
    return healed(dice, graph, _steady_client(dice), nested=dice.chance(15), durability=durability)


def answered_with_updates(dice: Dice) -> Case:
    """Answers come with updates, which must outlast the pauses that follow."""
    asker = Node(name="x", steps=_asks(dice, dice.between(2, 3)))
    graph = chain(Node(name="a", steps=(Nest(graph=chain(asker)),)) if dice.chance(65) else asker)
    later = dice.several(1, 2, lambda: Call(action="resume", with_update=dice.chance(75)))
    return healed(dice, graph, (Call(), *later))


def from_a_router(dice: Dice) -> Case:
    """A router asks or fails: the one at the entry, or that of a node whose sibling asks too."""
    router = Router(steps=(dice.one(_ask, _ask, stumble)(dice),), routes=(Route(to=("z",)),))
    if dice.chance(65):
        target = Node(name="z", pause_before=dice.chance(60))
        return healed(dice, Graph(nodes=(target,), entry_router=router))
    nodes = (Node(name="a", router=router), Node(name="b", steps=(_ask(dice),)), Node(name="z"))
    return healed(dice, Graph(nodes=nodes, entry=("a", "b")))

"""What happens at the end of a superstep: clashing writes, breakpoints and Commands to a parent."""

from ...harness.model.graph import (
    Ask,
    Defaults,
    Dispatch,
    Graph,
    Handler,
    Join,
    Key,
    Nest,
    Node,
    Result,
    Route,
    Router,
    Spawn,
    Task,
    targets,
)
from ...harness.model.policies import Cache
from ...harness.model.scenario import Call
from ...harness.model.suite import Case
from ..shared.generators.choices import Dice
from ..shared.generators.parts import chain, failure, healed, rescuer, side_by_side, stumble, work


def resumed_clash(dice: Dice) -> Case:
    """Two writes to one plain or guarded key end a call, beside work that leads further.

    Writes are applied in the order of their nodes' names, so the clash falls anywhere among them.
    """
    one, other, plain, sent = dice.sample("abcd", 4)
    clashing = Result(keys=(dice.one("note", "note", "scratch"),))
    twice = dice.chance(30)
    sends = (Dispatch(node=one),) * 2 if twice else (Dispatch(node=sent),) * dice.chance(70)
    rivals = () if twice else (one, other)
    onward = dice.one("edge", "join", "none")
    nodes = (
        Node(name="fork", next=(plain, *rivals), result=Result(goto=(Route(sends=sends),))),
        Node(name=one, result=clashing, next=("z",) if onward == "edge" else ()),
        Node(name=other, result=clashing),
        Node(name=plain),
        Node(name=sent),
        Node(name="z"),
    )
    joins = (Join(sources=(one, plain), target="z"),) if onward == "join" else ()
    graph = _without_strays(Graph(nodes=nodes, entry=("fork",), joins=joins))
    return healed(dice, graph, durability=dice.one(None, *("exit",) * 5))


def _without_strays(graph: Graph) -> Graph:
    """An engine may refuse a node that nothing leads to."""
    reached = {*graph.entry, *(join.target for join in graph.joins)}
    reached.update(name for node in graph.nodes for name in node.next)
    reached.update(name for route in graph.routes() for name in targets(route))
    return graph.model_copy(update={"nodes": tuple(n for n in graph.nodes if n.name in reached)})


def half_joined(dice: Dice) -> Case:
    """One source of a join is done when the other fails or pauses."""
    setback = stumble(dice) if dice.chance(75) else Ask(text=dice.text())
    late = Node(name="b", steps=(*dice.one((), work(dice)), setback))
    nodes = (Node(name="a", handler=dice.maybe(35, Handler)), late, Node(name="z"))
    join = Join(sources=dice.sample("ab", 2), target="z")
    return healed(dice, Graph(nodes=nodes, entry=("a", "b"), joins=(join,)))


def joined_by_a_handler(dice: Dice) -> Case:
    """A join's source fails, in its body or its router, and its handler may route to the target."""
    handler, fail = rescuer(dice, *dice.one(("z",), ("z",), ())), (failure(dice),)
    source = Node(name="a", router=Router(steps=fail), handler=handler)
    if dice.chance(30):
        source = Node(name="a", steps=fail, handler=handler)
    nodes = (source, Node(name="b", steps=work(dice)), Node(name="z"))
    join = Join(sources=("a", "b"), target="z")
    return healed(dice, Graph(nodes=nodes, entry=("a", "b"), joins=(join,)))


def untracked_across_a_pause(dice: Dice) -> Case:
    """An untracked key is written beside a pause, and read after it."""
    writer = Node(name="b", result=Result(keys=(dice.one("loose", "scratch"),)), next=("z",))
    asker = Node(name="a", steps=(Ask(text=dice.text()),))
    sends = (Route(sends=(Dispatch(node="a"),)),)
    graph = Graph(nodes=(asker, writer, Node(name="z")), entry=("a", "b"))
    if dice.chance(35):
        graph = graph.model_copy(update={"entry": ("b",), "entry_router": Router(routes=sends)})
    return healed(dice, graph, durability=dice.one(None, "exit", "exit"))


def breakpoint_at_a_caller(dice: Dice) -> Case:
    """A breakpoint stands before or after a node that calls tasks or a subgraph."""
    errand = dice.one(Spawn(tasks=dice.several(1, 2, Task)), Nest(graph=chain(Node(name="x"))))
    after = dice.chance(75)
    caller = Node(name="a", steps=(errand,), pause_after=after, pause_before=not after)
    return healed(dice, chain(caller, Node(name="b")), (Call(),) * dice.between(1, 2))


def to_the_parent(dice: Dice) -> Case:
    """A node or handler addresses its parent, whose node may have a router or a rival."""
    keys: tuple[Key, ...] = dice.one((), ("note",), ("note",))

    names = "ab"[: dice.between(1, 2)]

    def wrapper(name: str) -> Node:
        result = Result(keys=keys, goto=dice.one((), (Route(to=("t",)),)), to_parent=True)
        sender = Node(name="x", result=result)
        if dice.chance(40):
            sender = Node(name="x", steps=(failure(dice),), handler=Handler(result=result))
        defaults = Defaults(handler=dice.maybe(30, Handler))
        inner = Graph(nodes=(sender,), entry=("x",), defaults=defaults)
        router = dice.maybe(55 if len(names) == 1 else 0, Router)
        earlier = (Nest(graph=chain(Node(name="w"))),) * dice.chance(20)
        return Node(name=name, steps=(*earlier, Nest(graph=inner)), router=router, next=("z",))

    wrappers = tuple(map(wrapper, names))
    first = (*wrappers, *(Node(name="p", steps=(Ask(text=dice.text()),)),) * dice.chance(25))
    nodes = (*first, Node(name="t"), Node(name="z", next=("t",)))
    return healed(dice, Graph(nodes=nodes, entry=tuple(node.name for node in first)))


def updated_twice(dice: Dice) -> Case:
    """Updates and edits follow each other on a finished thread, or open a new one."""
    keys: tuple[Key, ...] = dice.one(("note",), ())
    update = Call(action="update", keys=keys)
    later = (update, dice.one(update, Call(action="edit", goto="a")))
    calls = (dice.one(Call(), update), *later)
    case = healed(
        dice, chain(Node(name="a")), calls, durability=dice.one(None, "sync", "exit", "exit")
    )
    return Case(case.scenario.model_copy(update={"heal": False}))


def cached_again(dice: Dice) -> Case:
    """A new thread sends the same input to a cached node that calls a task or stands by a pause."""
    cached = Node(name="a", steps=dice.one((), (Spawn(tasks=(Task(),)),)), cache=Cache())
    peers = dice.several(0, 1, lambda: Node(name="b", steps=(Ask(text=dice.text()),)))
    calls = (Call(), Call(new_thread=True, same_input=True))
    return healed(dice, side_by_side(cached, *peers), calls, sync_percent=50, cache=True)

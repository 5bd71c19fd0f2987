"""What happens at the end of a superstep: clashing writes, breakpoints and Commands to a parent."""

from ...harness.model import graph as g
from ...harness.model.calls import Call
from ...harness.model.policies import Cache
from ...harness.model.suite import Drawn
from ..shared.generators.choices import Choices
from ..shared.generators.parts import (
    chain,
    fails_once,
    failure,
    good_handler,
    resumed,
    side_by_side,
    work,
)


def resumed_clash(draw: Choices) -> Drawn:
    """Two writes to one plain or guarded key end a call, beside work that leads further.

    Writes are applied in the order of their nodes' names, so the clash falls anywhere among them.
    """
    one, other, plain, sent = draw.sample("abcd", 4)
    clashing = g.Result(keys=(draw.one("note", "note", "scratch"),))
    twice = draw.chance(30)
    sends = (g.Dispatch(node=one),) * 2 if twice else (g.Dispatch(node=sent),) * draw.chance(70)
    rivals = () if twice else (one, other)
    onward = draw.one("edge", "join", "none")
    nodes = (
        g.Node(name="fork", next=(plain, *rivals), result=g.Result(goto=(g.Route(sends=sends),))),
        g.Node(name=one, result=clashing, next=("z",) if onward == "edge" else ()),
        g.Node(name=other, result=clashing),
        g.Node(name=plain),
        g.Node(name=sent),
        g.Node(name="z"),
    )
    joins = (g.Join(sources=(one, plain), target="z"),) if onward == "join" else ()
    graph = _without_strays(g.Graph(nodes=nodes, entry=("fork",), joins=joins))
    return resumed(draw, graph, durability=draw.one(None, *("exit",) * 5))


def _without_strays(graph: g.Graph) -> g.Graph:
    """An engine may refuse a node that nothing leads to."""
    reached = {*graph.entry, *(join.target for join in graph.joins)}
    reached.update(name for node in graph.nodes for name in node.next)
    reached.update(name for route in graph.routes() for name in g.targets(route))
    return graph.model_copy(update={"nodes": tuple(n for n in graph.nodes if n.name in reached)})


def half_joined(draw: Choices) -> Drawn:
    """One source of a join is done when the other fails or pauses."""
    stop = fails_once(draw) if draw.chance(75) else g.Ask(text=draw.text())
    late = g.Node(name="b", steps=(*draw.one((), work(draw)), stop))
    nodes = (g.Node(name="a", handler=draw.maybe(35, g.Handler)), late, g.Node(name="z"))
    join = g.Join(sources=draw.sample("ab", 2), target="z")
    return resumed(draw, g.Graph(nodes=nodes, entry=("a", "b"), joins=(join,)))


def joined_by_a_handler(draw: Choices) -> Drawn:
    """A join's source or its router fails, and its handler may route to the join's target."""
    handler, fail = good_handler(draw, *draw.one(("z",), ("z",), ())), (failure(draw),)
    source = g.Node(name="a", router=g.Router(steps=fail), handler=handler)
    if draw.chance(30):
        source = g.Node(name="a", steps=fail, handler=handler)
    nodes = (source, g.Node(name="b", steps=work(draw)), g.Node(name="z"))
    join = g.Join(sources=("a", "b"), target="z")
    return resumed(draw, g.Graph(nodes=nodes, entry=("a", "b"), joins=(join,)))


def untracked_across_a_pause(draw: Choices) -> Drawn:
    """An untracked key is written beside a pause, and read after it."""
    writer = g.Node(name="b", result=g.Result(keys=(draw.one("loose", "scratch"),)), next=("z",))
    asker = g.Node(name="a", steps=(g.Ask(text=draw.text()),))
    sends = (g.Route(sends=(g.Dispatch(node="a"),)),)
    graph = g.Graph(nodes=(asker, writer, g.Node(name="z")), entry=("a", "b"))
    if draw.chance(35):
        graph = graph.model_copy(update={"entry": ("b",), "entry_router": g.Router(routes=sends)})
    return resumed(draw, graph, durability=draw.one(None, "exit", "exit"))


def breakpoint_at_a_caller(draw: Choices) -> Drawn:
    """A breakpoint stands before or after a node that calls tasks or a subgraph."""
    callee = draw.one(
        g.Spawn(tasks=draw.several(1, 2, g.Task)), g.Nest(graph=chain(g.Node(name="x")))
    )
    after = draw.chance(75)
    caller = g.Node(name="a", steps=(callee,), pause_after=after, pause_before=not after)
    return resumed(draw, chain(caller, g.Node(name="b")), (Call(),) * draw.between(1, 2))


def to_the_parent(draw: Choices) -> Drawn:
    """A node or handler addresses its parent, whose node may have a router or a rival."""
    keys: tuple[g.Key, ...] = draw.one((), ("note",), ("note",))

    names = "ab"[: draw.between(1, 2)]

    def wrapper(name: str) -> g.Node:
        result = g.Result(keys=keys, goto=draw.one((), (g.Route(to=("t",)),)), to_parent=True)
        sender = g.Node(name="x", result=result)
        if draw.chance(40):
            sender = g.Node(name="x", steps=(failure(draw),), handler=g.Handler(result=result))
        defaults = g.Defaults(handler=draw.maybe(30, g.Handler))
        inner = g.Graph(nodes=(sender,), entry=("x",), defaults=defaults)
        router = draw.maybe(55 if len(names) == 1 else 0, g.Router)
        earlier = (g.Nest(graph=chain(g.Node(name="w"))),) * draw.chance(20)
        return g.Node(name=name, steps=(*earlier, g.Nest(graph=inner)), router=router, next=("z",))

    wrappers = tuple(map(wrapper, names))
    first = (*wrappers, *(g.Node(name="p", steps=(g.Ask(text=draw.text()),)),) * draw.chance(25))
    nodes = (*first, g.Node(name="t"), g.Node(name="z", next=("t",)))
    return resumed(draw, g.Graph(nodes=nodes, entry=tuple(node.name for node in first)))


def updated_twice(draw: Choices) -> Drawn:
    """Updates and edits follow each other on a finished thread, or open a new one."""
    keys: tuple[g.Key, ...] = draw.one(("note",), ())
    update = Call(action="update", keys=keys)
    later = (update, draw.one(update, Call(action="edit", goto="a")))
    calls = (draw.one(Call(), update), *later)
    drawn = resumed(
        draw, chain(g.Node(name="a")), calls, durability=draw.one(None, "sync", "exit", "exit")
    )
    return Drawn(drawn.scenario.model_copy(update={"heal": False}))


def cached_again(draw: Choices) -> Drawn:
    """A new thread sends the same input to a cached node that calls a task or stands by a pause."""
    cached = g.Node(name="a", steps=draw.one((), (g.Spawn(tasks=(g.Task(),)),)), cache=Cache())
    peers = draw.several(0, 1, lambda: g.Node(name="b", steps=(g.Ask(text=draw.text()),)))
    calls = (Call(), Call(new_thread=True, same_input=True))
    return resumed(draw, side_by_side(cached, *peers), calls, sync_percent=50, cache=True)

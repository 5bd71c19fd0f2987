"""Two ways of stopping at once: a failure, pause or drain, met by an abort or a failed save."""

from ...harness.model import graph as g
from ...harness.model.calls import Anchor, Call, Cut, Options
from ...harness.model.policies import Retry
from ...harness.model.scenario import Scenario, Store, Twin
from ...harness.model.suite import Drawn
from ..shared.generators.choices import Choices
from ..shared.generators.parts import (
    chain,
    fails_briefly,
    fails_once,
    failure,
    limit,
    overrun,
    resumed,
    side_by_side,
    work,
)


def _below(draw: Choices, *steps: g.Step, retry: Retry | None = None) -> g.Step:
    """The steps in a task or a subgraph, perhaps beside one that ends at once."""
    alone = draw.chance(50)
    if draw.chance(50):
        return g.Spawn(tasks=(g.Task(steps=steps, retry=retry), g.Task())[: 2 - alone])
    nodes = (g.Node(name="x", steps=steps, retry=retry), g.Node(name="y"))
    return g.Nest(graph=side_by_side(*nodes[: 2 - alone]))


def _halting(draw: Choices) -> tuple[g.Step, ...]:
    """Steps that end a call in good order."""
    two_steps = g.Nest(
        graph=chain(g.Node(name="x"), g.Node(name="y", pause_before=draw.chance(50)))
    )
    ask = g.Ask(text=draw.text())
    return draw.one(
        (g.Drain(times=1),), (g.Drain(times=1), two_steps), (two_steps,), (_below(draw, ask),)
    )


def failing_checkpointer(draw: Choices) -> Drawn:
    """A write fails in a call that then pauses or drains, which promises that all is saved."""
    first = g.Node(name="a", steps=_halting(draw))
    match draw.below(5):
        case 0:
            first = g.Node(name="a", steps=(failure(draw),), handler=g.Handler(steps=first.steps))
        case 1:
            first = first.model_copy(update={"handler": g.Handler(steps=(fails_once(draw),))})
    at = Anchor(label=draw.one(None, "a"), saves=draw.one(0, 0, 2))
    calls = (Call(cut=Cut(kind="store-error", at=at)),)
    return resumed(draw, chain(first, g.Node(name="b")), calls, nested=draw.chance(20))


def aborted_below(draw: Choices) -> Drawn:
    """An abort or a sibling's failure, or both, reach work or a retry wait one level down."""
    waiting = _below(draw, fails_briefly(draw), retry=Retry(initial_ms=400))
    busy = draw.one(waiting, _below(draw, g.Sleep(ms=300)))
    caller = g.Node(name="a", steps=(busy,), handler=draw.maybe(60, g.Handler))
    peers = draw.several(0, 1, lambda: g.Node(name="b", steps=(*work(draw), fails_once(draw))))
    drawn = resumed(draw, side_by_side(caller, *peers))
    return Drawn(drawn.scenario, ("abort",), points=3)


def aborted_while_failing(draw: Choices) -> Drawn:
    """The abort comes as a run that has failed saves its last, with a retry waiting below."""
    waiting = g.Node(name="b", steps=(_below(draw, fails_briefly(draw), retry=Retry()),))
    graph = side_by_side(g.Node(name="a", steps=(fails_once(draw),)), waiting)
    cut = Cut(kind="abort", at=Anchor(label="a", edge="end", saves=draw.between(1, 2)))
    return resumed(draw, graph, (Call(cut=cut),), durability=draw.one(None, "exit", "exit"))


def aborted_handlers(draw: Choices) -> Drawn:
    """An abort finds one handler at work, and a node with another still running."""
    rescued = g.Node(name="a", steps=(failure(draw),), handler=g.Handler(steps=(g.Sleep(ms=200),)))
    running = g.Node(name="b", steps=(g.Sleep(ms=draw.one(100, 300)),), handler=g.Handler())
    cut = Cut(kind="abort", at=Anchor(delay_ms=draw.one(50, 150)))
    return resumed(draw, side_by_side(rescued, running), (Call(cut=cut),))


def timed_out_caller(draw: Choices) -> Drawn:
    """The limit of a node with a handler falls while its task or subgraph works."""
    steps = (_below(draw, overrun(draw)),)
    return resumed(
        draw, chain(g.Node(name="a", steps=steps, timeout=limit(draw), handler=g.Handler()))
    )


def rival_tasks(draw: Choices) -> Drawn:
    """Two tasks of one node stop in different ways."""
    ask, two_steps = (
        g.Ask(text=draw.text()),
        g.Nest(graph=chain(g.Node(name="x"), g.Node(name="y"))),
    )
    match draw.below(4):
        case 0 | 1:
            rivals = g.Task(steps=(failure(draw),)), g.Task(steps=(ask,))
        case 2:
            rivals = g.Task(steps=(two_steps,)), g.Task(steps=(g.Drain(times=1), ask))
        case _:
            other = ask if draw.chance(50) else fails_once(draw)
            rivals = g.Task(steps=(g.Drain(times=1), two_steps)), g.Task(steps=(other,))
    handler, shared = draw.maybe(90, g.Handler), draw.chance(50)
    spawn = g.Spawn(tasks=draw.sample(rivals, 2))
    node = g.Node(name="a", steps=(spawn,), handler=None if shared else handler)
    defaults = g.Defaults(handler=handler if shared else None)
    return resumed(draw, g.Graph(nodes=(node,), entry=("a",), defaults=defaults))


def unsaved_task(draw: Choices) -> Drawn:
    """A sibling fails just as a task ends, and the checkpointer is slow for one write in four."""
    caller = g.Node(name="a", steps=(g.Spawn(tasks=(g.Task(),)),))
    graph = side_by_side(caller, g.Node(name="b", steps=(fails_once(draw),)))
    store = Store(writes_ms=draw.sample((0, 0, 0, 5), 4))
    return resumed(draw, graph, store=store, durability=draw.one("async", "sync"), stream=())


def drained_beside_a_pause(draw: Choices) -> Drawn:
    """One branch has paused, and a drain then finds Sends at different points of a subgraph."""
    inner = g.Nest(graph=chain(g.Node(name="x", steps=work(draw))))
    steps = (inner, g.Drain(), *draw.one((), (fails_briefly(draw),)))
    worker = g.Node(name="w", steps=steps, retry=Retry())
    sends = draw.several(2, 3, lambda: g.Dispatch(node="w"))
    asker = g.Node(name="p", steps=(g.Ask(text=draw.text()),))
    router = g.Router(routes=(g.Route(to=("p",), sends=sends),))
    return resumed(draw, g.Graph(nodes=(asker, worker), entry_router=router))


def crowded(draw: Choices) -> Drawn:
    """More work than the concurrency limit admits, some of it one or two levels down."""

    def node(name: str) -> g.Node:
        deep = _below(draw, *draw.several(0, 1, lambda: _below(draw)))
        return g.Node(name=name, steps=draw.one((), (), (deep,)))

    graph = side_by_side(*map(node, "abc"[: draw.between(2, 3)]))
    return resumed(draw, graph, max_concurrency=draw.between(1, 2))


def aborted_queue(draw: Choices) -> Drawn:
    """The abort comes while nodes wait for a slot. The comparison run shows what was due."""
    graph = side_by_side(*(g.Node(name=name) for name in "abcde"[: draw.between(3, 5)]))
    cut = Cut(kind="abort", at=Anchor(label=draw.one("a", "b", "c")))
    options = Options(max_concurrency=2, durability=draw.one(None, None, "sync"))
    twin = Twin(options=options, calm=True)
    calls = (Call(cut=cut),)
    return Drawn(
        Scenario(graph=graph, calls=calls, store=Store(), heal=True, options=options, twin=twin)
    )

"""Two ways of stopping at once: a failure, pause or drain, met by an abort or a failing store."""

from ...harness.model.graph import (
    Ask,
    Defaults,
    Dispatch,
    Drain,
    Graph,
    Handler,
    Nest,
    Node,
    Route,
    Router,
    Sleep,
    Spawn,
    Step,
    Task,
)
from ...harness.model.policies import Retry
from ...harness.model.scenario import Anchor, Call, Cut, Options, Scenario, Store, Twin
from ...harness.model.suite import Case
from ..shared.generators.choices import Dice
from ..shared.generators.parts import (
    chain,
    failure,
    healed,
    hiccup,
    limit,
    overrun,
    side_by_side,
    stumble,
    work,
)


def _below(dice: Dice, *steps: Step, retry: Retry | None = None) -> Step:
    """The steps in a task or a subgraph, perhaps beside one that ends at once."""
    alone = dice.chance(50)
    if dice.chance(50):
        return Spawn(tasks=(Task(steps=steps, retry=retry), Task())[: 2 - alone])
    nodes = (Node(name="x", steps=steps, retry=retry), Node(name="y"))
    return Nest(graph=side_by_side(*nodes[: 2 - alone]))


def _halting(dice: Dice) -> tuple[Step, ...]:
    """Steps that end a call in good order."""
    two_steps = Nest(graph=chain(Node(name="x"), Node(name="y", pause_before=dice.chance(50))))
    ask = Ask(text=dice.text())
    return dice.one(
        (Drain(times=1),), (Drain(times=1), two_steps), (two_steps,), (_below(dice, ask),)
    )


def failing_store(dice: Dice) -> Case:
    """A write fails in a call that then pauses or drains, which promises that all is saved."""
    first = Node(name="a", steps=_halting(dice))
    match dice.below(5):
        case 0:
            first = Node(name="a", steps=(failure(dice),), handler=Handler(steps=first.steps))
        case 1:
            first = first.model_copy(update={"handler": Handler(steps=(stumble(dice),))})
    at = Anchor(label=dice.one(None, "a"), saves=dice.one(0, 0, 2))
    calls = (Call(cut=Cut(kind="store-error", at=at)),)
    return healed(dice, chain(first, Node(name="b")), calls, nested=dice.chance(20))


def aborted_below(dice: Dice) -> Case:
    """An abort or a sibling's failure, or both, reach work or a retry wait one level down."""
    waiting = _below(dice, hiccup(dice), retry=Retry(initial_ms=400))
    busy = dice.one(waiting, _below(dice, Sleep(ms=300)))
    caller = Node(name="a", steps=(busy,), handler=dice.maybe(60, Handler))
    peers = dice.several(0, 1, lambda: Node(name="b", steps=(*work(dice), stumble(dice))))
    case = healed(dice, side_by_side(caller, *peers))
    return Case(case.scenario, ("abort",), points=3)


def aborted_while_failing(dice: Dice) -> Case:
    """The abort comes as a run that has failed saves its last, with a retry waiting below."""
    waiting = Node(name="b", steps=(_below(dice, hiccup(dice), retry=Retry()),))
    graph = side_by_side(Node(name="a", steps=(stumble(dice),)), waiting)
    cut = Cut(kind="abort", at=Anchor(label="a", edge="end", saves=dice.between(1, 2)))
    return healed(dice, graph, (Call(cut=cut),), durability=dice.one(None, "exit", "exit"))


def aborted_handlers(dice: Dice) -> Case:
    """An abort finds one handler at work, and a node with another still running."""
    rescued = Node(name="a", steps=(failure(dice),), handler=Handler(steps=(Sleep(ms=200),)))
    running = Node(name="b", steps=(Sleep(ms=dice.one(100, 300)),), handler=Handler())
    cut = Cut(kind="abort", at=Anchor(delay_ms=dice.one(50, 150)))
    return healed(dice, side_by_side(rescued, running), (Call(cut=cut),))


def timed_out_caller(dice: Dice) -> Case:
    """The limit of a node with a handler falls while its task or subgraph works."""
    steps = (_below(dice, overrun(dice)),)
    return healed(dice, chain(Node(name="a", steps=steps, timeout=limit(dice), handler=Handler())))


def rival_tasks(dice: Dice) -> Case:
    """Two tasks of one node stop in different ways."""
    ask, two_steps = Ask(text=dice.text()), Nest(graph=chain(Node(name="x"), Node(name="y")))
    match dice.below(4):
        case 0 | 1:
            rivals = Task(steps=(failure(dice),)), Task(steps=(ask,))
        case 2:
            rivals = Task(steps=(two_steps,)), Task(steps=(Drain(times=1), ask))
        case _:
            other = ask if dice.chance(50) else stumble(dice)
            rivals = Task(steps=(Drain(times=1), two_steps)), Task(steps=(other,))
    handler, shared = dice.maybe(90, Handler), dice.chance(50)
    spawn = Spawn(tasks=dice.sample(rivals, 2))
    node = Node(name="a", steps=(spawn,), handler=None if shared else handler)
    defaults = Defaults(handler=handler if shared else None)
    return healed(dice, Graph(nodes=(node,), entry=("a",), defaults=defaults))


def unsaved_task(dice: Dice) -> Case:
    """A sibling fails just as a task ends, on a store that is slow for one write in four."""
    caller = Node(name="a", steps=(Spawn(tasks=(Task(),)),))
    graph = side_by_side(caller, Node(name="b", steps=(stumble(dice),)))
    store = Store(writes_ms=dice.sample((0, 0, 0, 5), 4))
    return healed(dice, graph, store=store, durability=dice.one("async", "sync"), stream=())


def drained_beside_a_pause(dice: Dice) -> Case:
    """One branch has paused, and a drain then finds Sends at different points of a subgraph."""
    inner = Nest(graph=chain(Node(name="x", steps=work(dice))))
    worker = Node(name="w", steps=(inner, Drain(), *dice.one((), (hiccup(dice),))), retry=Retry())
    sends = dice.several(2, 3, lambda: Dispatch(node="w"))
    asker = Node(name="p", steps=(Ask(text=dice.text()),))
    router = Router(routes=(Route(to=("p",), sends=sends),))
    return healed(dice, Graph(nodes=(asker, worker), entry_router=router))


def crowded(dice: Dice) -> Case:
    """More work than the concurrency limit admits, some of it one or two levels down."""

    def node(name: str) -> Node:
        deep = _below(dice, *dice.several(0, 1, lambda: _below(dice)))
        return Node(name=name, steps=dice.one((), (), (deep,)))

    graph = side_by_side(*map(node, "abc"[: dice.between(2, 3)]))
    return healed(dice, graph, max_concurrency=dice.between(1, 2))


def aborted_queue(dice: Dice) -> Case:
    """The abort comes while nodes wait for a slot. The twin shows what was due."""
    graph = side_by_side(*(Node(name=name) for name in "abcde"[: dice.between(3, 5)]))
    cut = Cut(kind="abort", at=Anchor(label=dice.one("a", "b", "c")))
    options = Options(max_concurrency=2, durability=dice.one(None, None, "sync"))
    twin = Twin(options=options, calm=True)
    calls = (Call(cut=cut),)
    return Case(
        Scenario(graph=graph, calls=calls, store=Store(), heal=True, options=options, twin=twin)
    )

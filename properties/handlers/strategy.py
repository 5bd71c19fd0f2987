"""Graphs in which nodes fail and handlers take over, with and without graph defaults."""

from ...harness.model.graph import (
    Ask,
    Defaults,
    Dispatch,
    Drain,
    Fail,
    Graph,
    Handler,
    Join,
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
from ...harness.model.policies import Retry
from ...harness.model.scenario import Scenario, Store
from ...harness.model.suite import Case, Suite
from ..shared.generators.choices import Dice, rolled
from ..shared.generators.errors import transient_error
from ..shared.generators.parts import (
    any_options,
    any_store,
    failure,
    hiccup,
    limit,
    overrun,
    rescuer,
    retries,
    stumble,
    trouble,
    work,
)

_NAMES = ("a", "b", "c")


def _case(dice: Dice, graph: Graph, **options: object) -> Case:
    return Case(
        Scenario(
            graph=graph,
            store=dice.maybe(30, lambda: any_store(dice)),
            options=any_options(dice, nested=dice.chance(10), **options),
            seed=dice.seed(),
        )
    )


def _doomed(dice: Dice, name: str, handler: Handler | None, *following: str) -> Node:
    """A node that fails for good: by an error, by its timeout, or in its router."""
    node = Node(
        name=name, handler=handler, next=following, retry=dice.maybe(50, lambda: retries(dice))
    )
    changes: dict[str, object]
    match dice.below(5):
        case 0 | 1 | 2:
            changes = {"steps": (*work(dice), failure(dice))}
        case 3:
            changes = {"steps": (overrun(dice),), "timeout": limit(dice)}
        case _:
            changes = {"steps": work(dice), "router": Router(steps=(failure(dice),))}
    return node.model_copy(update=changes)


def _order(dice: Dice, **policies: object) -> Defaults:
    return Defaults.model_validate({**policies, "order": dice.one("first", "last", "split")})


def saga(dice: Dice) -> Case:
    """A step of a chain fails, and its handler may route to a compensation."""
    sends = dice.several(0, 2, lambda: Dispatch(node="undo", text=dice.text()))
    route = Route(to=("undo",) if dice.chance(60) else (), sends=sends)
    result = Result(form=dice.one("update", "commands"), goto=(route,))
    handler = Handler(steps=work(dice), result=result, ignores_error=dice.chance(15))
    nodes = (
        Node(name="reserve", next=("charge",)),
        _doomed(dice, "charge", handler, "ship"),
        Node(name="ship"),
        Node(name="undo", steps=work(dice)),
    )
    return _case(dice, Graph(nodes=nodes, entry=("reserve",)))


def siblings(dice: Dice) -> Case:
    """Parallel nodes, of which the first fails and others may, ahead of a join."""
    names = dice.sample(_NAMES, dice.between(2, 3))
    shared = dice.chance(30)
    nodes = []
    for name in names:
        if name == names[0] or dice.chance(40):
            goto = ("z",) if dice.chance(30) else ()
            nodes.append(_doomed(dice, name, None if shared else rescuer(dice, *goto)))
        else:
            steps = (Sleep(ms=dice.one(400, 9000, 0)), *((hiccup(dice),) * dice.chance(20)))
            nodes.append(Node(name=name, steps=steps, retry=Retry(), handler=rescuer(dice)))
    graph = Graph(
        nodes=(*nodes, Node(name="z")),
        entry=names,
        joins=(Join(sources=names, target="z"),),
        defaults=_order(dice, handler=rescuer(dice) if shared else None),
    )
    return _case(dice, graph)


def fan_out(dice: Dice) -> Case:
    """Several Sends to one node that fails, and now and then has no handler."""
    sends = dice.several(2, 3, lambda: Dispatch(node="w", text=dice.text()))
    handler, shared = rescuer(dice, *dice.sample(("z",), dice.below(2))), dice.chance(30)
    nodes = (
        Node(name="a", result=Result(goto=(Route(sends=sends),))),
        _doomed(dice, "w", None if shared or dice.chance(30) else handler, "z"),
        Node(name="z"),
    )
    defaults = _order(dice, handler=handler if shared else None)
    return _case(dice, Graph(nodes=nodes, entry=("a",), defaults=defaults), stagger=dice.below(3))


def overrides(dice: Dice) -> Case:
    """Defaults of every kind, and nodes that override some of them."""
    defaults = _order(
        dice,
        retry=dice.maybe(70, lambda: retries(dice)),
        timeout=dice.maybe(70, lambda: limit(dice)),
        handler=dice.maybe(80, lambda: rescuer(dice)),
    )

    def node(name: str) -> Node:
        slow = Sleep(ms=dice.one(600, 1000, 2000), times=dice.one(None, 1))
        return Node(
            name=name,
            steps=dice.one((trouble(dice),), (slow,), (slow, failure(dice))),
            retry=dice.maybe(40, lambda: retries(dice)),
            timeout=dice.maybe(40, lambda: limit(dice)),
            handler=dice.maybe(40, lambda: rescuer(dice)),
        )

    names = _NAMES[: dice.between(1, 3)]
    graph = Graph(nodes=tuple(map(node, names)), entry=names, defaults=defaults)
    return _case(dice, graph, compile_twice=dice.chance(30))


def troubled_handler(dice: Dice) -> Case:
    """The handler itself fails or is stuck, under each mix of defaults."""
    stuck = dice.chance(40)
    steps = (overrun(dice, dice.one(None, 1)),) if stuck else (*work(dice), trouble(dice))
    handler, own = Handler(steps=steps), dice.chance(60)
    defaults = _order(
        dice,
        retry=dice.maybe(50, lambda: retries(dice)),
        timeout=limit(dice) if stuck or dice.chance(20) else None,
        handler=dice.maybe(60, lambda: rescuer(dice)) if own else handler,
    )
    nodes = [_doomed(dice, "a", handler if own else None)]
    if dice.chance(30):
        nodes.append(Node(name="b", steps=work(dice)))
    entry = tuple(node.name for node in nodes)
    return _case(dice, Graph(nodes=tuple(nodes), entry=entry, defaults=defaults))


def no_failure(dice: Dice) -> Case:
    """An interrupt or a drain passes through a node that has a handler."""
    ask = Ask(text=dice.text())
    draining = (Node(name="x", steps=(Drain(),), next=("y",)), Node(name="y"))
    stops: tuple[Step, ...] = (
        ask,
        Nest(graph=Graph(nodes=(Node(name="x", steps=(ask,)),), entry=("x",))),
        Spawn(tasks=(Task(steps=(ask,)),)),
        Nest(graph=Graph(nodes=draining, entry=("x",))),
    )
    handler, own = rescuer(dice), dice.chance(60)
    retry = dice.maybe(40, lambda: retries(dice))
    # A retry stops again and a resume renews the retries, so a lasting error would never end.
    fail = stumble(dice) if retry else failure(dice)
    node = Node(
        name="a",
        steps=(*work(dice), dice.pick(stops), *((fail,) * dice.chance(40))),
        retry=retry,
        handler=handler if own else None,
    )
    nodes = (node, Node(name="b", steps=work(dice)))[: dice.between(1, 2)]
    defaults = _order(dice, handler=None if own else handler)
    graph = Graph(nodes=nodes, entry=_NAMES[: len(nodes)], defaults=defaults)
    return Case(Scenario(graph=graph, store=Store(), heal=True, options=any_options(dice)))


def unhandled(dice: Dice) -> Case:
    """No handler: siblings fail together, or one fails while another waits to retry."""
    names, wait = dice.sample(_NAMES, dice.between(2, 3)), work(dice)
    nodes = [Node(name=name, steps=(*wait, failure(dice))) for name in names]
    if dice.chance(50):
        retry = Retry(initial_ms=dice.one(None, 4000), jitter=dice.one(False, None))
        nodes[0] = Node(name=names[0], steps=(Fail(error=transient_error(dice)),), retry=retry)
        nodes[1] = Node(name=names[1], steps=(Sleep(ms=dice.one(100, 300)), failure(dice)))
        nodes[2:] = [Node(name=name) for name in names[2:]]
    return _case(dice, Graph(nodes=tuple(nodes), entry=names))


SUITE = Suite(
    "handlers",
    "Error handlers, graph defaults, and failures beside siblings",
    rolled(saga, siblings, fan_out, overrides, troubled_handler, no_failure, unhandled),
    examples=400,
)

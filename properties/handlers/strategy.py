"""Graphs in which nodes fail and handlers take over, with and without graph defaults."""

from ...harness.model import graph as g
from ...harness.model.policies import Retry
from ...harness.model.scenario import Scenario, Store
from ...harness.model.suite import Drawn, Suite
from ..shared.generators.choices import Choices, drawn_from
from ..shared.generators.errors import transient_error
from ..shared.generators.parts import (
    any_checkpointer,
    any_options,
    fails_briefly,
    fails_once,
    failure,
    good_handler,
    limit,
    overrun,
    retries,
    some_failure,
    work,
)

_NAMES = ("a", "b", "c")


def _drawn(draw: Choices, graph: g.Graph, **options: object) -> Drawn:
    return Drawn(
        Scenario(
            graph=graph,
            store=draw.maybe(30, lambda: any_checkpointer(draw)),
            options=any_options(draw, nested=draw.chance(10), **options),
            seed=draw.seed(),
        )
    )


def _always_failing(draw: Choices, name: str, handler: g.Handler | None, *following: str) -> g.Node:
    """A node that fails for good: by an error, by its timeout, or in its router."""
    node = g.Node(
        name=name, handler=handler, next=following, retry=draw.maybe(50, lambda: retries(draw))
    )
    changes: dict[str, object]
    match draw.below(5):
        case 0 | 1 | 2:
            changes = {"steps": (*work(draw), failure(draw))}
        case 3:
            changes = {"steps": (overrun(draw),), "timeout": limit(draw)}
        case _:
            changes = {"steps": work(draw), "router": g.Router(steps=(failure(draw),))}
    return node.model_copy(update=changes)


def _order(draw: Choices, **policies: object) -> g.Defaults:
    return g.Defaults.model_validate({**policies, "order": draw.one("first", "last", "split")})


def saga(draw: Choices) -> Drawn:
    """A step of a chain fails, and its handler may route to a compensation."""
    sends = draw.several(0, 2, lambda: g.Dispatch(node="undo", text=draw.text()))
    route = g.Route(to=("undo",) if draw.chance(60) else (), sends=sends)
    result = g.Result(form=draw.one("update", "commands"), goto=(route,))
    handler = g.Handler(steps=work(draw), result=result, ignores_error=draw.chance(15))
    nodes = (
        g.Node(name="reserve", next=("charge",)),
        _always_failing(draw, "charge", handler, "ship"),
        g.Node(name="ship"),
        g.Node(name="undo", steps=work(draw)),
    )
    return _drawn(draw, g.Graph(nodes=nodes, entry=("reserve",)))


def siblings(draw: Choices) -> Drawn:
    """Parallel nodes, of which the first fails and others may, ahead of a join."""
    names = draw.sample(_NAMES, draw.between(2, 3))
    shared = draw.chance(30)
    nodes = []
    for name in names:
        if name == names[0] or draw.chance(40):
            goto = ("z",) if draw.chance(30) else ()
            nodes.append(_always_failing(draw, name, None if shared else good_handler(draw, *goto)))
        else:
            steps = (
                g.Sleep(ms=draw.one(400, 9000, 0)),
                *((fails_briefly(draw),) * draw.chance(20)),
            )
            nodes.append(g.Node(name=name, steps=steps, retry=Retry(), handler=good_handler(draw)))
    graph = g.Graph(
        nodes=(*nodes, g.Node(name="z")),
        entry=names,
        joins=(g.Join(sources=names, target="z"),),
        defaults=_order(draw, handler=good_handler(draw) if shared else None),
    )
    return _drawn(draw, graph)


def fan_out(draw: Choices) -> Drawn:
    """Several Sends to one node that fails, and now and then has no handler."""
    sends = draw.several(2, 3, lambda: g.Dispatch(node="w", text=draw.text()))
    handler, shared = good_handler(draw, *draw.sample(("z",), draw.below(2))), draw.chance(30)
    nodes = (
        g.Node(name="a", result=g.Result(goto=(g.Route(sends=sends),))),
        _always_failing(draw, "w", None if shared or draw.chance(30) else handler, "z"),
        g.Node(name="z"),
    )
    defaults = _order(draw, handler=handler if shared else None)
    return _drawn(
        draw, g.Graph(nodes=nodes, entry=("a",), defaults=defaults), stagger=draw.below(3)
    )


def overrides(draw: Choices) -> Drawn:
    """Defaults of every kind, and nodes that override some of them."""
    defaults = _order(
        draw,
        retry=draw.maybe(70, lambda: retries(draw)),
        timeout=draw.maybe(70, lambda: limit(draw)),
        handler=draw.maybe(80, lambda: good_handler(draw)),
    )

    def node(name: str) -> g.Node:
        slow = g.Sleep(ms=draw.one(600, 1000, 2000), times=draw.one(None, 1))
        return g.Node(
            name=name,
            steps=draw.one((some_failure(draw),), (slow,), (slow, failure(draw))),
            retry=draw.maybe(40, lambda: retries(draw)),
            timeout=draw.maybe(40, lambda: limit(draw)),
            handler=draw.maybe(40, lambda: good_handler(draw)),
        )

    names = _NAMES[: draw.between(1, 3)]
    graph = g.Graph(nodes=tuple(map(node, names)), entry=names, defaults=defaults)
    return _drawn(draw, graph, compile_twice=draw.chance(30))


def troubled_handler(draw: Choices) -> Drawn:
    """The handler itself fails or is stuck, under each choice of defaults."""
    stuck = draw.chance(40)
    steps = (overrun(draw, draw.one(None, 1)),) if stuck else (*work(draw), some_failure(draw))
    handler, own = g.Handler(steps=steps), draw.chance(60)
    defaults = _order(
        draw,
        retry=draw.maybe(50, lambda: retries(draw)),
        timeout=limit(draw) if stuck or draw.chance(20) else None,
        handler=draw.maybe(60, lambda: good_handler(draw)) if own else handler,
    )
    nodes = [_always_failing(draw, "a", handler if own else None)]
    if draw.chance(30):
        nodes.append(g.Node(name="b", steps=work(draw)))
    entry = tuple(node.name for node in nodes)
    return _drawn(draw, g.Graph(nodes=tuple(nodes), entry=entry, defaults=defaults))


def no_failure(draw: Choices) -> Drawn:
    """An interrupt or a drain passes through a node that has a handler."""
    ask = g.Ask(text=draw.text())
    draining = (g.Node(name="x", steps=(g.Drain(),), next=("y",)), g.Node(name="y"))
    stops: tuple[g.Step, ...] = (
        ask,
        g.Nest(graph=g.Graph(nodes=(g.Node(name="x", steps=(ask,)),), entry=("x",))),
        g.Spawn(tasks=(g.Task(steps=(ask,)),)),
        g.Nest(graph=g.Graph(nodes=draining, entry=("x",))),
    )
    handler, own = good_handler(draw), draw.chance(60)
    retry = draw.maybe(40, lambda: retries(draw))
    # A retry stops again and a resume renews the retries, so a lasting error would never end.
    fail = fails_once(draw) if retry else failure(draw)
    node = g.Node(
        name="a",
        steps=(*work(draw), draw.pick(stops), *((fail,) * draw.chance(40))),
        retry=retry,
        handler=handler if own else None,
    )
    nodes = (node, g.Node(name="b", steps=work(draw)))[: draw.between(1, 2)]
    defaults = _order(draw, handler=None if own else handler)
    graph = g.Graph(nodes=nodes, entry=_NAMES[: len(nodes)], defaults=defaults)
    return Drawn(Scenario(graph=graph, store=Store(), heal=True, options=any_options(draw)))


def unhandled(draw: Choices) -> Drawn:
    """No handler: siblings fail together, or one fails while another waits to retry."""
    names, wait = draw.sample(_NAMES, draw.between(2, 3)), work(draw)
    nodes = [g.Node(name=name, steps=(*wait, failure(draw))) for name in names]
    if draw.chance(50):
        retry = Retry(initial_ms=draw.one(None, 4000), jitter=draw.one(False, None))
        nodes[0] = g.Node(name=names[0], steps=(g.Fail(error=transient_error(draw)),), retry=retry)
        nodes[1] = g.Node(name=names[1], steps=(g.Sleep(ms=draw.one(100, 300)), failure(draw)))
        nodes[2:] = [g.Node(name=name) for name in names[2:]]
    return _drawn(draw, g.Graph(nodes=tuple(nodes), entry=names))


SUITE = Suite(
    "handlers",
    "Error handlers, graph defaults, and failures beside siblings",
    drawn_from(saga, siblings, fan_out, overrides, troubled_handler, no_failure, unhandled),
    examples=400,
)

"""Nodes that work, show progress and fall silent, under run and idle limits.

Limits are multiples of 100 ms plus 50, and functions act only at multiples of 100 ms, so no
deadline ties with a step.
"""

from typing import get_args

from ...harness.model import graph as g
from ...harness.model.calls import Call, Options, StreamMode
from ...harness.model.policies import Retry, Timeout
from ...harness.model.scenario import Scenario, Store
from ...harness.model.suite import Drawn, Suite
from ..shared.generators.choices import Choices, drawn_from
from ..shared.generators.parts import fails_once, side_by_side

_SIGNALS: tuple[g.SignalKind, ...] = get_args(g.SignalKind)
_STORABLE = tuple(kind for kind in _SIGNALS if kind != "write")
_NAMES = "abc"
_CUSTOM: tuple[StreamMode, ...] = ("custom", "values")


def _limit(draw: Choices, low: int = 1, high: int = 6) -> int:
    return draw.between(low, high) * 100 + 50


def _timeout(draw: Choices) -> Timeout:
    match draw.below(8):
        case 0 | 1 | 2:
            return Timeout(idle_ms=_limit(draw))
        case 3:
            return Timeout(run_ms=_limit(draw, high=12), bare=draw.chance(50))
        case 4 | 5:
            return Timeout(run_ms=_limit(draw, high=15), idle_ms=_limit(draw))
    run_ms = draw.maybe(25, lambda: _limit(draw, 5, 20))
    return Timeout(run_ms=run_ms, idle_ms=_limit(draw), refresh_on="heartbeat")


def _retry(draw: Choices) -> Retry:
    return Retry(
        max_attempts=draw.one(2, None),
        initial_ms=draw.one(100, None, 0),
        jitter=draw.one(False, False, None),
    )


def _work(
    draw: Choices, timeout: Timeout, kinds: tuple[g.SignalKind, ...] = _SIGNALS
) -> tuple[g.Step, ...]:
    """Signals at a pace that just keeps an idle clock alive, and then an ending."""
    pace = (timeout.idle_ms or 250) - 50
    chosen = draw.sample(kinds, draw.one(1, 1, 2, 3))
    steps: list[g.Step] = []
    for _ in range(draw.one(1, 2, 0, 3, 5)):
        gap = draw.one(pace, pace, pace, 100, pace + 100)
        steps += [g.Sleep(ms=gap), g.Signal(kind=draw.pick(chosen))]
    ending: tuple[g.Step, ...] = draw.one(
        (g.Hang(),),
        (g.Sleep(ms=pace),),
        (g.Hang(times=1), g.Sleep(ms=pace)),
        (g.Sleep(ms=pace + 100),),
        (g.Sleep(ms=pace), fails_once(draw), g.Hang()),
    )
    return (*steps, *ending)


def _timed(draw: Choices, name: str, kinds: tuple[g.SignalKind, ...] = _SIGNALS) -> g.Node:
    timeout = _timeout(draw)
    return g.Node(
        name=name,
        steps=_work(draw, timeout, kinds),
        timeout=timeout,
        retry=draw.maybe(35, lambda: _retry(draw)),
        handler=draw.maybe(70, g.Handler),
    )


def _side_by_side(draw: Choices, nodes: tuple[g.Node, ...], *, stored: bool = False) -> Drawn:
    stream = draw.one((), (), _CUSTOM, ("updates", "values"))
    scenario = Scenario(
        graph=side_by_side(*nodes),
        store=Store() if stored else None,
        options=Options(stream=stream, stream_subgraphs=bool(stream) and draw.chance(35)),
        seed=draw.seed(),
    )
    return Drawn(scenario)


def _progress(draw: Choices) -> Drawn:
    """Siblings run together, so that one's signals could leak into another's clock."""
    stored = draw.chance(20)
    kinds = _STORABLE if stored else _SIGNALS
    nodes = tuple(_timed(draw, name, kinds) for name in _NAMES[: draw.between(1, 3)])
    if draw.chance(25):
        beats = (g.Signal(), g.Sleep(ms=100), g.Signal(kind=draw.pick(kinds)), g.Sleep(ms=300))
        run_only = draw.maybe(30, lambda: Timeout(run_ms=_limit(draw)))
        nodes += (g.Node(name="d", steps=beats, timeout=run_only),)
    return _side_by_side(draw, nodes, stored=stored)


def _steady(draw: Choices) -> Drawn:
    """Slow but steady: each node outlives its idle limit on one kind of signal alone."""

    def node(name: str, kind: g.SignalKind) -> g.Node:
        idle_ms = _limit(draw)
        beat = (g.Sleep(ms=idle_ms - 50), g.Signal(kind=kind))
        steps = (*beat * draw.between(1, 3), draw.one(beat[0], g.Hang()))
        timeout = Timeout(idle_ms=idle_ms, run_ms=draw.maybe(25, lambda: _limit(draw, 8, 20)))
        return g.Node(name=name, steps=steps, timeout=timeout, handler=g.Handler())

    return _side_by_side(draw, tuple(map(node, _NAMES, draw.sample(_SIGNALS, len(_NAMES)))))


def _callees(draw: Choices) -> Drawn:
    """The time goes in a subgraph, a task, a tool or the router."""
    timeout = _timeout(draw)
    work = _work(draw, timeout, ("heartbeat", "stream", "callback"))
    inner = _timed(draw, "x", _STORABLE) if draw.chance(50) else g.Node(name="x", steps=work)
    fields: dict[str, object] = draw.one(
        {"steps": (g.Nest(graph=g.Graph(nodes=(inner,), entry=("x",))),)},
        {"steps": (g.Sleep(ms=100), g.Spawn(tasks=(g.Task(steps=work),)))},
        {"steps": (g.UseTools(tools=(g.Tool(steps=work),)),)},
        {"steps": (g.Sleep(ms=100),), "router": g.Router(steps=work)},
    )
    policies = {"timeout": timeout, "handler": draw.maybe(60, g.Handler)}
    node = g.Node.model_validate({"name": "a", **fields, **policies})
    return _side_by_side(draw, (node,), stored=draw.chance(30))


def _leftovers(draw: Choices) -> Drawn:
    """An attempt writes and hangs, or outstays its timeout, while the run goes on without it."""
    early = draw.several(0, 2, lambda: g.Signal(kind=draw.one("write", "stream")))
    slow = g.Node(
        name="a",
        steps=(*early, g.Hang(times=draw.one(1, None, 2)), g.Sleep(ms=100)),
        result=g.Result(keys=draw.one((), ("note",), ("tally",)), text=draw.text()),
        linger_ms=draw.one(120, 20, None, 730, 2210),
        timeout=_timeout(draw),
        retry=draw.maybe(70, lambda: _retry(draw)),
        handler=draw.one(g.Handler(), g.Handler(result=g.Result(goto=(g.Route(to=("b",)),)))),
        next=("b",),
    )
    later = g.Node(name="b", steps=(g.Sleep(ms=draw.one(3000, 100)),), next=("c",))
    graph = g.Graph(nodes=(slow, later, g.Node(name="c")), entry=("a",))
    options = Options(stream=draw.one(_CUSTOM, (), (*_CUSTOM, "updates")))
    return Drawn(Scenario(graph=graph, options=options, seed=draw.seed()))


def _sends(draw: Choices) -> Drawn:
    own = draw.maybe(75, lambda: _timeout(draw))

    def dispatch() -> g.Dispatch:
        timeout = _timeout(draw) if draw.chance(70) else None
        return g.Dispatch(node="w", text=draw.text(), timeout=timeout)

    routes = (g.Route(sends=draw.several(1, 3, dispatch)),)
    pause = draw.chance(30)
    beat = (g.Sleep(ms=draw.one(100, 300)), g.Signal(kind=draw.pick(_STORABLE)))
    by_default = draw.chance(20)
    worker = g.Node(
        name="w",
        steps=(*beat * draw.below(3), g.Sleep(ms=draw.one(400, 100, 900, 2500))),
        timeout=None if by_default else own,
        retry=draw.maybe(20, lambda: _retry(draw)),
        handler=draw.maybe(80, g.Handler),
    )
    how: dict[str, object] = draw.one(
        {"router": g.Router(routes=routes)}, {"result": g.Result(goto=routes)}
    )
    source = g.Node.model_validate({"name": "a", "pause_after": pause, **how})
    defaults = g.Defaults(timeout=own if by_default else None)
    scenario = Scenario(
        graph=g.Graph(nodes=(source, worker), entry=("a",), defaults=defaults),
        calls=(Call(), Call(action="resume")) if pause else (Call(),),
        store=Store() if pause else None,
        seed=draw.seed(),
    )
    return Drawn(scenario)


def _uninterruptible(draw: Choices) -> Drawn:
    """A node that holds the thread: by a blocking call, or by being synchronous."""
    limit = _limit(draw)
    block = g.Block(ms=draw.one(limit * 3, limit + 50, limit - 50), times=draw.one(None, 1))
    node = g.Node(
        name="a",
        steps=(block, *draw.one((), (), (g.Sleep(ms=100),))),
        sync=draw.chance(40),
        timeout=Timeout(run_ms=limit, bare=draw.chance(50)),
        retry=draw.maybe(30, lambda: _retry(draw)),
        handler=draw.maybe(50, g.Handler),
    )
    return _side_by_side(draw, (node,))


def _odd_policies(draw: Choices) -> Drawn:
    bad = draw.one(0, -1, -_limit(draw))
    timeout = draw.one(
        Timeout(),
        Timeout(run_ms=bad, bare=draw.chance(50)),
        Timeout(run_ms=draw.one(None, 250), idle_ms=bad),
        Timeout(idle_ms=_limit(draw), refresh_on="unknown"),
    )
    steps = (g.Signal(), g.Sleep(ms=draw.one(100, 5000)))
    on_node = draw.chance(70)
    node = g.Node(name="a", steps=steps, timeout=timeout if on_node else None)
    defaults = g.Defaults(timeout=None if on_node else timeout)
    return Drawn(Scenario(graph=g.Graph(nodes=(node,), entry=("a",), defaults=defaults)))


SUITE = Suite(
    "idle-timeout",
    "When run and idle limits fire, what resets them, and what a timed-out attempt leaves.",
    drawn_from(
        *(_progress, _progress, _progress, _steady, _steady, _callees),
        *(_leftovers, _leftovers, _sends, _sends, _uninterruptible, _odd_policies),
    ),
    examples=350,
)

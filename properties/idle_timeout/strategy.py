"""Nodes that work, show progress and fall silent, under run and idle limits.

Limits are multiples of 100 ms plus 50, and bodies act only at multiples of 100 ms, so no deadline
ties with a step.
"""

from typing import get_args

from ...harness.model import graph as g
from ...harness.model.policies import Retry, Timeout
from ...harness.model.scenario import Call, Options, Scenario, Store, StreamMode
from ...harness.model.suite import Case, Suite
from ..shared.generators.choices import Dice, rolled
from ..shared.generators.parts import side_by_side, stumble

_SIGNALS: tuple[g.SignalKind, ...] = get_args(g.SignalKind)
_STORABLE = tuple(kind for kind in _SIGNALS if kind != "write")
_NAMES = "abc"
_CUSTOM: tuple[StreamMode, ...] = ("custom", "values")


def _limit(dice: Dice, low: int = 1, high: int = 6) -> int:
    return dice.between(low, high) * 100 + 50


def _timeout(dice: Dice) -> Timeout:
    match dice.below(8):
        case 0 | 1 | 2:
            return Timeout(idle_ms=_limit(dice))
        case 3:
            return Timeout(run_ms=_limit(dice, high=12), bare=dice.chance(50))
        case 4 | 5:
            return Timeout(run_ms=_limit(dice, high=15), idle_ms=_limit(dice))
    run_ms = dice.maybe(25, lambda: _limit(dice, 5, 20))
    return Timeout(run_ms=run_ms, idle_ms=_limit(dice), refresh_on="heartbeat")


def _retry(dice: Dice) -> Retry:
    return Retry(
        max_attempts=dice.one(2, None),
        initial_ms=dice.one(100, None, 0),
        jitter=dice.one(False, False, None),
    )


def _work(
    dice: Dice, timeout: Timeout, kinds: tuple[g.SignalKind, ...] = _SIGNALS
) -> tuple[g.Step, ...]:
    """Signals at a pace that just keeps an idle clock alive, and then an ending."""
    pace = (timeout.idle_ms or 250) - 50
    mix = dice.sample(kinds, dice.one(1, 1, 2, 3))
    steps: list[g.Step] = []
    for _ in range(dice.one(1, 2, 0, 3, 5)):
        gap = dice.one(pace, pace, pace, 100, pace + 100)
        steps += [g.Sleep(ms=gap), g.Signal(kind=dice.pick(mix))]
    ending: tuple[g.Step, ...] = dice.one(
        (g.Hang(),),
        (g.Sleep(ms=pace),),
        (g.Hang(times=1), g.Sleep(ms=pace)),
        (g.Sleep(ms=pace + 100),),
        (g.Sleep(ms=pace), stumble(dice), g.Hang()),
    )
    return (*steps, *ending)


def _timed(dice: Dice, name: str, kinds: tuple[g.SignalKind, ...] = _SIGNALS) -> g.Node:
    timeout = _timeout(dice)
    return g.Node(
        name=name,
        steps=_work(dice, timeout, kinds),
        timeout=timeout,
        retry=dice.maybe(35, lambda: _retry(dice)),
        handler=dice.maybe(70, g.Handler),
    )


def _side_by_side(dice: Dice, nodes: tuple[g.Node, ...], *, stored: bool = False) -> Case:
    stream = dice.one((), (), _CUSTOM, ("updates", "values"))
    scenario = Scenario(
        graph=side_by_side(*nodes),
        store=Store() if stored else None,
        options=Options(stream=stream, stream_subgraphs=bool(stream) and dice.chance(35)),
        seed=dice.seed(),
    )
    return Case(scenario)


def _progress(dice: Dice) -> Case:
    """Siblings run together, so that one's signals could leak into another's clock."""
    stored = dice.chance(20)
    kinds = _STORABLE if stored else _SIGNALS
    nodes = tuple(_timed(dice, name, kinds) for name in _NAMES[: dice.between(1, 3)])
    if dice.chance(25):
        beats = (g.Signal(), g.Sleep(ms=100), g.Signal(kind=dice.pick(kinds)), g.Sleep(ms=300))
        run_only = dice.maybe(30, lambda: Timeout(run_ms=_limit(dice)))
        nodes += (g.Node(name="d", steps=beats, timeout=run_only),)
    return _side_by_side(dice, nodes, stored=stored)


def _steady(dice: Dice) -> Case:
    """Slow but steady: each node outlives its idle limit on one kind of signal alone."""

    def node(name: str, kind: g.SignalKind) -> g.Node:
        idle_ms = _limit(dice)
        beat = (g.Sleep(ms=idle_ms - 50), g.Signal(kind=kind))
        steps = (*beat * dice.between(1, 3), dice.one(beat[0], g.Hang()))
        timeout = Timeout(idle_ms=idle_ms, run_ms=dice.maybe(25, lambda: _limit(dice, 8, 20)))
        return g.Node(name=name, steps=steps, timeout=timeout, handler=g.Handler())

    return _side_by_side(dice, tuple(map(node, _NAMES, dice.sample(_SIGNALS, len(_NAMES)))))


def _callees(dice: Dice) -> Case:
    """The time goes in a subgraph, a task, a tool or the router."""
    timeout = _timeout(dice)
    work = _work(dice, timeout, ("heartbeat", "stream", "callback"))
    inner = _timed(dice, "x", _STORABLE) if dice.chance(50) else g.Node(name="x", steps=work)
    fields: dict[str, object] = dice.one(
        {"steps": (g.Nest(graph=g.Graph(nodes=(inner,), entry=("x",))),)},
        {"steps": (g.Sleep(ms=100), g.Spawn(tasks=(g.Task(steps=work),)))},
        {"steps": (g.UseTools(tools=(g.Tool(steps=work),)),)},
        {"steps": (g.Sleep(ms=100),), "router": g.Router(steps=work)},
    )
    policies = {"timeout": timeout, "handler": dice.maybe(60, g.Handler)}
    node = g.Node.model_validate({"name": "a", **fields, **policies})
    return _side_by_side(dice, (node,), stored=dice.chance(30))


def _leftovers(dice: Dice) -> Case:
    """An attempt writes and hangs, or outstays its timeout, while the run goes on without it."""
    early = dice.several(0, 2, lambda: g.Signal(kind=dice.one("write", "stream")))
    slow = g.Node(
        name="a",
        steps=(*early, g.Hang(times=dice.one(1, None, 2)), g.Sleep(ms=100)),
        result=g.Result(keys=dice.one((), ("note",), ("tally",)), text=dice.text()),
        linger_ms=dice.one(120, 20, None, 730, 2210),
        timeout=_timeout(dice),
        retry=dice.maybe(70, lambda: _retry(dice)),
        handler=dice.one(g.Handler(), g.Handler(result=g.Result(goto=(g.Route(to=("b",)),)))),
        next=("b",),
    )
    later = g.Node(name="b", steps=(g.Sleep(ms=dice.one(3000, 100)),), next=("c",))
    graph = g.Graph(nodes=(slow, later, g.Node(name="c")), entry=("a",))
    options = Options(stream=dice.one(_CUSTOM, (), (*_CUSTOM, "updates")))
    return Case(Scenario(graph=graph, options=options, seed=dice.seed()))


def _sends(dice: Dice) -> Case:
    own = dice.maybe(75, lambda: _timeout(dice))

    def dispatch() -> g.Dispatch:
        timeout = _timeout(dice) if dice.chance(70) else None
        return g.Dispatch(node="w", text=dice.text(), timeout=timeout)

    routes = (g.Route(sends=dice.several(1, 3, dispatch)),)
    pause = dice.chance(30)
    beat = (g.Sleep(ms=dice.one(100, 300)), g.Signal(kind=dice.pick(_STORABLE)))
    by_default = dice.chance(20)
    worker = g.Node(
        name="w",
        steps=(*beat * dice.below(3), g.Sleep(ms=dice.one(400, 100, 900, 2500))),
        timeout=None if by_default else own,
        retry=dice.maybe(20, lambda: _retry(dice)),
        handler=dice.maybe(80, g.Handler),
    )
    how: dict[str, object] = dice.one(
        {"router": g.Router(routes=routes)}, {"result": g.Result(goto=routes)}
    )
    source = g.Node.model_validate({"name": "a", "pause_after": pause, **how})
    defaults = g.Defaults(timeout=own if by_default else None)
    scenario = Scenario(
        graph=g.Graph(nodes=(source, worker), entry=("a",), defaults=defaults),
        calls=(Call(), Call(action="resume")) if pause else (Call(),),
        store=Store() if pause else None,
        seed=dice.seed(),
    )
    return Case(scenario)


def _uninterruptible(dice: Dice) -> Case:
    """A node that holds the thread: by a blocking call, or by being synchronous."""
    limit = _limit(dice)
    block = g.Block(ms=dice.one(limit * 3, limit + 50, limit - 50), times=dice.one(None, 1))
    node = g.Node(
        name="a",
        steps=(block, *dice.one((), (), (g.Sleep(ms=100),))),
        sync=dice.chance(40),
        timeout=Timeout(run_ms=limit, bare=dice.chance(50)),
        retry=dice.maybe(30, lambda: _retry(dice)),
        handler=dice.maybe(50, g.Handler),
    )
    return _side_by_side(dice, (node,))


def _odd_policies(dice: Dice) -> Case:
    bad = dice.one(0, -1, -_limit(dice))
    timeout = dice.one(
        Timeout(),
        Timeout(run_ms=bad, bare=dice.chance(50)),
        Timeout(run_ms=dice.one(None, 250), idle_ms=bad),
        Timeout(idle_ms=_limit(dice), refresh_on="unknown"),
    )
    steps = (g.Signal(), g.Sleep(ms=dice.one(100, 5000)))
    on_node = dice.chance(70)
    node = g.Node(name="a", steps=steps, timeout=timeout if on_node else None)
    defaults = g.Defaults(timeout=None if on_node else timeout)
    return Case(Scenario(graph=g.Graph(nodes=(node,), entry=("a",), defaults=defaults)))


SUITE = Suite(
    "idle-timeout",
    "When run and idle limits fire, what resets them, and what a timed-out attempt leaves.",
    rolled(
        *(_progress, _progress, _progress, _steady, _steady, _callees),
        *(_leftovers, _leftovers, _sends, _sends, _uninterruptible, _odd_policies),
    ),
    examples=350,
)

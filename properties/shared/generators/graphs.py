"""Graphs in which any feature of a mix may meet any other."""

from __future__ import annotations

from dataclasses import dataclass, field

from ....harness.model import graph as g
from ....harness.model.policies import Cache, Retry, Timeout
from .errors import any_error, transient_error
from .feature_sets import Mix

_NAMES = ("a", "b", "c", "d", "é", "节点")
_CHILD_NAMES = ("x", "y", "z")
_SLEEPS_MS = (10, 30, 70, 200, 900)
_DEEPEST = 2


@dataclass(frozen=True, slots=True)
class _Place:
    """What a script may assume about where it runs."""

    depth: int = 0
    timed: bool = False
    handled: bool = False
    exits: tuple[str, ...] = ()
    """Nodes that a subgraph started here may send its parent to."""


@dataclass(slots=True)
class _Wires:
    """One node's ways out, filled in as later nodes are attached to it."""

    next: list[str] = field(default_factory=list)
    routed: list[str | g.Dispatch] = field(default_factory=list)
    commanded: list[str | g.Dispatch] = field(default_factory=list)
    rescued: list[str | g.Dispatch] = field(default_factory=list)
    exits: list[str] = field(default_factory=list)
    sent_to: bool = False


def any_graph(mix: Mix, largest: int = 5) -> g.Graph:
    if "entrypoint" in mix:
        timeout = _timeout(mix)
        steps = (*_steps(mix, _Place(timed=bool(timeout))), *_steps(mix, _Place()))
        node = g.Node(name="a", steps=steps, retry=_retry(mix), timeout=timeout)
        return g.Graph(nodes=(node,), entry=("a",), entrypoint=True)
    return _graph(mix, _NAMES[: mix.dice.between(1, largest)], _Place())


def _graph(mix: Mix, names: tuple[str, ...], place: _Place) -> g.Graph:
    dice = mix.dice
    start, wires = _Wires(next=[names[0]]), {name: _Wires() for name in names}
    joins = [join for n in range(1, len(names)) for join in _attach(mix, names, n, start, wires)]
    defaults = _defaults(mix, place) if mix.uses("defaults", 70) else g.Defaults()
    nodes = [_node(mix, names[: n + 1], wires, defaults, place) for n in range(len(names))]
    if place.exits:
        result = g.Result(to_parent=True, goto=(g.Route(to=place.exits),))
        nodes[-1] = nodes[-1].model_copy(update={"result": result, "router": None})
    return g.Graph(
        nodes=tuple(nodes),
        entry=tuple(start.next),
        entry_router=_router(mix, _routes(start.routed), place) if start.routed else None,
        joins=tuple(joins),
        defaults=defaults,
        state=dice.one("dataclass", "pydantic") if mix.uses("schemas", 80) else "typed-dict",
    )


def _attach(
    mix: Mix, names: tuple[str, ...], index: int, start: _Wires, wires: dict[str, _Wires]
) -> list[g.Join]:
    """Give node `index` a way in from the start or from an earlier node, so no cycle forms."""
    dice, name, earlier = mix.dice, names[index], names[:index]
    if len(earlier) > 1 and mix.uses("join", 60):
        return [g.Join(sources=dice.sample(earlier, 2), target=name)]
    source = start if dice.chance(45) else wires[dice.pick(earlier)]
    if mix.uses("send", 55):
        wires[name].sent_to = True
        sends = dice.several(1, 3, lambda: _dispatch(mix, name))
        by_command = source is not start and mix.uses("goto", 50)
        (source.commanded if by_command else source.routed).extend(sends)
    elif mix.uses("router", 50):
        source.routed.append(name)
    elif source is not start and mix.uses("goto", 50):
        source.commanded.append(name)
    elif source is not start and "subgraph" in mix and mix.uses("to-parent", 60):
        source.exits.append(name)
    else:
        source.next.append(name)
    if source is not start and mix.uses("handler", 40):
        source.rescued.append(name)
    return []


def _dispatch(mix: Mix, node: str) -> g.Dispatch:
    return g.Dispatch(node=node, text=mix.dice.text(), timeout=_timeout(mix, 20))


def _routes(ways: list[str | g.Dispatch]) -> tuple[g.Route, ...]:
    to = tuple(way for way in ways if isinstance(way, str))
    sends = tuple(way for way in ways if isinstance(way, g.Dispatch))
    return (g.Route(to=to, sends=sends),) if ways else ()


def _node(
    mix: Mix,
    names: tuple[str, ...],
    all_wires: dict[str, _Wires],
    defaults: g.Defaults,
    outer: _Place,
) -> g.Node:
    dice, wires = mix.dice, all_wires[names[-1]]
    timeout = _timeout(mix)
    handler = _handler(mix, wires.rescued, outer) if mix.uses("handler", 55) else None
    timed, handled = bool(timeout or defaults.timeout), bool(handler or defaults.handler)
    steps = _steps(mix, _Place(outer.depth, timed, handled, tuple(wires.exits)))
    routed, goto = _routes(wires.routed), _routes(wires.commanded)
    loops = not wires.sent_to and not wires.exits and mix.uses("loop", 45)
    if loops:
        back = g.Route(to=(dice.pick(names),), laps=dice.between(1, 2))
        routed, goto = (routed, (back, *goto)) if mix.uses("goto", 50) else ((back, *routed), goto)
    router = _router(mix, routed, outer) if routed or mix.uses("router", 20) else None
    return g.Node(
        name=names[-1],
        steps=steps,
        result=g.Result(
            form="commands" if goto and dice.chance(15) else "update",
            silent=not loops and mix.uses("silent", 45),
            keys=(dice.one("tally", "tally", "note"),) if mix.uses("keys", 50) else (),
            goto=goto,
        ),
        linger_ms=dice.pick(_SLEEPS_MS) if timeout and dice.chance(20) else None,
        retry=_retry(mix),
        timeout=timeout,
        handler=handler,
        cache=Cache() if not router and mix.uses("cache", 70) else None,
        next=tuple(wires.next),
        router=router,
        pause_before=mix.uses("breakpoint", 30),
        pause_after=mix.uses("breakpoint", 25),
    )


def _defaults(mix: Mix, place: _Place) -> g.Defaults:
    return g.Defaults(
        retry=_retry(mix),
        timeout=_timeout(mix),
        handler=_handler(mix, [], place) if mix.uses("handler", 60) else None,
        order=mix.dice.one("first", "last", "split"),
    )


def _handler(mix: Mix, rescued: list[str | g.Dispatch], outer: _Place) -> g.Handler:
    steps = _steps(mix, _Place(outer.depth + 1)) if mix.dice.chance(60) else ()
    result = g.Result(goto=_routes(rescued), silent=mix.uses("silent", 30))
    return g.Handler(steps=steps, result=result)


def _router(mix: Mix, routes: tuple[g.Route, ...], outer: _Place) -> g.Router:
    simple = mix.without("subgraph", "task", "tool")
    steps = _steps(simple, _Place(outer.depth)) if mix.dice.chance(30) else ()
    return g.Router(steps=steps, routes=routes)


def _retry(mix: Mix) -> Retry | None:
    if not mix.uses("retry", 65):
        return None
    dice = mix.dice
    return Retry(max_attempts=dice.one(None, 2), initial_ms=dice.one(None, 20, 110))


def _timeout(mix: Mix, percent: int = 55) -> Timeout | None:
    if not mix.uses("timeout", percent):
        return None
    ms = mix.dice.one(4507, 4507, 155)
    return mix.dice.one(Timeout(run_ms=ms), Timeout(idle_ms=ms))


def _steps(mix: Mix, place: _Place) -> tuple[g.Step, ...]:
    dice, may_descend = mix.dice, place.depth < _DEEPEST
    share = 100 // (1 + place.depth)
    steps: list[g.Step] = []
    if dice.chance(55):
        steps.append(g.Sleep(ms=dice.pick(_SLEEPS_MS)))
    if mix.uses("failure", 60 if place.handled else 35):
        steps.append(_failure(mix, place))
    if place.timed and dice.chance(45):
        steps.append(g.Hang(times=dice.one(1, 1, 2)))
    if mix.uses("interrupt", 40):
        steps += [g.Ask(text=dice.text()) for _ in range(dice.one(1, 1, 2, 2, 3))]
    if mix.uses("drain", 25):
        steps.append(g.Drain(times=1))
    if mix.uses("stream", 20):
        steps.append(g.Signal(kind="stream"))
    if may_descend and mix.uses("task", share * 55 // 100):
        steps += [_spawn(mix, place) for _ in range(dice.one(1, 1, 2))]
    if may_descend and mix.uses("tool", share // 2):
        inner = _Place(_DEEPEST)
        steps.append(g.UseTools(tools=dice.several(1, 2, lambda: g.Tool(steps=_steps(mix, inner)))))
    if place.exits or (may_descend and mix.uses("subgraph", share * 45 // 100)):
        inner = _Place(place.depth + 1, exits=place.exits)
        steps.append(g.Nest(graph=_graph(mix, _CHILD_NAMES[: dice.one(1, 2, 2, 3)], inner)))
    return dice.sample(steps, len(steps))


def _failure(mix: Mix, place: _Place) -> g.Fail:
    dice = mix.dice
    error = any_error(dice) if dice.chance(30) else transient_error(dice)
    lasting = dice.chance(50 if place.handled else 3)
    return g.Fail(
        error=error, times=None if lasting else dice.one(1, 1, 2), skip=int(dice.chance(15))
    )


def _spawn(mix: Mix, place: _Place) -> g.Spawn:
    def task() -> g.Task:
        timeout = _timeout(mix, 30)
        steps = _steps(mix.without("tool"), _Place(place.depth + 1, timed=bool(timeout)))
        silent = mix.uses("silent", 40)
        return g.Task(steps=steps, retry=_retry(mix), timeout=timeout, returns_none=silent)

    tasks = tuple(task() for _ in range(mix.dice.one(1, 1, 2)))
    return g.Spawn(tasks=tasks, catch=mix.uses("failure", 15))

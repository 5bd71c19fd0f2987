"""Graphs in which any feature that is switched on may meet any other."""

from __future__ import annotations

from dataclasses import dataclass, field

from ....harness.model import graph as g
from ....harness.model.policies import Cache, Retry, Timeout
from .errors import any_error, transient_error
from .feature_flags import FeatureFlags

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


def any_graph(flags: FeatureFlags, largest: int = 5) -> g.Graph:
    if "entrypoint" in flags:
        timeout = _timeout(flags)
        steps = (*_steps(flags, _Place(timed=bool(timeout))), *_steps(flags, _Place()))
        node = g.Node(name="a", steps=steps, retry=_retry(flags), timeout=timeout)
        return g.Graph(nodes=(node,), entry=("a",), entrypoint=True)
    return _graph(flags, _NAMES[: flags.draw.between(1, largest)], _Place())


def _graph(flags: FeatureFlags, names: tuple[str, ...], place: _Place) -> g.Graph:
    draw = flags.draw
    start, wires = _Wires(next=[names[0]]), {name: _Wires() for name in names}
    joins = [join for n in range(1, len(names)) for join in _attach(flags, names, n, start, wires)]
    defaults = _defaults(flags, place) if flags.uses("defaults", 70) else g.Defaults()
    nodes = [_node(flags, names[: n + 1], wires, defaults, place) for n in range(len(names))]
    if place.exits:
        result = g.Result(to_parent=True, goto=(g.Route(to=place.exits),))
        nodes[-1] = nodes[-1].model_copy(update={"result": result, "router": None})
    return g.Graph(
        nodes=tuple(nodes),
        entry=tuple(start.next),
        entry_router=_router(flags, _routes(start.routed), place) if start.routed else None,
        joins=tuple(joins),
        defaults=defaults,
        state=draw.one("dataclass", "pydantic") if flags.uses("schemas", 80) else "typed-dict",
    )


def _attach(
    flags: FeatureFlags, names: tuple[str, ...], index: int, start: _Wires, wires: dict[str, _Wires]
) -> list[g.Join]:
    """Give node `index` a way in from the start or from an earlier node, so no cycle forms."""
    draw, name, earlier = flags.draw, names[index], names[:index]
    if len(earlier) > 1 and flags.uses("join", 60):
        return [g.Join(sources=draw.sample(earlier, 2), target=name)]
    source = start if draw.chance(45) else wires[draw.pick(earlier)]
    if flags.uses("send", 55):
        wires[name].sent_to = True
        sends = draw.several(1, 3, lambda: _dispatch(flags, name))
        by_command = source is not start and flags.uses("goto", 50)
        (source.commanded if by_command else source.routed).extend(sends)
    elif flags.uses("router", 50):
        source.routed.append(name)
    elif source is not start and flags.uses("goto", 50):
        source.commanded.append(name)
    elif source is not start and "subgraph" in flags and flags.uses("to-parent", 60):
        source.exits.append(name)
    else:
        source.next.append(name)
    if source is not start and flags.uses("handler", 40):
        source.rescued.append(name)
    return []


def _dispatch(flags: FeatureFlags, node: str) -> g.Dispatch:
    return g.Dispatch(node=node, text=flags.draw.text(), timeout=_timeout(flags, 20))


def _routes(ways: list[str | g.Dispatch]) -> tuple[g.Route, ...]:
    to = tuple(way for way in ways if isinstance(way, str))
    sends = tuple(way for way in ways if isinstance(way, g.Dispatch))
    return (g.Route(to=to, sends=sends),) if ways else ()


def _node(
    flags: FeatureFlags,
    names: tuple[str, ...],
    all_wires: dict[str, _Wires],
    defaults: g.Defaults,
    outer: _Place,
) -> g.Node:
    draw, wires = flags.draw, all_wires[names[-1]]
    timeout = _timeout(flags)
    handler = _handler(flags, wires.rescued, outer) if flags.uses("handler", 55) else None
    timed, handled = bool(timeout or defaults.timeout), bool(handler or defaults.handler)
    steps = _steps(flags, _Place(outer.depth, timed, handled, tuple(wires.exits)))
    routed, goto = _routes(wires.routed), _routes(wires.commanded)
    loops = not wires.sent_to and not wires.exits and flags.uses("loop", 45)
    if loops:
        back = g.Route(to=(draw.pick(names),), laps=draw.between(1, 2))
        routed, goto = (
            (routed, (back, *goto)) if flags.uses("goto", 50) else ((back, *routed), goto)
        )
    router = _router(flags, routed, outer) if routed or flags.uses("router", 20) else None
    return g.Node(
        name=names[-1],
        steps=steps,
        result=g.Result(
            form="commands" if goto and draw.chance(15) else "update",
            silent=not loops and flags.uses("silent", 45),
            keys=(draw.one("tally", "tally", "note"),) if flags.uses("keys", 50) else (),
            goto=goto,
        ),
        linger_ms=draw.pick(_SLEEPS_MS) if timeout and draw.chance(20) else None,
        retry=_retry(flags),
        timeout=timeout,
        handler=handler,
        cache=Cache() if not router and flags.uses("cache", 70) else None,
        next=tuple(wires.next),
        router=router,
        pause_before=flags.uses("breakpoint", 30),
        pause_after=flags.uses("breakpoint", 25),
    )


def _defaults(flags: FeatureFlags, place: _Place) -> g.Defaults:
    return g.Defaults(
        retry=_retry(flags),
        timeout=_timeout(flags),
        handler=_handler(flags, [], place) if flags.uses("handler", 60) else None,
        order=flags.draw.one("first", "last", "split"),
    )


def _handler(flags: FeatureFlags, rescued: list[str | g.Dispatch], outer: _Place) -> g.Handler:
    steps = _steps(flags, _Place(outer.depth + 1)) if flags.draw.chance(60) else ()
    result = g.Result(goto=_routes(rescued), silent=flags.uses("silent", 30))
    return g.Handler(steps=steps, result=result)


def _router(flags: FeatureFlags, routes: tuple[g.Route, ...], outer: _Place) -> g.Router:
    simple = flags.without("subgraph", "task", "tool")
    steps = _steps(simple, _Place(outer.depth)) if flags.draw.chance(30) else ()
    return g.Router(steps=steps, routes=routes)


def _retry(flags: FeatureFlags) -> Retry | None:
    if not flags.uses("retry", 65):
        return None
    draw = flags.draw
    return Retry(max_attempts=draw.one(None, 2), initial_ms=draw.one(None, 20, 110))


def _timeout(flags: FeatureFlags, percent: int = 55) -> Timeout | None:
    if not flags.uses("timeout", percent):
        return None
    ms = flags.draw.one(4507, 4507, 155)
    return flags.draw.one(Timeout(run_ms=ms), Timeout(idle_ms=ms))


def _steps(flags: FeatureFlags, place: _Place) -> tuple[g.Step, ...]:
    draw, may_descend = flags.draw, place.depth < _DEEPEST
    share = 100 // (1 + place.depth)
    steps: list[g.Step] = []
    if draw.chance(55):
        steps.append(g.Sleep(ms=draw.pick(_SLEEPS_MS)))
    if flags.uses("failure", 60 if place.handled else 35):
        steps.append(_failure(flags, place))
    if place.timed and draw.chance(45):
        steps.append(g.Hang(times=draw.one(1, 1, 2)))
    if flags.uses("interrupt", 40):
        steps += [g.Ask(text=draw.text()) for _ in range(draw.one(1, 1, 2, 2, 3))]
    if flags.uses("drain", 25):
        steps.append(g.Drain(times=1))
    if flags.uses("stream", 20):
        steps.append(g.Signal(kind="stream"))
    if may_descend and flags.uses("task", share * 55 // 100):
        steps += [_spawn(flags, place) for _ in range(draw.one(1, 1, 2))]
    if may_descend and flags.uses("tool", share // 2):
        inner = _Place(_DEEPEST)
        steps.append(
            g.UseTools(tools=draw.several(1, 2, lambda: g.Tool(steps=_steps(flags, inner))))
        )
    if place.exits or (may_descend and flags.uses("subgraph", share * 45 // 100)):
        inner = _Place(place.depth + 1, exits=place.exits)
        steps.append(g.Nest(graph=_graph(flags, _CHILD_NAMES[: draw.one(1, 2, 2, 3)], inner)))
    return draw.sample(steps, len(steps))


def _failure(flags: FeatureFlags, place: _Place) -> g.Fail:
    draw = flags.draw
    error = any_error(draw) if draw.chance(30) else transient_error(draw)
    lasting = draw.chance(50 if place.handled else 3)
    return g.Fail(
        error=error, times=None if lasting else draw.one(1, 1, 2), skip=int(draw.chance(15))
    )


def _spawn(flags: FeatureFlags, place: _Place) -> g.Spawn:
    def task() -> g.Task:
        timeout = _timeout(flags, 30)
        steps = _steps(flags.without("tool"), _Place(place.depth + 1, timed=bool(timeout)))
        silent = flags.uses("silent", 40)
        return g.Task(steps=steps, retry=_retry(flags), timeout=timeout, returns_none=silent)

    tasks = tuple(task() for _ in range(flags.draw.one(1, 1, 2)))
    return g.Spawn(tasks=tasks, catch=flags.uses("failure", 15))

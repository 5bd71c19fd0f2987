"""Small graphs whose functions fail in every way, under every kind of retry policy."""

from typing import get_args

from ...harness.model import graph as g
from ...harness.model.calls import Anchor, Call, Cut, Options
from ...harness.model.policies import BuiltinErrorType, ErrorSpec, Retry, Timeout
from ...harness.model.scenario import Scenario, Store
from ...harness.model.suite import Drawn, Suite
from ..shared.generators.choices import Choices, drawn_from
from ..shared.generators.errors import NEAR_THE_BLOCKLIST, any_error, transient_error

_NAMES = "abcdef"


def _policy(draw: Choices, **fixed: object) -> Retry:
    fields = {
        "max_attempts": draw.one(None, 2, 3, 4, 5),
        "initial_ms": draw.one(None, 10, 100, 250, 3000, 0),
        "factor": draw.one(None, 1.0, 1.5, 3.0, 10.0, 0.5),
        "cap_ms": draw.one(None, None, 20, 400, 5000),
        "jitter": draw.one(False, None, False, True),
        "log_warning": draw.one(None, None, False, True),
    }
    return Retry.model_validate(fields | fixed)


def _failing(draw: Choices, error: ErrorSpec, times: int | None) -> tuple[g.Step, ...]:
    work = (g.Sleep(ms=draw.one(7, 30, 1300)),) if draw.chance(40) else ()
    return (*work, g.Fail(error=error, times=times))


def _flaky(draw: Choices) -> tuple[g.Step, ...]:
    return _failing(draw, transient_error(draw), draw.one(1, 2, None, 3))


def _options(draw: Choices, *, can_be_sync: bool = False) -> Options:
    return Options(
        run_id=draw.chance(35),
        idle_thread_id=draw.chance(30),
        sync_calls=can_be_sync and draw.chance(12),
        stream=draw.one((), (), (), ("values",), ("updates", "values")),
    )


def _placed(draw: Choices, name: str, steps: tuple[g.Step, ...], retry: Retry | None) -> g.Node:
    """The failing function as a node, as a node's task, or as a node of a subgraph."""
    handler = draw.maybe(50, g.Handler)
    match draw.below(6):
        case 4:
            spawn = g.Spawn(tasks=(g.Task(steps=steps, retry=retry),))
            return g.Node(name=name, steps=(spawn,), handler=handler)
        case 5:
            inner = g.Graph(nodes=(g.Node(name="x", steps=steps, retry=retry),), entry=("x",))
            return g.Node(name=name, steps=(g.Nest(graph=inner),), handler=handler)
    return g.Node(name=name, steps=steps, retry=retry, handler=handler)


def _wired(draw: Choices, nodes: tuple[g.Node, ...], **fields: object) -> g.Graph:
    """Side by side, or in a chain that each handler carries on."""
    names = tuple(node.name for node in nodes)
    if len(nodes) == 1 or draw.chance(50):
        return g.Graph.model_validate({"nodes": nodes, "entry": names, **fields})
    chain = []
    for node, name in zip(nodes, names[1:], strict=False):
        onward = g.Handler(result=g.Result(goto=(g.Route(to=(name,)),)))
        chain.append(node.model_copy(update={"next": (name,), "handler": node.handler and onward}))
    return g.Graph.model_validate({"nodes": (*chain, nodes[-1]), "entry": names[:1], **fields})


def _drawn(draw: Choices, graph: g.Graph, *, can_be_sync: bool = False) -> Drawn:
    options = _options(draw, can_be_sync=can_be_sync)
    store = draw.maybe(25, Store)
    return Drawn(Scenario(graph=graph, store=store, options=options, seed=draw.seed()))


def _default_rule(draw: Choices) -> Drawn:
    """Each node meets one error near the blocklist. Handlers let every verdict be seen."""
    nodes: list[g.Node] = []
    for name, make in zip(
        _NAMES, draw.sample(NEAR_THE_BLOCKLIST, draw.between(2, 5)), strict=False
    ):
        error = ErrorSpec(type="cancelled") if draw.chance(3) else make(draw)
        retry = _policy(draw) if draw.chance(40) else Retry()
        steps = (g.Fail(error=error, times=draw.one(1, None)),)
        handler = g.Handler() if nodes or draw.chance(50) else None
        nodes.append(g.Node(name=name, steps=steps, retry=retry, handler=handler))
    return _drawn(draw, _wired(draw, tuple(reversed(nodes))), can_be_sync=True)


def _every_class(draw: Choices) -> Drawn:
    """A default rule may go by the class alone, so each built-in one is tried many times a run."""

    def node(name: str, kind: BuiltinErrorType) -> g.Node:
        steps = (g.Fail(error=ErrorSpec(type=kind, message=draw.text()), times=1),)
        return g.Node(name=name, steps=steps, retry=Retry(), handler=g.Handler())

    kinds = draw.sample(get_args(BuiltinErrorType), len(_NAMES))
    return _drawn(draw, _wired(draw, tuple(map(node, _NAMES, kinds))), can_be_sync=True)


def _budgets(draw: Choices) -> Drawn:
    def retry() -> Retry | None:
        if draw.chance(20):
            return draw.one(None, Retry())
        if draw.chance(20):
            # Twelve attempts take the default backoff to the default cap.
            return Retry(max_attempts=draw.one(1, 12, 0, -2), jitter=draw.one(False, None))
        return _policy(draw)

    nodes = tuple(
        _placed(draw, name, _flaky(draw), retry()) for name in _NAMES[: draw.between(1, 3)]
    )
    if draw.chance(15):
        lone = g.Node(name="a", steps=_flaky(draw), retry=retry())
        return _drawn(draw, g.Graph(nodes=(lone,), entry=("a",), entrypoint=True))
    if draw.chance(20):
        handler = g.Handler(steps=_flaky(draw))
        defaults = g.Defaults(retry=_policy(draw), handler=handler)
        return _drawn(draw, _wired(draw, nodes, defaults=defaults))
    return _drawn(draw, _wired(draw, nodes), can_be_sync=True)


def _predicates(draw: Choices) -> Drawn:
    def node(name: str) -> g.Node:
        retry_on = draw.one("always", "never", "app-error", "app-class", "throws")
        retry = _policy(draw, retry_on=retry_on)
        if draw.chance(15):
            steps: tuple[g.Step, ...] = (g.Hang(times=draw.one(1, None)),)
            timeout = Timeout(run_ms=draw.one(50, 900))
            return g.Node(name=name, steps=steps, retry=retry, timeout=timeout, handler=g.Handler())
        first = _failing(draw, any_error(draw), draw.one(1, None, 2))
        then = (g.Fail(error=any_error(draw), times=draw.one(1, None)),) if draw.chance(40) else ()
        return _placed(draw, name, first + then, retry)

    return _drawn(draw, _wired(draw, tuple(map(node, _NAMES[: draw.between(1, 3)]))))


def _beyond_the_function(draw: Choices) -> Drawn:
    """The failure is the router's, the return value's or a reducer's."""
    retry = _policy(draw, retry_on="always")
    fields: dict[str, object] = draw.one(
        {"router": g.Router(steps=_flaky(draw), routes=(g.Route(to=("b",)),))},
        {"result": g.Result(form=draw.pick(get_args(g.InvalidForm)))},
        {"result": g.Result(keys=("brittle",), text=draw.text())},
    )
    node = g.Node.model_validate(
        {"name": "a", "retry": retry, "handler": draw.maybe(40, g.Handler), **fields}
    )
    return _drawn(draw, g.Graph(nodes=(node, g.Node(name="b")), entry=("a",)))


def _control_flow(draw: Choices) -> Drawn:
    retry = _policy(draw, retry_on=draw.one("always", "default"))
    before, after = (_flaky(draw) if draw.chance(odds) else () for odds in (25, 70))
    ask = g.Ask(text=draw.text())
    match draw.below(5):
        case 0 | 1 | 2:
            steps = (*before, *draw.several(1, 2, lambda: ask), *after)
        case 3:
            result = g.Result(to_parent=True, goto=(g.Route(to=("b",)),))
            inner = g.Node(name="x", steps=before, result=result, retry=retry)
            steps = (g.Nest(graph=g.Graph(nodes=(inner,), entry=("x",))),)
        case _:
            inner = g.Node(name="x", steps=(draw.one(ask, g.Drain()),), next=("y",), retry=retry)
            steps = (g.Nest(graph=g.Graph(nodes=(inner, g.Node(name="y")), entry=("x",))),)
    graph = g.Graph(
        nodes=(g.Node(name="a", steps=steps, retry=retry), g.Node(name="b")), entry=("a",)
    )
    return Drawn(
        Scenario(graph=graph, store=Store(), heal=True, options=_options(draw), seed=draw.seed())
    )


def _resumed(draw: Choices) -> Drawn:
    """The attempts run out, or the process dies among them, and the client resumes."""
    steps = _failing(draw, transient_error(draw), draw.between(3, 7))
    node = g.Node(name="a", steps=steps, retry=_policy(draw, max_attempts=draw.one(2, None)))
    nodes = (g.Node(name="b"), node) if draw.chance(40) else (node,)
    scenario = Scenario(
        graph=_wired(draw, nodes),
        store=Store(),
        heal=True,
        options=_options(draw),
        seed=draw.seed(),
    )
    return Drawn(scenario, faults=("crash",), points=draw.below(2))


def _aborted(draw: Choices) -> Drawn:
    def node(name: str) -> g.Node:
        retry_on, initial_ms = draw.one("always", "default"), draw.one(None, 100, 3000)
        retry = _policy(draw, retry_on=retry_on, initial_ms=initial_ms, cap_ms=None)
        steps = (g.Sleep(ms=20), g.Fail(error=transient_error(draw), times=draw.one(None, 2)))
        return _placed(draw, name, steps, retry)

    graph = _wired(draw, tuple(map(node, _NAMES[: draw.between(1, 2)])))
    # Within the first attempt, within the first wait, or some way on.
    anchor = Anchor(label="a", delay_ms=draw.one(55, 9, 113, 707))
    store = draw.maybe(40, lambda: Store(writes_ms=draw.one((), (), (150,))))
    calls = (Call(),) if draw.chance(30) else (Call(cut=Cut(kind="abort", at=anchor)),)
    scenario = Scenario(graph=graph, calls=calls, store=store, heal=bool(store), seed=draw.seed())
    return Drawn(scenario, faults=("abort",), points=0 if calls[0].cut else 3)


SUITE = Suite(
    "retry",
    "Which failures are retried, how often, after what wait, and what ends the loop.",
    drawn_from(
        *(_default_rule, _default_rule, _default_rule, _budgets, _budgets, _aborted),
        *(_predicates, _predicates, _beyond_the_function, _control_flow, _resumed, _aborted),
        _every_class,
    ),
    examples=500,
)

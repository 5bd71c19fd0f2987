"""Small graphs whose bodies fail in every way, under every kind of retry policy."""

from typing import get_args

from ...harness.model import graph as g
from ...harness.model.policies import BuiltinErrorType, ErrorSpec, Retry, Timeout
from ...harness.model.scenario import Anchor, Call, Cut, Options, Scenario, Store
from ...harness.model.suite import Case, Suite
from ..shared.generators.choices import Dice, rolled
from ..shared.generators.errors import NEAR_THE_BLOCKLIST, any_error, transient_error

_NAMES = "abcdef"


def _policy(dice: Dice, **fixed: object) -> Retry:
    fields = {
        "max_attempts": dice.one(None, 2, 3, 4, 5),
        "initial_ms": dice.one(None, 10, 100, 250, 3000, 0),
        "factor": dice.one(None, 1.0, 1.5, 3.0, 10.0, 0.5),
        "cap_ms": dice.one(None, None, 20, 400, 5000),
        "jitter": dice.one(False, None, False, True),
        "log_warning": dice.one(None, None, False, True),
    }
    return Retry.model_validate(fields | fixed)


def _failing(dice: Dice, error: ErrorSpec, times: int | None) -> tuple[g.Step, ...]:
    work = (g.Sleep(ms=dice.one(7, 30, 1300)),) if dice.chance(40) else ()
    return (*work, g.Fail(error=error, times=times))


def _flaky(dice: Dice) -> tuple[g.Step, ...]:
    return _failing(dice, transient_error(dice), dice.one(1, 2, None, 3))


def _options(dice: Dice, *, can_be_sync: bool = False) -> Options:
    return Options(
        run_id=dice.chance(35),
        idle_thread_id=dice.chance(30),
        sync_calls=can_be_sync and dice.chance(12),
        stream=dice.one((), (), (), ("values",), ("updates", "values")),
    )


def _placed(dice: Dice, name: str, steps: tuple[g.Step, ...], retry: Retry | None) -> g.Node:
    """The failing body as a node, as a node's task, or as a node of a subgraph."""
    handler = dice.maybe(50, g.Handler)
    match dice.below(6):
        case 4:
            spawn = g.Spawn(tasks=(g.Task(steps=steps, retry=retry),))
            return g.Node(name=name, steps=(spawn,), handler=handler)
        case 5:
            inner = g.Graph(nodes=(g.Node(name="x", steps=steps, retry=retry),), entry=("x",))
            return g.Node(name=name, steps=(g.Nest(graph=inner),), handler=handler)
    return g.Node(name=name, steps=steps, retry=retry, handler=handler)


def _wired(dice: Dice, nodes: tuple[g.Node, ...], **fields: object) -> g.Graph:
    """Side by side, or in a chain that each handler carries on."""
    names = tuple(node.name for node in nodes)
    if len(nodes) == 1 or dice.chance(50):
        return g.Graph.model_validate({"nodes": nodes, "entry": names, **fields})
    chain = []
    for node, name in zip(nodes, names[1:], strict=False):
        onward = g.Handler(result=g.Result(goto=(g.Route(to=(name,)),)))
        chain.append(node.model_copy(update={"next": (name,), "handler": node.handler and onward}))
    return g.Graph.model_validate({"nodes": (*chain, nodes[-1]), "entry": names[:1], **fields})


def _case(dice: Dice, graph: g.Graph, *, can_be_sync: bool = False) -> Case:
    options = _options(dice, can_be_sync=can_be_sync)
    store = dice.maybe(25, Store)
    return Case(Scenario(graph=graph, store=store, options=options, seed=dice.seed()))


def _default_rule(dice: Dice) -> Case:
    """Each node meets one error near the blocklist. Handlers let every verdict be seen."""
    nodes: list[g.Node] = []
    for name, make in zip(
        _NAMES, dice.sample(NEAR_THE_BLOCKLIST, dice.between(2, 5)), strict=False
    ):
        error = ErrorSpec(type="cancelled") if dice.chance(3) else make(dice)
        retry = _policy(dice) if dice.chance(40) else Retry()
        steps = (g.Fail(error=error, times=dice.one(1, None)),)
        handler = g.Handler() if nodes or dice.chance(50) else None
        nodes.append(g.Node(name=name, steps=steps, retry=retry, handler=handler))
    return _case(dice, _wired(dice, tuple(reversed(nodes))), can_be_sync=True)


def _every_class(dice: Dice) -> Case:
    """A default rule may go by the class alone, so each built-in one is tried many times a run."""

    def node(name: str, kind: BuiltinErrorType) -> g.Node:
        steps = (g.Fail(error=ErrorSpec(type=kind, message=dice.text()), times=1),)
        return g.Node(name=name, steps=steps, retry=Retry(), handler=g.Handler())

    kinds = dice.sample(get_args(BuiltinErrorType), len(_NAMES))
    return _case(dice, _wired(dice, tuple(map(node, _NAMES, kinds))), can_be_sync=True)


def _budgets(dice: Dice) -> Case:
    def retry() -> Retry | None:
        if dice.chance(20):
            return dice.one(None, Retry())
        if dice.chance(20):
            # Twelve attempts take the default backoff to the default cap.
            return Retry(max_attempts=dice.one(1, 12, 0, -2), jitter=dice.one(False, None))
        return _policy(dice)

    nodes = tuple(
        _placed(dice, name, _flaky(dice), retry()) for name in _NAMES[: dice.between(1, 3)]
    )
    if dice.chance(15):
        lone = g.Node(name="a", steps=_flaky(dice), retry=retry())
        return _case(dice, g.Graph(nodes=(lone,), entry=("a",), entrypoint=True))
    if dice.chance(20):
        handler = g.Handler(steps=_flaky(dice))
        defaults = g.Defaults(retry=_policy(dice), handler=handler)
        return _case(dice, _wired(dice, nodes, defaults=defaults))
    return _case(dice, _wired(dice, nodes), can_be_sync=True)


def _predicates(dice: Dice) -> Case:
    def node(name: str) -> g.Node:
        retry_on = dice.one("always", "never", "app-error", "app-class", "throws")
        retry = _policy(dice, retry_on=retry_on)
        if dice.chance(15):
            steps: tuple[g.Step, ...] = (g.Hang(times=dice.one(1, None)),)
            timeout = Timeout(run_ms=dice.one(50, 900))
            return g.Node(name=name, steps=steps, retry=retry, timeout=timeout, handler=g.Handler())
        first = _failing(dice, any_error(dice), dice.one(1, None, 2))
        then = (g.Fail(error=any_error(dice), times=dice.one(1, None)),) if dice.chance(40) else ()
        return _placed(dice, name, first + then, retry)

    return _case(dice, _wired(dice, tuple(map(node, _NAMES[: dice.between(1, 3)]))))


def _beyond_the_body(dice: Dice) -> Case:
    """The failure is the router's, the return value's or a reducer's."""
    retry = _policy(dice, retry_on="always")
    fields: dict[str, object] = dice.one(
        {"router": g.Router(steps=_flaky(dice), routes=(g.Route(to=("b",)),))},
        {"result": g.Result(form=dice.pick(get_args(g.InvalidForm)))},
        {"result": g.Result(keys=("brittle",), text=dice.text())},
    )
    node = g.Node.model_validate(
        {"name": "a", "retry": retry, "handler": dice.maybe(40, g.Handler), **fields}
    )
    return _case(dice, g.Graph(nodes=(node, g.Node(name="b")), entry=("a",)))


def _control_flow(dice: Dice) -> Case:
    retry = _policy(dice, retry_on=dice.one("always", "default"))
    before, after = (_flaky(dice) if dice.chance(odds) else () for odds in (25, 70))
    ask = g.Ask(text=dice.text())
    match dice.below(5):
        case 0 | 1 | 2:
            steps = (*before, *dice.several(1, 2, lambda: ask), *after)
        case 3:
            result = g.Result(to_parent=True, goto=(g.Route(to=("b",)),))
            inner = g.Node(name="x", steps=before, result=result, retry=retry)
            steps = (g.Nest(graph=g.Graph(nodes=(inner,), entry=("x",))),)
        case _:
            inner = g.Node(name="x", steps=(dice.one(ask, g.Drain()),), next=("y",), retry=retry)
            steps = (g.Nest(graph=g.Graph(nodes=(inner, g.Node(name="y")), entry=("x",))),)
    graph = g.Graph(
        nodes=(g.Node(name="a", steps=steps, retry=retry), g.Node(name="b")), entry=("a",)
    )
    return Case(
        Scenario(graph=graph, store=Store(), heal=True, options=_options(dice), seed=dice.seed())
    )


def _resumed(dice: Dice) -> Case:
    """The attempts run out, or the process dies among them, and the client resumes."""
    steps = _failing(dice, transient_error(dice), dice.between(3, 7))
    node = g.Node(name="a", steps=steps, retry=_policy(dice, max_attempts=dice.one(2, None)))
    nodes = (g.Node(name="b"), node) if dice.chance(40) else (node,)
    scenario = Scenario(
        graph=_wired(dice, nodes),
        store=Store(),
        heal=True,
        options=_options(dice),
        seed=dice.seed(),
    )
    return Case(scenario, cuts=("crash",), points=dice.below(2))


def _aborted(dice: Dice) -> Case:
    def node(name: str) -> g.Node:
        retry_on, initial_ms = dice.one("always", "default"), dice.one(None, 100, 3000)
        retry = _policy(dice, retry_on=retry_on, initial_ms=initial_ms, cap_ms=None)
        steps = (g.Sleep(ms=20), g.Fail(error=transient_error(dice), times=dice.one(None, 2)))
        return _placed(dice, name, steps, retry)

    graph = _wired(dice, tuple(map(node, _NAMES[: dice.between(1, 2)])))
    # Within the first attempt, within the first wait, or some way on.
    anchor = Anchor(label="a", delay_ms=dice.one(55, 9, 113, 707))
    store = dice.maybe(40, lambda: Store(writes_ms=dice.one((), (), (150,))))
    calls = (Call(),) if dice.chance(30) else (Call(cut=Cut(kind="abort", at=anchor)),)
    scenario = Scenario(graph=graph, calls=calls, store=store, heal=bool(store), seed=dice.seed())
    return Case(scenario, cuts=("abort",), points=0 if calls[0].cut else 3)


SUITE = Suite(
    "retry",
    "Which failures are retried, how often, after what wait, and what ends the loop.",
    rolled(
        *(_default_rule, _default_rule, _default_rule, _budgets, _budgets, _aborted),
        *(_predicates, _predicates, _beyond_the_body, _control_flow, _resumed, _aborted),
        _every_class,
    ),
    examples=500,
)

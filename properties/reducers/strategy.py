"""Fan-outs whose branches finish in any order, through retries, pauses and crashes."""

from ...harness.model import graph as g
from ...harness.model.calls import Call, Options
from ...harness.model.policies import Retry
from ...harness.model.scenario import Scenario, Store, Twin
from ...harness.model.suite import Drawn, Suite
from ..shared.generators.choices import Choices, drawn_from

# Sorted by code point, these differ from any natural, caseless or locale order.
_NAMES = ("a", "B", "b", "n10", "n9", "Z", "é", "ß", "节点", "узел")
_REDUCED_KEYS: tuple[tuple[g.Key, ...], ...] = ((), ("tally",), ("tally",), ("tally", "votes"))
_RETRY = Retry(max_attempts=3, initial_ms=20, jitter=False)


def _branch(draw: Choices, name: str, keys: tuple[g.Key, ...], asks: bool) -> g.Node:
    steps: list[g.Step] = [g.Sleep(ms=draw.one(10, 30, 70, 150))] if draw.chance(60) else []
    flaky = draw.chance(25)
    if flaky:
        steps.append(g.Fail(times=draw.between(1, 2)))
    if asks and draw.chance(25):
        steps.append(g.Ask(text=draw.text()))
    result = g.Result(
        form=draw.one("update", "update", "command", "commands"),
        keys=(*keys, *draw.pick(_REDUCED_KEYS)),
        text=draw.text(),
    )
    return g.Node(name=name, steps=tuple(steps), result=result, retry=_RETRY if flaky else None)


def _fan_out(draw: Choices, noting: int, asks: bool) -> g.Graph:
    """A fork into named branches and Sends, of which `noting` write the plain key, then a merge."""
    names = draw.sample(_NAMES, draw.between(2, 5))
    # A dozen Sends show whether the tenth is sorted as text, before the second.
    count = draw.one(0, 0, 0, 1, 2, 2, 3, 3, 4, 12)
    pulled = names[:-1] if count else names
    targets = draw.sample(names, 2) if count and draw.chance(30) else names[-1:]
    sends = tuple(g.Dispatch(node=draw.pick(targets), text=draw.text()) for _ in range(count))
    candidates = names if noting > 1 else [name for name in pulled if name not in targets]
    noters = draw.sample(candidates, noting)
    onward = {"next": ("merge",)} if draw.chance(70) else {}
    branches = tuple(
        _branch(draw, name, ("note",) if name in noters else (), asks).model_copy(update=onward)
        for name in names
    )
    routes = (g.Route(sends=sends),) if sends else ()
    by_command = draw.chance(40)
    fork = g.Node(
        name="fork",
        next=pulled,
        result=g.Result(keys=draw.one((), ("note", "tally")), goto=routes if by_command else ()),
        router=g.Router(routes=routes) if routes and not by_command else None,
    )
    again = draw.maybe(25, lambda: g.Router(routes=(g.Route(to=("fork",), laps=1),)))
    merge = (g.Node(name="merge", router=again),) if onward else ()
    return g.Graph(nodes=(fork, *branches, *merge), entry=("fork",))


def _retimed(draw: Choices, graph: g.Graph, store: Store | None) -> Scenario:
    options = Options(
        stagger=draw.below(50),
        durability=draw.one(None, "sync", "exit") if store else None,
        max_concurrency=draw.one(None, None, None, 2),
    )
    retimed = options.model_copy(update={"stagger": draw.between(50, 99)})
    return Scenario(
        graph=graph,
        calls=(Call(keys=draw.one((), ("tally",)), text=draw.text()),),
        store=store,
        heal=store is not None,
        options=options,
        seed=draw.seed(),
        twin=Twin(options=retimed, seed=draw.seed(), calm=True),
    )


def _raced(draw: Choices) -> Drawn:
    return Drawn(_retimed(draw, _fan_out(draw, draw.below(2), asks=False), None))


def _resumed(draw: Choices) -> Drawn:
    store = Store(writes_ms=draw.one((), (), (5, 40)), checkpoint_ms=draw.one((), (), (25,)))
    scenario = _retimed(draw, _fan_out(draw, draw.below(2), asks=True), store)
    return Drawn(scenario, faults=("crash", "crash", "abort"), points=2)


def _faulted(draw: Choices) -> Drawn:
    """The comparison run keeps its timing and nothing pauses, so only the fault differs."""
    scenario = _retimed(draw, _fan_out(draw, 0, asks=False), Store())
    twin = Twin(options=scenario.options, seed=scenario.seed, calm=True)
    return Drawn(scenario.model_copy(update={"twin": twin}), faults=("crash", "abort"), points=4)


def _clashing(draw: Choices) -> Drawn:
    stored = draw.chance(60)
    scenario = Scenario(
        graph=_fan_out(draw, draw.between(2, 3), asks=stored),
        store=Store() if stored else None,
        heal=stored,
        options=Options(stagger=draw.below(50), durability=draw.one(None, "exit")),
        seed=draw.seed(),
    )
    return Drawn(scenario)


SUITE = Suite(
    "reducers",
    "Parallel writes apply once each, in one order, whatever is retried or resumed.",
    drawn_from(_raced, _resumed, _faulted, _clashing),
    examples=250,
)

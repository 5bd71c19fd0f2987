"""Fan-outs whose branches finish in any order, through retries, pauses and crashes."""

from ...harness.model.graph import (
    Ask,
    Dispatch,
    Fail,
    Graph,
    Key,
    Node,
    Result,
    Route,
    Router,
    Sleep,
    Step,
)
from ...harness.model.policies import Retry
from ...harness.model.scenario import Call, Options, Scenario, Store, Twin
from ...harness.model.suite import Case, Suite
from ..shared.generators.choices import Dice, rolled

# Sorted by code point, these differ from any natural, caseless or locale order.
_NAMES = ("a", "B", "b", "n10", "n9", "Z", "é", "ß", "节点", "узел")
_FOLDED_KEYS: tuple[tuple[Key, ...], ...] = ((), ("tally",), ("tally",), ("tally", "votes"))
_RETRY = Retry(max_attempts=3, initial_ms=20, jitter=False)


def _branch(dice: Dice, name: str, keys: tuple[Key, ...], asks: bool) -> Node:
    steps: list[Step] = [Sleep(ms=dice.one(10, 30, 70, 150))] if dice.chance(60) else []
    flaky = dice.chance(25)
    if flaky:
        steps.append(Fail(times=dice.between(1, 2)))
    if asks and dice.chance(25):
        steps.append(Ask(text=dice.text()))
    result = Result(
        form=dice.one("update", "update", "command", "commands"),
        keys=(*keys, *dice.pick(_FOLDED_KEYS)),
        text=dice.text(),
    )
    return Node(name=name, steps=tuple(steps), result=result, retry=_RETRY if flaky else None)


def _fan_out(dice: Dice, noting: int, asks: bool) -> Graph:
    """A fork into named branches and Sends, of which `noting` write the plain key, then a merge."""
    names = dice.sample(_NAMES, dice.between(2, 5))
    # A dozen Sends show whether the tenth is sorted as text, before the second.
    count = dice.one(0, 0, 0, 1, 2, 2, 3, 3, 4, 12)
    pulled = names[:-1] if count else names
    targets = dice.sample(names, 2) if count and dice.chance(30) else names[-1:]
    sends = tuple(Dispatch(node=dice.pick(targets), text=dice.text()) for _ in range(count))
    candidates = names if noting > 1 else [name for name in pulled if name not in targets]
    noters = dice.sample(candidates, noting)
    onward = {"next": ("merge",)} if dice.chance(70) else {}
    branches = tuple(
        _branch(dice, name, ("note",) if name in noters else (), asks).model_copy(update=onward)
        for name in names
    )
    routes = (Route(sends=sends),) if sends else ()
    by_command = dice.chance(40)
    fork = Node(
        name="fork",
        next=pulled,
        result=Result(keys=dice.one((), ("note", "tally")), goto=routes if by_command else ()),
        router=Router(routes=routes) if routes and not by_command else None,
    )
    again = dice.maybe(25, lambda: Router(routes=(Route(to=("fork",), laps=1),)))
    merge = (Node(name="merge", router=again),) if onward else ()
    return Graph(nodes=(fork, *branches, *merge), entry=("fork",))


def _retimed(dice: Dice, graph: Graph, store: Store | None) -> Scenario:
    options = Options(
        stagger=dice.below(50),
        durability=dice.one(None, "sync", "exit") if store else None,
        max_concurrency=dice.one(None, None, None, 2),
    )
    retimed = options.model_copy(update={"stagger": dice.between(50, 99)})
    return Scenario(
        graph=graph,
        calls=(Call(keys=dice.one((), ("tally",)), text=dice.text()),),
        store=store,
        heal=store is not None,
        options=options,
        seed=dice.seed(),
        twin=Twin(options=retimed, seed=dice.seed(), calm=True),
    )


def _raced(dice: Dice) -> Case:
    return Case(_retimed(dice, _fan_out(dice, dice.below(2), asks=False), None))


def _resumed(dice: Dice) -> Case:
    store = Store(writes_ms=dice.one((), (), (5, 40)), checkpoint_ms=dice.one((), (), (25,)))
    scenario = _retimed(dice, _fan_out(dice, dice.below(2), asks=True), store)
    return Case(scenario, cuts=("crash", "crash", "abort"), points=2)


def _cut_short(dice: Dice) -> Case:
    """The twin keeps its timing and nothing pauses, so the two differ by the cut alone."""
    scenario = _retimed(dice, _fan_out(dice, 0, asks=False), Store())
    twin = Twin(options=scenario.options, seed=scenario.seed, calm=True)
    return Case(scenario.model_copy(update={"twin": twin}), cuts=("crash", "abort"), points=4)


def _clashing(dice: Dice) -> Case:
    stored = dice.chance(60)
    scenario = Scenario(
        graph=_fan_out(dice, dice.between(2, 3), asks=stored),
        store=Store() if stored else None,
        heal=stored,
        options=Options(stagger=dice.below(50), durability=dice.one(None, "exit")),
        seed=dice.seed(),
    )
    return Case(scenario)


SUITE = Suite(
    "reducers",
    "Parallel writes fold once each, in one order, whatever is retried or resumed.",
    rolled(_raced, _resumed, _cut_short, _clashing),
    examples=250,
)

"""Bodies that are entered again, by a retry and a resume, and meet what they left in the store."""

from ...harness.model.graph import (
    Ask,
    Fail,
    Graph,
    Handler,
    Hang,
    Nest,
    Node,
    Route,
    Router,
    Spawn,
    Step,
    Task,
)
from ...harness.model.policies import ErrorSpec, Retry, Timeout
from ...harness.model.scenario import Store
from ...harness.model.suite import Case
from ..shared.generators.choices import Dice
from ..shared.generators.errors import transient_error
from ..shared.generators.parts import chain, healed, side_by_side, stumble

_RETRY = Retry(max_attempts=2, initial_ms=100)


def _stop(dice: Dice) -> Step:
    """Ends a call, and lets a later one through."""
    return Ask(text=dice.text()) if dice.chance(70) else Fail(error=transient_error(dice), times=2)


def _retried(dice: Dice, *steps: Step) -> Graph:
    if dice.chance(20):
        return chain(Node(name="a", steps=(Spawn(tasks=(Task(steps=steps, retry=_RETRY),)),)))
    return chain(Node(name="a", steps=steps, retry=_RETRY))


def _unfinished(dice: Dice, name: str) -> Node:
    """Stops a call, by itself or in the handler of its failure."""
    if dice.chance(40):
        failure = Fail(error=transient_error(dice))
        return Node(name=name, steps=(failure,), handler=Handler(steps=(_stop(dice),)))
    return Node(name=name, steps=(_stop(dice),))


def failure_inside(dice: Dice) -> Case:
    """The subgraph fails once, gets further on the retry, and stops there."""
    flaky = Node(name="x", steps=(stumble(dice),))
    match dice.below(5):
        case 0:
            inner = chain(flaky, _unfinished(dice, "y"))
        case 1 | 2:
            peers = [_unfinished(dice, name) for name in dice.sample("wvy", dice.one(1, 2, 2))]
            inner = side_by_side(*peers, flaky)
        case _:
            deeper = Nest(graph=chain(_unfinished(dice, "y")))
            inner = chain(Node(name="x", steps=(*flaky.steps, deeper)))
    store = Store(writes_ms=dice.one((), (5,), (5,)))
    return healed(dice, _retried(dice, Nest(graph=inner)), store=store)


def _errand(dice: Dice) -> Step:
    """Work that is saved apart from its caller's."""
    again = Router(routes=(Route(to=("x",), laps=1),))
    asking = Node(name="x", steps=(Ask(text=dice.text()),))
    inner = dice.one(
        chain(Node(name="x"), Node(name="y")), chain(Node(name="x", router=again)), chain(asking)
    )
    tasks = (Task(), *(Task(steps=asking.steps),) * dice.chance(35))
    return Nest(graph=inner) if dice.chance(50) else Spawn(tasks=tasks)


def failure_between(dice: Dice) -> Case:
    """The caller itself fails after one errand, and the retry stops in or after the next."""
    later = dice.several(0, 1, lambda: _errand(dice))
    steps = (_errand(dice), stumble(dice), *later, _stop(dice))
    return healed(dice, _retried(dice, *steps))


def remembered_outcomes(dice: Dice) -> Case:
    """Tasks have failed or returned nothing, and their caller meets those outcomes again."""
    doomed, silent = Task(steps=(Fail(error=transient_error(dice)),)), Task(returns_none=True)
    spawn = Spawn(tasks=dice.one((doomed,), (silent,), (silent, doomed)), catch=True)
    steps = (spawn, *dice.several(0, 1, lambda: stumble(dice)), _stop(dice))
    return healed(dice, _retried(dice, *steps))


def plain_error_resumed(dice: Dice) -> Case:
    """An error of the base class waits for its handler, so only its details can be lost."""
    error = dice.one(
        ErrorSpec(type="Exception", code="ECONNRESET"),
        ErrorSpec(type="Exception", status=503),
        ErrorSpec(type="Exception", cause=transient_error(dice)),
    )
    handler = Handler(steps=(stumble(dice),))
    return healed(dice, chain(Node(name="a", steps=(Fail(error=error),), handler=handler)))


def outlived_by_a_task(dice: Dice) -> Case:
    """A caller is retried while a task of its own, which has had its answer, waits to retry."""
    ask, slow_retry = Ask(text=dice.text()), Retry(initial_ms=1000, jitter=False)
    if dice.chance(50):
        flaky = Task(steps=(ask, stumble(dice)), retry=slow_retry)
        spawn = Spawn(tasks=(Task(steps=(ask, stumble(dice))), flaky))
        return healed(dice, _retried(dice, spawn), nested=dice.chance(75))
    stuck = Task(steps=(ask, Hang(times=1)), retry=_RETRY, timeout=Timeout(run_ms=1050))
    caller = Task(steps=(Spawn(tasks=(stuck,)),), retry=_RETRY, timeout=Timeout(idle_ms=150))
    return healed(dice, chain(Node(name="a", steps=(Spawn(tasks=(caller,)),))))

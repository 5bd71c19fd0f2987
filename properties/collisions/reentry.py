"""Functions that are entered again, by a retry and a resume, and meet what they had saved."""

from ...harness.model import graph as g
from ...harness.model.policies import ErrorSpec, Retry, Timeout
from ...harness.model.scenario import Store
from ...harness.model.suite import Drawn
from ..shared.generators.choices import Choices
from ..shared.generators.errors import transient_error
from ..shared.generators.parts import chain, fails_once, resumed, side_by_side

_RETRY = Retry(max_attempts=2, initial_ms=100)


def _stop(draw: Choices) -> g.Step:
    """Ends a call, and lets a later one through."""
    return (
        g.Ask(text=draw.text()) if draw.chance(70) else g.Fail(error=transient_error(draw), times=2)
    )


def _retried(draw: Choices, *steps: g.Step) -> g.Graph:
    if draw.chance(20):
        return chain(g.Node(name="a", steps=(g.Spawn(tasks=(g.Task(steps=steps, retry=_RETRY),)),)))
    return chain(g.Node(name="a", steps=steps, retry=_RETRY))


def _unfinished(draw: Choices, name: str) -> g.Node:
    """Stops a call, by itself or in the handler of its failure."""
    if draw.chance(40):
        failure = g.Fail(error=transient_error(draw))
        return g.Node(name=name, steps=(failure,), handler=g.Handler(steps=(_stop(draw),)))
    return g.Node(name=name, steps=(_stop(draw),))


def failure_inside(draw: Choices) -> Drawn:
    """The subgraph fails once, gets further on the retry, and stops there."""
    flaky = g.Node(name="x", steps=(fails_once(draw),))
    match draw.below(5):
        case 0:
            inner = chain(flaky, _unfinished(draw, "y"))
        case 1 | 2:
            peers = [_unfinished(draw, name) for name in draw.sample("wvy", draw.one(1, 2, 2))]
            inner = side_by_side(*peers, flaky)
        case _:
            deeper = g.Nest(graph=chain(_unfinished(draw, "y")))
            inner = chain(g.Node(name="x", steps=(*flaky.steps, deeper)))
    store = Store(writes_ms=draw.one((), (5,), (5,)))
    return resumed(draw, _retried(draw, g.Nest(graph=inner)), store=store)


def _saved_apart(draw: Choices) -> g.Step:
    """Work that is saved apart from its caller's."""
    again = g.Router(routes=(g.Route(to=("x",), laps=1),))
    asking = g.Node(name="x", steps=(g.Ask(text=draw.text()),))
    inner = draw.one(
        chain(g.Node(name="x"), g.Node(name="y")),
        chain(g.Node(name="x", router=again)),
        chain(asking),
    )
    tasks = (g.Task(), *(g.Task(steps=asking.steps),) * draw.chance(35))
    return g.Nest(graph=inner) if draw.chance(50) else g.Spawn(tasks=tasks)


def failure_between(draw: Choices) -> Drawn:
    """The caller itself fails after one callee, and the retry stops in or after the next."""
    later = draw.several(0, 1, lambda: _saved_apart(draw))
    steps = (_saved_apart(draw), fails_once(draw), *later, _stop(draw))
    return resumed(draw, _retried(draw, *steps))


def remembered_outcomes(draw: Choices) -> Drawn:
    """Tasks have failed or returned nothing, and their caller meets those outcomes again."""
    failing, silent = (
        g.Task(steps=(g.Fail(error=transient_error(draw)),)),
        g.Task(returns_none=True),
    )
    spawn = g.Spawn(tasks=draw.one((failing,), (silent,), (silent, failing)), catch=True)
    steps = (spawn, *draw.several(0, 1, lambda: fails_once(draw)), _stop(draw))
    return resumed(draw, _retried(draw, *steps))


def plain_error_resumed(draw: Choices) -> Drawn:
    """An error of the base class waits for its handler, so only its details can be lost."""
    error = draw.one(
        ErrorSpec(type="Exception", code="ECONNRESET"),
        ErrorSpec(type="Exception", status=503),
        ErrorSpec(type="Exception", cause=transient_error(draw)),
    )
    handler = g.Handler(steps=(fails_once(draw),))
    return resumed(draw, chain(g.Node(name="a", steps=(g.Fail(error=error),), handler=handler)))


def outlived_by_a_task(draw: Choices) -> Drawn:
    """A caller is retried while a task of its own, which has had its answer, waits to retry."""
    ask, slow_retry = g.Ask(text=draw.text()), Retry(initial_ms=1000, jitter=False)
    if draw.chance(50):
        flaky = g.Task(steps=(ask, fails_once(draw)), retry=slow_retry)
        spawn = g.Spawn(tasks=(g.Task(steps=(ask, fails_once(draw))), flaky))
        return resumed(draw, _retried(draw, spawn), nested=draw.chance(75))
    stuck = g.Task(steps=(ask, g.Hang(times=1)), retry=_RETRY, timeout=Timeout(run_ms=1050))
    caller = g.Task(steps=(g.Spawn(tasks=(stuck,)),), retry=_RETRY, timeout=Timeout(idle_ms=150))
    return resumed(draw, chain(g.Node(name="a", steps=(g.Spawn(tasks=(caller,)),))))

"""Graphs whose failures are under way when the process dies, pauses or is aborted."""

from ...harness.model import graph as g
from ...harness.model.policies import ErrorSpec, Retry, Timeout
from ...harness.model.scenario import Anchor, Call, Cut
from ...harness.model.suite import Case, Suite
from ..shared.generators.choices import Dice, rolled
from ..shared.generators.clients import any_scenario
from ..shared.generators.errors import any_error, final_error
from ..shared.generators.feature_sets import Feature, Mix, draw_mix
from ..shared.generators.graphs import any_graph
from ..shared.generators.parts import chain, side_by_side, stumble

_OUT_OF_PLACE: tuple[Feature, ...] = (
    *("subgraph", "task", "tool", "entrypoint", "nested", "cache", "drain", "breakpoint"),
    *("cuts", "turns", "repeat", "concurrency", "sync", "loop"),
)


def _error(dice: Dice) -> ErrorSpec:
    error = any_error(dice)
    return error.model_copy(update={"cause": final_error(dice)}) if dice.chance(30) else error


def _failing_node(dice: Dice, handler_steps: tuple[g.Step, ...], goto: tuple[str, ...]) -> g.Node:
    times_out = dice.chance(20)
    result = g.Result(goto=(g.Route(to=goto),) if goto else ())
    return g.Node(
        name="a",
        steps=(g.Hang(),) if times_out else (g.Fail(error=_error(dice)),),
        timeout=Timeout(idle_ms=55) if times_out else None,
        retry=dice.maybe(25, lambda: Retry(max_attempts=2)),
        handler=g.Handler(steps=handler_steps, result=result),
    )


def _setback(dice: Dice) -> g.Step:
    if dice.chance(50):
        return g.Ask(text=dice.text())
    return stumble(dice)


def _saga(dice: Dice, handler_steps: tuple[g.Step, ...], siblings: int) -> g.Graph:
    """A handled failure, with siblings that finish, pause or fail before, with and after it."""

    def sibling(name: str) -> g.Node:
        pause = (g.Sleep(ms=dice.one(0, 10, 40, 3000)),)
        steps = (*pause, _setback(dice)) if dice.chance(55) else pause
        handler = None if len(steps) > 1 else dice.maybe(50, g.Handler)
        result = g.Result(silent=dice.chance(30))
        return g.Node(name=name, steps=steps, handler=handler, result=result)

    peers = tuple(sibling(name) for name in "bcd"[:siblings])
    after = (g.Node(name="z"),) if dice.chance(50) else ()
    failing = _failing_node(dice, handler_steps, tuple(node.name for node in after))
    return g.Graph(nodes=(failing, *peers, *after), entry=("a", *(peer.name for peer in peers)))


def _mix(dice: Dice, *always: Feature) -> Mix:
    return draw_mix(dice, always, never=_OUT_OF_PLACE)


def _every_crash_point(dice: Dice) -> Case:
    graph = _saga(dice, (g.Sleep(ms=20),), siblings=dice.between(0, 1))
    scenario = any_scenario(_mix(dice), graph)
    return Case(scenario.model_copy(update={"calls": scenario.calls[:1]}), ("crash",), points=None)


def _stumbling_handler(dice: Dice) -> Case:
    steps = (_setback(dice),) if dice.chance(50) else (g.Sleep(ms=20),)
    graph = _saga(dice, steps, siblings=dice.between(0, 3))
    return Case(any_scenario(_mix(dice, "interrupt"), graph), ("crash", "abort"), points=2)


def _any_handled_graph(dice: Dice) -> Case:
    mix = _mix(dice, "handler")
    return Case(any_scenario(mix, any_graph(mix, largest=4)), ("crash", "crash", "abort"), points=3)


def _bystander(dice: Dice) -> Case:
    """A healthy node with a handler is stopped, by an abort or a failure, beside finished work."""
    slow = g.Node(name="a", steps=(g.Sleep(ms=3000),), handler=g.Handler(), next=("z",))
    aborted = dice.chance(50)
    failure = () if aborted else (stumble(dice),)
    peers = (
        g.Node(name="b", steps=(g.Sleep(ms=dice.one(0, 10, 40)), *failure)),
        *((g.Node(name="c"),) if dice.chance(50) else ()),
    )
    graph = g.Graph(nodes=(slow, *peers, g.Node(name="z")), entry=("a", *(p.name for p in peers)))
    cut = Cut(kind="abort", at=Anchor(label="a", delay_ms=dice.one(200, 5))) if aborted else None
    scenario = any_scenario(_mix(dice), graph)
    return Case(scenario.model_copy(update={"calls": (Call(cut=cut),)}))


def _finished_sends(dice: Dice) -> Case:
    """Sends are done when a sibling stops their superstep."""
    sends = dice.several(1, 3, lambda: g.Dispatch(node="w", text=dice.text()))
    late = g.Node(name="a", steps=(g.Sleep(ms=10), _setback(dice)))
    router = g.Router(routes=(g.Route(to=("a",), sends=sends),))
    graph = g.Graph(nodes=(late, g.Node(name="w")), entry_router=router)
    return Case(any_scenario(_mix(dice), graph))


def _answered_twice(dice: Dice) -> Case:
    """The client repeats an answer while the next question, of this node or another, waits."""

    def asker(name: str) -> g.Node:
        return g.Node(name=name, steps=dice.several(1, 2, lambda: g.Ask(text=dice.text())))

    scenario = any_scenario(_mix(dice), dice.one(chain, side_by_side)(asker("a"), asker("b")))
    calls = (Call(), Call(action="resume", by_id=True), Call(action="repeat"))
    return Case(scenario.model_copy(update={"calls": calls}))


SUITE = Suite(
    "resume",
    "Crashes, aborts and pauses: the same NodeError, nothing redone, nothing lost",
    rolled(
        *[_stumbling_handler] * 4,
        *[_any_handled_graph] * 3,
        *[_bystander] * 2,
        *[_answered_twice] * 2,
        _finished_sends,
        _every_crash_point,
    ),
    examples=500,
)

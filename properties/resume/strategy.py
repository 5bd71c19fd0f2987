"""Graphs whose failures are under way when the process dies, pauses or is aborted."""

from ...harness.model import graph as g
from ...harness.model.calls import Anchor, Call, Cut
from ...harness.model.policies import ErrorSpec, Retry, Timeout
from ...harness.model.suite import Drawn, Suite
from ..shared.generators.choices import Choices, drawn_from
from ..shared.generators.clients import any_scenario
from ..shared.generators.errors import any_error, final_error
from ..shared.generators.feature_flags import Feature, FeatureFlags, draw_flags
from ..shared.generators.graphs import any_graph
from ..shared.generators.parts import chain, fails_once, side_by_side

_OUT_OF_PLACE: tuple[Feature, ...] = (
    *("subgraph", "task", "tool", "entrypoint", "nested", "cache", "drain", "breakpoint"),
    *("faults", "turns", "repeat", "concurrency", "sync", "loop"),
)


def _error(draw: Choices) -> ErrorSpec:
    error = any_error(draw)
    return error.model_copy(update={"cause": final_error(draw)}) if draw.chance(30) else error


def _failing_node(
    draw: Choices, handler_steps: tuple[g.Step, ...], goto: tuple[str, ...]
) -> g.Node:
    times_out = draw.chance(20)
    result = g.Result(goto=(g.Route(to=goto),) if goto else ())
    return g.Node(
        name="a",
        steps=(g.Hang(),) if times_out else (g.Fail(error=_error(draw)),),
        timeout=Timeout(idle_ms=55) if times_out else None,
        retry=draw.maybe(25, lambda: Retry(max_attempts=2)),
        handler=g.Handler(steps=handler_steps, result=result),
    )


def _stop(draw: Choices) -> g.Step:
    if draw.chance(50):
        return g.Ask(text=draw.text())
    return fails_once(draw)


def _saga(draw: Choices, handler_steps: tuple[g.Step, ...], siblings: int) -> g.Graph:
    """A handled failure, with siblings that finish, pause or fail before, with and after it."""

    def sibling(name: str) -> g.Node:
        pause = (g.Sleep(ms=draw.one(0, 10, 40, 3000)),)
        steps = (*pause, _stop(draw)) if draw.chance(55) else pause
        handler = None if len(steps) > 1 else draw.maybe(50, g.Handler)
        result = g.Result(silent=draw.chance(30))
        return g.Node(name=name, steps=steps, handler=handler, result=result)

    peers = tuple(sibling(name) for name in "bcd"[:siblings])
    after = (g.Node(name="z"),) if draw.chance(50) else ()
    failing = _failing_node(draw, handler_steps, tuple(node.name for node in after))
    return g.Graph(nodes=(failing, *peers, *after), entry=("a", *(peer.name for peer in peers)))


def _flags(draw: Choices, *always: Feature) -> FeatureFlags:
    return draw_flags(draw, always, never=_OUT_OF_PLACE)


def _every_crash_point(draw: Choices) -> Drawn:
    graph = _saga(draw, (g.Sleep(ms=20),), siblings=draw.between(0, 1))
    scenario = any_scenario(_flags(draw), graph)
    return Drawn(scenario.model_copy(update={"calls": scenario.calls[:1]}), ("crash",), points=None)


def _stopped_handler(draw: Choices) -> Drawn:
    steps = (_stop(draw),) if draw.chance(50) else (g.Sleep(ms=20),)
    graph = _saga(draw, steps, siblings=draw.between(0, 3))
    return Drawn(any_scenario(_flags(draw, "interrupt"), graph), ("crash", "abort"), points=2)


def _any_handled_graph(draw: Choices) -> Drawn:
    flags = _flags(draw, "handler")
    scenario = any_scenario(flags, any_graph(flags, largest=4))
    return Drawn(scenario, ("crash", "crash", "abort"), points=3)


def _bystander(draw: Choices) -> Drawn:
    """A healthy node with a handler is stopped, by an abort or a failure, beside finished work."""
    slow = g.Node(name="a", steps=(g.Sleep(ms=3000),), handler=g.Handler(), next=("z",))
    aborted = draw.chance(50)
    failure = () if aborted else (fails_once(draw),)
    peers = (
        g.Node(name="b", steps=(g.Sleep(ms=draw.one(0, 10, 40)), *failure)),
        *((g.Node(name="c"),) if draw.chance(50) else ()),
    )
    graph = g.Graph(nodes=(slow, *peers, g.Node(name="z")), entry=("a", *(p.name for p in peers)))
    cut = Cut(kind="abort", at=Anchor(label="a", delay_ms=draw.one(200, 5))) if aborted else None
    scenario = any_scenario(_flags(draw), graph)
    return Drawn(scenario.model_copy(update={"calls": (Call(cut=cut),)}))


def _finished_sends(draw: Choices) -> Drawn:
    """Sends are done when a sibling stops their superstep."""
    sends = draw.several(1, 3, lambda: g.Dispatch(node="w", text=draw.text()))
    late = g.Node(name="a", steps=(g.Sleep(ms=10), _stop(draw)))
    router = g.Router(routes=(g.Route(to=("a",), sends=sends),))
    graph = g.Graph(nodes=(late, g.Node(name="w")), entry_router=router)
    return Drawn(any_scenario(_flags(draw), graph))


def _answered_twice(draw: Choices) -> Drawn:
    """The client repeats an answer while the next interrupt, of this node or another, waits."""

    def asker(name: str) -> g.Node:
        return g.Node(name=name, steps=draw.several(1, 2, lambda: g.Ask(text=draw.text())))

    scenario = any_scenario(_flags(draw), draw.one(chain, side_by_side)(asker("a"), asker("b")))
    calls = (Call(), Call(action="resume", by_id=True), Call(action="repeat"))
    return Drawn(scenario.model_copy(update={"calls": calls}))


SUITE = Suite(
    "resume",
    "Crashes, aborts and pauses: the same NodeError, nothing redone, nothing lost",
    drawn_from(
        *[_stopped_handler] * 4,
        *[_any_handled_graph] * 3,
        *[_bystander] * 2,
        *[_answered_twice] * 2,
        _finished_sends,
        _every_crash_point,
    ),
    examples=500,
)

"""Paths of an engine that the other suites pass by, as mutants of the reference engine show."""

from ...harness.model import graph as g
from ...harness.model.calls import Anchor, Call, Cut
from ...harness.model.policies import Cache, ErrorSpec, Retry
from ...harness.model.scenario import Scenario
from ...harness.model.suite import Drawn, Suite
from ..shared.generators.choices import Choices, drawn_from
from ..shared.generators.layers import state_kind
from ..shared.generators.parts import chain, fails_briefly, fails_once, resumed, side_by_side, work


def _fanned_out(worker: g.Node, sends: tuple[g.Dispatch, ...], *later: g.Node) -> g.Graph:
    source = g.Node(name="a", router=g.Router(routes=(g.Route(sends=sends),)))
    return g.Graph(nodes=(source, worker, *later), entry=("a",))


def _wide(draw: Choices) -> Drawn:
    """More Sends than an engine may care to start in one go."""
    worker = g.Node(name="w", steps=work(draw), next=("z",))
    sends = (g.Dispatch(node="w"),) * draw.between(101, 130)
    return resumed(draw, _fanned_out(worker, sends, g.Node(name="z")), stream=())


def _cached_sends(draw: Choices) -> Drawn:
    """One Send's result is in the cache by the time that the next looks there."""
    worker = g.Node(name="w", steps=draw.one((), work(draw)), cache=Cache())
    sends = draw.several(2, 3, lambda: g.Dispatch(node="w", text=draw.text()))
    return resumed(draw, _fanned_out(worker, sends), cache=True, max_concurrency=draw.one(1, None))


def _final_by_name(draw: Choices) -> Drawn:
    """The default rule's entries that go by name or wording, with no sibling to hide a verdict."""
    text = draw.text()
    error = draw.one(
        ErrorSpec(type="AbortError", message=text),
        ErrorSpec(message=f"AbortError: {text}"),
        ErrorSpec(type="GraphValueError", message=text),
        ErrorSpec(type="quota", message=text),
    )
    node = g.Node(name="a", steps=(g.Fail(error=error, times=1),), retry=Retry())
    return resumed(draw, chain(node))


def _drained_while_unanswered(draw: Choices) -> Drawn:
    """A resume with no answer is drained before a subgraph gets to interrupt again."""
    inner = g.Nest(graph=chain(g.Node(name="x", steps=(g.Ask(text=draw.text()),))))
    caller = g.Node(name="b", steps=(*work(draw), inner))
    asker = g.Node(name="a", steps=(g.Ask(text=draw.text()),))
    drained = Call(action="resume", answer="none", cut=Cut(kind="drain", at=Anchor(label="a")))
    return resumed(draw, side_by_side(asker, caller), (Call(), drained))


def _saved_route(draw: Choices) -> Drawn:
    """A Command's route is saved beside a node that stops the call, and followed on resume."""
    route = draw.one(g.Route(to=("t",)), g.Route(sends=(g.Dispatch(node="t"),)))
    to_parent = draw.chance(50)
    sender = g.Node(name="x", result=g.Result(goto=(route,), to_parent=to_parent))
    stop = draw.one(g.Ask(text=draw.text()), fails_once(draw))
    pair = (sender, g.Node(name="y", steps=(*work(draw), stop)))
    first = (g.Node(name="a", steps=(g.Nest(graph=side_by_side(*pair)),)),) if to_parent else pair
    entry = tuple(node.name for node in first)
    return resumed(draw, g.Graph(nodes=(*first, g.Node(name="t")), entry=entry))


def _reducer_before_a_router(draw: Choices) -> Drawn:
    """A reducer raises while the state is being made ready for its node's router."""
    node = g.Node(
        name="a",
        steps=draw.one((), (fails_briefly(draw),)),
        result=g.Result(keys=("brittle",), text=draw.text()),
        router=g.Router(routes=(g.Route(to=("b",)),)),
        retry=Retry(),
    )
    return resumed(draw, g.Graph(nodes=(node, g.Node(name="b")), entry=("a",)))


def _paused_with_output_keys(draw: Choices) -> Drawn:
    """A key that the caller did not ask for is in the state when the run pauses."""
    writer = g.Node(name="a", result=g.Result(keys=("note",), text=draw.text()))
    asks = draw.chance(50)
    steps = (g.Ask(text=draw.text()),) if asks else ()
    graph = chain(writer, g.Node(name="b", steps=steps, pause_before=not asks))
    return resumed(draw, graph, only_log=True, stream=(), stream_subgraphs=False)


def _join_across_a_stop(draw: Choices) -> Drawn:
    """One source of a join finished a superstep ago when the other stops the call."""
    stop = draw.one(g.Ask(text=draw.text()), fails_once(draw))
    first, second = g.Node(name="a", next=("b",)), g.Node(name="b", steps=(stop,))
    join = g.Join(sources=("a", "b"), target="t")
    return resumed(
        draw, g.Graph(nodes=(first, second, g.Node(name="t")), entry=("a",), joins=(join,))
    )


def _updated(draw: Choices) -> Drawn:
    """A Command updates a finished thread, with no misuse beside it to excuse an error."""
    graph = chain(g.Node(name="a")).model_copy(update={"state": state_kind(draw)})
    update = Call(action="update", keys=draw.one(("note",), ()), text=draw.text())
    return resumed(draw, graph, (Call(), update))


def _written_early(draw: Choices) -> Drawn:
    """An attempt writes as it goes, and then returns an update to a plain key."""
    steps = draw.several(1, 2, lambda: g.Signal(kind="write"))
    node = g.Node(name="a", steps=steps, result=g.Result(keys=("note",), text=draw.text()))
    return Drawn(Scenario(graph=chain(node, g.Node(name="b")), seed=draw.seed()))


_NARROW = (
    *(_cached_sends, _final_by_name, _final_by_name, _drained_while_unanswered),
    *(_saved_route, _saved_route, _reducer_before_a_router),
    *(_paused_with_output_keys, _join_across_a_stop, _updated, _updated, _written_early),
)

SUITE = Suite(
    "corners",
    "Rare paths, such as a wide Send or a saved route, judged by every clause",
    drawn_from(*_NARROW * 3, _wide),
    examples=160,
    all_clauses=True,
)

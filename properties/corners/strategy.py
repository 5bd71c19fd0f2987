"""Paths of an engine that the other suites pass by, as mutants of the reference engine show."""

from ...harness.model import graph as g
from ...harness.model.policies import Cache, ErrorSpec, Retry
from ...harness.model.scenario import Anchor, Call, Cut, Scenario
from ...harness.model.suite import Case, Suite
from ..shared.generators.choices import Dice, rolled
from ..shared.generators.layers import state_kind
from ..shared.generators.parts import chain, healed, hiccup, side_by_side, stumble, work


def _fanned_out(worker: g.Node, sends: tuple[g.Dispatch, ...], *later: g.Node) -> g.Graph:
    source = g.Node(name="a", router=g.Router(routes=(g.Route(sends=sends),)))
    return g.Graph(nodes=(source, worker, *later), entry=("a",))


def _wide(dice: Dice) -> Case:
    """More Sends than an engine may care to start in one go."""
    worker = g.Node(name="w", steps=work(dice), next=("z",))
    sends = (g.Dispatch(node="w"),) * dice.between(101, 130)
    return healed(dice, _fanned_out(worker, sends, g.Node(name="z")), stream=())


def _cached_sends(dice: Dice) -> Case:
    """One Send's result is in the cache by the time that the next looks there."""
    worker = g.Node(name="w", steps=dice.one((), work(dice)), cache=Cache())
    sends = dice.several(2, 3, lambda: g.Dispatch(node="w", text=dice.text()))
    return healed(dice, _fanned_out(worker, sends), cache=True, max_concurrency=dice.one(1, None))


def _final_by_name(dice: Dice) -> Case:
    """The default rule's entries that go by name or wording, with no sibling to hide a verdict."""
    text = dice.text()
    error = dice.one(
        ErrorSpec(type="AbortError", message=text),
        ErrorSpec(message=f"AbortError: {text}"),
        ErrorSpec(type="GraphValueError", message=text),
        ErrorSpec(type="quota", message=text),
    )
    node = g.Node(name="a", steps=(g.Fail(error=error, times=1),), retry=Retry())
    return healed(dice, chain(node))


def _drained_while_unanswered(dice: Dice) -> Case:
    """A resume with no answer is drained before a subgraph gets to ask its question again."""
    inner = g.Nest(graph=chain(g.Node(name="x", steps=(g.Ask(text=dice.text()),))))
    caller = g.Node(name="b", steps=(*work(dice), inner))
    asker = g.Node(name="a", steps=(g.Ask(text=dice.text()),))
    drained = Call(action="resume", answer="none", cut=Cut(kind="drain", at=Anchor(label="a")))
    return healed(dice, side_by_side(asker, caller), (Call(), drained))


def _saved_route(dice: Dice) -> Case:
    """A Command's route is saved beside a node that stops the call, and followed on resume."""
    route = dice.one(g.Route(to=("t",)), g.Route(sends=(g.Dispatch(node="t"),)))
    to_parent = dice.chance(50)
    sender = g.Node(name="x", result=g.Result(goto=(route,), to_parent=to_parent))
    stop = dice.one(g.Ask(text=dice.text()), stumble(dice))
    pair = (sender, g.Node(name="y", steps=(*work(dice), stop)))
    first = (g.Node(name="a", steps=(g.Nest(graph=side_by_side(*pair)),)),) if to_parent else pair
    entry = tuple(node.name for node in first)
    return healed(dice, g.Graph(nodes=(*first, g.Node(name="t")), entry=entry))


def _reducer_before_a_router(dice: Dice) -> Case:
    """A reducer raises while the state is being made ready for its node's router."""
    node = g.Node(
        name="a",
        steps=dice.one((), (hiccup(dice),)),
        result=g.Result(keys=("brittle",), text=dice.text()),
        router=g.Router(routes=(g.Route(to=("b",)),)),
        retry=Retry(),
    )
    return healed(dice, g.Graph(nodes=(node, g.Node(name="b")), entry=("a",)))


def _paused_with_output_keys(dice: Dice) -> Case:
    """A key that the caller did not ask for is in the state when the run pauses."""
    writer = g.Node(name="a", result=g.Result(keys=("note",), text=dice.text()))
    asks = dice.chance(50)
    steps = (g.Ask(text=dice.text()),) if asks else ()
    graph = chain(writer, g.Node(name="b", steps=steps, pause_before=not asks))
    return healed(dice, graph, only_log=True, stream=(), stream_subgraphs=False)


def _join_across_a_stop(dice: Dice) -> Case:
    """One source of a join finished a superstep ago when the other stops the call."""
    stop = dice.one(g.Ask(text=dice.text()), stumble(dice))
    first, second = g.Node(name="a", next=("b",)), g.Node(name="b", steps=(stop,))
    join = g.Join(sources=("a", "b"), target="t")
    return healed(
        dice, g.Graph(nodes=(first, second, g.Node(name="t")), entry=("a",), joins=(join,))
    )


def _updated(dice: Dice) -> Case:
    """A Command updates a finished thread, with no misuse beside it to excuse an error."""
    graph = chain(g.Node(name="a")).model_copy(update={"state": state_kind(dice)})
    update = Call(action="update", keys=dice.one(("note",), ()), text=dice.text())
    return healed(dice, graph, (Call(), update))


def _written_early(dice: Dice) -> Case:
    """An attempt writes as it goes, and then returns an update to a plain key."""
    steps = dice.several(1, 2, lambda: g.Signal(kind="write"))
    node = g.Node(name="a", steps=steps, result=g.Result(keys=("note",), text=dice.text()))
    return Case(Scenario(graph=chain(node, g.Node(name="b")), seed=dice.seed()))


_NARROW = (
    *(_cached_sends, _final_by_name, _final_by_name, _drained_while_unanswered),
    *(_saved_route, _saved_route, _reducer_before_a_router),
    *(_paused_with_output_keys, _join_across_a_stop, _updated, _updated, _written_early),
)

SUITE = Suite(
    "corners",
    "Rare paths, such as a wide Send or a saved route, judged by every clause",
    rolled(*_NARROW * 3, _wide),
    examples=160,
    all_clauses=True,
)

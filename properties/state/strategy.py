"""Schemas of each kind, keys of each kind, and return values good and bad."""

from typing import get_args

from ...harness.model import graph as g
from ...harness.model.calls import Call, Options
from ...harness.model.policies import Retry
from ...harness.model.scenario import Scenario, Store
from ...harness.model.suite import Drawn, Suite
from ..shared.generators.choices import Choices, drawn_from
from ..shared.generators.layers import changed, layered

# None and a message are the only forms of their clauses, so they are drawn more often.
_INVALID: tuple[g.InvalidForm, ...] = (*get_args(g.InvalidForm), "none", "message")


def _writer(draw: Choices, name: str, keys: tuple[g.Key, ...], asks: int = 0) -> g.Node:
    sleep = (g.Sleep(ms=draw.one(10, 40)),) if draw.chance(30) else ()
    ask = (g.Ask(text=draw.text()),) if draw.chance(asks) else ()
    result = g.Result(form=draw.one("update", "command", "commands"), keys=keys, text=draw.text())
    return g.Node(name=name, steps=(*sleep, *ask), result=result)


def _one_writes(draw: Choices, graph: g.Graph, key: g.Key) -> g.Graph:
    """Only one, so that a plain key meets no clash."""
    node = draw.pick(graph.nodes)
    result = node.result.model_copy(update={"keys": (*node.result.keys, key)})
    return changed(graph, node.name, result=result)


def _untracked(draw: Choices) -> Drawn:
    def keys() -> tuple[g.Key, ...]:
        return draw.one(("loose",), ("loose",), ("scratch",), ("loose", "scratch"), ())

    graph = layered(draw, lambda name: _writer(draw, name, keys(), asks=30), width=3)
    first = Call(keys=keys(), text=draw.text(), context=draw.chance(60))
    later = draw.several(
        0, 2, lambda: Call(action=draw.one("resume", "resume", "start"), context=draw.chance(30))
    )
    options = Options(durability=draw.one(None, "sync", "exit", "exit"))
    calls = (first, *later)
    return Drawn(Scenario(graph=graph, calls=calls, store=Store(), heal=True, options=options))


def _messages(draw: Choices) -> Drawn:
    def edit(name: str) -> g.MessageEdit:
        form = draw.one("dict", "dict", "tuple", "remove")
        named = form == "remove" or (form == "dict" and draw.chance(75))
        return g.MessageEdit(id=name if named else None, form=form, text=draw.text())

    def node(name: str) -> g.Node:
        edits = tuple(map(edit, draw.sample(("1", "2", "3", "4"), draw.between(1, 2))))
        return g.Node(name=name, result=g.Result(messages=edits))

    opening = tuple(
        g.MessageEdit(id=name, text=draw.text()) for name in "123"[: draw.between(1, 3)]
    )
    graph = layered(draw, node, width=draw.one(1, 1, 2))
    return Drawn(
        Scenario(graph=graph, calls=(Call(messages=opening),), store=draw.maybe(30, Store))
    )


def _mistyped(draw: Choices) -> Drawn:
    graph = layered(draw, lambda name: _writer(draw, name, draw.one((), ("tally",))))
    if draw.chance(30):
        return Drawn(Scenario(graph=graph, calls=(Call(keys=("mistyped",), text=draw.text()),)))
    return Drawn(Scenario(graph=_one_writes(draw, graph, "mistyped")))


def _misreturning(draw: Choices) -> Drawn:
    graph = layered(draw, lambda name: _writer(draw, name, draw.one((), ("tally",))), depth=2)
    node = draw.pick(graph.nodes)
    graph = changed(
        graph,
        node.name,
        result=g.Result(form=draw.pick(_INVALID)),
        retry=draw.maybe(15, lambda: Retry(max_attempts=2, retry_on="always", jitter=False)),
        handler=draw.maybe(15 if len(graph.nodes) == 1 else 0, g.Handler),
    )
    return Drawn(Scenario(graph=graph, seed=draw.seed()))


def _loosely_keyed(draw: Choices) -> Drawn:
    """Keys that the schema lacks, and keys that only a node out of reach would write."""
    graph = layered(draw, lambda name: _writer(draw, name, draw.one(("unknown",), ("tally",), ())))
    # An engine may refuse a node that no edge leads to, so it has one from itself.
    idle = g.Node(name="idle", next=("idle",), result=g.Result(keys=("echo", "tally")))
    graph = _one_writes(draw, graph, "note")
    graph = graph.model_copy(update={"nodes": (*graph.nodes, idle)})
    return Drawn(Scenario(graph=graph, calls=(Call(keys=draw.one((), ("unknown",))),)))


def _narrowed(draw: Choices) -> Drawn:
    graph = layered(draw, lambda name: _writer(draw, name, draw.one((), ("tally",))))
    graph = _one_writes(draw, graph, "private").model_copy(update={"narrow_io": True})
    if draw.chance(10):
        graph = g.Graph(nodes=(g.Node(name="wrap", steps=(g.Nest(graph=graph),)),), entry=("wrap",))
    options = Options(
        stream=draw.one((), (), ("values",), ("updates",), ("values", "updates")),
        only_log=draw.chance(50),
    )
    call = Call(keys=draw.one((), ("private",), ("private", "note")), text=draw.text())
    return Drawn(Scenario(graph=graph, calls=(call,), options=options, store=draw.maybe(25, Store)))


SUITE = Suite(
    "state",
    "Schemas, untracked keys, messages, context, and what a node may return.",
    drawn_from(
        *(_untracked, _narrowed, _misreturning) * 2,
        _misreturning,
        _messages,
        _mistyped,
        _loosely_keyed,
    ),
    examples=250,
)

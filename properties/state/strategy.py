"""Schemas of each kind, keys of each kind, and return values good and bad."""

from typing import get_args

from ...harness.model.graph import (
    Ask,
    Graph,
    Handler,
    InvalidForm,
    Key,
    MessageEdit,
    Nest,
    Node,
    Result,
    Sleep,
)
from ...harness.model.policies import Retry
from ...harness.model.scenario import Call, Options, Scenario, Store
from ...harness.model.suite import Case, Suite
from ..shared.generators.choices import Dice, rolled
from ..shared.generators.layers import changed, layered

# None and a message are the only forms of their clauses, so they are drawn more often.
_INVALID: tuple[InvalidForm, ...] = (*get_args(InvalidForm), "none", "message")


def _writer(dice: Dice, name: str, keys: tuple[Key, ...], asks: int = 0) -> Node:
    sleep = (Sleep(ms=dice.one(10, 40)),) if dice.chance(30) else ()
    ask = (Ask(text=dice.text()),) if dice.chance(asks) else ()
    result = Result(form=dice.one("update", "command", "commands"), keys=keys, text=dice.text())
    return Node(name=name, steps=(*sleep, *ask), result=result)


def _one_writes(dice: Dice, graph: Graph, key: Key) -> Graph:
    """Only one, so that a plain key meets no clash."""
    node = dice.pick(graph.nodes)
    result = node.result.model_copy(update={"keys": (*node.result.keys, key)})
    return changed(graph, node.name, result=result)


def _untracked(dice: Dice) -> Case:
    def keys() -> tuple[Key, ...]:
        return dice.one(("loose",), ("loose",), ("scratch",), ("loose", "scratch"), ())

    graph = layered(dice, lambda name: _writer(dice, name, keys(), asks=30), width=3)
    first = Call(keys=keys(), text=dice.text(), context=dice.chance(60))
    later = dice.several(
        0, 2, lambda: Call(action=dice.one("resume", "resume", "start"), context=dice.chance(30))
    )
    options = Options(durability=dice.one(None, "sync", "exit", "exit"))
    calls = (first, *later)
    return Case(Scenario(graph=graph, calls=calls, store=Store(), heal=True, options=options))


def _messages(dice: Dice) -> Case:
    def edit(name: str) -> MessageEdit:
        form = dice.one("dict", "dict", "tuple", "remove")
        named = form == "remove" or (form == "dict" and dice.chance(75))
        return MessageEdit(id=name if named else None, form=form, text=dice.text())

    def node(name: str) -> Node:
        edits = tuple(map(edit, dice.sample(("1", "2", "3", "4"), dice.between(1, 2))))
        return Node(name=name, result=Result(messages=edits))

    opening = tuple(MessageEdit(id=name, text=dice.text()) for name in "123"[: dice.between(1, 3)])
    graph = layered(dice, node, width=dice.one(1, 1, 2))
    return Case(Scenario(graph=graph, calls=(Call(messages=opening),), store=dice.maybe(30, Store)))


def _mistyped(dice: Dice) -> Case:
    graph = layered(dice, lambda name: _writer(dice, name, dice.one((), ("tally",))))
    if dice.chance(30):
        return Case(Scenario(graph=graph, calls=(Call(keys=("mistyped",), text=dice.text()),)))
    return Case(Scenario(graph=_one_writes(dice, graph, "mistyped")))


def _misreturning(dice: Dice) -> Case:
    graph = layered(dice, lambda name: _writer(dice, name, dice.one((), ("tally",))), depth=2)
    node = dice.pick(graph.nodes)
    graph = changed(
        graph,
        node.name,
        result=Result(form=dice.pick(_INVALID)),
        retry=dice.maybe(15, lambda: Retry(max_attempts=2, retry_on="always", jitter=False)),
        handler=dice.maybe(15 if len(graph.nodes) == 1 else 0, Handler),
    )
    return Case(Scenario(graph=graph, seed=dice.seed()))


def _loosely_keyed(dice: Dice) -> Case:
    """Keys that the schema lacks, and keys that only a node out of reach would write."""
    graph = layered(dice, lambda name: _writer(dice, name, dice.one(("unknown",), ("tally",), ())))
    # An engine may refuse a node that no edge leads to, so it has one from itself.
    idle = Node(name="idle", next=("idle",), result=Result(keys=("echo", "tally")))
    graph = _one_writes(dice, graph, "note")
    graph = graph.model_copy(update={"nodes": (*graph.nodes, idle)})
    return Case(Scenario(graph=graph, calls=(Call(keys=dice.one((), ("unknown",))),)))


def _narrowed(dice: Dice) -> Case:
    graph = layered(dice, lambda name: _writer(dice, name, dice.one((), ("tally",))))
    graph = _one_writes(dice, graph, "private").model_copy(update={"narrow_io": True})
    if dice.chance(10):
        graph = Graph(nodes=(Node(name="wrap", steps=(Nest(graph=graph),)),), entry=("wrap",))
    options = Options(
        stream=dice.one((), (), ("values",), ("updates",), ("values", "updates")),
        only_log=dice.chance(50),
    )
    call = Call(keys=dice.one((), ("private",), ("private", "note")), text=dice.text())
    return Case(Scenario(graph=graph, calls=(call,), options=options, store=dice.maybe(25, Store)))


SUITE = Suite(
    "state",
    "Schemas, untracked keys, messages, context, and what a node may return.",
    rolled(
        *(_untracked, _narrowed, _misreturning) * 2,
        _misreturning,
        _messages,
        _mistyped,
        _loosely_keyed,
    ),
    examples=250,
)

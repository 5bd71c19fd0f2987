"""The check for an appending reducer that gets its own items back."""

from collections.abc import Iterator
from dataclasses import dataclass

from . import reducers
from .analysis import Analysis
from .copies import items_in
from .problems import LintedGraph, Problem
from .source import key_place
from .values import Dict, List, Part, Value

# From the surest to the least sure.
_RETURNED = {
    "all": "all of {key!r}, and the reducer adds that",
    "sent": "the item of {key!r} that a Send gave it, and the reducer adds that",
    "same": "items that {key!r} already has, and the reducer adds them",
    "edited": "changed copies of the items of {key!r}, and the reducer adds them",
    "mapped": "values made from the items of {key!r}, and the reducer adds them",
}
_REPLACE = (
    "A reducer that appends cannot remove or change items. Write the result to another key, "
    "or replace the list with Overwrite(...)."
)
_REMEDIES = {
    "all": "Return only what is new: the reducer adds it to the rest.",
    "sent": "Leave the item out of the update, or write it to another key.",
}
_FOR_A_SUBGRAPH = (
    "Leave the key out of the subgraph's input_schema, or use a reducer that tolerates "
    "getting its own items back."
)


@dataclass(frozen=True, slots=True)
class _Echo:
    write: Part
    how: str
    """A key of `_RETURNED`."""


def echoed_update(linted: LintedGraph) -> Iterator[Problem | None]:
    graph = linted.graph
    for name, info in graph.nodes.items():
        surest: dict[str, _Echo] = {}
        for echo in sorted(_echoes(graph, name), key=lambda it: list(_RETURNED).index(it.how)):
            surest.setdefault(echo.write.key, echo)
        for key in dict.fromkeys((*(write.key for write in info.writes if write.echo), *surest)):
            if graph.structure.keys[key].reducer is None:
                continue
            verdict = reducers.doubles(graph.structure.keys[key])
            given = key in graph.structure.inputs and _is_used(graph, key)
            # No conversation starts without a message.
            filled = _filled_before(graph, name, key) or (given and key == "messages")
            if verdict == "never" or key not in surest:
                yield None
            elif filled or given:
                sure = verdict == "sure" and _is_sure(surest[key], filled)
                yield _problem(linted, name, surest[key], sure)


def _echoes(graph: Analysis, node: str) -> Iterator[_Echo]:
    """A node that a Send starts is read again, with what that carries in place of the state."""
    routes = [route for f in graph.functions for route in f.routes if route.target == node]
    plain = any(node in info.node.edges for info in graph.nodes.values())
    sent = [route.sent for route in routes if route.sent]
    gets_state = plain or not sent or len(sent) < len(routes)
    readings = [(graph.nodes[node].writes, False)] if gets_state else []
    readings += ((graph.writes_when_sent(node, value), True) for value in sent)
    for writes, is_sent in readings:
        for write in writes:
            if write.echo:
                yield _Echo(write, "all")
            for item in items_in(write.value):
                # To repeat one item, such as the latest value, is a way to carry it forward.
                if item.key == write.key and (is_sent or item.how != "picked"):
                    is_handed_back = is_sent and item.how in ("same", "picked")
                    yield _Echo(write, "sent" if is_handed_back else item.how)


def _is_sure(echo: _Echo, filled: bool) -> bool:
    """Nobody sends or filters the items of a list that has none."""
    if echo.how == "all":
        return filled
    return echo.how in ("sent", "same", "edited")


def _filled_before(graph: Analysis, node: str, key: str) -> bool:
    earlier = (graph.nodes[name] for name in graph.writers[key] if node in graph.after(name))
    writes = (write for info in earlier for write in info.writes)
    return any(w.key == key and not w.if_set and _has_items(w.value) for w in writes)


def _has_items(value: Value) -> bool:
    if isinstance(value, Dict | List):
        return bool(value.parts) or getattr(value, "open", False)
    return bool(value.thing) if value.is_scalar else True


def _is_used(graph: Analysis, key: str) -> bool:
    is_read = any(key in function.reads for it in graph.family for function in it.functions)
    return is_read or any(it.writers[key] or it.unread for it in graph.family)


def _problem(linted: LintedGraph, node: str, echo: _Echo, sure: bool) -> Problem:
    write = echo.write
    by_subgraph = getattr(write.echo or write.value, "from_subgraph", False)
    who = f"the subgraph in {node!r}" if by_subgraph else repr(node)
    return Problem(
        subject=f"{node}/{write.key}",
        sure=sure,
        summary=f"{who} returns {_RETURNED[echo.how].format(key=write.key)} to what is there, "
        f"so earlier items {'are' if sure else 'may be'} doubled.",
        remedy=_FOR_A_SUBGRAPH if by_subgraph else _REMEDIES.get(echo.how, _REPLACE),
        place=linted.place_of(node, write.place),
        related=(key_place(linted.graph.structure.schemas, write.key),),
        nodes=(node,),
        keys=(write.key,),
    )

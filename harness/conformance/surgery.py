"""Smaller graphs that still hang together, with each fault still tied to one of their functions."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from difflib import get_close_matches
from string import ascii_lowercase
from typing import Any, TypeVar

from ..model import graph as g
from ..model.calls import Anchor
from ..model.record import Record, changed
from ..model.scenario import Scenario
from .tree import Path, find, replaced, rewritten, walk

T = TypeVar("T")

_SEND_KEY = re.compile(r":\([^()]*\)")
_NAME_IN_LABEL = re.compile(r"(?:^|(?<=\|)|(?<=:\())[^:|]+")
_NAMING_FIELDS = frozenset({"name", "next", "entry", "to", "node", "sources", "target", "goto"})


def hoist_subgraphs(scenario: Scenario) -> Iterator[Scenario]:
    for _, nest in find(scenario, g.Nest):
        yield _with_graph(scenario, ("graph",), nest.graph)


def delete_nodes(scenario: Scenario) -> Iterator[Scenario]:
    for path, graph in find(scenario, g.Graph):
        for dropped in chunks([node.name for node in graph.nodes]):
            yield _with_graph(scenario, path, without_nodes(graph, dropped))


def keep_only(scenario: Scenario, names: Collection[str]) -> Iterator[Scenario]:
    dropped = [node.name for node in scenario.graph.nodes if node.name not in names]
    if 0 < len(dropped) < len(scenario.graph.nodes):
        yield _with_graph(scenario, ("graph",), without_nodes(scenario.graph, dropped))


def chunks(items: Sequence[T]) -> Iterator[Sequence[T]]:
    """Halves, quarters and so on down to single items, the later ones first."""
    width = len(items)
    while width > 1:
        width = (width + 1) // 2
        for start in reversed(range(0, len(items), width)):
            yield items[start : start + width]


def straighten(scenario: Scenario) -> Iterator[Scenario]:
    """Plain edges in place of routers, commands, Sends and joins, and later nodes as the entry."""
    for path, graph in find(scenario, g.Graph):
        for smaller in _straightened(graph):
            yield replaced(scenario, path, smaller)
    for path, route in find(scenario, g.Route):
        if route.sends:
            yield replaced(scenario, path, changed(route, to=_unique(g.targets(route)), sends=()))


def _straightened(graph: g.Graph) -> Iterator[g.Graph]:
    if graph.entry_router:
        entry = _unique((*graph.entry, *_unguarded(graph.entry_router.routes)))
        yield changed(graph, entry=entry, entry_router=None)
    for index, node in enumerate(graph.nodes):
        if node.router or (node.result.goto and not node.result.to_parent):
            result = node.result if node.result.to_parent else changed(node.result, goto=())
            plain = changed(node, next=_successors(node), router=None, result=result)
            yield replaced(graph, ("nodes", index), plain)
        if graph.entry_router or len(graph.entry) > 1 or any(other.next for other in graph.nodes):
            # The links that are cut make up for the entry, so the graph is still smaller.
            nodes = tuple(changed(n, next=_except(n.next, {node.name})) for n in graph.nodes)
            yield changed(graph, nodes=nodes, entry=(node.name,), entry_router=None)


def inline_steps(scenario: Scenario) -> Iterator[Scenario]:
    """A subgraph's, task's or tool's own steps in place of the step that calls it."""
    for path, steps in walk(scenario):
        if path[-1:] == ("steps",):
            for index, step in enumerate(steps):
                inner = step.graph.bodies() if isinstance(step, g.Nest) else g.children_of(step)
                for script in inner:
                    inlined = (*steps[:index], *script.steps, *steps[index + 1 :])
                    yield replaced(scenario, path, inlined)


def without_nodes(graph: g.Graph, dropped: Iterable[str]) -> g.Graph:
    for name in dropped:
        graph = _without_node(graph, name)
    if not graph.entry and graph.entry_router is None:
        graph = changed(graph, entry=(graph.nodes[0].name,))
    return graph


def _without_node(graph: g.Graph, name: str) -> g.Graph:
    """Whatever led to the node leads to its successors."""
    gone = next(node for node in graph.nodes if node.name == name)
    joined = (join.target for join in graph.joins if name in join.sources)
    heirs = _except(_unique((*_successors(gone), *joined)), {name, g.END})

    def spliced(names: tuple[str, ...]) -> tuple[str, ...]:
        return _unique(new for old in names for new in (heirs if old == name else (old,)))

    def mended(route: g.Route) -> g.Route:
        kept = (send for send in route.sends if send.node != name or heirs)
        sends = tuple(changed(send, node=spliced((send.node,))[0]) for send in kept)
        return changed(route, to=spliced(route.to), sends=sends)

    joins = [changed(j, sources=_except(j.sources, {name})) for j in graph.joins]
    joins = [join for join in joins if join.target != name]

    def rewired(node: g.Node) -> g.Node:
        lone_joins = (join.target for join in joins if join.sources == (node.name,))
        return changed(node, next=_unique((*spliced(node.next), *lone_joins)))

    nodes = tuple(rewired(node) for node in graph.nodes if node.name != name)
    wide_joins = tuple(join for join in joins if len(join.sources) > 1)
    smaller = changed(graph, nodes=nodes, entry=spliced(graph.entry), joins=wide_joins)
    return _with_routes(smaller, mended)


def _successors(node: g.Node) -> tuple[str, ...]:
    goto = () if node.result.to_parent else node.result.goto
    routed = _unguarded(node.router.routes if node.router else ())
    return _unique((*node.next, *_unguarded(goto), *routed))


def _unguarded(routes: Iterable[g.Route]) -> tuple[str, ...]:
    """As a plain edge, a route that counts laps would loop for ever."""
    lasting = next((route for route in routes if route.laps is None), g.Route())
    return tuple(name for name in g.targets(lasting) if not name.startswith("__"))


def _with_routes(graph: g.Graph, mend: Callable[[g.Route], g.Route]) -> g.Graph:
    """Mend the routes that end in this graph: its own, and its subgraphs' to their parent."""
    for path, owner in list(walk(graph)):
        depth = path.count("graph")
        if isinstance(owner, g.Router) and depth == 0:
            graph = replaced(graph, (*path, "routes"), tuple(map(mend, owner.routes)))
        elif isinstance(owner, g.Body) and depth == int(owner.result.to_parent):
            graph = replaced(graph, (*path, "result", "goto"), tuple(map(mend, owner.result.goto)))
    return graph


def _with_graph(scenario: Scenario, path: Path, graph: g.Graph) -> Scenario:
    scenario = replaced(scenario, path, graph)
    names = {node.name for node in scenario.graph.nodes}
    calls = (call if call.goto in names else changed(call, goto=None) for call in scenario.calls)
    return changed(scenario, calls=tuple(calls))


def _unique(names: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(names))


def _except(names: tuple[str, ...], unwanted: Collection[str]) -> tuple[str, ...]:
    return tuple(name for name in names if name not in unwanted)


def labels_of(graph: g.Graph) -> list[str]:
    """The labels that the graph's functions can have, without the keys of Sends."""
    return [label for label, part in g.labelled(graph) if not isinstance(part, g.Graph)]


def _without_send_keys(label: str) -> str:
    while (shorter := _SEND_KEY.sub("", label)) != label:
        label = shorter
    return label


def mend_anchors(before: Scenario, after: Scenario) -> Scenario:
    """Give an anchor whose function has moved or gone the most similar label that is left."""
    anchors = [(path, anchor) for path, anchor in find(after, Anchor) if anchor.label]
    if not anchors or after.graph == before.graph:
        return after
    labels = labels_of(after.graph)
    lost = set(labels_of(before.graph)).difference(labels)
    for path, anchor in anchors:
        if (label := _without_send_keys(anchor.label or "")) in lost:
            nearest = get_close_matches(label, labels, n=1, cutoff=0)
            after = replaced(after, (*path, "label"), next(iter(nearest), None))
    return after


def move_anchors(scenario: Scenario) -> Iterator[Scenario]:
    """Tie each fault to a simpler moment, which may free the node that it was tied to."""
    labels = labels_of(scenario.graph)
    for path, anchor in find(scenario, Anchor):
        for label in labels:
            yield replaced(scenario, path, Anchor(label=label))
        if anchor.label:
            yield replaced(scenario, path, changed(anchor, label=_without_send_keys(anchor.label)))


def rename_nodes(scenario: Scenario) -> Iterator[Scenario]:
    """To a, b, c: in reading order, or else in the old names' order, which an engine may use."""
    names = list(dict.fromkeys(node.name for _, node in find(scenario, g.Node)))
    if len(names) <= len(ascii_lowercase):
        for order in (names, sorted(names)):
            yield _renamed(scenario, dict(zip(order, ascii_lowercase, strict=False)))


def _renamed(scenario: Scenario, names: dict[str, str]) -> Scenario:
    def rename(old: Any) -> Any:
        return names.get(old, old) if isinstance(old, str) else old

    def rewrite(record: Record, field: str, value: Any) -> Any:
        if isinstance(record, Anchor) and field == "label":
            return _NAME_IN_LABEL.sub(lambda match: rename(match[0]), value)
        if field in _NAMING_FIELDS:
            return tuple(map(rename, value)) if isinstance(value, tuple) else rename(value)
        return value

    return rewritten(scenario, rewrite)

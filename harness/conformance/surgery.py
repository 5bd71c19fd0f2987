"""Smaller graphs that still hang together."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from typing import TypeVar

from ..model import graph as g
from ..model.scenario import Scenario
from .tree import Path, changed, find, replaced, walk

T = TypeVar("T")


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
                for inner in _inner_scripts(step):
                    yield replaced(scenario, path, (*steps[:index], *inner, *steps[index + 1 :]))


def _inner_scripts(step: g.Step) -> Iterator[tuple[g.Step, ...]]:
    if isinstance(step, g.Nest):
        yield from (body.steps for body in step.graph.bodies())
    yield from (child.steps for child in g.children_of(step))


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
    nodes = tuple(
        changed(node, next=_unique((*spliced(node.next), *_lone_joins(joins, node.name))))
        for node in graph.nodes
        if node.name != name
    )
    wide_joins = tuple(join for join in joins if len(join.sources) > 1)
    smaller = changed(graph, nodes=nodes, entry=spliced(graph.entry), joins=wide_joins)
    return _with_routes(smaller, mended)


def _lone_joins(joins: Iterable[g.Join], source: str) -> Iterator[str]:
    return (join.target for join in joins if join.sources == (source,))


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

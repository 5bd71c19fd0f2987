"""The functions and graphs that a script defines."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from ...model import graph as g
from ...model.history import Role
from ...targets.frames import child_labels

DEFAULT_HANDLER = "defaults:error_handler"


@dataclass(frozen=True, slots=True)
class Function:
    site: str
    role: Role
    script: g.Body | g.Router | g.Task | g.Tool
    graph: g.Graph
    sync: bool
    prefix: str
    """That of the sites in its graph."""
    outer: str
    """That of the sites in the graph around its own."""
    node: g.Node | None = None
    """The node that it is, handles or routes from."""

    def children(self, slot: int) -> list[str]:
        return child_labels(self.site, self.script.steps, slot)


@dataclass(frozen=True, slots=True)
class Subgraph:
    prefix: str
    graph: g.Graph


def parts_of(
    graph: g.Graph, sync: bool, prefix: str = "", outer: str = ""
) -> Iterator[Function | Subgraph]:
    """Each function and graph, after those that it uses. The root graph comes last."""
    scripts: list[tuple[str, Role, g.Body | g.Router | None, g.Node | None]]
    scripts = [(f"{g.START}:router", "router", graph.entry_router, None)]
    for node in graph.nodes:
        scripts.append((node.name, "node", node, node))
        scripts.append((f"{node.name}:handler", "handler", node.handler, node))
        scripts.append((f"{node.name}:router", "router", node.router, node))
    scripts.append((DEFAULT_HANDLER, "handler", graph.defaults.handler, None))
    for site, role, script, owner in scripts:
        if script:
            is_sync = sync or getattr(script, "sync", False)
            function = Function(prefix + site, role, script, graph, is_sync, prefix, outer, owner)
            yield from _with_children(function)
    yield Subgraph(prefix, graph)


def _with_children(function: Function) -> Iterator[Function | Subgraph]:
    for slot, step in enumerate(function.script.steps):
        if isinstance(step, g.Nest):
            yield from parts_of(
                step.graph, function.sync, function.children(slot)[0], function.prefix
            )
        role: Role = "task" if isinstance(step, g.Spawn) else "tool"
        for site, child in zip(function.children(slot), g.children_of(step), strict=False):
            yield from _with_children(
                replace(function, site=site, role=role, script=child, node=None)
            )
    yield function

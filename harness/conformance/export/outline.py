"""The functions and graphs that a script defines, and their names."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import count

from ...model import graph as g
from ...model.history import Role
from ...targets.frames import child_labels
from .timeline import DEFAULT_HANDLER


@dataclass(frozen=True, slots=True)
class Function:
    site: str
    role: Role
    script: g.Body | g.Router | g.Task | g.Tool
    graph: g.Graph
    sync: bool
    node: g.Node | None = None
    """The node that it is, handles or routes from."""

    def children(self, slot: int) -> list[str]:
        return child_labels(self.site, self.script.steps, slot)


@dataclass(frozen=True, slots=True)
class Subgraph:
    prefix: str
    graph: g.Graph


def parts_of(graph: g.Graph, sync: bool, prefix: str = "") -> Iterator[Function | Subgraph]:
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
            yield from _with_children(Function(prefix + site, role, script, graph, is_sync, owner))
    yield Subgraph(prefix, graph)


def _with_children(function: Function) -> Iterator[Function | Subgraph]:
    for slot, step in enumerate(function.script.steps):
        if isinstance(step, g.Nest):
            yield from parts_of(step.graph, function.sync, *function.children(slot))
        role: Role = "task" if isinstance(step, g.Spawn) else "tool"
        for site, child in zip(function.children(slot), g.children_of(step), strict=False):
            yield from _with_children(Function(site, role, child, function.graph, function.sync))
    yield function


def identifiers(parts: Iterable[Function | Subgraph]) -> dict[str, str]:
    """By site or prefix. Each ends in its role, so none is a keyword or a helper's name."""
    names: dict[str, str] = {}
    for part in parts:
        if isinstance(part, Subgraph):
            key, words = part.prefix, f"{part.prefix} subgraph" if part.prefix else "graph"
        else:
            key, words = part.site, f"{part.site} node" if part.role == "node" else part.site
        name = re.sub(r"^(?=\d)", "n", "_".join(re.findall(r"[A-Za-z0-9]+", words))[-60:])
        name = name if "_" in name or not key else f"the_{name}"
        numbered = (f"{name}{number or ''}" for number in count())
        names[key] = next(each for each in numbered if each not in names.values())
    return names

"""Layered graphs, for the suites that care more about what nodes do than how they are wired."""

from collections.abc import Callable
from typing import Literal

from ....harness.model.graph import Graph, Node
from .choices import Choices

_NAMES = ("a", "b", "c", "d", "e", "F", "G", "H", "n10", "n9", "é", "节点")


def layered(draw: Choices, make: Callable[[str], Node], *, depth: int = 3, width: int = 2) -> Graph:
    """Each layer's nodes run together, and each has an edge to every node of the next layer."""
    sizes = draw.several(1, depth, lambda: draw.between(1, width))
    names = iter(draw.sample(_NAMES, sum(sizes)))
    layers = [tuple(next(names) for _ in range(size)) for size in sizes]
    nodes = tuple(
        make(name).model_copy(update={"next": onward})
        for layer, onward in zip(layers, [*layers[1:], ()], strict=True)
        for name in layer
    )
    return Graph(nodes=nodes, entry=layers[0], state=state_kind(draw))


def state_kind(draw: Choices) -> Literal["typed-dict", "dataclass", "pydantic"]:
    return draw.one("typed-dict", "typed-dict", "dataclass", "pydantic")


def changed(graph: Graph, name: str, **fields: object) -> Graph:
    nodes = (node.model_copy(update=fields) if node.name == name else node for node in graph.nodes)
    return graph.model_copy(update={"nodes": tuple(nodes)})

"""Places a small directed graph in layers, with room kept free for its long edges."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from graphlib import TopologicalSorter
from itertools import pairwise
from statistics import fmean

Link = tuple[str, str]

_GAP = 22
_WAYPOINT_WIDTH = 6
_SWEEPS = 3


@dataclass(frozen=True, slots=True)
class Spot:
    x: float
    """Of its centre."""
    layer: int


@dataclass(frozen=True, slots=True)
class Layout:
    width: float
    spots: dict[str, Spot]
    routes: dict[Link, list[Spot]]
    """From source to target, with a spot in each layer between them."""


def layout(widths: Mapping[str, float], links: Sequence[Link]) -> Layout:
    """The first name goes on top. No link may lead from a name to itself."""
    backward = _backward(list(widths), links)
    down = {link: (link[1], link[0]) if link in backward else link for link in links}
    layer = _layers(list(widths), list(down.values()))
    chains: dict[Link, list[Hashable]] = {}
    for link, (upper, lower) in down.items():
        waypoints = {(link, depth): depth for depth in range(layer[upper] + 1, layer[lower])}
        layer.update(waypoints.items())
        chains[link] = [upper, *waypoints, lower]
    size = {key: widths[key] if isinstance(key, str) else _WAYPOINT_WIDTH for key in layer}
    x = _across(layer, size, [pair for chain in chains.values() for pair in pairwise(chain)])
    left = min(x[key] - size[key] / 2 for key in x)
    spots = {key: Spot(x[key] - left, layer[key]) for key in x}
    routes = {
        link: [spots[key] for key in (chain[::-1] if link in backward else chain)]
        for link, chain in chains.items()
    }
    width = max(spot.x + size[key] / 2 for key, spot in spots.items())
    return Layout(width, {name: spots[name] for name in widths}, routes)


def _backward(names: list[str], links: Sequence[Link]) -> set[Link]:
    """The links that close a cycle."""
    backward: set[Link] = set()
    seen: set[str] = set()

    def visit(name: str, path: frozenset[str]) -> None:
        seen.add(name)
        for link in (link for link in links if link[0] == name):
            if link[1] in path:
                backward.add(link)
            elif link[1] not in seen:
                visit(link[1], path | {link[1]})

    for name in names:
        if name not in seen:
            visit(name, frozenset({name}))
    return backward


def _layers(names: list[str], links: list[Link]) -> dict[Hashable, int]:
    above = {name: [upper for upper, lower in links if lower == name] for name in names}
    layer = {names[0]: 0}
    for name in TopologicalSorter(above).static_order():
        layer.setdefault(name, 1 + max((layer[upper] for upper in above[name]), default=0))
    return {name: layer[name] for name in names}


def _across(
    layer: dict[Hashable, int], size: dict[Hashable, float], steps: list[tuple[Hashable, Hashable]]
) -> dict[Hashable, float]:
    """Each layer in turn moves towards its neighbours above, and on the way back, those below."""
    rows = [[key for key in layer if layer[key] == n] for n in sorted(set(layer.values()))]
    above: dict[Hashable, list[Hashable]] = {key: [] for key in layer}
    below: dict[Hashable, list[Hashable]] = {key: [] for key in layer}
    for upper, lower in steps:
        above[lower].append(upper)
        below[upper].append(lower)
    x = dict.fromkeys(layer, 0.0)
    for sweep in range(_SWEEPS):
        order, neighbours = (rows[::-1], below) if sweep % 2 else (rows, above)
        for row in order:
            wish = {key: fmean(x[other] for other in neighbours[key] or [key]) for key in row}
            row.sort(key=wish.__getitem__)
            x[row[0]] = wish[row[0]]
            for before, key in pairwise(row):
                x[key] = max(wish[key], x[before] + (size[before] + size[key]) / 2 + _GAP)
            drift = fmean(x[key] - wish[key] for key in row)
            x.update({key: x[key] - drift for key in row})
    return x

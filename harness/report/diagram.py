"""A scenario's graph, and each of its subgraphs, as boxes and arrows."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import pairwise

from rich.cells import cell_len, set_cell_size

from ..model import graph as g
from ..model.trace import Trace
from .layout import Link, Spot, layout
from .words import joined, visible

MAX_BOXES = 40
MAX_ARROWS = 120

_MAX_LETTERS = 26
_TAIL = len(":handler")
_LETTER, _SMALL_LETTER = 7.9, 5.8
_BOX_HEIGHT, _END_HEIGHT = 40, 22
_LAYER = 78
_MARGIN = 34
_ENDS = {g.START: "START", g.END: "END"}
_BOX_STYLES = {None: "idle", False: "ran", True: "blamed"}
_STEP_NOTES = {"nest": "subgraph", "spawn": "tasks", "tools": "tools", "ask": "interrupt"}


@dataclass(frozen=True, slots=True)
class Box:
    name: str
    label: str
    note: str
    style: str
    x: int
    y: int
    """Of its centre, as is `x`."""
    width: int
    height: int


@dataclass(frozen=True, slots=True)
class Arrow:
    path: str
    style: str
    label: str
    x: int
    y: int


@dataclass(frozen=True, slots=True)
class Diagram:
    caption: str
    width: int = 0
    height: int = 0
    boxes: tuple[Box, ...] = ()
    """None if the graph is too large to draw."""
    arrows: tuple[Arrow, ...] = ()


def diagrams(trace: Trace, offending: Collection[int]) -> Iterator[Diagram]:
    ran: dict[int, dict[str, bool]] = {}
    blamed = {getattr(event, "id", None) for event in trace.history if event.seq in offending}
    for attempt in trace.by_id.values():
        # A task or a tool has no box, so it counts for the node that called it.
        caller = attempt
        while caller.began.role in ("task", "tool") and caller.task_run.scope_run.parent:
            caller = caller.task_run.scope_run.parent
        node = caller.began.node
        name = _handler_of(node) if caller.began.role == "handler" else node
        boxes = ran.setdefault(id(caller.task_run.scope_run.graph), {})
        boxes[name] = boxes.get(name, False) or attempt.began.id in blamed
    for prefix, part in g.labelled(trace.scenario.graph, as_run=False):
        if isinstance(part, g.Graph):
            caption = prefix and f"Subgraph in {prefix.removesuffix('|')}"
            yield _diagram(caption, part, ran.get(id(part), {}))


def _handler_of(node: str) -> str:
    return f"{node}:handler"


def _diagram(caption: str, graph: g.Graph, ran: dict[str, bool]) -> Diagram:
    """`ran` tells of each box that ran whether an offending event is its own."""
    bodies: dict[str, g.Body] = {node.name: node for node in graph.nodes}
    for node in graph.nodes:
        # The default handler would double the boxes, so it shows only where it ran.
        name = _handler_of(node.name)
        if handler := node.handler or (graph.defaults.handler if name in ran else None):
            bodies[name] = handler
    kinds: dict[Link, dict[str, None]] = {}
    for source, target, kind in _edges(graph, bodies):
        kinds.setdefault((source, target), {})[kind] = None
    if len(bodies) > MAX_BOXES or len(kinds) > MAX_ARROWS:
        return Diagram(caption)
    names = list(dict.fromkeys((g.START, *bodies, *(target for _, target in kinds))))
    notes = {name: _note(graph, bodies[name]) if name in bodies else "" for name in names}
    widths = {name: _width(name, notes[name]) for name in names}
    # A loop needs room beside its box.
    room = {name: widths[name] + (2 * _MARGIN if (name, name) in kinds else 0) for name in names}
    placed = layout(room, [link for link in kinds if link[0] != link[1]])
    boxes = {}
    for name, spot in placed.spots.items():
        size = widths[name], _BOX_HEIGHT if name in bodies else _END_HEIGHT
        style = _BOX_STYLES[ran.get(name)] if name in bodies else "terminal"
        boxes[name] = Box(name, _label(name), notes[name], style, *_centre(spot), *size)
    width = round(placed.width) + 2 * _MARGIN
    height = max(box.y + box.height // 2 for box in boxes.values()) + 4
    arrows = []
    for link, named in kinds.items():
        label = joined(named, "/")
        style = "error" if "error" in named else "" if {"", "join"} & {*named} else "routed"
        path, x, y = _curve(boxes[link[0]], boxes[link[1]], placed.routes.get(link, []))
        half = round(len(label) * _SMALL_LETTER / 2) + 4  # The label stays inside the picture.
        arrows.append(Arrow(path, style, label, max(half, min(x, width - half)), y))
    return Diagram(caption, width, height, tuple(boxes.values()), tuple(arrows))


def _edges(graph: g.Graph, bodies: dict[str, g.Body]) -> Iterator[tuple[str, str, str]]:
    """Source, target and kind. A plain edge's kind is empty."""
    yield from ((g.START, name, "") for name in graph.entry)
    if graph.entry_router:
        yield from _routed(g.START, graph.entry_router.routes, "route")
    for name, body in bodies.items():
        if isinstance(body, g.Node):
            yield from ((name, target, "") for target in body.next)
            yield from _routed(name, body.router.routes if body.router else (), "route")
        if _handler_of(name) in bodies:
            yield name, _handler_of(name), "error"
        if not body.result.to_parent:
            yield from _routed(name, body.result.goto, "goto")
        yield from _routed(name, tuple(g.routes_from_below(body.steps)), "goto")
    for join in graph.joins:
        yield from ((source, join.target, "join") for source in join.sources)


def _routed(source: str, routes: tuple[g.Route, ...], kind: str) -> Iterator[tuple[str, str, str]]:
    for route in routes:
        yield from ((source, target, kind) for target in route.to)
        yield from ((source, send.node, "Send") for send in route.sends)


def _note(graph: g.Graph, body: g.Body) -> str:
    words: list[object] = [_STEP_NOTES.get(step.do) for step in body.steps]
    if isinstance(body, g.Node):
        policies = ("retry", "timeout", "cache")
        words += (p for p in policies if getattr(body, p) or getattr(graph.defaults, p))
        words.append((body.pause_before or body.pause_after) and "breakpoint")
    words.append(body.result.to_parent and "to parent")
    return joined(dict.fromkeys(words))


def _label(name: str) -> str:
    label = _ENDS.get(name) or visible(name)
    fits = cell_len(label) <= _MAX_LETTERS
    return label if fits else f"{set_cell_size(label, _MAX_LETTERS - _TAIL - 1)}…{label[-_TAIL:]}"


def _width(name: str, note: str) -> int:
    return round(max(cell_len(_label(name)) * _LETTER, len(note) * _SMALL_LETTER, 36)) + 20


def _centre(spot: Spot) -> tuple[int, int]:
    return round(spot.x) + _MARGIN, max(spot.layer * _LAYER - 4, 0) + _END_HEIGHT // 2 + 2


def _curve(source: Box, target: Box, route: list[Spot]) -> tuple[str, int, int]:
    """An arrow's path, and the place of its label."""
    if source is target:
        x, y = source.x + source.width // 2, source.y
        path = f"M{x} {y - 9}C{x + 30} {y - 20} {x + 30} {y + 20} {x + 2} {y + 9}"
        return path, x + 22, y - 22
    way = 1 if target.y > source.y else -1
    # An arrow that leads back keeps to the right, clear of the one that came.
    aside = 0 if way == 1 else 20
    points = [(source.x + aside, source.y + way * source.height // 2)]
    for x, y in map(_centre, route[1:-1]):
        points += [(x, y - way * _BOX_HEIGHT // 2), (x, y + way * _BOX_HEIGHT // 2)]
    lean = max(-12, min(12, (points[-1][0] - target.x) // 6)) if way == 1 else aside
    points.append((target.x + lean, target.y - way * (target.height // 2 + 2)))
    curves = (
        f"C{x0} {(y0 + y1) // 2} {x1} {(y0 + y1) // 2} {x1} {y1}"
        for (x0, y0), (x1, y1) in pairwise(points)
    )
    # Arrows crowd together at their boxes, so a long one is labelled where it runs alone.
    (x0, y0), (x1, y1) = points[1:3] if len(points) > 2 else points
    middle = (x0 + x1) // 2 + aside // 2, (y0 + y1) // 2 + (6 if aside else -2)
    return f"M{points[0][0]} {points[0][1]}{''.join(curves)}", *middle

"""Keep anchors pointing at something while the graph around them changes."""

import re
from collections.abc import Iterator
from difflib import get_close_matches
from string import ascii_lowercase
from typing import Any

from ..model.graph import START, Graph, Nest, Node, Spawn, Step, UseTools
from ..model.record import Record
from ..model.scenario import Anchor, Scenario
from .tree import changed, find, replaced, rewritten

_SEND_KEY = re.compile(r":\([^()]*\)")
_NAME_IN_LABEL = re.compile(r"(?:^|(?<=\|)|(?<=:\())[^:|]+")
_NAMING_FIELDS = frozenset({"name", "next", "entry", "to", "node", "sources", "target", "goto"})


def labels_of(graph: Graph) -> Iterator[str]:
    """The labels that the graph's functions can have, without the keys of Sends."""
    if graph.entry_router:
        yield from _script_labels(f"{START}:router", graph.entry_router.steps)
    for node in graph.nodes:
        yield from _script_labels(node.name, node.steps)
        if node.router:
            yield from _script_labels(f"{node.name}:router", node.router.steps)
        if handler := node.handler or graph.defaults.handler:
            yield from _script_labels(f"{node.name}:handler", handler.steps)


def _script_labels(label: str, steps: tuple[Step, ...]) -> Iterator[str]:
    yield label
    for number, graph in enumerate((s.graph for s in steps if isinstance(s, Nest)), 1):
        prefix = f"{label}|" if number == 1 else f"{label}:{number}|"
        yield from (prefix + inner for inner in labels_of(graph))
    tasks = [task.steps for step in steps if isinstance(step, Spawn) for task in step.tasks]
    tools = [tool.steps for step in steps if isinstance(step, UseTools) for tool in step.tools]
    for role, scripts in (("task", tasks), ("tool", tools)):
        for number, script in enumerate(scripts, 1):
            yield from _script_labels(f"{label}:{role}{number}", script)


def _without_send_keys(label: str) -> str:
    while (shorter := _SEND_KEY.sub("", label)) != label:
        label = shorter
    return label


def mend_anchors(before: Scenario, after: Scenario) -> Scenario:
    """Give an anchor whose function has moved or gone the most similar label that is left."""
    anchors = [(path, anchor) for path, anchor in find(after, Anchor) if anchor.label]
    if not anchors or after.graph == before.graph:
        return after
    labels = list(labels_of(after.graph))
    lost = set(labels_of(before.graph)).difference(labels)
    for path, anchor in anchors:
        if (label := _without_send_keys(anchor.label or "")) in lost:
            nearest = get_close_matches(label, labels, n=1, cutoff=0)
            after = replaced(after, (*path, "label"), next(iter(nearest), None))
    return after


def move_anchors(scenario: Scenario) -> Iterator[Scenario]:
    """Tie each fault to a simpler moment, which may free the node that it was tied to."""
    labels = list(labels_of(scenario.graph))
    for path, anchor in find(scenario, Anchor):
        for label in labels:
            yield replaced(scenario, path, Anchor(label=label))
        if anchor.label:
            yield replaced(scenario, path, changed(anchor, label=_without_send_keys(anchor.label)))


def rename_nodes(scenario: Scenario) -> Iterator[Scenario]:
    """To a, b, c: in reading order, or else in the old names' order, which an engine may use."""
    names = list(dict.fromkeys(node.name for _, node in find(scenario, Node)))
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

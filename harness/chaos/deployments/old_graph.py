"""Loads the graph that `--from` names."""

import sys
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from dataclasses import dataclass
from typing import Any

from ...model.record import changed
from ...usercode.loading import find_graph
from ...usercode.project import graph_name, project_of
from ...usercode.specs import BadSpec, split_spec
from ...usercode.structure import structure_of, subgraphs_by_node
from ..app.application import Application
from ..arguments.made_up import MadeUp
from ..arguments.shapes import object_of
from ..errors import BadSetting
from ..play.effects import functions
from ..settings import ABSENT, Settings
from .record import Outline, Side
from .trees import Tree


@dataclass(frozen=True, slots=True)
class OldGraph:
    app: Application
    settings: Settings
    tree: Tree | None
    outlines: Mapping[Side, Outline]
    is_the_new_one: bool

    @contextmanager
    def in_place_of(self, new: Application) -> Iterator[None]:
        with ExitStack() as stack:
            new.forget()
            if self.tree:
                stack.enter_context(self.tree.in_use())
            stack.enter_context(self.app.in_use())
            yield


def load_old(settings: Settings, new: Application) -> OldGraph | None:
    if (given := settings.old_graph) is None:
        return None
    with _as_from():
        new.forget()
        tree = Tree.of(given, settings.graph, new.file)
        with tree.in_use() if tree else nullcontext():
            own = changed(settings, graph=given)
            app = Application(own, [], set(sys.modules)) if tree else new.beside(given)
            own = changed(own, effects=tuple(_effects(settings, tree)))
            is_new = not tree and find_graph(given).found is find_graph(settings.graph).found
            _add_inputs(settings, new, own, app)
            app.forget()
    if app.engine is not new.engine:
        raise BadSetting("--from: the two graphs run on different engines. Name two of one.")
    outlines: dict[Side, Outline] = {"old": _outline(app.graph), "new": _outline(new.graph)}
    return OldGraph(app, own, tree, outlines, is_new)


def counterparts(old: Any, specs: Mapping[str, Any]) -> dict[str, Any]:
    """The old graph for each of a project's graphs, by name. One that is new has none."""
    with _as_from():
        project = project_of(old)
        olds = project.specs() if project else {}
        if len(specs) == 1 and len(olds) <= 1:
            return dict.fromkeys(specs, next(iter(olds.values()), old))
        if not project:
            raise BadSpec(
                f"it names one graph, and the project has several: {', '.join(specs)}. "
                "Give the old langgraph.json, or name one of the new graphs."
            )
        if olds.keys().isdisjoint(specs):
            own = f"{project.file}:{graph_name(old) or 'NAME'}"
            raise BadSpec(
                f"{old} has {', '.join(olds)}, and none of the new graphs is called so. "
                f"Name one graph on each side, as in {own}."
            )
    return {name: olds.get(name) for name in specs}


@contextmanager
def _as_from() -> Iterator[None]:
    try:
        yield
    except BadSpec as bad:
        raise BadSpec(f"--from: {bad}") from bad.__cause__


def _effects(settings: Settings, tree: Tree | None) -> Iterator[Any]:
    """The old tree's forms of the functions that `--effect` names, where it has them."""
    for effect in settings.effects:
        own = effect
        if tree and isinstance(effect, str) and (source := split_spec(effect)[0]).endswith(".py"):
            own = effect.replace(source, str(tree.twin_of(source) or source), 1)
        with suppress(BadSpec):
            functions.resolve(own)
            yield own


def _add_inputs(settings: Settings, new: Application, own: Settings, old: Application) -> None:
    """Both graphs are sent one input, so a made-up one has the keys of both."""
    if settings.input is not ABSENT:
        return
    made_up, olds = settings.made_up, MadeUp()
    made_up.learn(new.graph, settings)
    olds.learn(old.graph, own)
    ours, theirs = ((it.input or {}).get("properties") for it in (made_up, olds))
    if ours and theirs:
        more = {key: it for key, it in theirs.items() if key not in ours}
        made_up.input = made_up.input | object_of(ours | more) if more else made_up.input


def _outline(graph: Any) -> Outline:
    nodes, wired = set[str](), set[str]()
    joins: dict[str, set[tuple[str, ...]]] = {}
    reducers: dict[str, str] = {}
    graphs = [("", graph)]
    for prefix, each in graphs:
        graphs += [(f"{prefix}{name}/", it) for name, own in subgraphs_by_node(each) for it in own]
        if structure := structure_of(each):
            nodes |= {prefix + name for name in structure.nodes}
            wired |= {prefix + end for node in structure.nodes.values() for end in node.edges}
            for join in structure.joins:
                joins.setdefault(prefix + join.target, set()).add(join.sources)
            for name, key in structure.keys.items():
                reducers.setdefault(name, getattr(key.reducer, "__name__", ""))
    return Outline(frozenset(nodes), frozenset(wired | joins.keys()), joins, reducers)

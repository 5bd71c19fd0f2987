"""Build a scenario's graph through the StateGraph API."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import count
from typing import Any, Protocol

from ..model import graph as g
from ..model.history import Values
from ..model.scenario import Scenario
from .functions import Functions
from .policies import given
from .schemas import keys_used, outer_schema, state_schema
from .steps import Interpreter


class RecompileFailed(Exception):
    """The builder compiled once, but not again. The engine's error is the cause."""


class GraphParts(Protocol):
    """What a builder is given for one graph: the engine's objects, or an exported script's text."""

    def node(self, node: g.Node) -> Any: ...

    def router(self, router: g.Router, node: str) -> Any: ...

    def policies(self, policies: g.Policies, node: str | None) -> Values:
        """Those that are set, by keyword. `node` is None for the graph's defaults."""


def builder_calls(graph: g.Graph, parts: GraphParts) -> Iterator[tuple[str, list[Any], Values]]:
    """Each method to call on a StateGraph, with its arguments and keywords."""
    order, unset = graph.defaults.order, parts.policies(graph.defaults, None)
    if unset and order == "first":
        yield "set_node_defaults", [], unset
        unset = {}
    for node in graph.nodes:
        ends = given(destinations=None if node.undeclared else _destinations(graph, node))
        yield "add_node", [node.name, parts.node(node)], ends | parts.policies(node, node.name)
        if unset and order == "split":
            yield "set_node_defaults", [], dict([unset.popitem()])
    if unset:
        yield "set_node_defaults", [], unset
    sources = ((node.name, node.next, node.router) for node in graph.nodes)
    for source, targets, router in ((g.START, graph.entry, graph.entry_router), *sources):
        yield from (("add_edge", [source, target], {}) for target in targets)
        if router:
            yield "add_conditional_edges", [source, parts.router(router, source)], {}
    for join in graph.joins:
        yield "add_edge", [list(join.sources), join.target], {}


def breakpoints(graph: g.Graph) -> Values:
    """As keywords of `compile`."""
    return given(
        interrupt_before=[node.name for node in graph.nodes if node.pause_before] or None,
        interrupt_after=[node.name for node in graph.nodes if node.pause_after] or None,
    )


def build(scenario: Scenario, interpreter: Interpreter, saver: Any, cache: Any) -> Any:
    options, lib = scenario.options, interpreter.api.lib
    wiring = _Wiring(scenario, interpreter, keys_used(scenario), cache)
    if scenario.graph.entrypoint:
        return wiring.entrypoint(scenario.graph.nodes[0], saver)
    inner_saver = None if options.nested else saver
    graph = wiring.compile(scenario.graph, inner_saver, options.sync_calls)
    if not options.nested:
        return graph
    outer = lib.StateGraph(outer_schema(interpreter.api, wiring.keys))
    outer.add_node("outer", graph)
    outer.add_edge(g.START, "outer")
    return outer.compile(**given(checkpointer=saver, cache=cache))


@dataclass(frozen=True, slots=True)
class _Wiring:
    scenario: Scenario
    interpreter: Interpreter
    keys: tuple[str, ...]
    cache: Any
    graph_numbers: Iterator[int] = field(default_factory=count)

    def entrypoint(self, node: g.Node, saver: Any) -> Any:
        options = self.scenario.options
        functions = Functions(
            self.interpreter, next(self.graph_numbers), options.sync_calls, options.stagger
        )
        self._compile_subgraphs(node.steps, options.sync_calls)
        policies = functions.policies(node, node.name)
        decorate = self.interpreter.api.lib.entrypoint(checkpointer=saver, **policies)
        return decorate(functions.entrypoint(node))

    def compile(self, graph: g.Graph, saver: Any, all_sync: bool) -> Any:
        stagger = self.scenario.options.stagger
        functions = Functions(self.interpreter, next(self.graph_numbers), all_sync, stagger)
        builder = self._builder(graph)
        for method, arguments, keywords in builder_calls(graph, functions):
            getattr(builder, method)(*arguments, **keywords)
        for body in graph.bodies():
            self._compile_subgraphs(body.steps, all_sync or body.sync)
        for router in graph.routers():
            self._compile_subgraphs(router.steps, all_sync)
        keywords = given(checkpointer=saver, cache=self.cache) | breakpoints(graph)
        compiled = builder.compile(**keywords)
        if not self.scenario.options.compile_twice:
            return compiled
        try:
            return builder.compile(**keywords)
        except Exception as error:
            raise RecompileFailed from error

    def _builder(self, graph: g.Graph) -> Any:
        api = self.interpreter.api
        public = tuple(key for key in self.keys if key != "private")
        narrow = state_schema(api, graph.state, public) if graph.narrow_io else None
        schemas = given(input_schema=narrow, output_schema=narrow)
        return api.lib.StateGraph(state_schema(api, graph.state, self.keys), **schemas)

    def _compile_subgraphs(self, steps: tuple[g.Step, ...], sync: bool) -> None:
        for step in steps:
            if isinstance(step, g.Nest):
                compiled = self.compile(step.graph, None, sync)
                self.interpreter.subgraphs[id(step), sync] = compiled
            for child in g.children_of(step):
                self._compile_subgraphs(child.steps, sync)


def _destinations(graph: g.Graph, node: g.Node) -> tuple[str, ...] | None:
    own = () if node.result.to_parent else node.result.goto
    routes = (*own, *g.routes_from_below(node.steps))
    names = dict.fromkeys(name for route in routes for name in g.targets(route))
    return tuple(name for name in names if graph.node(name)) or None

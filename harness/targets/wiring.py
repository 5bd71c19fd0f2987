"""Build a scenario's graph through the StateGraph API."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import count
from typing import Any

from ..model import graph as g
from ..model.history import Values
from ..model.scenario import Scenario
from .bodies import Bodies
from .policies import given, retry_policy, timeout_policy
from .schemas import keys_used, outer_schema, state_schema
from .steps import Performer


class RecompileFailed(Exception):
    """The builder compiled once, but not again. The engine's error is the cause."""


def build(scenario: Scenario, performer: Performer, saver: Any, cache: Any) -> Any:
    options, lib = scenario.options, performer.api.lib
    wiring = _Wiring(scenario, performer, keys_used(scenario), cache)
    if scenario.graph.entrypoint:
        return wiring.entrypoint(scenario.graph.nodes[0], saver)
    inner_saver = None if options.nested else saver
    graph = wiring.compile(scenario.graph, inner_saver, is_root=True, all_sync=options.sync_calls)
    if not options.nested:
        return graph
    outer = lib.StateGraph(outer_schema(performer.api, wiring.keys))
    outer.add_node("outer", graph)
    outer.add_edge(g.START, "outer")
    return outer.compile(**given(checkpointer=saver, cache=cache))


@dataclass(frozen=True, slots=True)
class _Wiring:
    scenario: Scenario
    performer: Performer
    keys: tuple[str, ...]
    cache: Any
    graph_numbers: Iterator[int] = field(default_factory=count)

    def entrypoint(self, node: g.Node, saver: Any) -> Any:
        options = self.scenario.options
        bodies = Bodies(self.performer, True, options.sync_calls, options.stagger)
        self._compile_subgraphs(node.steps, options.sync_calls)
        policies = self._policies(node, bodies, node.name)
        decorate = self.performer.api.lib.entrypoint(checkpointer=saver, **policies)
        return decorate(bodies.entrypoint(node))

    def compile(self, graph: g.Graph, saver: Any, *, is_root: bool, all_sync: bool) -> Any:
        bodies = Bodies(self.performer, is_root, all_sync, self.scenario.options.stagger)
        builder = self._builder(graph)
        self._add_nodes(builder, graph, bodies)
        _add_edges(builder, graph, bodies)
        for body in graph.bodies():
            self._compile_subgraphs(body.steps, all_sync or body.sync)
        for router in graph.routers():
            self._compile_subgraphs(router.steps, all_sync)
        arguments = given(
            checkpointer=saver,
            cache=self.cache,
            interrupt_before=[node.name for node in graph.nodes if node.pause_before] or None,
            interrupt_after=[node.name for node in graph.nodes if node.pause_after] or None,
        )
        compiled = builder.compile(**arguments)
        if not self.scenario.options.compile_twice:
            return compiled
        try:
            return builder.compile(**arguments)
        except Exception as error:
            raise RecompileFailed from error

    def _builder(self, graph: g.Graph) -> Any:
        api = self.performer.api
        public = tuple(key for key in self.keys if key != "private")
        narrow = state_schema(api, graph.state, public) if graph.narrow_io else None
        schemas = given(input_schema=narrow, output_schema=narrow)
        return api.lib.StateGraph(state_schema(api, graph.state, self.keys), **schemas)

    def _add_nodes(self, builder: Any, graph: g.Graph, bodies: Bodies) -> None:
        number = next(self.graph_numbers)
        order, unset = graph.defaults.order, self._policies(graph.defaults, bodies, None)
        if unset and order == "first":
            builder.set_node_defaults(**unset)
            unset = {}
        for node in graph.nodes:
            destinations = None if node.undeclared else destinations_of(graph, node)
            options = given(destinations=destinations) | self._policies(node, bodies, node.name)
            body = bodies.node(node)
            # A cache knows a node by its function, so nodes of two graphs must not share a name.
            body.__qualname__ = f"graph{number}.{node.name}"
            builder.add_node(node.name, body, **options)
            if unset and order == "split":
                builder.set_node_defaults(**dict([unset.popitem()]))
        if unset:
            builder.set_node_defaults(**unset)

    def _policies(self, policies: g.Policies, bodies: Bodies, node: str | None) -> Values:
        api, cache = self.performer.api, policies.cache
        return given(
            retry_policy=retry_policy(api, self.performer.recorder, policies.retry),
            timeout=timeout_policy(api, policies.timeout),
            error_handler=policies.handler and bodies.handler(policies.handler, node),
            cache_policy=cache and api.lib.CachePolicy(ttl=cache.ttl_s),
        )

    def _compile_subgraphs(self, steps: tuple[g.Step, ...], sync: bool) -> None:
        for step in steps:
            if isinstance(step, g.Nest):
                compiled = self.compile(step.graph, None, is_root=False, all_sync=sync)
                self.performer.subgraphs[id(step), sync] = compiled
            elif isinstance(step, g.Spawn | g.UseTools):
                for child in step.tasks if isinstance(step, g.Spawn) else step.tools:
                    self._compile_subgraphs(child.steps, sync)


def _add_edges(builder: Any, graph: g.Graph, bodies: Bodies) -> None:
    for name in graph.entry:
        builder.add_edge(g.START, name)
    if graph.entry_router:
        builder.add_conditional_edges(g.START, bodies.router(graph.entry_router, g.START))
    for node in graph.nodes:
        for name in node.next:
            builder.add_edge(node.name, name)
        if node.router:
            builder.add_conditional_edges(node.name, bodies.router(node.router, node.name))
    for join in graph.joins:
        builder.add_edge(list(join.sources), join.target)


def destinations_of(graph: g.Graph, node: g.Node) -> tuple[str, ...] | None:
    own = () if node.result.to_parent else node.result.goto
    routes = (*own, *g.routes_from_below(node.steps))
    names = dict.fromkeys(name for route in routes for name in g.targets(route))
    return tuple(name for name in names if graph.node(name)) or None

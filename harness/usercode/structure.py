"""One view of a graph, whichever engine it was built with: its state, its nodes and its edges."""

import copy
import inspect
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from .graphs import engine_of, is_a, is_builder, is_compiled

START, END = "__start__", "__end__"
_DEFAULT_HANDLER = "__default_error_handler__"


@dataclass(frozen=True, slots=True, kw_only=True)
class Key:
    name: str
    annotation: Any
    schema: Any = None
    """The class that declares it."""
    reducer: Callable[[Any, Any], Any] | None
    batched: bool = False
    """The reducer takes a list of updates, as a `DeltaChannel`'s does."""
    single: bool
    """A second write in one superstep is an error."""
    saved: bool


@dataclass(frozen=True, slots=True)
class Router:
    action: Any
    paths: Mapping[Any, str] | None


@dataclass(frozen=True, slots=True, order=True)
class Join:
    sources: tuple[str, ...]
    target: str


@dataclass(frozen=True, slots=True)
class Policies:
    """Its own, or else the graph's defaults. They are read from LangGraph's graphs only."""

    retry: tuple[Any, ...] = ()
    timeout: Any = None
    cache: Any = None


@dataclass(frozen=True, slots=True, kw_only=True)
class Node:
    name: str
    action: Any = None
    """None for START."""
    reads: tuple[str, ...]
    edges: tuple[str, ...]
    routers: tuple[Router, ...]
    handler: Any = None
    destinations: tuple[str, ...] = ()
    deferred: bool = False
    cached: bool = False
    policies: Policies = Policies()
    handler_policies: Policies = Policies()
    has_default_handler: bool = False
    has_breakpoint: bool = False
    """Before it."""


@dataclass(frozen=True, slots=True, kw_only=True, eq=False)
class Structure:
    nodes: Mapping[str, Node]
    """START is among them."""
    joins: tuple[Join, ...]
    keys: Mapping[str, Key]
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    streamed: tuple[str, ...]
    schemas: tuple[Any, ...]
    has_cache: bool | None
    """None for a builder, which is given its cache later."""
    breakpoints: bool

    @property
    def identity(self) -> tuple[object, ...]:
        """The same for a builder and for each graph that is compiled from it."""
        wiring = ((node.name, node.edges, len(node.routers)) for node in self.nodes.values())
        return (*self.schemas, *self.joins, *wiring)

    @property
    def signature(self) -> tuple[object, ...]:
        """Unlike the identity, it tells apart graphs that are wired alike but run other code."""
        return (self.identity, *(id(node.action) for node in self.nodes.values()))


def structure_of(graph: Any) -> Structure | None:
    """None for a graph that declares no edges, such as an entrypoint. A builder must compile."""
    if engine_of(graph) == "reference":
        return _reference(graph)
    if is_builder(graph):
        return _langgraph(graph if graph.compiled else compile_copy(graph).builder, None)
    return _langgraph(graph.builder, graph) if is_builder(getattr(graph, "builder", None)) else None


def entrypoint_of(graph: Any) -> Node:
    """The one node of a LangGraph graph that has no structure."""
    name, node = next(iter(graph.nodes.items()))
    policies = replace(policies_of(graph), timeout=getattr(node, "timeout", None))
    return Node(name=name, action=node.bound, reads=(), edges=(), routers=(), policies=policies)


def policies_of(holder: Any) -> Policies:
    """Of one of LangGraph's nodes, tasks or graphs."""
    retry = getattr(holder, "retry_policy", None) or ()
    several = (retry,) if is_a(retry, "RetryPolicy") else tuple(retry)
    return Policies(
        several, getattr(holder, "timeout", None), getattr(holder, "cache_policy", None)
    )


def compile_copy(builder: Any) -> Any:
    """LangGraph writes a builder's defaults into its nodes, and cannot do that twice."""
    spare = copy.copy(builder)
    if engine_of(builder) != "reference":
        spare.nodes = {name: copy.copy(node) for name, node in builder.nodes.items()}
    return spare.compile()


def keys_of(graph: Any) -> list[Key]:
    """Of any graph, an unfinished builder too."""
    if engine_of(graph) == "reference":
        schemas = graph._schemas.values() if is_builder(graph) else _schemas_in(graph.plan)
        return [key for schema in schemas for key in _reference_keys(schema.channels, schema.cls)]
    builder = getattr(graph, "builder", graph)
    schemas = getattr(builder, "schemas", {})
    return [
        channel_key(name, it, next((cls for cls in schemas if schemas[cls].get(name) is it), None))
        for name, it in builder.channels.items()
    ]


def input_schema_of(compiled: Any) -> Any:
    """Of a graph that has a structure."""
    is_reference = engine_of(compiled) == "reference"
    return compiled.plan.layout.input.cls if is_reference else compiled.builder.input_schema


def context_schema_of(compiled: Any) -> Any:
    return (compiled.plan if engine_of(compiled) == "reference" else compiled).context_schema


def actions_of(graph: Any) -> list[Any]:
    """What its nodes run: functions, runnables and subgraphs. Of any graph."""
    if engine_of(graph) == "reference":
        nodes = graph._nodes if is_builder(graph) else graph.plan.nodes
        return [_action(node.body) for node in nodes.values() if node.body]
    nodes = getattr(graph, "builder", graph).nodes
    return [getattr(node, "runnable", None) or node.bound for node in nodes.values()]


def subgraphs_by_node(compiled: Any) -> Iterator[tuple[str, Sequence[Any]]]:
    """Error handlers count as nodes here, under the names that the engine runs them by."""
    if engine_of(compiled) != "reference":
        yield from ((name, node.subgraphs) for name, node in getattr(compiled, "nodes", {}).items())
        return
    for name, node in compiled.plan.nodes.items():
        yield name, list(filter(is_compiled, [node.body and _action(node.body)]))
        if node.handler:
            yield node.handler.name, []


def is_compiled_from(graph: Any, builder: Any) -> bool:
    if not (is_compiled(graph) and engine_of(graph) == engine_of(builder) == "reference"):
        return getattr(graph, "builder", None) is builder
    # The reference engine's graphs keep no builder, but they share its record of each function.
    made = {name: id(node.body) for name, node in graph.plan.nodes.items() if node.body}
    return made == {name: id(node.body) for name, node in builder._nodes.items()}


def channel_key(name: str, channel: Any, schema: Any = None) -> Key:
    """The key that one of LangGraph's channels holds."""
    batched = is_a(channel, "DeltaChannel")
    operator = channel.operator if is_a(channel, "BinaryOperatorAggregate") else None
    holds_one = is_a(channel, "LastValue", "LastValueAfterFinish")
    return Key(
        name=name,
        annotation=getattr(channel, "ValueType", Any),
        schema=schema,
        reducer=channel.reducer if batched else operator,
        batched=batched,
        single=holds_one or getattr(channel, "guard", False),
        saved=not is_a(channel, "UntrackedValue"),
    )


def _langgraph(builder: Any, compiled: Any) -> Structure:
    def names_in(schema: Any) -> tuple[str, ...]:
        return tuple(key for key in builder.schemas[schema] if key in builder.channels)

    def node(name: str, schema: Any, **fields: Any) -> Node:
        edges = tuple(sorted(end for start, end in builder.edges if start == name))
        routers = tuple(Router(it.path, it.ends) for it in builder.branches.get(name, {}).values())
        return Node(name=name, reads=names_in(schema), edges=edges, routers=routers, **fields)

    nodes = {START: node(START, builder.state_schema)}
    before = compiled.interrupt_before_nodes if compiled else ()
    for name, spec in builder.nodes.items():
        if getattr(spec, "is_error_handler", False):
            continue
        handler = builder.nodes.get(getattr(spec, "error_handler_node", None))
        nodes[name] = node(
            name,
            spec.input_schema,
            action=spec.runnable,
            handler=handler and handler.runnable,
            destinations=tuple(spec.ends or ()),
            deferred=spec.defer,
            cached=spec.cache_policy is not None,
            policies=policies_of(spec),
            handler_policies=policies_of(handler),
            has_default_handler=bool(handler) and spec.error_handler_node == _DEFAULT_HANDLER,
            has_breakpoint=before == "*" or name in before,
        )
    pauses = compiled and (compiled.interrupt_before_nodes or compiled.interrupt_after_nodes)
    streamed = (compiled and compiled.stream_channels) or builder.channels
    return Structure(
        nodes=nodes,
        joins=tuple(sorted(Join(*edge) for edge in builder.waiting_edges)),
        keys={key.name: key for key in keys_of(builder)},
        inputs=names_in(builder.input_schema),
        outputs=names_in(builder.output_schema),
        streamed=(streamed,) if isinstance(streamed, str) else tuple(streamed),
        schemas=tuple(builder.schemas),
        has_cache=compiled and compiled.cache is not None,
        breakpoints=bool(pauses),
    )


def _reference(graph: Any) -> Structure | None:
    compiled = graph.compile() if is_builder(graph) else graph
    plan, layout = compiled.plan, compiled.plan.layout
    if is_a(layout, "EntrypointLayout"):
        return None
    nodes = {
        name: Node(
            name=name,
            action=node.body and _action(node.body),
            reads=tuple(layout.channels if name == START else node.reads.channels),
            edges=tuple(sorted(set(node.edges))),
            routers=tuple(Router(_action(r.body), r.path_map) for r in node.routers),
            handler=node.handler and _action(node.handler.body),
            destinations=tuple(node.destinations),
            deferred=node.defer,
            cached=node.policies.cache is not None,
        )
        for name, node in plan.nodes.items()
    }
    joins = {Join(j.sources, j.target) for node in plan.nodes.values() for j in node.joins}
    return Structure(
        nodes=nodes,
        joins=tuple(sorted(joins)),
        keys={key.name: key for key in _reference_keys(layout.channels)},
        inputs=tuple(layout.input.channels),
        outputs=tuple(layout.output.channels),
        streamed=tuple(layout.channels),
        schemas=tuple(schema.cls for schema in _schemas_in(plan)),
        has_cache=None if is_builder(graph) else graph.cache is not None,
        breakpoints=compiled.has_breakpoints,
    )


def _schemas_in(plan: Any) -> list[Any]:
    schemas = (*(node.reads for node in plan.nodes.values()), plan.layout.output)
    return list({schema.cls: schema for schema in schemas}.values())


def _reference_keys(channels: Mapping[str, Any], schema: Any = None) -> Iterator[Key]:
    for name, channel in channels.items():
        yield Key(
            name=name,
            annotation=channel.annotation,
            schema=schema,
            reducer=channel.reducer,
            single=channel.reducer is None and channel.guard,
            saved=not channel.untracked,
        )


def _action(body: Any) -> Any:
    """The reference engine keeps a subgraph or a ToolNode as its `ainvoke`."""
    call = body.call
    return call.__self__ if inspect.ismethod(call) and call.__name__ == "ainvoke" else call

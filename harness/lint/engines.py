"""Read the shape of a builder or compiled graph. No engine is imported: each is known by sight."""

import copy
import inspect
from typing import Any

from .shape import START, Join, Key, Node, Router, Shape

_REFERENCE = f"{__name__.partition('.')[0]}.engine."
_SINGLE_WRITE_CHANNELS = {"LastValue", "LastValueAfterFinish"}


def is_a(thing: object, *class_names: str) -> bool:
    return any(cls.__name__ in class_names for cls in type(thing).__mro__)


def is_builder(thing: object) -> bool:
    return is_a(thing, "StateGraph")


def is_compiled(thing: object) -> bool:
    return is_a(thing, "Pregel") or (is_a(thing, "CompiledGraph") and _is_reference(thing))


def is_compiled_from(graph: Any, builder: Any) -> bool:
    if not (is_compiled(graph) and _is_reference(graph) and _is_reference(builder)):
        return getattr(graph, "builder", None) is builder
    # The reference engine's graphs keep no builder.
    made, own = shape_of(graph), shape_of(builder)
    return bool(made and own and made.identity == own.identity)


def unbound(thing: Any) -> Any:
    """What `with_retry`, `with_fallbacks` and their like have wrapped."""
    while is_a(thing, "RunnableBindingBase", "RunnableWithFallbacks"):
        thing = thing.runnable if is_a(thing, "RunnableWithFallbacks") else thing.bound
    return thing


def shape_of(graph: Any) -> Shape | None:
    """None for a graph that has no declared structure, such as an entrypoint."""
    if _is_reference(graph):
        compiled = graph.compile() if is_builder(graph) else graph
        return _reference(compiled, None if is_builder(graph) else graph.cache is not None)
    if is_builder(graph):
        return _langgraph(_with_defaults(graph), None)
    return _langgraph(graph.builder, graph) if is_builder(getattr(graph, "builder", None)) else None


def _is_reference(thing: object) -> bool:
    return any(cls.__module__.startswith(_REFERENCE) for cls in type(thing).__mro__)


def _with_defaults(builder: Any) -> Any:
    """Compiling checks a builder and writes its defaults into its nodes, so a copy takes that."""
    if builder.compiled:
        return builder
    spare = copy.copy(builder)
    spare.nodes = {name: copy.copy(node) for name, node in builder.nodes.items()}
    spare.compile()
    return spare


def _langgraph(builder: Any, compiled: Any) -> Shape:
    def keys_of(schema: Any) -> tuple[str, ...]:
        return tuple(key for key in builder.schemas[schema] if key in builder.channels)

    def exits(name: str) -> dict[str, Any]:
        branches = builder.branches.get(name, {}).values()
        return {
            "edges": tuple(sorted(end for start, end in builder.edges if start == name)),
            "routers": tuple(Router(action=each.path, paths=each.ends) for each in branches),
        }

    nodes = {START: Node(name=START, reads=keys_of(builder.state_schema), **exits(START))}
    for name, spec in builder.nodes.items():
        if getattr(spec, "is_error_handler", False):
            continue
        handler = builder.nodes.get(getattr(spec, "error_handler_node", None))
        nodes[name] = Node(
            name=name,
            action=spec.runnable,
            reads=keys_of(spec.input_schema),
            handler=handler and handler.runnable,
            destinations=tuple(spec.ends or ()),
            deferred=spec.defer,
            cached=spec.cache_policy is not None,
            **exits(name),
        )
    streamed = (compiled and compiled.stream_channels) or builder.channels
    return Shape(
        engine="langgraph",
        nodes=nodes,
        joins=tuple(sorted(Join(*edge) for edge in builder.waiting_edges)),
        keys={name: _channel_key(channel) for name, channel in builder.channels.items()},
        inputs=keys_of(builder.input_schema),
        outputs=keys_of(builder.output_schema),
        streamed=(streamed,) if isinstance(streamed, str) else tuple(streamed),
        schemas=tuple(builder.schemas),
        has_cache=compiled and compiled.cache is not None,
        breakpoints=bool(
            compiled and (compiled.interrupt_before_nodes or compiled.interrupt_after_nodes)
        ),
    )


def _channel_key(channel: Any) -> Key:
    reducer = getattr(channel, "operator", None)
    if is_a(channel, "DeltaChannel"):
        reducer = lambda value, update: channel.reducer(value, [update])  # noqa: E731
    return Key(
        annotation=channel.ValueType,
        single=is_a(channel, *_SINGLE_WRITE_CHANNELS) or getattr(channel, "guard", False),
        reducer=reducer,
        saved=not is_a(channel, "UntrackedValue"),
    )


def _reference(compiled: Any, has_cache: bool | None) -> Shape | None:
    plan = compiled.plan
    if is_a(plan.layout, "EntrypointLayout"):
        return None
    nodes = {
        name: Node(
            name=name,
            action=node.body and _action(node.body),
            reads=tuple(plan.layout.channels if name == START else node.reads.channels),
            edges=tuple(sorted(set(node.edges))),
            routers=tuple(Router(action=_action(r.body), paths=r.path_map) for r in node.routers),
            handler=node.handler and _action(node.handler.body),
            destinations=tuple(node.destinations),
            deferred=node.defer,
            cached=node.policies.cache is not None,
        )
        for name, node in plan.nodes.items()
    }
    joins = {Join(j.sources, j.target) for node in plan.nodes.values() for j in node.joins}
    keys = {
        name: Key(
            annotation=channel.annotation,
            single=channel.reducer is None and channel.guard,
            reducer=channel.reducer,
            saved=not channel.untracked,
        )
        for name, channel in plan.layout.channels.items()
    }
    schemas = (*(node.reads for node in plan.nodes.values()), plan.layout.output)
    return Shape(
        engine="reference",
        nodes=nodes,
        joins=tuple(sorted(joins)),
        keys=keys,
        inputs=tuple(plan.layout.input.channels),
        outputs=tuple(plan.layout.output.channels),
        streamed=tuple(keys),
        schemas=tuple(dict.fromkeys(schema.cls for schema in schemas)),
        has_cache=has_cache,
        breakpoints=compiled.has_breakpoints,
    )


def _action(body: Any) -> Any:
    """The reference engine keeps a subgraph or a ToolNode as its `ainvoke`."""
    call = body.call
    return call.__self__ if inspect.ismethod(call) and call.__name__ == "ainvoke" else call

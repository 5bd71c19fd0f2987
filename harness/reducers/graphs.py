"""The keys with reducers in a state schema or a graph, LangGraph's or the reference engine's."""

import dataclasses
import inspect
from collections.abc import Iterator
from typing import Any

from .clues import clues_of
from .hints import bare, class_hints, positional
from .serializers import langgraph_serializer
from .subject import Field, Serializer

_GRAPH_CLASSES = ("StateGraph", "Pregel", "CompiledGraph")
_REDUCING_CHANNELS = {"BinaryOperatorAggregate", "DeltaChannel"}


def is_schema(thing: Any) -> bool:
    if not isinstance(thing, type):
        return False
    is_record = issubclass(thing, dict) and hasattr(thing, "__total__")
    return is_record or dataclasses.is_dataclass(thing) or hasattr(thing, "model_fields")


def engine_of(thing: Any) -> str | None:
    """`langgraph` or `stepstorm` for a builder or a compiled graph, and None for all else."""
    for cls in type(thing).__mro__:
        if cls.__name__ in _GRAPH_CLASSES and cls.__module__.startswith(("langgraph", "stepstorm")):
            return cls.__module__.partition(".")[0]
    return None


def schema_fields(schema: Any, serializer: Serializer | None = None) -> Iterator[Field]:
    for key, annotation in class_hints(schema).items():
        if field := annotated_field(key, annotation, schema, serializer):
            yield field


def annotated_field(
    key: str, annotation: Any, schema: Any = None, serializer: Serializer | None = None
) -> Field | None:
    """As in LangGraph, a channel among the marks comes before any function."""
    hint, marks = bare(annotation)
    for mark in marks:
        kinds = {cls.__name__ for cls in (mark if isinstance(mark, type) else type(mark)).__mro__}
        if "BaseChannel" in kinds or "UntrackedValue" in kinds:
            # A subclass supplies its reducer when it is made.
            is_made_here = isinstance(mark, type) and kinds & _REDUCING_CHANNELS
            return channel_field(
                key, hint, mark(hint) if is_made_here else mark, schema, serializer
            )
    for mark in reversed(marks):
        if callable(mark) and not inspect.isclass(mark) and positional(mark) is not None:
            return Field(key, hint, mark, schema, serializer)
    return None


def channel_field(
    key: str, hint: Any, channel: Any, schema: Any = None, serializer: Serializer | None = None
) -> Field | None:
    kinds = {cls.__name__ for cls in type(channel).__mro__}
    if "BinaryOperatorAggregate" in kinds:
        return Field(key, hint, channel.operator, schema, serializer)
    if "DeltaChannel" in kinds:
        return Field(key, hint, channel.reducer, schema, serializer, batched=True)
    return None


def graph_fields(graph: Any, reference: Serializer) -> list[Field]:
    """Subgraphs count whether they are nodes or a node's function calls them."""
    serde = getattr(getattr(graph, "checkpointer", None), "serde", None)
    is_reference = engine_of(graph) == "stepstorm"
    serializer = reference if is_reference else serde and langgraph_serializer(serde)
    graphs, fields = [graph], []
    for each in graphs:
        read = _read_reference if engine_of(each) == "stepstorm" else _read_langgraph
        own, bodies = read(each, serializer)
        fields += own
        for body in bodies:
            for inner in clues_of(body).objects:
                if engine_of(inner) and not any(inner is known for known in graphs):
                    graphs.append(inner)
    return fields


def _read_reference(graph: Any, serializer: Serializer | None) -> tuple[list[Field], list[Any]]:
    if hasattr(graph, "plan"):
        layout, nodes = graph.plan.layout, graph.plan.nodes.values()
        schemas = [node.reads.cls for node in nodes] + [layout.input.cls, layout.output.cls]
    else:
        schemas, nodes = list(graph._schemas), graph._nodes.values()
    fields = [f for cls in schemas if is_schema(cls) for f in schema_fields(cls, serializer)]
    return fields, [node.body.call for node in nodes if node.body]


def _read_langgraph(graph: Any, serializer: Serializer | None) -> tuple[list[Field], list[Any]]:
    builder = getattr(graph, "builder", graph)
    schemas = getattr(builder, "schemas", {})
    fields = []
    for key, channel in builder.channels.items():
        owner = next((cls for cls, keys in schemas.items() if keys.get(key) is channel), None)
        hint = bare(getattr(channel, "typ", Any))[0]
        if owner is not None and is_schema(owner):  # A DeltaChannel forgets the type's arguments.
            hint = bare(class_hints(owner).get(key, hint))[0]
        if field := channel_field(key, hint, channel, owner, serializer):
            fields.append(field)
    runnables = [getattr(n, "runnable", None) or n.bound for n in builder.nodes.values()]
    bodies = [
        body
        for runnable in runnables
        for step in getattr(runnable, "steps", [getattr(runnable, "bound", runnable)])
        for body in (step, getattr(step, "func", None), getattr(step, "afunc", None))
    ]
    return fields, bodies

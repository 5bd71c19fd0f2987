"""The keys with reducers in a state schema or a graph, LangGraph's or the reference engine's."""

import dataclasses
import inspect
from collections.abc import Iterator
from typing import Any

from ..usercode.graphs import engine_of, function_in, is_a, is_graph, unwrapped
from ..usercode.hints import bare, class_hints, positional
from ..usercode.structure import Key, actions_of, channel_key, keys_of
from .inputs.code_facts import facts_of
from .reducer import Field, Serializer, langgraph_serializer

_REDUCING_CHANNELS = ("BinaryOperatorAggregate", "DeltaChannel")


def is_schema(thing: Any) -> bool:
    if not isinstance(thing, type):
        return False
    is_record = issubclass(thing, dict) and hasattr(thing, "__total__")
    return is_record or dataclasses.is_dataclass(thing) or hasattr(thing, "model_fields")


def schema_fields(schema: Any) -> Iterator[Field]:
    for name, annotation in class_hints(schema).items():
        if field := annotated_field(name, annotation, schema):
            yield field


def annotated_field(name: str, annotation: Any, schema: Any = None) -> Field | None:
    """As in LangGraph, a channel among the marks comes before any function."""
    hint, marks = bare(annotation)
    for mark in marks:
        kinds = {cls.__name__ for cls in (mark if isinstance(mark, type) else type(mark)).__mro__}
        if "BaseChannel" in kinds or "UntrackedValue" in kinds:
            # A subclass supplies its reducer when it is made.
            is_made_here = isinstance(mark, type) and kinds.intersection(_REDUCING_CHANNELS)
            field = channel_field(mark(hint) if is_made_here else mark)
            return field and dataclasses.replace(field, key=name, hint=hint, schema=schema)
    for mark in reversed(marks):
        if callable(mark) and not inspect.isclass(mark) and positional(mark) is not None:
            return Field(name, hint, mark, schema)
    return None


def channel_field(thing: Any) -> Field | None:
    return _field(channel_key("", thing), None) if is_a(thing, *_REDUCING_CHANNELS) else None


def graph_fields(graph: Any, reference: Serializer) -> list[Field]:
    """Subgraphs count whether they are nodes or a node's function calls them."""
    graphs = [graph := unwrapped(graph)]
    serde = getattr(getattr(graph, "checkpointer", None), "serde", None)
    is_reference = engine_of(graph) == "reference"
    serializer = reference if is_reference else serde and langgraph_serializer(serde)
    for each in graphs:
        for inner in map(unwrapped, filter(is_graph, _reached_from(each))):
            if not any(inner is known for known in graphs):
                graphs.append(inner)
    keys = (key for each in graphs for key in keys_of(each))
    return [_field(key, serializer) for key in keys if key.reducer is not None]


def _reached_from(graph: Any) -> Iterator[Any]:
    for action in map(unwrapped, actions_of(graph)):
        for step in action.steps if is_a(action, "RunnableSequence", "RunnableSeq") else [action]:
            for part in (step, function_in(step)):
                yield from facts_of(part).objects


def _field(key: Key, serializer: Serializer | None) -> Field:
    # The schema comes first, since a DeltaChannel forgets the type's arguments.
    hints = class_hints(key.schema) if is_schema(key.schema) else {}
    hint, _ = bare(hints.get(key.name, key.annotation))
    return Field(key.name, hint, key.reducer, key.schema, serializer, key.batched)

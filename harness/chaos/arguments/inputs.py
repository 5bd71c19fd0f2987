"""Which keys a made-up input has: those that the caller gives, and none that the graph fills in."""

import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from pydantic import TypeAdapter

from ...annotations import signature_of
from ...usercode.graphs import function_in
from ...usercode.hints import UNKNOWN, base_type, innermost, members, resolved, with_defaults
from ...usercode.reads import Read
from ...usercode.structure import Structure, actions_of, input_schema_of, structure_of
from ..llm.records import Json
from ..llm.schemas import fits
from .shapes import Declared, Shapes, fields_of, holds_messages, is_chat, item_of, object_of

_ROOT = "__root__"
_STATE = ("state",)
_COUNTER = re.compile(
    r"(?!max|min|num|n_|initial|target)(\w+_)?"
    r"(count|counter|iterations?|attempts?|retries|tries|steps?|loops?|turns?|rounds?|index|depth)$"
)
_OUTPUT = re.compile(
    r"(\w+_)?(answer|response|result|output|error|summary|report|status|generation)s?$"
)
_FEEDBACK = re.compile(r"\w*feedback")
_AMOUNT = re.compile(r"(\w+_)?(amount|price|balance|budget|quantity|value)$")
_EMPTY = {"integer": 0, "number": 0, "boolean": False, "string": "", "array": [], "object": {}}
_NO_LEAST = {"minItems": 0}


def input_shapes(graph: Any, shapes: Shapes) -> tuple[Json, dict[str, Json]]:
    """The input's, and that of each key that is left out of it."""
    hint, structure = input_hint(graph), structure_of(graph)
    if structure is None or (_ROOT in structure.keys and base_type(hint) is not dict):
        return shapes.of(hint, _STATE), {}
    fields = fields_of(hint)
    if _ROOT in structure.keys:
        fields = dict.fromkeys(shapes.keys_under(_STATE), Declared(UNKNOWN, is_required=False))
    else:
        fields = {name: it for name, it in fields.items() if name in structure.inputs}
    wanted = [name for name in fields if _is_given(name, fields[name], hint, structure, shapes)]
    written = shapes.source.written
    first = [name for name in fields if _reads_of(name, shapes.source.first_reads)]
    # With nothing of the caller's in it, the graph must change its input where it stands.
    own = (
        []
        if set(wanted) - written or "messages" in wanted
        else [it for it in first if not _COUNTER.match(it)][:1]
    )
    each = {
        name: _shape(name, it, hint, shapes, name in written and name not in own)
        for name, it in fields.items()
    }
    given = {name: each.pop(name) for name in fields if name in (*wanted, *own)}
    return object_of(given, is_open=_ROOT in structure.keys), each


def input_hint(graph: Any) -> Any:
    if structure_of(graph) is not None:
        return input_schema_of(graph)
    function = innermost(function_in(action := actions_of(graph)[0]) or action)
    parameter = next(iter(signature_of(function).parameters.values()), None)
    namespace = getattr(function, "__globals__", {})
    return resolved(parameter.annotation, namespace) if parameter else UNKNOWN


def _is_given(name: str, field: Declared, cls: Any, structure: Structure, shapes: Shapes) -> bool:
    source, key = shapes.source, structure.keys.get(name)
    first, reads = _reads_of(name, source.first_reads), _reads_of(name, source.reads)
    is_typed_dict = not isinstance(cls, type) or issubclass(cls, dict)
    if is_chat(name, field.hint):
        return name == "messages" or (bool(first) and "messages" not in structure.inputs)
    if key and key.reducer:
        return bool(first) and name not in source.written
    if not is_typed_dict:
        if field.is_required:
            return True
        default = with_defaults(cls)[name]
        is_set = default not in (None, "", [], {}) and not _is_choice(field.hint)
        return bool(reads) and not is_set and name not in source.written
    if name in source.written:
        ways = {
            read.how for read in first
        }  # After a `get`, it may be demanded only if it is there.
        return "demands" in ways and ways.isdisjoint(("gets", "defaults"))
    if structure.breakpoints and _FEEDBACK.match(name) and all(map(_is_optional, reads)):
        return False  # A person sets it at the breakpoint, and any text sends the work back.
    if reads:
        has_fallback = all(
            read.how in ("defaults", "compares") and not read.compared for read in reads
        )
        return not has_fallback or _is_choice(field.hint) or (bool(first) and not _is_number(field))
    is_filled_in = _OUTPUT.match(name) or type(None) in members(field.hint)
    return field.is_required and not is_filled_in


def _shape(name: str, field: Declared, cls: Any, shapes: Shapes, is_graphs: bool) -> Json:
    """A key that `is_graphs` to change starts empty, unless the first nodes work on it."""
    shape = shapes.of(field.hint, (*_STATE, name))
    kind, first = shape.get("type"), {it.how for it in _reads_of(name, shapes.source.first_reads)}
    may_be_material = first and not _OUTPUT.match(name) and not _COUNTER.match(name)
    is_material = may_be_material and (
        kind == "string"
        or shape.get("properties")
        or (kind == "array" and "iterates" in first)
        or (kind in ("integer", "number") and _AMOUNT.match(name))
    )
    if is_graphs and not is_material and kind in _EMPTY and fits(_EMPTY[kind], shape | _NO_LEAST):
        return {"const": _EMPTY[kind]}
    default = with_defaults(cls).get(name)
    return shape | ({} if default is None else {"default": getattr(default, "value", default)})


def _reads_of(name: str, reads: list[Read]) -> list[Read]:
    return [read for read in reads if read.steps == (*_STATE, name)]


def _is_optional(read: Read) -> bool:
    return read.how != "demands" and not read.compared


def _is_number(field: Declared) -> bool:
    return base_type(field.hint) in (int, float)


def _is_choice(hint: Any) -> bool:
    kind = base_type(hint)
    return kind is bool or hasattr(kind, "__members__") or getattr(kind, "_name", "") == "Literal"


def as_objects(value: Any, hint: Any, name: str = "") -> Any:
    """JSON, with an instance wherever the hint names a class, as a caller in Python would pass."""
    kind = base_type(hint)
    with suppress(Exception):  # It does not fit, so it stays as it is.
        if isinstance(value, list) and (holds_messages(hint) or name == "messages"):
            from langchain_core.messages import convert_to_messages

            return convert_to_messages(value)
        if isinstance(value, Mapping) and (not name or issubclass(kind, dict)):
            fields = fields_of(kind)
            hints = {key: fields[key].hint if key in fields else item_of(hint) for key in value}
            return {key: as_objects(part, hints[key], key) for key, part in value.items()}
        if isinstance(value, list) and kind is list:
            return [as_objects(item, item_of(hint), "item") for item in value]
        return TypeAdapter(kind).validate_python(value)
    return value

"""From a type hint, and from what the source reads, to the JSON Schema of a value worth giving."""

import dataclasses
import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Annotated, Any, get_args, get_origin

from pydantic import TypeAdapter

from ...usercode.hints import UNKNOWN, bare, base_type, class_hints, layers, members, with_defaults
from ...usercode.reads import ITEM, Source, Steps
from ..llm.records import Json
from .plausible import question

OPEN = "open"
"""The `$comment` of an object whose keys nobody has declared."""

_MAX_DEPTH = 6
_UNTYPED = (Any, UNKNOWN, object, None)
_LISTS = (list, set, frozenset, Iterable, Sequence)
_MAPPINGS = (dict, Mapping)
_VAGUE = (*_UNTYPED, *_LISTS, *_MAPPINGS)
_NUMBER = re.compile(
    r"(^|_)(amount|price|total|cost|budget|balance|cents|count|qty|quantity|age|year|score|limit"
    r"|size|iterations?|attempts?|retries)$|^(n|num|max|min)(_|$)"
)
_A_SCHEMA = {"title": "Result", "type": "object", "properties": {"summary": {"type": "string"}}}
_FLAG = re.compile(r"(is|has|needs?|should|use|can)_")


@dataclass(frozen=True, slots=True)
class Declared:
    hint: Any
    is_required: bool


def fields_of(cls: Any) -> dict[str, Declared]:
    """Of a TypedDict, a dataclass or a pydantic model. Anything else has none."""
    required = getattr(cls, "__required_keys__", None)
    is_class = dataclasses.is_dataclass(cls) or isinstance(getattr(cls, "model_fields", 0), dict)
    if not isinstance(cls, type) or not (is_class or required is not None):
        return {}
    hints, defaults = class_hints(cls), with_defaults(cls)
    if dataclasses.is_dataclass(cls):
        hints = {it.name: hints[it.name] for it in dataclasses.fields(cls) if it.init}
    if required is None:
        return {name: Declared(hint, name not in defaults) for name, hint in hints.items()}
    return {
        name: Declared(hint, name in required and not _is_not_required(hint))
        for name, hint in hints.items()
    }


def object_of(properties: Mapping[str, Json], is_open: bool = False) -> Json:
    schema = {"type": "object", "properties": dict(properties), "required": list(properties)}
    return schema | {"additionalProperties": False} | ({"$comment": OPEN} if is_open else {})


def is_chat(name: str, hint: Any) -> bool:
    item = item_of(hint)
    return holds_messages(hint) or (name == "messages" and base_type(item) is not str)


def holds_messages(hint: Any) -> bool:
    """Whether it is a list of LangChain's messages."""
    kinds = (it for it in members(item_of(hint)) if isinstance(it, type))
    return any(base.__name__ == "BaseMessage" for kind in kinds for base in kind.__mro__)


@dataclass(frozen=True, slots=True)
class Shapes:
    source: Source
    seed: int

    def of(self, hint: Any, steps: Steps) -> Json:
        name, kind = steps[-1], base_type(hint)
        if is_chat(name, hint):
            return {"const": [{"role": "user", "content": question(self.seed)}]}
        if len(steps) > _MAX_DEPTH:
            return {"const": None}
        if fields := fields_of(kind):
            read = self.keys_under(steps)
            wanted = {key: it for key, it in fields.items() if it.is_required or key in read}
            return object_of(
                {alias_in(kind, key): self.of(it.hint, (*steps, key)) for key, it in wanted.items()}
            )
        inner = self.keys_under(steps) if kind in _VAGUE else []
        if kind in _LISTS or ITEM in inner:
            return self._list(hint, steps)
        if kind in _MAPPINGS and not inner and name.endswith("schema"):
            return {"const": _A_SCHEMA}
        if kind in _MAPPINGS or inner:
            value = item_of(hint)
            return object_of({key: self.of(value, (*steps, key)) for key in inner}, is_open=True)
        return self._scalar(hint, steps)

    def keys_under(self, steps: Steps) -> list[str]:
        found = (it.steps[-1] for it in self.source.reads if it.steps[:-1] == steps)
        through = (it.steps[-2] for it in self.source.reads if it.steps[:-2] == steps)
        return list(dict.fromkeys((*found, *(step for step in through if step == ITEM))))

    def _list(self, hint: Any, steps: Steps) -> Json:
        limits = bare(hint)[1]
        least = max([2, *(getattr(it, "min_length", 0) for it in limits)])  # Two make a fan-out.
        count = min([least, *(getattr(it, "max_length", least) for it in limits)])
        return {"type": "array", "items": self.of(item_of(hint), (*steps, ITEM)), "minItems": count}

    def _scalar(self, hint: Any, steps: Steps) -> Json:
        compared = [it for read in self.source.reads if read.steps == steps for it in read.compared]
        if base_type(hint) in _UNTYPED:
            return _with_options(untyped(steps[-1], compared), compared)
        first = next((it for it in members(hint) if it is not type(None)), None)
        marks = [mark for mark in bare(hint)[1] if not callable(mark)]
        with suppress(Exception):  # It is a class that JSON cannot stand for.
            limited: Any = Annotated[first, None, *marks]
            schema = TypeAdapter(limited).json_schema()
            return _with_options(schema, compared) if "$defs" not in schema else {"const": None}
        return {"const": None}


def untyped(name: str, compared: Sequence[Any] = ()) -> Json:
    kinds = {type(value) for value in compared}
    if bool in kinds or _FLAG.match(name):
        return {"type": "boolean"}
    is_number = bool(kinds & {int, float}) or (not kinds and _NUMBER.search(name))
    return {"type": "integer" if is_number else "string"}


def alias_in(cls: Any, name: str) -> str:
    alias = getattr(getattr(cls, "model_fields", {}).get(name), "validation_alias", None)
    return alias if isinstance(alias, str) else name


def _with_options(schema: Json, compared: Sequence[Any]) -> Json:
    """A text that the source compares with some words is as good as an enum of them."""
    words = list(dict.fromkeys(it for it in compared if isinstance(it, str) and it))
    if schema == {"type": "string"} and words:
        return {"anyOf": [{"const": word} for word in dict.fromkeys((*words, "other"))]}
    return schema


def _is_not_required(hint: Any) -> bool:
    """A TypedDict does not see that in a postponed annotation."""
    return any(getattr(get_origin(it), "_name", "") == "NotRequired" for it in layers(hint))


def item_of(hint: Any) -> Any:
    """Of a list, or a mapping's values."""
    first = next((it for it in members(hint) if it is not type(None)), None)
    return get_args(first)[-1] if get_origin(first) in _VAGUE and get_args(first) else UNKNOWN

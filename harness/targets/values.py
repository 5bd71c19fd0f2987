"""Read an engine's objects as JSON, for the history."""

import dataclasses
import re
from collections.abc import Iterator, Mapping
from typing import Any

from pydantic import BaseModel

from ..model.history import Values, token_number

_ADDRESS = re.compile(r"\b0x[0-9a-f]{6,}\b")
_RANDOM_ID = re.compile(r"[0-9a-f]{8}-[0-9a-f]{4}-[47][0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}")
_ROLES = {"human": "user", "ai": "assistant"}
# Built once, and with `dict` ahead of its slow abstract base, because every state comes this way.
_SCALARS, _SEQUENCES, _MAPPINGS = (str, int, float), (list, tuple), (dict, Mapping)


def without_noise(text: str) -> str:
    """A memory address or a random id in a message would make two runs of one seed differ."""
    return _RANDOM_ID.sub("<id>", _ADDRESS.sub("0x", text))


def as_json(value: Any) -> Any:
    if value is None or isinstance(value, _SCALARS):
        return value
    if isinstance(value, _SEQUENCES):
        return [item if type(item) is str else as_json(item) for item in value]
    if isinstance(value, _MAPPINGS):
        return {str(key): as_json(item) for key, item in value.items()}
    if hasattr(value, "content"):
        return _message(value)
    if fields := _fields(value):
        return as_json(fields)
    return without_noise(repr(value))


def state_values(state: Any) -> Values:
    """A dataclass or model fills keys that nobody wrote with None; a dict leaves them out."""
    values = as_json(state)
    if not isinstance(values, dict):
        return {} if values is None else {"value": values}
    return {key: value for key, value in values.items() if value is not None}


def tokens_in(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        if token_number(value) is not None:
            yield value
    elif isinstance(value, _SEQUENCES):
        for item in value:
            yield from tokens_in(item)
    elif isinstance(value, _MAPPINGS):
        for item in value.values():
            yield from tokens_in(item)
    elif value is not None and not isinstance(value, BaseException):
        for item in _fields(value).values():
            yield from tokens_in(item)


def _message(message: Any) -> Values:
    role = getattr(message, "role", None) or getattr(message, "type", None)
    found = {"id": message.id, "role": _ROLES.get(str(role), role), "content": message.content}
    if call_id := getattr(message, "tool_call_id", None):
        found |= {"tool_call_id": call_id, "status": getattr(message, "status", None)}
    # An id that the engine made up is random, and only its presence matters.
    if found["id"] and not str(found["id"]).startswith("id-"):
        found["id"] = "generated"
    return found


def _fields(value: Any) -> Values:
    if isinstance(value, BaseModel):
        return dict(value)
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if hasattr(value, "node") and hasattr(value, "arg"):
        return {"node": value.node, "arg": value.arg}
    return {}

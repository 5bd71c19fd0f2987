"""A hash of histories, by which two runs can be told to be the same."""

import hashlib
import json
from dataclasses import fields, is_dataclass

from pydantic_core import to_jsonable_python

from ..model.history import History


def digest_of(history: History) -> str:
    # The order of a state's keys means nothing, and may follow the hash seed.
    text = json.dumps(history, sort_keys=True, default=_as_json)
    return hashlib.blake2b(text.encode(), digest_size=16).hexdigest()


def digest_sum(*digests: str) -> str:
    return f"{sum(int(digest or '0', 16) for digest in digests) % 2**128:032x}"


def _as_json(value: object) -> object:
    if is_dataclass(value):  # Pydantic would refuse a state that is very deep, or has odd keys.
        return {field.name: getattr(value, field.name) for field in fields(value)}
    return to_jsonable_python(value, serialize_unknown=True)

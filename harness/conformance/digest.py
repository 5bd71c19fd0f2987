"""A hash of histories, by which two runs can be told to be the same."""

import hashlib
import json
from collections.abc import Callable
from dataclasses import fields, is_dataclass
from functools import cache, partial
from operator import attrgetter
from typing import Any

from pydantic_core import to_jsonable_python

from ..model.history import History, Moment


def digest_of(history: History) -> str:
    return hashlib.blake2b(_ENCODER.encode(history).encode(), digest_size=16).hexdigest()


def digest_sum(*digests: str) -> str:
    return f"{sum(int(digest or '0', 16) for digest in digests) % 2**128:032x}"


@cache
def _reader(kind: type) -> Callable[[Any], Any]:
    """The history's own records are most of it, and pydantic inspects each of them afresh."""
    if not is_dataclass(kind) or kind.__module__ != Moment.__module__:
        return partial(to_jsonable_python, serialize_unknown=True)
    names = sorted(field.name for field in fields(kind))
    values_of = attrgetter(*names)
    return lambda record: dict(zip(names, values_of(record)))  # noqa: B905


def _as_json(value: object) -> Any:
    kind: type = type(value)
    return _reader(kind)(value)


# The order of a state's keys means nothing, and may follow the hash seed.
_ENCODER = json.JSONEncoder(sort_keys=True, check_circular=False, default=_as_json)

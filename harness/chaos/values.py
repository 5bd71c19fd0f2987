"""Users' values as plain data, which can be kept, compared and shown."""

import dataclasses
import math
import re
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from datetime import date, time, timedelta
from decimal import Decimal
from enum import Enum
from pathlib import PurePath
from typing import Any, TypeVar
from uuid import UUID

from pydantic import BaseModel

from ..sim.clock import real_time
from .large import once_if_large_and_unchanged

T = TypeVar("T")
K = TypeVar("K")
Path = tuple[str, ...]
ITEM = "*"
"""Stands in a path for any item of a list."""

# The first three digits of the Unix times from about four months ago to as many months ahead.
_THESE_DAYS = "|".join(str(int(real_time()) // 10**7 + step) for step in (-1, 0, 1))
TIME = re.compile(
    r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d(?::\d\d(?:\.\d+)?)?"
    rf"|(?<![\d.])(?:{_THESE_DAYS})\d{{7}}(?:\d{{3}}){{0,3}}(?:\.\d+)?(?!\d)"  # A Unix time.
)
GENERATED = re.compile(
    r"(?=[0-9a-f])(?:"  # Most text is passed over sooner.
    r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"  # A UUID.
    r"|(?<![0-9a-z])(?=\d*[a-f])[0-9a-f]{16,}"  # Random hex.
    f"|{TIME.pattern})",
    re.IGNORECASE,
)
_MAX_DEPTH = 40
# Engines and models fill these in on a message, in place and differently each time.
_ASSIGNED = ("id", "response_metadata", "usage_metadata")


@once_if_large_and_unchanged
def plain(value: Any, *, within: tuple[int, ...] = ()) -> Any:
    """A deep copy made of dicts, lists and scalars. An unknown object is only its type's name."""
    if isinstance(value, Enum):
        return plain(value.value)
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, float):
        return value if math.isfinite(value) else str(value)
    if id(value) in within or len(within) > _MAX_DEPTH:
        return "<nested>"
    within = (*within, id(value))
    if (fields := fields_of(value)) is not None:
        is_message = "content" in fields and ("role" in fields or "type" in fields)
        return {
            str(key): plain(part, within=within)
            for key, part in list(fields.items())
            if not (is_message and key in _ASSIGNED)
        }
    if isinstance(value, list | tuple | deque):
        return [plain(item, within=within) for item in value]
    if isinstance(value, set | frozenset):
        return sorted((plain(item, within=within) for item in value), key=repr)
    if isinstance(value, bytes | bytearray | date | time | timedelta | Decimal | PurePath | UUID):
        return str(value)
    return f"<{type(value).__name__}>"


def fields_of(value: Any) -> Mapping[Any, Any] | None:
    if isinstance(value, Mapping):
        return value
    if isinstance(value, BaseModel):
        return vars(value)
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        fields = {f.name: getattr(value, f.name, None) for f in dataclasses.fields(value)}
        kind = getattr(value, "type", None)  # A message's class may hold it.
        return {"type": kind, **fields} if isinstance(kind, str) else fields
    return None


def leaves(value: Any, path: Path = ()) -> Iterator[tuple[Path, Any]]:
    """Each scalar of plain data, with its path."""
    if isinstance(value, dict):
        for key, part in value.items():
            yield from leaves(part, (*path, key))
    elif isinstance(value, list):
        for item in value:
            yield from leaves(item, (*path, ITEM))
    else:
        yield path, value


def grouped(pairs: Iterable[tuple[K, T]]) -> dict[K, list[T]]:
    groups: dict[K, list[T]] = {}
    for key, item in pairs:
        groups.setdefault(key, []).append(item)
    return groups


def unmatched(items: Iterable[T], others: Iterable[T], key: Callable[[T], str]) -> list[T]:
    """The items that are left when each of the `others` has taken the first with its key."""
    spare, left = Counter(map(key, others)), []
    for item in items:
        spare[text := key(item)] -= 1
        if spare[text] < 0:
            left.append(item)
    return left


def path_text(path: Path) -> str:
    return ".".join(path).replace(f".{ITEM}", "[]")

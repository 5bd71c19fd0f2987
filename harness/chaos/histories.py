"""Which keys of the state a turn starts afresh, so that the next turn never sees what they hold."""

import copy
import inspect
import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
from types import CodeType
from typing import Any

from ..usercode.hints import code_of
from .log import Log
from .values import plain

_EARLIER = {"role": "user", "content": "left from an earlier turn", "id": "earlier"}


def note_writes(log: Log, function: Any, keys: Iterable[str]) -> None:
    """The first node to write a key carries its old value over only if it reads that."""
    for key in keys:
        if log.count("written", key) == 1 and not _may_read(code_of(function), key):
            log.count("unread", key)


def note_reduction(log: Log, key: str, reducer: Any, updates: Sequence[Any]) -> None:
    """A reducer keeps the old value, unless the first update tells it not to."""
    if updates and log.count("reduced", key) == 1 and _keeps(reducer, updates[0]):
        log.count("kept", key)


def is_replaced(log: Log, key: str) -> bool:
    return bool(log.counts["unread", key] and not log.counts["kept", key])


@lru_cache(maxsize=1024)  # A function's code is equal after each import.
def _may_read(code: CodeType | None, key: str) -> bool:
    try:
        source = inspect.getsource(code) if code else None
    except (OSError, TypeError):
        source = None
    name, assigned = re.escape(key), r"\s*=(?!=)"
    reading = rf"""["']{name}["'](?!\s*:|\]{assigned})|\.{name}\b(?!{assigned})"""
    return source is None or bool(re.search(reading, source))


def _keeps(reducer: Any, update: Any) -> bool:
    # The engine applies an overwrite without the reducer.
    if type(update).__name__ == "Overwrite" or (type(update) is dict and "__overwrite__" in update):
        return False
    try:
        merged = reducer([dict(_EARLIER)], copy.deepcopy(update))
    except Exception:  # It takes no list of messages, so nothing was learned.
        return True
    return _EARLIER["content"] in str(plain(merged))

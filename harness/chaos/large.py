"""A large body or state comes again in trial after trial, and should be worked through once."""

import hashlib
import json
from collections import OrderedDict
from collections.abc import Callable, Hashable
from functools import lru_cache, wraps
from typing import Any, TypeVar, cast

F = TypeVar("F", bound=Callable[..., Any])

_MANY_ITEMS = 32
_LONG_TEXT = 2**13
_KEPT_BYTES = 2**26
_KEPT_BODIES = 32


def once_if_large(function: F) -> F:
    """For a pure function of JSON-like data. Callers share its results, and must not change them.

    The function's recursive calls count too, so a large part is found in a whole that varies.
    """
    results: OrderedDict[tuple[Any, ...], Any] = OrderedDict()
    kept = 0

    @wraps(function)
    def remembering(value: Any, *more: Hashable, **context: Any) -> Any:
        nonlocal kept
        kind = type(value)
        least = _LONG_TEXT if kind is str else _MANY_ITEMS if kind in (list, dict) else 0
        if not least or len(value) < least or len(text := _as_json(value)) < _LONG_TEXT:
            return function(value, *more, **context)
        key = (len(text), hashlib.sha256(text).digest(), *more)
        if key not in results:
            results[key] = function(value, *more, **context)
            kept += len(text)
        results.move_to_end(key)
        while kept > _KEPT_BYTES and len(results) > 1:
            kept -= results.popitem(last=False)[0][0]
        return results[key]

    return cast(F, remembering)


def _as_json(value: Any) -> bytes:
    try:
        return json.dumps(value).encode()
    except (TypeError, ValueError, RecursionError):
        return b""


def shared(body: bytes) -> bytes:
    """One object for equal bodies, since the log of every trial is kept."""
    return body if len(body) < _LONG_TEXT else _first_of(body)


@lru_cache(maxsize=_KEPT_BODIES)
def _first_of(body: bytes) -> bytes:
    return body

"""A large body or state comes again in trial after trial, and should be worked through once.

The callers of a function that is decorated here share its results, and must not change them.
Its recursive calls count too, so a large part is found in a whole that varies.
"""

import hashlib
import json
from collections import OrderedDict
from collections.abc import Callable, Hashable
from functools import wraps
from typing import Any, TypeVar, cast

F = TypeVar("F", bound=Callable[..., Any])
Fingerprint = tuple[int, bytes]
"""A value's size in bytes, and what tells it from every other."""

_LARGE_BYTES = 2**13
_LEAST_LENGTH: dict[type, int] = {bytes: _LARGE_BYTES, str: _LARGE_BYTES, dict: 32, list: 32}
_KEPT_BYTES = 2**25


class _Recent:
    """Forgets what has been unused for longest, once the sizes add up to too much."""

    def __init__(self) -> None:
        self._entries: OrderedDict[Hashable, tuple[Any, int]] = OrderedDict()
        self._bytes = 0

    def get(self, key: Hashable, make: Callable[[], tuple[Any, int]]) -> Any:
        if key not in self._entries:
            self._entries[key] = entry = make()
            self._bytes += entry[1]
        self._entries.move_to_end(key)
        while self._bytes > _KEPT_BYTES and len(self._entries) > 1:
            self._bytes -= self._entries.popitem(last=False)[1][1]
        return self._entries[key][0]


def _fingerprint(value: Any) -> Fingerprint:
    if isinstance(value, bytes):
        return len(value), value
    try:
        text = json.dumps(value).encode()
    except (TypeError, ValueError, RecursionError):
        return 0, b""
    return len(text), hashlib.sha256(text).digest()


_fingerprints = _Recent()


def _lasting_fingerprint(value: Any) -> Fingerprint:
    def make() -> tuple[Any, int]:
        found = _fingerprint(value)
        # The value is held, or its id could pass to another. Small ones are many: they count more.
        return (found, value), max(found[0], _LARGE_BYTES)

    return cast(Fingerprint, _fingerprints.get(id(value), make)[0])


def _once(fingerprint: Callable[[Any], Fingerprint], function: F) -> F:
    results = _Recent()

    @wraps(function)
    def remembering(value: Any, *more: Hashable, **context: Any) -> Any:
        least = _LEAST_LENGTH.get(type(value))
        if not least or len(value) < least or (found := fingerprint(value))[0] < _LARGE_BYTES:
            return function(value, *more, **context)
        return results.get((found, *more), lambda: (function(value, *more, **context), found[0]))

    return cast(F, remembering)


def once_if_large(function: F) -> F:
    """For a pure function of bytes or of plain data, which never changes."""
    return _once(_lasting_fingerprint, function)


def once_if_large_and_unchanged(function: F) -> F:
    """For a pure function of the application's own values, which it may change in place."""
    return _once(_fingerprint, function)


@once_if_large
def shared(body: bytes) -> bytes:
    """One object for equal bodies, since the log of every trial is kept."""
    return body

"""Caching of node and task results."""

from __future__ import annotations

import copy
import time
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from typing import Any

from .errors import UnsavableValueError
from .ids import digest
from .storage.codec import dumps


def default_cache_key(*args: Any, **kwargs: Any) -> bytes:
    try:
        return dumps([_sorted(args), _sorted(kwargs)])
    except UnsavableValueError as error:
        raise UnsavableValueError(
            f"No cache key can be made from this input: {error} Pass CachePolicy(key_func=...)."
        ) from None


def _sorted(value: Any) -> Any:
    """Equal dicts must give equal keys, whatever order they were built in."""
    if isinstance(value, Mapping):
        return {key: _sorted(value[key]) for key in sorted(value, key=repr)}
    if type(value) in (list, tuple):
        return type(value)(map(_sorted, value))
    return value


@dataclass(frozen=True, slots=True, kw_only=True)
class CachePolicy:
    """Reuse results for equal inputs, for `ttl` seconds or for ever."""

    key_func: Callable[..., str | bytes] = default_cache_key
    ttl: float | None = None


class InMemoryCache:
    """The cache backend for `compile(cache=...)`."""

    def __init__(self) -> None:
        self._entries: dict[str, tuple[Any, float | None]] = {}

    def lookup(self, key: str) -> Any:
        value, expiry = self._entries.get(key, (None, None))
        if is_expired(expiry):
            del self._entries[key]
            return None
        return _detached(value)

    def remember(self, key: str, value: Any, ttl: float | None) -> None:
        self._entries[key] = (_detached(value), None if ttl is None else time.time() + ttl)

    def clear(self, names: Collection[str] | None = None) -> None:
        """Forget the results of these nodes or tasks, or all."""
        for key in list(self._entries):
            if names is None or key.rpartition(":")[0] in names:
                del self._entries[key]


def is_expired(expiry: float | None) -> bool:
    return expiry is not None and time.time() >= expiry


def cache_key(policy: CachePolicy, name: str, call: Any, /, *args: Any, **kwargs: Any) -> str:
    origin = getattr(call, "__module__", None), getattr(call, "__qualname__", None)
    return f"{name}:{digest(origin, policy.key_func(*args, **kwargs))}"


def _detached(value: Any) -> Any:
    """A copy, so that editing a result in place cannot change later hits."""
    try:
        return copy.deepcopy(value)
    except TypeError:  # It holds a live object, such as a connection in an untracked key.
        return value

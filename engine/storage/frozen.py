"""Immutable copies of values, for the saver that keeps them in memory.

Most saved values are never read again, so plain data is copied the quickest way, and becomes JSON
only when it is fetched. Whatever is read has been through the codec, as it has in any other saver.
"""

from __future__ import annotations

import marshal
from collections.abc import Collection
from typing import Any

from .codec import dumps

_SCALARS = frozenset({str, int, float, bool, type(None)})
# Anything deeper is left to the codec, which refuses values that contain themselves.
_MAX_DEPTH = 16
_LONG = 8
# A marshalled tuple begins with this, and no JSON does.
_MARSHALLED = b"("
# Later versions track shared objects, which takes time and which JSON would undo.
_MARSHAL_VERSION = 2


def freeze(record: list[Any]) -> bytes:
    if _are_plain(record, _MAX_DEPTH):
        return marshal.dumps((record,), _MARSHAL_VERSION)
    return dumps(record)


def as_json(frozen: bytes) -> bytes:
    """What `dumps` would have made of the value when it was frozen."""
    return dumps(marshal.loads(frozen)[0]) if frozen.startswith(_MARSHALLED) else frozen


def _are_plain(items: Collection[Any], depth: int) -> bool:
    """Marshal cannot be left to tell: it takes any buffer, such as a NumPy number, for bytes."""
    if len(items) > _LONG and _SCALARS.issuperset(map(type, items)):
        return True
    for item in items:
        if type(item) in _SCALARS:
            continue
        if type(item) is dict:
            for key in item:
                if type(key) is not str:
                    return False
            item = item.values()
        elif type(item) is not list:
            return False
        if item and not (depth and _are_plain(item, depth - 1)):
            return False
    return True

"""Values to JSON and back.

JSON's own types stand for themselves. Anything else is `{"$": tag, "v": ...}`, with a tag from a
closed set, so stored data can choose among the constructors named here and no others.
"""

from __future__ import annotations

import ipaddress
import json
import re
from base64 import b64decode, b64encode
from collections import Counter, OrderedDict, defaultdict, deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import date, datetime, time, timedelta, timezone, tzinfo
from decimal import Decimal
from fractions import Fraction
from pathlib import Path as LocalPath
from pathlib import PurePath, PurePosixPath, PureWindowsPath
from typing import Any
from uuid import UUID
from zoneinfo import ZoneInfo

from ..commands import Send
from ..errors import CheckpointFormatError, UnsavableValueError
from . import exceptions, http, records
from .classes import Unloaded

Json = Any

_SMALL_INT = 1 << 63
_FACTORIES: dict[str | None, Any] = {c.__name__: c for c in (list, dict, set, int, float, str)}
_ADDRESSES = [
    getattr(ipaddress, f"IPv{version}{kind}")
    for version in (4, 6)
    for kind in ("Address", "Interface", "Network")
]
_to_text = json.JSONEncoder(ensure_ascii=False, check_circular=False, separators=(",", ":")).encode


def dumps(value: Any) -> bytes:
    try:
        # "surrogatepass" keeps lone surrogates apart, where JSON escapes would pair them up.
        return _to_text(encode(value)).encode("utf-8", "surrogatepass")
    except RecursionError:
        raise UnsavableValueError("it contains itself, or is nested too deeply.") from None


def loads(data: bytes) -> Any:
    with refusing_damage():
        return decode(parsed(data))


def parsed(data: bytes) -> Json:
    return json.loads(data.decode("utf-8", "surrogatepass"))


@contextmanager
def refusing_damage() -> Iterator[None]:
    try:
        yield
    except CheckpointFormatError:
        raise
    except Exception as error:
        raise CheckpointFormatError(
            f"A stored checkpoint is damaged ({type(error).__name__}: {error!s:.200}). "
            "Restore the store, or use a new thread."
        ) from error


def encode(value: Any) -> Json:
    kind = type(value)
    if kind is str or value is None or kind is bool:
        return value
    if kind is int:
        return value if -_SMALL_INT <= value < _SMALL_INT else tagged("int", hex(value))
    if kind is list:
        return [item if type(item) is str else encode(item) for item in value] if value else []
    if kind is dict:
        encoded = {}
        for key, item in value.items():
            if type(key) is not str or key == "$":
                return tagged("dict", _pairs(value))
            encoded[key] = item if type(item) is str else encode(item)
        return encoded
    if kind is float:
        return value if value - value == 0 else tagged("float", repr(value))
    if kind in _ENCODERS:
        return tagged(kind.__name__, _ENCODERS[kind](value))
    return _encode_object(value)


def decode(data: Json) -> Any:
    if type(data) is list:
        return [decode(item) for item in data]
    if type(data) is not dict:
        return data
    if "$" not in data:
        return {key: decode(item) for key, item in data.items()}
    tag = data["$"]
    if tag in _DECODERS:
        return _DECODERS[tag](decode(data["v"]))
    if tag in records.DECODERS:
        return records.decode_record(data, decode)
    raise CheckpointFormatError(
        f"A checkpoint holds a value of the unknown kind {tag!r}. Upgrade stepstorm to read it."
    )


def tagged(tag: str, payload: Json) -> Json:
    return {"$": tag, "v": payload}


def _items(values: Any) -> Json:
    return [encode(item) for item in values]


def _pairs(mapping: Any) -> Json:
    return [[encode(key), encode(item)] for key, item in mapping.items()]


def _sorted_items(values: Any) -> Json:
    """Sorted, so that the stored bytes do not depend on the hash seed."""
    return sorted(_items(values), key=_to_text)


def _zone(zone: tzinfo | None, moment: datetime | None) -> Json:
    if zone is None:
        return None
    if isinstance(zone, ZoneInfo) and zone.key:
        return zone.key
    offset = zone.utcoffset(moment)
    if offset is None:
        return None
    name = zone.tzname(moment)
    return [encode(offset)] if name == timezone(offset).tzname(None) else [encode(offset), name]


def _clock(value: datetime | time) -> Json:
    moment = value if isinstance(value, datetime) else None
    return [value.replace(tzinfo=None).isoformat(), _zone(value.tzinfo, moment), value.fold]


def _from_zone(stored: Any) -> tzinfo | None:
    if stored is None:
        return None
    return ZoneInfo(stored) if isinstance(stored, str) else timezone(*stored)


def _from_clock(cls: Any, stored: list[Any]) -> Any:
    text, zone, fold = stored
    return cls.fromisoformat(text).replace(tzinfo=_from_zone(zone), fold=fold)


def _defaultdict(value: defaultdict[Any, Any]) -> Json:
    name = getattr(value.default_factory, "__name__", None)
    if _FACTORIES.get(name) is not value.default_factory:
        raise UnsavableValueError("it holds a defaultdict with a factory of its own.")
    return [name, _pairs(value)]


def _encode_object(value: Any) -> Json:
    if isinstance(value, Unloaded):
        fields = {key: item for key, item in vars(value).items() if key != "_stored"}
        return value._stored or tagged("unloaded", [value.unloaded_class, encode(fields)])
    if isinstance(value, BaseException):
        return tagged("exception", exceptions.describe(value, encode))
    if (record := records.encode_record(value, encode)) is not None:
        return record
    # By isinstance, since freezegun hands out subclasses.
    if isinstance(value, datetime):
        return tagged("datetime", _clock(value))
    if isinstance(value, date):
        return tagged("date", value.isoformat())
    if isinstance(value, PurePath):
        kind = "Path" if isinstance(value, LocalPath) else type(value).__name__
        return tagged(kind if kind in _DECODERS else "Path", str(value))
    raise UnsavableValueError(f"it holds a {type(value).__qualname__}, which has no stored form.")


_ENCODERS: dict[type, Callable[[Any], Json]] = {
    tuple: _items,
    set: _sorted_items,
    frozenset: _sorted_items,
    deque: lambda value: [_items(value), value.maxlen],
    OrderedDict: _pairs,
    Counter: _pairs,
    defaultdict: _defaultdict,
    bytes: lambda value: b64encode(value).decode(),
    bytearray: lambda value: b64encode(value).decode(),
    complex: lambda value: _items([value.real, value.imag]),
    range: lambda value: _items([value.start, value.stop, value.step]),
    Decimal: str,
    Fraction: lambda value: _items(value.as_integer_ratio()),
    UUID: str,
    time: _clock,
    timedelta: lambda value: [value.days, value.seconds, value.microseconds],
    timezone: lambda zone: _zone(zone, None),
    ZoneInfo: lambda zone: _zone(zone, None),
    re.Pattern: lambda value: [encode(value.pattern), value.flags],
    **dict.fromkeys(_ADDRESSES, str),
    Send: lambda send: [send.node, encode(send.arg), encode(send.timeout)],
}

_DECODERS: dict[str, Callable[[Any], Any]] = {
    "int": lambda text: int(text, 16),
    "float": float,
    "dict": dict,
    "tuple": tuple,
    "set": set,
    "frozenset": frozenset,
    "deque": lambda stored: deque(*stored),
    "OrderedDict": OrderedDict,
    "Counter": lambda pairs: Counter(dict(pairs)),
    "defaultdict": lambda stored: defaultdict(_FACTORIES.get(stored[0]), stored[1]),
    "bytes": b64decode,
    "bytearray": lambda text: bytearray(b64decode(text)),
    "complex": lambda parts: complex(*parts),
    "range": lambda parts: range(*parts),
    "Decimal": Decimal,
    "Fraction": lambda parts: Fraction(*parts),
    "UUID": UUID,
    "datetime": lambda stored: _from_clock(datetime, stored),
    "date": lambda text: date.fromisoformat(text),
    "time": lambda stored: _from_clock(time, stored),
    "timedelta": lambda parts: timedelta(*parts),
    "timezone": _from_zone,
    "ZoneInfo": _from_zone,
    "Pattern": lambda stored: re.compile(*stored),
    **{cls.__name__: cls for cls in _ADDRESSES},
    "Path": LocalPath,
    "PurePosixPath": PurePosixPath,
    "PureWindowsPath": PureWindowsPath,
    "Send": lambda stored: Send(stored[0], stored[1], timeout=stored[2]),
    "unloaded": lambda stored: Unloaded(stored[0], stored[1]),
    "exception": exceptions.rebuild,
    "http": http.rebuild,
}

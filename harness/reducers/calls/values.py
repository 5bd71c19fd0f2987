"""Copies and compares values of any class, with or without `__eq__`."""

import io
import math
import pickle
import re
from collections import OrderedDict, deque
from collections.abc import Mapping
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from enum import Enum
from fractions import Fraction
from functools import cached_property, partial
from pathlib import PurePath
from types import FunctionType, ModuleType
from typing import Any, NamedTuple
from uuid import UUID

from freezegun.api import FakeDate, FakeDatetime

Snapshot = bytes
"""A value that nothing can change. It means something only in the process that took it."""

TOLERANCE = 1e-9
_MAX_DEPTH = 60
_MADE_ID = re.compile(r"(lc_)?[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_ROLES = ("human", "user", "ai", "assistant", "system", "developer")
_REAL_CLASSES: dict[type, Any] = {
    datetime: datetime,
    date: date,
    FakeDatetime: datetime,
    FakeDate: date,
}
_uncopied: dict[int, Any] = {}


def keep_identity(value: Any) -> Any:
    _uncopied[id(value)] = value
    return value


def _kept(address: int) -> Any:
    return _uncopied[address]


class _Pickler(pickle.Pickler):
    """Classes, functions and sentinels stay themselves, so local ones can be copied too."""

    def reducer_override(self, value: Any) -> Any:
        if value is _kept:
            return NotImplemented
        # A serializer would not know freezegun's stand-ins.
        if real := _REAL_CLASSES.get(type(value)):
            return real, real.__reduce_ex__(value, pickle.HIGHEST_PROTOCOL)[1]
        if isinstance(value, (type, FunctionType)) or type(value) is object:
            keep_identity(value)
        return (_kept, (id(value),)) if id(value) in _uncopied else NotImplemented


class _Reference:
    def __init__(self, value: Any) -> None:
        self.value = keep_identity(value)

    def __reduce__(self) -> Any:
        return _kept, (id(self.value),)


def copied(value: Any) -> Snapshot:
    buffer = io.BytesIO()
    _Pickler(buffer, pickle.HIGHEST_PROTOCOL).dump(value)
    return buffer.getvalue()


def snapshot(value: Any) -> Snapshot:
    try:
        return copied(value)
    except Exception:  # A generator, a view or a lock cannot be copied.
        return pickle.dumps(_Reference(value))


restore = pickle.loads


class Form(NamedTuple):
    """The content of a container or an object, as plain data."""

    kind: str
    content: Any
    """A tuple for `list`, `tuple` and `set`, else a dict."""


MASKED = Form("masked", ())


def form_of(value: Any, ignore_ids: bool = False, ordered: bool = False, depth: int = 0) -> Any:
    """`ignore_ids` hides the ids that `add_messages` assigns. `ordered` heeds an OrderedDict."""
    if value is None or type(value) in (str, int, bool, float, bytes):
        return value
    if depth > _MAX_DEPTH:
        return MASKED

    def inner(part: Any) -> Any:
        return form_of(part, ignore_ids, ordered, depth + 1)

    if isinstance(value, Enum):
        return inner(value.value) if isinstance(value, str | int) else f"<{value}>"
    if type(value) is dict:
        return _mapping("dict", value, inner, ignore_ids)
    if type(value) is list:
        return Form("list", tuple(map(inner, value)))
    if isinstance(value, Decimal | Fraction | float):
        return float(value)
    if isinstance(value, str | int):
        return str(value) if isinstance(value, str) else int(value)
    if isinstance(value, date | time | timedelta | UUID | PurePath | complex | bytearray):
        return f"<{value}>"
    if isinstance(value, list | deque | tuple):
        items = tuple(map(inner, value))
        # LangChain reads ("human", "hi") and ["human", "hi"] as the same message.
        is_message = type(value) is tuple and len(items) == 2 and items[0] in _ROLES
        return Form("tuple" if isinstance(value, tuple) and not is_message else "list", items)
    if isinstance(value, set | frozenset):
        return Form("set", tuple(sorted(map(inner, value), key=repr)))
    if ordered and isinstance(value, OrderedDict):
        return inner(list(value.items()))
    if isinstance(value, type | FunctionType | ModuleType):
        return f"<{value.__name__}>"
    if hasattr(value, "tolist"):
        return inner(value.tolist())
    kind, held = ("dict", value) if isinstance(value, Mapping) else _object(value)
    return _mapping(kind, held, inner, ignore_ids)


def _mapping(kind: str, held: Mapping[Any, Any], inner: Any, ignore_ids: bool) -> Form:
    content = {_key(inner(key)): inner(part) for key, part in held.items()}
    # LangChain gives each new message an `lc_` id, which its own `==` overlooks.
    made = _MADE_ID.fullmatch(str(content.get("id"))) if "content" in content else None
    if made and (ignore_ids or made[1]):
        content["id"] = None
    return Form(kind, content)


def _key(form: Any) -> Any:
    return repr(form) if isinstance(form, Form) or form != form else form


def _object(value: Any) -> tuple[str, dict[str, Any]]:
    cls = type(value)
    held = dict(getattr(value, "__dict__", {}))
    for base in cls.__mro__:
        slots = vars(base).get("__slots__", ())
        for name in (slots,) if isinstance(slots, str) else slots:
            if name not in ("__dict__", "__weakref__", "__pydantic_fields_set__"):
                with suppress(AttributeError):
                    held[name] = getattr(value, name)
    if isinstance(value, BaseException):
        held["args"] = value.args
    if not held and " at 0x" not in repr(value):
        held["repr"] = repr(value)
    lazy = [name for name in held if isinstance(vars(cls).get(name), cached_property)]
    return f"{cls.__name__}()", {name: part for name, part in held.items() if name not in lazy}


def same(one: Any, other: Any, *, any_order: bool = False) -> bool:
    return not differences(one, other, any_order=any_order)


def differences(one: Any, other: Any, *, any_order: bool = False) -> int:
    """In how many places two forms differ. `any_order` treats each list and text as a bag."""
    if one == other or MASKED in (one, other):
        return 0
    if any_order and isinstance(one, str) and isinstance(other, str):
        return int(sorted(one) != sorted(other))
    if not isinstance(one, Form) or not isinstance(other, Form) or one.kind != other.kind:
        return int(not _close(one, other))
    left, right, inner = one.content, other.content, partial(differences, any_order=any_order)
    if isinstance(left, dict):
        both = left.keys() & right.keys()
        return len(left.keys() ^ right.keys()) + sum(inner(left[k], right[k]) for k in both)
    if any_order:
        left, right = sorted(left, key=repr), sorted(right, key=repr)
    return abs(len(left) - len(right)) + sum(map(inner, left, right))


def _close(one: Any, other: Any) -> bool:
    types = {type(one), type(other)}
    if float not in types or not types <= {float, int, bool}:
        return False
    both_nan = one != one and other != other
    return both_nan or math.isclose(one, other, rel_tol=TOLERANCE, abs_tol=TOLERANCE)


def masked(one: Any, other: Any) -> Any:
    """What two forms have in common."""
    if one == other:
        return one
    if not isinstance(one, Form) or not isinstance(other, Form) or one.kind != other.kind:
        return MASKED
    left, right = one.content, other.content
    if isinstance(left, dict) and left.keys() == right.keys():
        return Form(one.kind, {key: masked(left[key], right[key]) for key in left})
    if one.kind in ("list", "tuple") and len(left) == len(right):
        return Form(one.kind, tuple(map(masked, left, right)))
    return Form("size", (len(left),)) if len(left) == len(right) else MASKED


def shown(value: Any) -> str:
    try:
        text = repr(value)
    except Exception:
        text = " at 0x"
    return _spelled(form_of(value)) if " at 0x" in text else text.replace("FakeDate", "date")


def _spelled(form: Any) -> str:
    if not isinstance(form, Form):
        return repr(form)
    if not isinstance(form.content, dict):
        ends = {"tuple": "()", "set": "{}"}.get(form.kind, "[]")
        return ends[0] + ", ".join(map(_spelled, form.content)) + ends[1]
    if form.kind == "dict":
        return "{" + ", ".join(f"{k!r}: {_spelled(v)}" for k, v in form.content.items()) + "}"
    return form.kind[:-1] + ", ".join(f"{k}={_spelled(v)}" for k, v in form.content.items()) + ")"

"""Light type checks for TypedDict and dataclass fields.

Python programs treat annotations loosely, so only plain contradictions are refused: a built-in
value where the annotation names another kind of built-in. Everything else passes.
"""

from __future__ import annotations

from collections.abc import Callable
from types import UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

Check = Callable[[Any], bool]

_KINDS: dict[Any, str] = {
    **dict.fromkeys((bool, int, float), "number"),
    **dict.fromkeys((list, tuple, set, frozenset), "collection"),
    **dict.fromkeys((bytes, bytearray), "bytes"),
    str: "text",
    dict: "mapping",
}


def type_check(annotation: Any) -> Check | None:
    """A test for values of this annotation, or None if every value passes."""
    origin, args = get_origin(annotation) or annotation, get_args(annotation)
    if origin is Annotated:
        return type_check(args[0])
    if origin is Literal:
        return lambda value: type(value) not in _KINDS or value in args
    if origin is Union or origin is UnionType:
        members = [arg for arg in args if arg is not type(None)]
        options = [check for member in members if (check := type_check(member))]
        if len(options) < len(members):
            return None
        return lambda value: any(check(value) for check in options)
    if not isinstance(origin, type) or origin not in _KINDS:
        return None
    kind = _KINDS[origin]
    item = type_check(args[-1]) if args and origin is not tuple else None

    def fits(value: Any) -> bool:
        if _KINDS.get(type(value), kind) != kind:
            return False
        if item is None or type(value) not in _KINDS:
            return True
        return all(map(item, value.values() if origin is dict else value))

    return fits

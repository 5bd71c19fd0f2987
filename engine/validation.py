"""Light type checks for TypedDict and dataclass fields.

Only built-in types are judged. Anything else passes, so a check never rejects a correct value.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from types import UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

Check = Callable[[Any], bool]

_ACCEPTED: dict[Any, tuple[type, ...]] = {
    type(None): (type(None),),
    bool: (bool,),
    int: (int,),
    float: (int, float),
    str: (str,),
    bytes: (bytes, bytearray),
    list: (list,),
    tuple: (tuple, list),
    set: (set, frozenset),
    frozenset: (set, frozenset),
    dict: (Mapping,),
}


def type_check(annotation: Any) -> Check | None:
    """A test for values of this annotation, or None if every value passes."""
    origin, args = get_origin(annotation) or annotation, get_args(annotation)
    if origin is Annotated:
        return type_check(args[0])
    if origin is Literal:
        return lambda value: value in args
    if origin is Union or origin is UnionType:
        options = [check for arg in args if (check := type_check(arg))]
        if len(options) < len(args):
            return None
        return lambda value: any(check(value) for check in options)
    if not isinstance(origin, type) or origin not in _ACCEPTED:
        return None
    accepted = _ACCEPTED[origin]
    item = type_check(args[-1]) if args and origin is not tuple else None
    if item is None:
        return lambda value: isinstance(value, accepted)
    if origin is dict:
        return lambda value: isinstance(value, Mapping) and all(map(item, value.values()))
    return lambda value: isinstance(value, accepted) and all(map(item, value))  # type: ignore[call-overload]

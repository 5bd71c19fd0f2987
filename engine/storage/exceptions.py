"""Exceptions to plain data and back, so that a resumed handler sees the same failure.

Describing never fails: what cannot be saved becomes an `Unloaded`. Rebuilding runs none of the
class's own constructors, whose signatures rarely match `args`.
"""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from contextvars import ContextVar
from types import MemberDescriptorType
from typing import Any

from ..errors import UnsavableValueError
from ..retry import message_of
from . import http
from .classes import Unloaded, find_class, name_of, plain_name
from .records import set_field

Encode = Callable[[Any], Any]

_MAX_DEPTH = 20
_SCALARS = (str, int, float, bool)
_WITHOUT_FIELDS = (object, BaseException, Exception, BaseExceptionGroup)
# The exceptions being described, outermost first. Causes and attributes may form a cycle.
_enclosing: ContextVar[tuple[int, ...]] = ContextVar("stepstorm_engine_exceptions", default=())


class UnloadedError(Exception):
    """Marks a restored error whose class is not loaded in this process.

    The stand-in keeps the class's name, message and attributes, and its nearest loaded base.
    """


def describe(error: BaseException, encode: Encode) -> Any:
    cls, enclosing = type(error), _enclosing.get()
    names = vars(cls).get("_stands_in_for") or [name_of(base) for base in _lineage(cls)]
    described = {"classes": list(names), "message": message_of(error)}
    if id(error) in enclosing or len(enclosing) >= _MAX_DEPTH:
        return {**described, "args": [described["message"]]}
    token = _enclosing.set((*enclosing, id(error)))
    try:
        fields = [[name, _leniently(value, encode)] for name, value in _attributes(error).items()]
        described |= {"args": [_leniently(arg, encode) for arg in error.args], "fields": fields}
        if isinstance(error, BaseExceptionGroup):
            described["group"] = [error.message, encode(list(error.exceptions))]
        if error.__cause__ is not None:
            described["cause"] = encode(error.__cause__)
        if error.__context__ is not None and not error.__suppress_context__:
            described["context"] = encode(error.__context__)
    finally:
        _enclosing.reset(token)
    return described


def _lineage(cls: type) -> list[type]:
    return [base for base in cls.__mro__ if issubclass(base, BaseException)]


def _attributes(error: BaseException) -> dict[str, Any]:
    """The instance dict, slots, and the fields of built-ins such as `OSError.errno`."""
    found = {}
    for cls in type(error).__mro__:
        if cls in _WITHOUT_FIELDS:
            continue
        for name, slot in vars(cls).items():
            # AttributeError.obj is whatever object lacked the attribute: it may be anything.
            if isinstance(slot, MemberDescriptorType) and (cls, name) != (AttributeError, "obj"):
                with suppress(AttributeError):
                    value = slot.__get__(error)
                    # OSError prints an unset field and one set to None differently.
                    if value is not None or cls.__module__ != "builtins":
                        found[name] = value
    return {**found, **vars(error)}


def _leniently(value: Any, encode: Encode, depth: int = 0) -> Any:
    if value is None or type(value) in _SCALARS:
        return encode(value)
    if (exchange := http.describe(value)) is not None:
        return {"$": "http", "v": encode(exchange)}
    with suppress(UnsavableValueError, RecursionError):
        return encode(value)
    if depth < 3 and type(value) in (list, tuple):
        items = [_leniently(item, encode, depth + 1) for item in value]
        return items if type(value) is list else {"$": "tuple", "v": items}
    if depth < 3 and type(value) is dict:
        pairs = [[_leniently(part, encode, depth + 1) for part in pair] for pair in value.items()]
        return {"$": "dict", "v": pairs}
    return encode(Unloaded(plain_name(type(value)), _public_scalars(value)))


def _public_scalars(value: Any) -> dict[str, Any]:
    """Enough of a foreign object, such as a response, for a handler to read its status."""
    fields = dict(getattr(value, "__dict__", {}))
    for name in ("status", "status_code"):
        with suppress(Exception):
            fields[name] = getattr(value, name)
    return {
        name: item
        for name, item in fields.items()
        if type(item) in _SCALARS and not (name.startswith("_") or http.is_credential(name))
    }


def rebuild(stored: dict[str, Any]) -> Any:
    names = stored["classes"]
    loaded = (find_class(name, _is_exception, BaseException) for name in names)
    index, cls = next(((i, c) for i, c in enumerate(loaded) if c is not None), (1, Exception))
    if index == 0:
        with suppress(TypeError):
            error = _fill(cls, stored)
            if message_of(error) == stored["message"]:
                return error
    # Where the message came from something unsaved, a subclass supplies it.
    bases = (cls,) if index == 0 else (UnloadedError, cls)
    try:
        return _fill(_stand_in(names, bases, stored["message"]), stored)
    except TypeError:
        return _fill(_stand_in(names, (UnloadedError,), stored["message"]), stored)


def _is_exception(cls: type) -> bool:
    return issubclass(cls, BaseException)


def _stand_in(names: list[str], bases: tuple[type, ...], message: str) -> type:
    module, _, qualname = names[0].partition(":")
    body = {
        "__module__": module,
        "__qualname__": qualname,
        "__str__": lambda _: message,
        "_stands_in_for": names,
    }
    return type(qualname.rpartition(".")[2], bases, body)


def _fill(cls: Any, stored: dict[str, Any]) -> Any:
    error: Any
    if issubclass(cls, BaseExceptionGroup):
        error = BaseExceptionGroup.__new__(cls, *stored.get("group", ()))
    else:
        native = cls
        while native.__module__ != "builtins" or "_stands_in_for" in vars(native):
            native = native.__base__
        error = native.__new__(cls)
    vars(BaseException)["args"].__set__(error, tuple(stored["args"]))
    for name, value in stored.get("fields", ()):
        with suppress(AttributeError, TypeError):  # A read-only field.
            set_field(error, name, value)
    for link in ("context", "cause"):
        if link in stored:
            vars(BaseException)[f"__{link}__"].__set__(error, stored[link])
    return error

"""User callables, and what their parameters ask the engine to inject."""

from __future__ import annotations

import inspect
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from types import FunctionType
from typing import Any

from .annotations import signature_of
from .record import Record, record
from .schema import schema_kind

_INJECTED_BY_NAME = frozenset({"config", "runtime", "writer", "store", "previous"})
_INJECTED_BY_TYPE = {"NodeError": "error", "Runtime": "runtime", "RunnableConfig": "config"}
_TYPE_NAME = re.compile(rf"\b({'|'.join(_INJECTED_BY_TYPE)})\b")


@record
class Body(Record):
    """A callable ready to run. The injections name what follows its first argument."""

    call: Callable[..., Any]
    is_async: bool
    positional: tuple[str, ...] = ()
    keywords: tuple[tuple[str, str], ...] = ()
    schema: Any = None


@record
class Parameter(Record):
    name: str
    annotation: Any
    is_required: bool = True
    kind: object = inspect.Parameter.POSITIONAL_OR_KEYWORD


def is_async_callable(call: Any) -> bool:
    return inspect.iscoroutinefunction(call) or (
        not isinstance(call, FunctionType) and inspect.iscoroutinefunction(type(call).__call__)
    )


def as_body(action: Any, role: str) -> Body:
    """Inspect a "node", "handler", "router" or "entrypoint"."""
    if type(action) is FunctionType and _is_simple(action):
        with suppress(NameError):  # From Python 3.14 on, reading an annotation evaluates it.
            return _simple_body(action, role)
    if hasattr(action, "ainvoke"):
        return Body(action.ainvoke, True, positional=("config",))
    if not callable(action):
        raise TypeError(f"A {role} must be a function or a compiled graph, not {action!r}.")
    try:
        declared = signature_of(action).parameters.values()
    except ValueError:  # Some built-ins publish no signature.
        return Body(action, False)
    parameters = [Parameter(p.name, p.annotation, p.default is p.empty, p.kind) for p in declared]
    if not parameters:
        raise TypeError(f"The {role} {action!r} takes no argument. Give it one for its input.")
    positional, keywords = _injections(action, parameters[1:], role)
    schema = _schema_in(parameters[0].annotation, action)
    return Body(action, is_async_callable(action), positional, keywords, schema)


def _is_simple(function: FunctionType) -> bool:
    """Is it undecorated, with only required parameters of the ordinary kind?"""
    code = function.__code__
    return code.co_argcount > 0 and not (
        code.co_kwonlyargcount
        or code.co_posonlyargcount
        or function.__defaults__
        or function.__dict__
    )


def _simple_body(function: FunctionType, role: str) -> Body:
    """The common case, read without `inspect.signature`, which would dominate build time."""
    code, hints = function.__code__, function.__annotations__
    names, is_async = code.co_varnames, bool(code.co_flags & inspect.CO_COROUTINE)
    schema = _schema_in(hints.get(names[0]), function) if hints else None
    if code.co_argcount == 1:
        return Body(function, is_async, (), (), schema)
    others = [Parameter(name, hints.get(name)) for name in names[1 : code.co_argcount]]
    return Body(function, is_async, *_injections(function, others, role), schema)


def _injections(
    action: Any, parameters: Sequence[Parameter], role: str
) -> tuple[tuple[str, ...], tuple[tuple[str, str], ...]]:
    positional: list[str] = []
    keywords: list[tuple[str, str]] = []
    for index, parameter in enumerate(parameters):
        if parameter.kind in (inspect.Parameter.VAR_POSITIONAL, inspect.Parameter.VAR_KEYWORD):
            continue
        wanted = injection_for(parameter, role, is_second=index == 0)
        if wanted is None and parameter.is_required:
            raise TypeError(
                f"Nothing can be passed as {parameter.name!r} to the {role} {action!r}. Name it "
                "config, runtime or (in a handler) error, or give it a default."
            )
        if wanted is not None and parameter.kind is inspect.Parameter.POSITIONAL_ONLY:
            positional.append(wanted)
        elif wanted is not None:
            keywords.append((parameter.name, wanted))
    return tuple(positional), tuple(keywords)


def injection_for(parameter: Parameter, role: str, is_second: bool) -> str | None:
    if parameter.name in _INJECTED_BY_NAME or (parameter.name, role) == ("error", "handler"):
        return parameter.name
    named = _TYPE_NAME.search(str(parameter.annotation))
    if named and (named[1] != "NodeError" or role == "handler"):
        return _INJECTED_BY_TYPE[named[1]]
    if is_second and parameter.is_required:
        return "error" if role == "handler" else "runtime"
    return None


def _schema_in(annotation: Any, action: Any) -> Any:
    if isinstance(annotation, str):
        annotation = getattr(inspect.unwrap(action), "__globals__", {}).get(annotation)
    return annotation if schema_kind(annotation) else None

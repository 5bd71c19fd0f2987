"""Turn an ErrorSpec into a real exception, and any error back into data."""

import asyncio
import builtins
import re
import traceback
from dataclasses import fields
from functools import lru_cache
from types import SimpleNamespace
from typing import Any, Literal

from ..faults.aborts import abort_error
from ..faults.http import dropped_connection, http_error, quota_error, request_timeout
from ..model.history import ErrorView, TimeoutView, Values
from ..model.policies import ErrorSpec
from .values import without_noise

_MARKER = re.compile(r"\((predicate|reducer|store|)#(\d+)\)")
_CAUSES_SHOWN = 3


class AppError(Exception):
    """Like many applications' errors, it cannot be rebuilt from its `args` alone."""

    def __init__(self, message: str, *, detail: str) -> None:
        super().__init__(message)
        self.detail = detail


class FatalError(Exception):
    pass


class GraphValueError(Exception):
    pass


def marker(number: int, source: Literal["", "predicate", "reducer", "store"] = "") -> str:
    """Goes into an injected error's message, where it survives even being turned into a string."""
    return f"({source}#{number})"


def make_error(spec: ErrorSpec, origin: int) -> BaseException:
    error = _instance(spec, f"{spec.message} {marker(origin)}".lstrip())
    if spec.type not in ("http", "quota"):
        vars(error).update(_attributes(spec))
    if spec.cause:
        error.__cause__ = make_error(spec.cause, origin)
    return error


def _instance(spec: ErrorSpec, message: str) -> BaseException:
    match spec.type:
        case "AppError":
            return AppError(message, detail=spec.message)
        case "FatalError":
            return FatalError(message)
        case "GraphValueError":
            return GraphValueError(message)
        case "AbortError":
            return abort_error(message)
        case "http":
            return http_error(spec.status or 500, spec.client, message)
        case "dropped":
            return dropped_connection(spec.client, message)
        case "timed-out":
            return request_timeout(spec.client, message)
        case "quota":
            return quota_error(message)
        case "cancelled":
            return asyncio.CancelledError(message)
    builtin: type[Exception] = getattr(builtins, spec.type)
    return builtin(message)


def _attributes(spec: ErrorSpec) -> Values:
    attributes = {
        "status": spec.status,
        "code": spec.code,
        "response": spec.response_status and SimpleNamespace(status=spec.response_status),
        "error": spec.nested_code and SimpleNamespace(code=spec.nested_code),
    }
    return {name: value for name, value in attributes.items() if value}


def is_harness_bug(error: BaseException | None) -> bool:
    """Raised by the harness's own code, and not on purpose. No engine may be blamed for that."""
    if not isinstance(error, Exception) or _MARKER.search(str(error)):
        return False
    frames = [frame for frame, _ in traceback.walk_tb(error.__traceback__)]
    return bool(frames) and frames[-1].f_globals.get("__package__") == __package__


def view_of(error: object, causes: int = _CAUSES_SHOWN) -> ErrorView:
    message = without_noise(str(error))
    markers = _MARKER.findall(message)
    source, number = markers[-1] if markers else (None, "0")
    view: dict[str, Any] = {
        "type": type(error).__name__,
        "message": message,
        "origin": (int(number) or None) if source in ("", "predicate") else None,
        "injected": "body" if source == "" else source,
    }
    if not isinstance(error, BaseException):
        return ErrorView(**view)
    kind: type = type(error)
    cause = error.__cause__
    members = error.exceptions if isinstance(error, BaseExceptionGroup) and causes else ()
    return ErrorView(
        **view,
        lineage=_lineage(kind),
        attributes=_plain_attributes(error),
        cause=view_of(cause, causes - 1) if cause is not None and causes else None,
        timeout=_timeout_view(error) if view["type"] == "NodeTimeoutError" else None,
        members=tuple(view_of(member, causes - 1) for member in members),
    )


@lru_cache(maxsize=256)
def _lineage(kind: type) -> tuple[str, ...]:
    return tuple(f"{cls.__module__}.{cls.__name__}" for cls in kind.__mro__[:-1])


def _plain_attributes(error: BaseException) -> Values:
    response = getattr(error, "response", None)
    found = {
        **{name: value for name, value in vars(error).items() if not name.startswith("_")},
        "response.status": getattr(response, "status_code", getattr(response, "status", None)),
        "error.code": getattr(getattr(error, "error", None), "code", None),
    }
    return {name: value for name, value in found.items() if isinstance(value, str | int | float)}


def _timeout_view(error: BaseException) -> TimeoutView:
    names = (field.name for field in fields(TimeoutView))
    return TimeoutView(**{name: getattr(error, name, None) for name in names})

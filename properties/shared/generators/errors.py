"""Errors to inject, by what the default retry rules make of them."""

from collections.abc import Callable

from ....harness.model.policies import BuiltinErrorType, Client, ErrorSpec
from .choices import Choices

_CLIENTS: tuple[Client, ...] = ("requests", "httpx", "openai")
_FINAL_STATUSES = (404, 400, 401, 402, 403, 405, 406, 407, 409)
_OTHER_STATUSES = (429, 408, 410, 422, 418, 451)
_SERVER_STATUSES = (500, 503, 502, 504, 599)
_PASSING: tuple[BuiltinErrorType, ...] = (
    *("Exception", "ConnectionError", "ConnectionResetError"),
    *("AssertionError", "AttributeError"),
)
_MISTAKES: tuple[BuiltinErrorType, ...] = (
    *("ValueError", "TypeError", "KeyError", "RuntimeError", "OSError", "TimeoutError"),
    *("ZeroDivisionError", "ImportError", "NameError", "SyntaxError", "ReferenceError"),
)


def transient_error(draw: Choices) -> ErrorSpec:
    """Retried by default under every profile."""
    text = draw.text()
    match draw.below(5):
        case 0 | 1:
            return ErrorSpec(message=text)
        case 2:
            return ErrorSpec(type=draw.pick(_PASSING), message=text)
        case 3:
            status, client = draw.pick(_SERVER_STATUSES), draw.pick(_CLIENTS)
            return ErrorSpec(type="http", status=status, client=client, message=text)
    kind, client = draw.one("dropped", "timed-out"), draw.pick(_CLIENTS[1:])
    return ErrorSpec.model_validate({"type": kind, "client": client, "message": text})


def final_error(draw: Choices) -> ErrorSpec:
    """Not retried by default under any profile."""
    text = draw.text()
    match draw.below(4):
        case 0:
            return ErrorSpec(type="ValueError", status=draw.pick(_FINAL_STATUSES), message=text)
        case 1:
            return ErrorSpec(type="RuntimeError", message=f"Cancelled {text}")
        case 2:
            return ErrorSpec(type="OSError", code="ECONNABORTED", message=text)
    return ErrorSpec(type="http", status=draw.pick(_FINAL_STATUSES), message=text)


def any_error(draw: Choices) -> ErrorSpec:
    """Any error but a raised cancellation, which engines wrap or treat as control flow."""
    return draw.pick((transient_error, final_error, *NEAR_THE_BLOCKLIST))(draw)


def _status(draw: Choices) -> int:
    return draw.pick(draw.one(_FINAL_STATUSES, _OTHER_STATUSES, _FINAL_STATUSES, _SERVER_STATUSES))


def _by_response(draw: Choices) -> ErrorSpec:
    client = draw.pick(_CLIENTS)
    return ErrorSpec(type="http", status=_status(draw), client=client, message=draw.text())


def _by_attribute(draw: Choices) -> ErrorSpec:
    field = draw.one("status", "response_status")
    return ErrorSpec.model_validate({field: _status(draw), "message": draw.text()})


def _by_rival_statuses(draw: Choices) -> ErrorSpec:
    final, passing = draw.pick(_FINAL_STATUSES), draw.pick(_SERVER_STATUSES)
    return draw.one(
        ErrorSpec(status=final, response_status=passing),
        ErrorSpec(status=passing, response_status=final),
        ErrorSpec(message=draw.text(), cause=ErrorSpec(type="http", status=final)),
    )


def _by_abort(draw: Choices) -> ErrorSpec:
    if draw.chance(30):
        return ErrorSpec(type="AbortError", message=draw.text())
    opening = draw.one("Cancel", "AbortError:", "Cancelled", "cancelled", "Was Cancelled")
    return ErrorSpec(message=f"{opening} {draw.text()}")


def _by_name(draw: Choices) -> ErrorSpec:
    return ErrorSpec(type="GraphValueError", message=draw.text())


def _by_code(draw: Choices) -> ErrorSpec:
    if draw.chance(15):
        return ErrorSpec(type="ConnectionAbortedError", message=draw.text())
    return ErrorSpec(code=draw.one("ECONNABORTED", "ECONNRESET"), message=draw.text())


def _by_quota(draw: Choices) -> ErrorSpec:
    text = draw.text()
    return draw.one(
        ErrorSpec(nested_code="insufficient_quota", message=text),
        ErrorSpec(type="quota", message=text),
        ErrorSpec(nested_code="rate_limit_exceeded", message=text),
        ErrorSpec(code="insufficient_quota", message=text),
    )


def _by_class(draw: Choices) -> ErrorSpec:
    if draw.chance(25):
        kind, client = draw.one("dropped", "timed-out"), draw.pick(_CLIENTS)
        return ErrorSpec.model_validate({"type": kind, "client": client, "message": draw.text()})
    return ErrorSpec(type=draw.pick(_MISTAKES + _PASSING), message=draw.text())


NEAR_THE_BLOCKLIST: tuple[Callable[[Choices], ErrorSpec], ...] = (
    *(_by_response, _by_response, _by_response, _by_attribute, _by_rival_statuses),
    *(_by_abort, _by_name, _by_code, _by_quota, _by_class),
)
"""Each makes errors that match one entry of a default rule, or just miss it."""

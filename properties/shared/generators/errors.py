"""Errors to inject, by what the default retry rules make of them."""

from collections.abc import Callable

from ....harness.model.policies import BuiltinErrorType, Client, ErrorSpec
from .choices import Dice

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


def transient_error(dice: Dice) -> ErrorSpec:
    """Retried by default under every profile."""
    text = dice.text()
    match dice.below(5):
        case 0 | 1:
            return ErrorSpec(message=text)
        case 2:
            return ErrorSpec(type=dice.pick(_PASSING), message=text)
        case 3:
            status, client = dice.pick(_SERVER_STATUSES), dice.pick(_CLIENTS)
            return ErrorSpec(type="http", status=status, client=client, message=text)
    kind, client = dice.one("dropped", "timed-out"), dice.pick(_CLIENTS[1:])
    return ErrorSpec.model_validate({"type": kind, "client": client, "message": text})


def final_error(dice: Dice) -> ErrorSpec:
    """Not retried by default under any profile."""
    text = dice.text()
    match dice.below(4):
        case 0:
            return ErrorSpec(type="ValueError", status=dice.pick(_FINAL_STATUSES), message=text)
        case 1:
            return ErrorSpec(type="RuntimeError", message=f"Cancelled {text}")
        case 2:
            return ErrorSpec(type="OSError", code="ECONNABORTED", message=text)
    return ErrorSpec(type="http", status=dice.pick(_FINAL_STATUSES), message=text)


def any_error(dice: Dice) -> ErrorSpec:
    """Any error but a raised cancellation, which engines wrap or treat as control flow."""
    return dice.pick((transient_error, final_error, *NEAR_THE_BLOCKLIST))(dice)


def _status(dice: Dice) -> int:
    return dice.pick(dice.one(_FINAL_STATUSES, _OTHER_STATUSES, _FINAL_STATUSES, _SERVER_STATUSES))


def _by_response(dice: Dice) -> ErrorSpec:
    client = dice.pick(_CLIENTS)
    return ErrorSpec(type="http", status=_status(dice), client=client, message=dice.text())


def _by_attribute(dice: Dice) -> ErrorSpec:
    field = dice.one("status", "response_status")
    return ErrorSpec.model_validate({field: _status(dice), "message": dice.text()})


def _by_rival_statuses(dice: Dice) -> ErrorSpec:
    final, passing = dice.pick(_FINAL_STATUSES), dice.pick(_SERVER_STATUSES)
    return dice.one(
        ErrorSpec(status=final, response_status=passing),
        ErrorSpec(status=passing, response_status=final),
        ErrorSpec(message=dice.text(), cause=ErrorSpec(type="http", status=final)),
    )


def _by_abort(dice: Dice) -> ErrorSpec:
    if dice.chance(30):
        return ErrorSpec(type="AbortError", message=dice.text())
    opening = dice.one("Cancel", "AbortError:", "Cancelled", "cancelled", "Was Cancelled")
    return ErrorSpec(message=f"{opening} {dice.text()}")


def _by_name(dice: Dice) -> ErrorSpec:
    return ErrorSpec(type="GraphValueError", message=dice.text())


def _by_code(dice: Dice) -> ErrorSpec:
    if dice.chance(15):
        return ErrorSpec(type="ConnectionAbortedError", message=dice.text())
    return ErrorSpec(code=dice.one("ECONNABORTED", "ECONNRESET"), message=dice.text())


def _by_quota(dice: Dice) -> ErrorSpec:
    text = dice.text()
    return dice.one(
        ErrorSpec(nested_code="insufficient_quota", message=text),
        ErrorSpec(type="quota", message=text),
        ErrorSpec(nested_code="rate_limit_exceeded", message=text),
        ErrorSpec(code="insufficient_quota", message=text),
    )


def _by_class(dice: Dice) -> ErrorSpec:
    if dice.chance(25):
        kind, client = dice.one("dropped", "timed-out"), dice.pick(_CLIENTS)
        return ErrorSpec.model_validate({"type": kind, "client": client, "message": dice.text()})
    return ErrorSpec(type=dice.pick(_MISTAKES + _PASSING), message=dice.text())


NEAR_THE_BLOCKLIST: tuple[Callable[[Dice], ErrorSpec], ...] = (
    *(_by_response, _by_response, _by_response, _by_attribute, _by_rival_statuses),
    *(_by_abort, _by_name, _by_code, _by_quota, _by_class),
)
"""Each makes errors that match one entry of a default rule, or just miss it."""

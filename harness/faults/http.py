"""The exceptions that httpx, requests and the openai SDK really raise, made without a network.

The clients are imported on first use, because openai alone takes about a second.
"""

import importlib
import io
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from http.client import RemoteDisconnected, responses
from typing import Any, Literal

Client = Literal["httpx", "requests", "openai"]

_HOST = "api.example.invalid"
_PATH = "/v1/resource"
_URL = f"https://{_HOST}{_PATH}"
_DROPPED = ("RemoteProtocolError", "Server disconnected without sending a response.")
_TIMED_OUT = ("ReadTimeout", "timed out")
_OUT_OF_QUOTA = "You exceeded your current quota, please check your plan and billing details."
_OPENAI_CLASSES = {
    400: "BadRequestError",
    401: "AuthenticationError",
    403: "PermissionDeniedError",
    404: "NotFoundError",
    409: "ConflictError",
    422: "UnprocessableEntityError",
    429: "RateLimitError",
}


def http_error(status: int, client: Client = "httpx", message: str | None = None) -> Exception:
    """What `client` raises for a response with this status."""
    maker = _maker(client)
    if not isinstance(status, int) or status not in maker.statuses or 200 <= status < 300:
        raise ValueError(
            f"{client} raises nothing for status {status!r}: give an integer from "
            f"{maker.statuses[0]} to {maker.statuses[-1]} that is not a success"
        )
    return _saying(message, maker.status(status))


def dropped_connection(client: Client = "httpx", message: str | None = None) -> Exception:
    """What `client` raises when the server hangs up without answering."""
    return _saying(message, _maker(client).dropped())


def request_timeout(client: Client = "httpx", message: str | None = None) -> Exception:
    """What `client` raises when its read time-out passes."""
    return _saying(message, _maker(client).timeout())


def quota_error(message: str | None = None) -> Exception:
    """openai's 429 with the code `insufficient_quota`, which no retry can cure."""
    return _saying(message, _openai_status(429, _OUT_OF_QUOTA, "insufficient_quota"))


def preload_clients() -> None:
    """Import the clients now: openai's pydantic models cannot be defined under a frozen clock."""
    for maker in _MAKERS.values():
        maker.status(500)
        maker.dropped()


def _saying(message: str | None, error: Exception) -> Exception:
    if message is not None:
        error.args = (message,)
        if "message" in vars(error):
            vars(error)["message"] = message
    return error


def _raised_by(raise_for_status: Callable[[], object]) -> Exception:
    try:
        raise_for_status()
    except Exception as error:
        # Whatever the caller is handling has nothing to do with the new error.
        error.__context__ = None
        return error.with_traceback(None)
    raise AssertionError("the client accepted a status that it is known to raise for")


def _httpx_status(status: int) -> Exception:
    import httpx

    from_server = {"reason_phrase": responses.get(status, "").encode()}
    response = httpx.Response(status, request=httpx.Request("GET", _URL), extensions=from_server)
    return _raised_by(response.raise_for_status)


def _transport_error(library: str, failure: tuple[str, str]) -> Any:
    """httpx and its fork httpx2 raise each error from its namesake in their core library."""
    httpx = importlib.import_module(library)
    core = importlib.import_module(library.replace("httpx", "httpcore"))
    name, message = failure
    error = getattr(httpx, name)(message, request=httpx.Request("GET", _URL))
    error.__cause__ = getattr(core, name)(message)
    return error


def _requests_request() -> Any:
    import requests

    return requests.Request("GET", _URL).prepare()


def _requests_status(status: int) -> Exception:
    import requests

    response = requests.Response()
    response.status_code = status
    response.reason = responses.get(status, "")
    response.url = _URL
    response.raw = io.BytesIO()
    response.request = _requests_request()
    return _raised_by(response.raise_for_status)


def _requests_dropped() -> Exception:
    import requests
    import urllib3

    closed = RemoteDisconnected("Remote end closed connection without response")
    reason = urllib3.exceptions.ProtocolError("Connection aborted.", closed)
    return requests.ConnectionError(reason, request=_requests_request())


def _requests_timeout() -> Exception:
    import requests
    import urllib3

    pool = urllib3.connectionpool.ConnectionPool(_HOST, 443)
    reason = urllib3.exceptions.ReadTimeoutError(pool, _PATH, "Read timed out.")
    return requests.ReadTimeout(reason, request=_requests_request())


@cache
def _openai_transport() -> str:
    """Older SDKs are built on httpx, newer ones on httpx2."""
    import openai

    base = next(cls for cls in openai.DefaultHttpxClient.__mro__ if cls.__name__ == "Client")
    return base.__module__.partition(".")[0]


def _openai_status(status: int, text: str | None = None, code: str | None = None) -> Exception:
    import openai

    httpx = importlib.import_module(_openai_transport())
    text = text or responses.get(status, "Error")
    kind = code or ("server_error" if status >= 500 else "invalid_request_error")
    body = {"message": text, "type": kind, "param": None, "code": code}
    response = httpx.Response(status, json={"error": body}, request=httpx.Request("POST", _URL))
    name = "InternalServerError" if status >= 500 else _OPENAI_CLASSES.get(status, "APIStatusError")
    error_class: type[openai.APIStatusError] = getattr(openai, name)
    return error_class(f"Error code: {status} - {text}", response=response, body=body)


def _openai_failure(name: str, failure: tuple[str, str]) -> Exception:
    import openai

    cause = _transport_error(_openai_transport(), failure)
    error: Exception = getattr(openai, name)(request=cause.request)
    error.__cause__ = cause
    return error


@dataclass(frozen=True, slots=True)
class _Maker:
    statuses: range
    status: Callable[[int], Exception]
    dropped: Callable[[], Exception]
    timeout: Callable[[], Exception]


_MAKERS = {
    "httpx": _Maker(
        range(100, 1000),
        _httpx_status,
        lambda: _transport_error("httpx", _DROPPED),
        lambda: _transport_error("httpx", _TIMED_OUT),
    ),
    "requests": _Maker(range(400, 600), _requests_status, _requests_dropped, _requests_timeout),
    "openai": _Maker(
        range(100, 1000),
        _openai_status,
        lambda: _openai_failure("APIConnectionError", _DROPPED),
        lambda: _openai_failure("APITimeoutError", _TIMED_OUT),
    ),
}


def _maker(client: str) -> _Maker:
    if client not in _MAKERS:
        raise ValueError(f"unknown client {client!r}: choose one of {', '.join(_MAKERS)}")
    return _MAKERS[client]

"""The exceptions that httpx, requests and the openai SDK really raise, made without a network.

The clients are imported on first use, because openai alone takes about a second.
"""

import importlib
import io
from collections.abc import Callable
from functools import cache
from http.client import RemoteDisconnected, responses
from typing import Any, Literal, get_args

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
    make, _ = _makers(client)
    statuses = range(400, 600) if client == "requests" else range(100, 1000)
    if not isinstance(status, int) or status not in statuses or 200 <= status < 300:
        raise ValueError(
            f"{client} raises nothing for status {status!r}: give an integer from "
            f"{statuses[0]} to {statuses[-1]} that is not a success"
        )
    return _saying(message, make(status))


def dropped_connection(client: Client = "httpx", message: str | None = None) -> Exception:
    """What `client` raises when the server hangs up without answering."""
    _, make = _makers(client)
    return _saying(message, make(is_timeout=False))


def request_timeout(client: Client = "httpx", message: str | None = None) -> Exception:
    """What `client` raises when its read time-out passes."""
    _, make = _makers(client)
    return _saying(message, make(is_timeout=True))


def quota_error(message: str | None = None) -> Exception:
    """openai's 429 with the code `insufficient_quota`, which no retry can cure."""
    return _saying(message, _openai_status(429, _OUT_OF_QUOTA, "insufficient_quota"))


def preload_clients() -> None:
    """Import the clients now: openai's pydantic models cannot be defined under a frozen clock."""
    for client in get_args(Client):
        http_error(500, client)
        dropped_connection(client)


def _makers(client: str) -> tuple[Callable[[int], Exception], Callable[..., Exception]]:
    """Of its error for a status, and of its error for no answer."""
    match client:
        case "httpx":
            return _httpx_status, _httpx_failure
        case "requests":
            return _requests_status, _requests_failure
        case "openai":
            return _openai_status, _openai_failure
    raise ValueError(f"unknown client {client!r}: choose one of {', '.join(get_args(Client))}")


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


def _requests_status(status: int) -> Exception:
    import requests

    response = requests.Response()
    response.status_code = status
    response.reason = responses.get(status, "")
    response.url = _URL
    response.raw = io.BytesIO()
    response.request = requests.Request("GET", _URL).prepare()
    return _raised_by(response.raise_for_status)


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


def _httpx_failure(is_timeout: bool, library: str = "httpx") -> Any:
    """httpx and its fork httpx2 raise each error from its namesake in their core library."""
    httpx = importlib.import_module(library)
    core = importlib.import_module(library.replace("httpx", "httpcore"))
    name, message = _TIMED_OUT if is_timeout else _DROPPED
    error = getattr(httpx, name)(message, request=httpx.Request("GET", _URL))
    error.__cause__ = getattr(core, name)(message)
    return error


def _requests_failure(is_timeout: bool) -> Exception:
    import requests
    from urllib3 import connectionpool, exceptions

    request = requests.Request("GET", _URL).prepare()
    if is_timeout:
        pool = connectionpool.ConnectionPool(_HOST, 443)
        late = exceptions.ReadTimeoutError(pool, _PATH, "Read timed out.")
        return requests.ReadTimeout(late, request=request)
    closed = RemoteDisconnected("Remote end closed connection without response")
    aborted = exceptions.ProtocolError("Connection aborted.", closed)
    return requests.ConnectionError(aborted, request=request)


def _openai_failure(is_timeout: bool) -> Exception:
    import openai

    cause = _httpx_failure(is_timeout, _openai_transport())
    kind = openai.APITimeoutError if is_timeout else openai.APIConnectionError
    error = kind(request=cause.request)
    error.__cause__ = cause
    return error

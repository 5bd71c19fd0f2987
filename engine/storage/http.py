"""The requests and responses that HTTP errors carry, saved without their credentials."""

from __future__ import annotations

import re
import sys
from contextlib import suppress
from typing import Any

from .classes import Unloaded

_LIBRARIES = ("httpx", "httpx2", "requests")
_CREDENTIAL = re.compile(
    "auth|cookie|key|secret|passw|credential|signature|session|jwt|token(?!s)", re.IGNORECASE
)
# The body is saved decoded, so headers that describe its form on the wire no longer apply.
_WIRE_HEADERS = ("content-encoding", "transfer-encoding")
_USER_INFO = re.compile(r"(?<=://)[^/?#]*@")


def is_credential(name: str) -> bool:
    return _CREDENTIAL.search(name) is not None


def describe(value: Any) -> dict[str, Any] | None:
    """Plain data for a request or response of a known client, or None for anything else."""
    for cls in type(value).__mro__:
        library = cls.__module__.partition(".")[0]
        if library in _LIBRARIES and cls.__name__ in ("Request", "PreparedRequest"):
            return {"library": library, "method": value.method, **_envelope(value)}
        if library in _LIBRARIES and cls.__name__ == "Response":
            return {"library": library, **_envelope(value), **_reply(value)}
    return None


def _envelope(message: Any) -> dict[str, Any]:
    url = ""
    with suppress(RuntimeError):  # An httpx response without a request has no URL.
        url = _USER_INFO.sub("", str(message.url or ""))
    headers = {
        str(name): str(text)
        for name, text in (message.headers or {}).items()
        if not is_credential(str(name)) and str(name).lower() not in _WIRE_HEADERS
    }
    return {"url": url, "headers": headers}


def _reply(response: Any) -> dict[str, Any]:
    # Only a body that was already read: saving an error must not touch the network.
    content = vars(response).get("_content")
    return {
        "status_code": response.status_code,
        "reason": getattr(response, "reason", None),
        "content": content if isinstance(content, bytes) else b"",
        "request": describe(vars(response).get("_request") or vars(response).get("request")),
    }


def rebuild(stored: dict[str, Any]) -> Any:
    library = stored["library"]
    module = sys.modules.get(library) if library in _LIBRARIES else None
    request = rebuild(stored["request"]) if stored.get("request") else None
    if module is None:
        kind = "Response" if "status_code" in stored else "Request"
        return Unloaded(f"{library}:{kind}", {**stored, "request": request})
    if library == "requests":
        return _for_requests(module, stored, request)
    headers = [(name.encode(), text.encode()) for name, text in stored["headers"].items()]
    if "status_code" not in stored:
        return module.Request(stored["method"], stored["url"], headers=headers)
    return module.Response(
        stored["status_code"], headers=headers, content=stored["content"], request=request
    )


def _for_requests(requests: Any, stored: dict[str, Any], request: Any) -> Any:
    if "status_code" in stored:
        message = requests.Response()
        message.status_code, message.reason = stored["status_code"], stored["reason"]
        message._content, message.request = stored["content"], request
    else:
        message = requests.PreparedRequest()
        message.method = stored["method"]
    message.url = stored["url"]
    message.headers = requests.structures.CaseInsensitiveDict(stored["headers"])
    return message

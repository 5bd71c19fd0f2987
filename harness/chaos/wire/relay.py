"""Passes a request on to a real service."""

import http.client
import re
import ssl
from contextlib import closing
from functools import cache
from http import HTTPStatus
from typing import Any
from urllib.parse import urlsplit

from ...isolation.addresses import Address
from ..errors import Untestable
from ..large import shared
from ..values import grouped
from .clients import real_io
from .messages import Live, Request, Response

_INTERIM = (HTTPStatus.PROCESSING, HTTPStatus.EARLY_HINTS)
_PATIENCE_SECONDS = 120
_NOT_FORWARDED = (
    *("accept-encoding", "connection", "expect"),
    *("proxy-authorization", "proxy-connection", "transfer-encoding"),
)
_FOLD = re.compile(r"\r?\n[ \t]*")


def send(request: Request) -> Response:
    """Really send it: once, directly, and without following redirects."""
    parts, address = urlsplit(request.url), Address.in_url(request.url)
    target = (parts.path or "/") + (f"?{parts.query}" if parts.query else "")
    try:
        with real_io(), closing(_connection(address, parts.scheme)) as connection:
            connection.request(request.method, target, request.body or None, _forwarded(request))
            reply = connection.getresponse()
            while reply.status in _INTERIM:  # http.client itself passes over 100 alone.
                reply.headers = None  # type: ignore[assignment]
                reply.begin()
            rows = grouped((name.lower(), _FOLD.sub(" ", it)) for name, it in reply.getheaders())
            return Live(reply.status, rows, shared(reply.read()))
    except (OSError, http.client.HTTPException) as error:
        raise Untestable(
            f"the service at {address} did not answer {request.method} {request.url} "
            f"({type(error).__name__}: {error}). Start it, or check its address."
        ) from None


def _forwarded(request: Request) -> Any:
    """Unlike a dict, a message keeps each line of a repeated header."""
    message = http.client.HTTPMessage()
    # A length beside a transfer encoding need not be that of the body.
    stale = ("content-length",) if "transfer-encoding" in request.headers else ()
    for name, value in request.lines or request.headers.items():
        if name.lower() not in (*_NOT_FORWARDED, *stale):
            message[name] = value
    return message


def _connection(address: Address, scheme: str) -> http.client.HTTPConnection:
    if scheme == "https":
        return http.client.HTTPSConnection(*address, timeout=_PATIENCE_SECONDS, context=_trusted())
    return http.client.HTTPConnection(*address, timeout=_PATIENCE_SECONDS)


_trusted = cache(ssl.create_default_context)

"""Who answers a request: a stub, a cassette, or a real service that the user has listed."""

import base64
import http.client
import re
import ssl
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from functools import cache
from http import HTTPStatus
from itertools import filterfalse
from typing import Any
from urllib.parse import unquote, urlsplit

from ...isolation.addresses import Address
from ...isolation.guard import Guard, Refusal
from ..errors import BadSetting, Untestable
from ..guard import explained
from ..large import shared
from ..values import grouped
from .clients import real_io
from .messages import Canned, Live, Request, Response
from .patterns import is_pattern, matches

Source = Callable[[Request], Response | None]

_INTERIM = (HTTPStatus.PROCESSING, HTTPStatus.EARLY_HINTS)
_PATIENCE_SECONDS = 120
_NOT_FORWARDED = (
    *("accept-encoding", "connection", "expect"),
    *("proxy-authorization", "proxy-connection", "transfer-encoding"),
)
_FOLD = re.compile(r"\r?\n[ \t]*")


def stubs_from(given: object) -> Source:
    """A function of the request, or a mapping from patterns to answers or such functions."""
    table = {"*": given} if callable(given) else given
    if not isinstance(table, Mapping) or not all(isinstance(key, str) for key in table):
        raise BadSetting(
            f"--stubs got a {type(given).__name__}. Give a function of the request, "
            "or a mapping from patterns such as 'POST /charges' to JSON answers."
        )

    for key in filterfalse(is_pattern, table):
        raise BadSetting(f"--stubs has the key {key!r}. Write each as 'METHOD /path'.")

    def stub(request: Request) -> Response | None:
        found = next((value for key, value in table.items() if matches(key, request)), None)
        try:
            given = found(request) if callable(found) else found
            answer = given if given is None or isinstance(given, Response) else Response.of(given)
            return answer if answer is None or callable(found) else Canned.like(answer)
        except Exception as error:
            raise Untestable(
                f"the stub for {request.method} {request.url} raised {error!r}. Fix the stub."
            ) from None

    return stub


def answer(request: Request, sources: Sequence[Source], guard: Guard) -> Response:
    for source in sources:
        if (response := source(request)) is not None:
            return response
    address = Address.in_url(request.url)
    if address not in guard.allowed.hosts:
        unmatched = f"nothing answers {request.method} {request.url}: " if sources else ""
        raise Untestable(unmatched + explained(Refusal.of_host(address)))
    return send(request)


def call_url(method: str, url: str, flag: str) -> Response:
    """A request to a URL that the user gave for the purpose, which therefore needs no listing."""
    parts, headers = urlsplit(url), {}
    if parts.username:
        login = unquote(f"{parts.username}:{parts.password or ''}").encode()
        headers["authorization"] = f"Basic {base64.b64encode(login).decode()}"
    response = send(Request(method, url, headers))
    if response.status >= 300:
        raise Untestable(f"{flag}: {method} {url} answered {response.status}. Check the URL.")
    return response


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

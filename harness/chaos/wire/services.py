"""Who answers a request: a stub, a cassette, or a real service that the user has listed."""

import base64
from collections.abc import Callable, Mapping, Sequence
from itertools import filterfalse
from urllib.parse import unquote, urlsplit

from ...isolation.addresses import Address
from ...isolation.guard import Guard, Refusal
from ..errors import BadSetting, Untestable
from ..guard import explained
from .messages import Canned, Request, Response
from .patterns import is_pattern, matches
from .relay import send

Source = Callable[[Request], Response | None]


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

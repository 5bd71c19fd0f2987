"""Who answers a request: a stub, a cassette, or a real service that the user has listed."""

import base64
from collections.abc import Callable, Mapping, Sequence
from itertools import filterfalse
from types import EllipsisType
from urllib.parse import unquote, urlsplit

from ...isolation.addresses import Address
from ...isolation.guard import Guard, Refusal
from ..errors import BadSetting, Untestable
from ..guard import explained
from .mcp_stubs import may_answer, with_servers
from .messages import Canned, Request, Response
from .patterns import is_pattern, matches
from .relay import Relay, send
from .unfinished import Aside

Answer = Response | EllipsisType | None
"""None passes a request on. So does `...`, which also lets the stand-in answer it in the end."""
Source = Callable[[Request], Answer]


class StubFailed(Untestable):
    pass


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

    rows = list(with_servers(table))

    def stub(request: Request) -> Answer:
        fitting = (it for key, it in rows if matches(key, request) and may_answer(key, request))
        found = next(fitting, None)
        try:
            given = found(request) if callable(found) else found
            if given is None or isinstance(given, EllipsisType):
                return given
            answer = given if isinstance(given, Response) else Response.of(given)
            return answer if callable(found) else Canned.like(answer)
        except Exception as error:
            raise StubFailed(
                f"the stub for {request.method} {request.url} raised {error!r}. Fix the stub."
            ) from None

    return stub


def answer(request: Request, sources: Sequence[Source], guard: Guard, relay: Relay) -> Answer:
    """From what the user has named. If that is nothing at all, the stand-in may answer."""
    if isinstance(request, Aside):
        return relay.send(request)
    otherwise: Answer = None if sources or guard.allowed.hosts else ...
    for source in sources:
        if isinstance(response := source(request), Response):
            return response
        otherwise = otherwise or response
    return relay.send(request) if relay.may_send(request, guard.allowed) else otherwise


def refusal_of(request: Request) -> Untestable:
    reason = explained(Refusal.of_host(Address.in_url(request.url)))
    return Untestable(f"nothing answers {request.method} {request.url}: {reason}")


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

"""What a request is called, and which idempotency key it carries."""

import re
from collections.abc import Container
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import urlsplit

from .faults import CALL
from .values import GENERATED, leaves
from .wire.bodies import document_in, fields_in
from .wire.messages import Action, Request, Response

STANDARD_KEY = "idempotency-key"
_KEY_NAME = re.compile(r"idempoten|dedup|client_?token|repeatability-request-id", re.IGNORECASE)
_KEY_ARGUMENTS = ("key", "request_id")
_ISSUED = re.compile(r'(?:id|Id|ID|ref)"\s*:\s*"([\w-]{4,64})"')
_VARIABLE = re.compile(r"(?!v\d+[a-z0-9]*$).*([\d@%]|.{20})")


class Key(NamedTuple):
    name: str
    value: str
    is_certain: bool = True
    """A function's `key` may also be that of a row, under which different values are written."""


def endpoint_of(request: Request, issued: Container[str]) -> str:
    """Such as `GET /rows/*`. It holds no host, query or token, so it can be part of an id."""
    if request.method == CALL or isinstance(request, Action):
        return f"{request.method} {request.url}"
    segments = (
        "*" if part in issued or _is_variable(part) else part for part in request.path.split("/")
    )
    return f"{request.method} {'/'.join(segments) or '/'}"


def ids_issued(answer: Response) -> set[str]:
    """A service's random id may look like a word, and would give each run its own endpoints."""
    return set(_ISSUED.findall(answer.body.decode("latin-1")))


def _is_variable(segment: str) -> bool:
    is_words = re.fullmatch(r"[a-z]{1,19}([-_.][a-z]{1,19})*", segment)
    return not is_words and bool(_VARIABLE.match(segment))


def key_of(request: Request) -> Key | None:
    if isinstance(request, Action):  # A file or a table does not honour a key by itself.
        return None
    if value := request.headers.get(STANDARD_KEY):
        return Key(STANDARD_KEY, value)
    places = (request.headers, fields_in(urlsplit(request.url).query), document_in(request.body))
    for path, value in leaves([dict(places[0]), *places[1:]]):
        if value and len(path) <= 3 and _KEY_NAME.search(path[-1]):
            return Key(path[-1], str(value))
    arguments = places[2] if request.method == CALL else {}
    name = next((name for name in _KEY_ARGUMENTS if arguments.get(name)), None)
    return Key(name, str(arguments[name]), is_certain=False) if name else None


def identity_of(request: Request) -> str:
    """The same for a request and its retry, although each has its own ids and times."""
    return _without_generated(request.method, request.url, request.body)


@lru_cache(maxsize=256)
def _without_generated(method: str, url: str, body: bytes) -> str:
    return GENERATED.sub("", f"{method} {url} {body.decode('latin-1')}")

"""What a request is called, and which idempotency key it carries."""

import json
import re
from collections.abc import Container
from functools import lru_cache
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from .large import once_if_large
from .values import GENERATED, leaves
from .wire.messages import CALL, Action, Request, Response, fields_in
from .wire.operations import STDIO, operations_in, payload_of

STANDARD_KEY = "idempotency-key"
_KEY_NAME = re.compile(
    r"idempoten|dedup|client[_-]?(request[_-]?)?token|(paypal|repeatability)-request-id"
    r"|x-line-retry-key|nats-msg-id|x-unique-transaction-id|caller_?reference|sender_batch_id"
    r"|customer_?transaction_?id|unique_token|client_msg_id|^insertId$",
    re.IGNORECASE,
)
# Unlike a setting, such as `dedupe_window` or `idempotent`.
_ABOUT_REPEATS = re.compile("idempoten|dedup", re.IGNORECASE)
_NAMES_A_KEY = re.compile(r"(key|id|token|hash|ref|reference|nonce)$", re.IGNORECASE)
_MAY_NAME_A_KEY = re.compile(r"(x-)?(idempotenc[ey]|dedupe?|deduplication)", re.IGNORECASE)
# To other services a request id is for tracing, and a repeat with the same one is a second write.
_KEYED_BY_REQUEST_ID = (".googleapis.com", ".intuit.com")
_LIKE_A_KEY = re.compile(
    r"(request|reference|correlation|transaction|external|call)[_-]?id$|(reference|nonce)$",
    re.IGNORECASE,
)
_DEEPEST_KEY = 4
_KEY_ARGUMENTS = ("key", "request_id")
_ISSUED = re.compile(r'(?:id|Id|ID|ref)"\s*:\s*"([\w-]{4,64})"')
_VARIABLE = re.compile(r"(?!v\d+[a-z0-9]*$).*([\d@%]|.{20})")


class Key(NamedTuple):
    name: str
    value: str
    is_certain: bool = True
    """A function's `key` may also be that of a row, under which different values are written."""


def endpoint_of(request: Request, issued: Container[str]) -> str:
    """Such as `GET /rows/*` or `POST /graphql mutation pay`."""
    labels = sorted({operation.label for operation in operations_in(request)})
    route = route_of(request, issued)
    return f"{route} {', '.join(labels)}" if labels else route


def route_of(request: Request, issued: Container[str]) -> str:
    """The method and the path. It holds no host, query or token, so it can be part of an id."""
    if request.method == CALL or isinstance(request, Action):
        return f"{request.method} {request.url}"
    if request.method == STDIO:
        return f"{STDIO} {request.path}"
    segments = (
        "*" if part in issued or _is_variable(part) else part for part in request.path.split("/")
    )
    return f"{request.method} {'/'.join(segments) or '/'}"


def ids_issued(answer: Response) -> set[str]:
    """A service's random id may look like a word, and would give each run its own endpoints."""
    return set(_ISSUED.findall(answer.body.decode("latin-1")))


def _is_variable(segment: str) -> bool:
    is_words = re.fullmatch(r"[a-z]{1,19}([-_.][a-z]{1,19})*", segment)
    # A finding has one id, whether an account's name or a token in the path is real or not.
    return "placeholder" in segment or (not is_words and bool(_VARIABLE.match(segment)))


def key_of(request: Request) -> Key | None:
    if isinstance(request, Action):  # A file or a table does not honour a key by itself.
        return None
    if value := request.headers.get(STANDARD_KEY):
        return Key(STANDARD_KEY, value)
    url, payload = urlsplit(request.url), payload_of(request)
    is_by_request_id = (url.hostname or "").endswith(_KEYED_BY_REQUEST_ID)
    places = (dict(request.headers), fields_in(url.query), payload)
    keys = [key for place in places for key in _keys_in(place, is_by_request_id)]
    if keys:  # Each member of a batch has its own.
        return Key(keys[0].name, ",".join(key.value for key in keys if key.name == keys[0].name))
    arguments = payload if request.method == CALL else {}
    name = next((name for name in _KEY_ARGUMENTS if arguments.get(name)), None)
    return Key(name, str(arguments[name]), is_certain=False) if name else None


def lookalikes_in(request: Request) -> set[tuple[str, str]]:
    """The names and values of what its sender may take for a key, though few services do."""
    return {
        (path[-1], str(value))
        for place in (dict(request.headers), payload_of(request))
        for path, value in leaves(place)
        if value and path and _LIKE_A_KEY.search(path[-1])
    }


@once_if_large
def _keys_in(place: Any, is_by_request_id: bool) -> list[Key]:
    return [
        Key(path[-1], str(value))
        for path, value in leaves(place)
        if value and value is not True and 0 < len(path) <= _DEEPEST_KEY
        if _is_key(path[-1], str(value))
        or (is_by_request_id and re.fullmatch("request[_-]?id", path[-1], re.IGNORECASE))
    ]


def _is_key(name: str, value: str) -> bool:
    if not _KEY_NAME.search(name) or value.lower() in ("true", "false", "none", "null"):
        return False
    if _MAY_NAME_A_KEY.fullmatch(name):
        return len(value) > 1 and any(map(str.isdigit, value))
    return bool(_NAMES_A_KEY.search(name) or not _ABOUT_REPEATS.search(name))


@once_if_large
def without_keys(value: Any) -> Any:
    """A write's idempotency key is no part of its content."""
    if isinstance(value, dict):
        return {
            name: without_keys(part)
            for name, part in value.items()
            if isinstance(part, dict | list) or not _KEY_NAME.search(name)
        }
    return list(map(without_keys, value)) if isinstance(value, list) else value


def identity_of(request: Request) -> str:
    """The same for a request and its retry, although each has its own ids and times."""
    if operations := operations_in(request):
        said = json.dumps([(operation.label, operation.arguments) for operation in operations])
        return _without_generated(request.method, request.url.partition("?")[0], said.encode())
    return _without_generated(request.method, request.url, request.body)


@lru_cache(maxsize=256)
def _without_generated(method: str, url: str, body: bytes) -> str:
    return GENERATED.sub("", f"{method} {url} {body.decode('latin-1')}")
